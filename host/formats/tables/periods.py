"""A clock that starts again: in each half of a match, or whenever a logger is switched on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from host.arrays import Floats, Ints
from host.errors import InputError
from host.formats.notices import note
from host.formats.reading import UNIX_TIMES
from host.recording import Recording

PAUSE = 60.0  # seconds between periods: long enough that nobody seems to run from one to the next
MIN_RUN = 5  # rows of a subject, on average, between restarts; fewer are merely out of order
DETOUR = 3  # times as long as a way becomes when two periods are interleaved


def in_sequence(
    fixes: Recording, periods: Ints | None, place: Callable[[int], str], asked: bool
) -> Recording:
    """With each period after the one before, if their times overlap.

    Without a column of periods, a restart could as well be another subject, so the user must say.
    """
    if not len(fixes) or (fixes.t.min() > UNIX_TIMES and not asked):
        return fixes
    if periods is None:
        if not (np.diff(fixes.t) < 0).any():
            return fixes
        periods = _restarts(fixes)
        if not asked:
            _refuse_interleaved(fixes, periods, place)
            return fixes

    _, periods = np.unique(periods, return_inverse=True)
    start, end = _spans(periods, fixes.t)
    if not asked and not overlap(fixes.subject.codes, periods, fixes.t):
        return fixes
    shifts = np.append(0, np.ceil(end[:-1] + PAUSE - start[1:]).cumsum())
    starts = ", ".join(f"{time:g}" for time in (start + shifts)[:5])
    note(f"{fixes.name}: the clock restarts, so its periods are put in sequence, from {starts} s")
    return replace(fixes, t=fixes.t + shifts[periods], stamps=None)


def overlap(subjects: Ints, parts: Ints, t: Floats) -> bool:
    """Whether two parts of one subject's rows run at the same time. They may touch."""
    size = parts.max() + 1
    keys, index = np.unique(subjects * size + parts, return_inverse=True)
    start, end = _spans(index, t)
    order = np.lexsort((end, start, keys // size))
    before, after = order[:-1], order[1:]
    return bool(
        ((keys[before] // size == keys[after] // size) & (start[after] < end[before])).any()
    )


def _spans(parts: Ints, t: Floats) -> tuple[Floats, Floats]:
    start, end = np.full(parts.max() + 1, np.inf), np.full(parts.max() + 1, -np.inf)
    np.minimum.at(start, parts, t)
    np.maximum.at(end, parts, t)
    return start, end


def _restarts(fixes: Recording) -> Ints:
    """For each row, how often its subject's clock has stepped back before it."""
    order = fixes.subject.codes.argsort(kind="stable")
    subjects = fixes.subject.codes[order]
    steps = np.append(0, (np.diff(fixes.t[order]) < 0) & (np.diff(subjects) == 0)).cumsum()
    restarts = np.empty(len(fixes), np.int64)
    restarts[order] = steps - steps[subjects.searchsorted(subjects)]
    return restarts


def _refuse_interleaved(fixes: Recording, restarts: Ints, place: Callable[[int], str]) -> None:
    """Runs that are merely out of order, or are copies, make one smooth way when sorted."""
    subjects = fixes.subject.codes
    if not 0 < restarts.max() * MIN_RUN * len(fixes.subject.names) < len(fixes):
        return

    def length(order: Ints) -> float:
        steps = np.hypot(np.diff(fixes.x[order]), np.diff(fixes.y[order]))
        return float(steps[np.diff(subjects[order]) == 0].sum())

    if length(np.lexsort((fixes.t, subjects))) > DETOUR * length(subjects.argsort(kind="stable")):
        raise InputError(
            f"{fixes.name}, {place(int(restarts.astype(bool).argmax()))}: time starts again, "
            "somewhere else. If the clock restarted, give --in-sequence. "
            "If this is someone else, give --column subject=NAME"
        )
