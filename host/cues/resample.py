"""Positions at any rate, turned into poses on an even grid of ticks."""

import numpy as np

from edge import cues
from host.arrays import Flags, Ints, grown
from host.cues.sensing import Sensing
from host.cues.tracker import Tracker
from host.positions import Positions
from host.ticks import Poses

NEVER = -(2**61)
LONGEST_STAY = 150_000  # milliseconds; a slower source is absent between its fixes
# Three columns are added to each frame. The accuracy is in millimetres, or -1.
_SUBJECT, _ACCURACY, _LEAVES = range(cues.FIELDS, cues.FIELDS + 3)


class Resampler:
    """The grid starts at `anchor`, or else at the earliest frame when the first tick closes.

    After a fix, a subject stays present for the model's patience, for `hold_ms`, or for two and a
    half of its own intervals, whichever is longest.
    """

    state = ("tracker", "anchor", "closed", "waiting", "latest")

    def __init__(self, sensing: Sensing, hold_ms: int = 0, anchor: int | None = None) -> None:
        self.sensing, self.tracker = sensing, Tracker(sensing)
        self.patience = max(sensing.patience, hold_ms)
        self.anchor = anchor
        self.closed = NEVER  # the time of the latest closed tick
        self.waiting = [np.zeros((0, _LEAVES + 1), np.int64)]
        self.latest = self.waiting[0]  # of each subject, the last frame that a tick has taken

    def add(self, positions: Positions) -> Flags:
        """False marks those whose tick had closed; they count from the next one."""
        frames, time = self.tracker.frames(positions), positions.time
        accuracy = np.fmax(np.minimum(positions.accuracy, 1e9) * 1000, -1).astype(np.int64)
        self.waiting.append(np.column_stack([frames, positions.subject, accuracy, time]))
        return time > self.closed

    @property
    def horizon(self) -> int:
        """The time by which every frame so far has had its tick."""
        times = [int(frames[:, cues.TIME].max(initial=NEVER)) for frames in self.waiting]
        return max(times) + self.sensing.tick - 1

    def close(self, until: int) -> Poses:
        """The poses of all open ticks at or before a time."""
        waiting = np.concatenate(self.waiting)
        self.waiting = [waiting]
        if self.anchor is None and len(waiting) and waiting[:, cues.TIME].min() <= until:
            self.anchor = int(waiting[:, cues.TIME].min())
        tick, anchor = self.sensing.tick, self.anchor
        if anchor is None or until < self.closed + tick:
            return self._poses(waiting[:0], waiting[:0, cues.TIME])

        opened, self.closed = self.closed + 1, until - (until - anchor) % tick
        due = waiting[:, cues.TIME] <= self.closed
        self.waiting = [waiting[~due]]
        frames, ends = self._succession(waiting[due], opened)

        first = -((anchor - np.maximum(frames[:, cues.TIME], opened)) // tick)
        counts = np.maximum((np.minimum(ends, self.closed) - anchor) // tick - first + 1, 0)
        source = np.repeat(np.arange(len(frames)), counts)
        ticks = (first - np.cumsum(counts) + counts)[source] + np.arange(len(source))
        order = np.argsort(ticks, kind="stable")
        return self._poses(frames[source[order]], anchor + ticks[order] * tick)

    def _succession(self, due: Ints, opened: int) -> tuple[Ints, Ints]:
        """The frames in force from now, by subject and time, and when each stops being so."""
        self.latest = grown(self.latest, int(due[:, _SUBJECT].max(initial=-1)) + 1, NEVER)
        carried = self.latest[:, _LEAVES] >= opened
        carried[due[:, _SUBJECT]] = self.latest[due[:, _SUBJECT], _SUBJECT] >= 0
        frames = np.concatenate([self.latest[carried], due])
        frames = frames[np.lexsort((frames[:, cues.TIME], frames[:, _SUBJECT]))]
        follows = np.diff(frames[:, _SUBJECT], prepend=-1) == 0
        interval = np.diff(frames[:, cues.TIME], prepend=0) * follows
        distinct = ~follows | (interval > 0)
        frames, follows, interval = frames[distinct], follows[distinct], interval[distinct]

        time = frames[:, cues.TIME]
        stay = np.maximum(np.minimum(interval * 5 // 2, LONGEST_STAY), self.patience)
        frames[:, _LEAVES] = np.maximum(frames[:, _LEAVES], time + stay)
        replaced = np.roll(follows, -1)
        self.latest[frames[~replaced, _SUBJECT]] = frames[~replaced]
        leaves = frames[:, _LEAVES]
        return frames, np.where(replaced, np.minimum(leaves, np.roll(time, -1) - 1), leaves)

    def _poses(self, frames: Ints, time: Ints) -> Poses:
        x, y, vx, vy, acceleration, turn, pace = np.multiply(
            frames[:, cues.X : cues.FACING].T, self.sensing.unit, order="C"
        )
        age = (time - frames[:, cues.TIME]) / 1000
        facing = frames[:, cues.FACING]
        radians = np.where(facing == cues.UNKNOWN, np.nan, facing * (np.pi / 128))
        subject = frames[:, _SUBJECT].copy()
        x, y = x + vx * age, y + vy * age
        accuracy = np.where(frames[:, _ACCURACY] < 0, np.nan, frames[:, _ACCURACY] / 1000)
        motion = x, y, vx, vy, acceleration, turn, pace, radians
        return Poses(time, subject, *motion, age, accuracy, time + (self.sensing.tick - 1))
