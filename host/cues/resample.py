"""Positions at any rate, turned into poses on an even grid of ticks."""

import numpy as np

from edge import cues
from host.arrays import Flags, Floats, Ints, grown
from host.compiled import kernel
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
        added = np.array([positions.subject, accuracy, time])
        self.waiting.append(np.concatenate([frames, added.T], axis=1))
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
            return self._poses(waiting[:0], np.empty(0, np.int64))

        opened, self.closed = self.closed + 1, until - (until - anchor) % tick
        is_due = waiting[:, cues.TIME] <= self.closed
        self.waiting, due = [waiting[~is_due]], waiting[is_due]
        due = due[np.lexsort((due[:, cues.TIME], due[:, _SUBJECT]))]
        self.latest = grown(self.latest, int(due[-1, _SUBJECT]) + 1 if len(due) else 0, NEVER)
        grid = opened, self.closed, anchor, tick
        frames, times = _frames_at_ticks(self.latest, due, grid, self.patience)
        order = times.argsort(kind="stable")
        return self._poses(frames[order], times[order])

    def _poses(self, frames: Ints, time: Ints) -> Poses:
        motion = np.empty((10, len(time)))
        _reckon(frames, time, self.sensing.unit, motion)
        x, y, vx, vy, acceleration, turn, pace, facing, age, accuracy = motion
        subject, expires = frames[:, _SUBJECT].copy(), time + (self.sensing.tick - 1)
        return Poses(
            time, subject, x, y, vx, vy, acceleration, turn, pace, facing, age, accuracy, expires
        )


@kernel
def _frames_at_ticks(
    latest: Ints, due: Ints, grid: tuple[int, int, int, int], patience: int
) -> tuple[Ints, Ints]:
    """Each subject's frame at each tick of a stretch, with the tick's time, subject by subject.

    `due` is sorted by subject and time. A frame stands until the next, or until its subject leaves.
    """
    opened, closed, anchor, tick = grid
    rows = np.empty((len(latest) + len(due), latest.shape[1] + 1), np.int64)
    count = taken = 0
    for subject in range(len(latest)):
        frame, is_last = latest[subject], False
        while not is_last:
            while (
                taken < len(due)
                and due[taken, _SUBJECT] == subject
                and due[taken, cues.TIME] <= frame[cues.TIME]
            ):
                taken += 1  # a repeat, or too late to matter
            is_last = taken == len(due) or due[taken, _SUBJECT] != subject
            end = min(frame[_LEAVES], closed if is_last else due[taken, cues.TIME] - 1)
            begin = max(frame[cues.TIME], opened)
            for time in range(
                begin + (anchor - begin) % tick, end + 1 if frame[_SUBJECT] >= 0 else NEVER, tick
            ):
                if count == len(rows):
                    rows = np.concatenate((rows, rows))
                for field in range(len(frame)):
                    rows[count, field] = frame[field]
                rows[count, -1], count = time, count + 1
            if not is_last:
                interval = due[taken, cues.TIME] - frame[cues.TIME] if frame[_SUBJECT] >= 0 else 0
                for field in range(len(frame)):
                    frame[field] = due[taken, field]
                frame[_LEAVES] += max(min(interval * 5 // 2, LONGEST_STAY), patience)
    return rows[:count, :-1], rows[:count, -1]


@kernel
def _reckon(frames: Ints, time: Ints, unit: float, motion: Floats) -> None:
    """The columns of `Poses` from x to accuracy, with each position carried on to its tick."""
    for row in range(len(time)):
        frame, out = frames[row], motion[:, row]
        age = (time[row] - frame[cues.TIME]) / 1000
        for field in range(cues.X, cues.FACING):
            out[field - cues.X] = frame[field] * unit
        out[0] += out[2] * age
        out[1] += out[3] * age
        out[7] = (
            np.nan if frame[cues.FACING] == cues.UNKNOWN else frame[cues.FACING] * (np.pi / 128)
        )
        out[8], out[9] = age, np.nan if frame[_ACCURACY] < 0 else frame[_ACCURACY] / 1000
