"""A recording as trackers that skip fixes would report it, for a model to learn their frames."""

from collections.abc import Sequence

import numpy as np

from edge.cues import TICK_MASK
from edge.outbox import Outbox
from edge.reporter import Reporting
from edge.sampler import Sampler
from host.frames import LEFT_OFF, to_positions, to_steps, tracker_cues
from host.recording import Recording

EVERY = 60_000
_UNIT = 0.1
_SCANT = 200_000  # fixes, below which each is used in three sets of frames
_DENSE = 15_000  # the longest usual interval whose fixes tell what a tracker's would


class _Kept(Outbox):
    def __init__(self) -> None:
        self.frames: list[list[int]] = []

    def add(self, frame: Sequence[int], fields: int) -> None:
        self.frames.append([*frame[:fields], *[LEFT_OFF] * (len(frame) - fields)])


def with_frames(recordings: Sequence[Recording]) -> list[Recording]:
    """And after them, those that are dense enough as a frame a minute."""
    dense = [one for one in recordings if "mean_speed" not in one.measures and _is_dense(one)]
    starts = (0, EVERY // 3, 2 * EVERY // 3) if sum(map(len, dense)) < _SCANT else (0,)
    return [*recordings, *(as_frames(one, EVERY, start) for one in dense for start in starts)]


def as_frames(recording: Recording, every: int, start: int = 0) -> Recording:
    """By the boards' own code. A subject's second frame comes `start` early."""
    order = np.lexsort((recording.t, recording.subject.codes))
    fixes = recording[order].positions(np.arange(len(recording.subject.names)))
    table = np.column_stack(
        [fixes.subject, fixes.time & TICK_MASK, *to_steps(fixes, _UNIT).values()]
    )
    outbox, rows, current, spacing = _Kept(), [], -1, every
    settings = Reporting(**tracker_cues(_UNIT))
    for row, values in zip(order, table, strict=True):
        subject, *fix = values.tolist()
        if subject != current:
            current, sampler, made = subject, Sampler(settings, outbox), 0
        if sampler.feed(*fix) and sampler.offer(spacing):
            rows.append(row)
            made += 1
            spacing = every - start * (made == 1)
    chosen, frames = recording[np.array(rows)], np.array(outbox.frames)
    frames[:, 0] = chosen.milliseconds
    positions = to_positions(chosen.subject.codes, frames, _UNIT)
    names, squads = recording.subject.names, recording.squads
    return Recording.of_positions(
        chosen.name, positions, names, squads, chosen.origin, chosen.labels
    )


def _is_dense(recording: Recording) -> bool:
    order = np.lexsort((recording.t, recording.subject.codes))
    steps = np.diff(recording.milliseconds[order])[np.diff(recording.subject.codes[order]) == 0]
    return len(steps) > 0 and bool(np.median(steps) <= _DENSE)
