"""When a recording begins and ends, for its plan and its alerts."""

import numpy as np

from host.arrays import Ints
from host.watching import Entry

_FAR_OFF = 30 * 86_400_000  # milliseconds
_FEW = 100  # a row in so many, or else two


def opening(milliseconds: Ints) -> tuple[int, tuple[Entry, ...]]:
    """The start, and entries to pass over a few rows that a wrong date puts far from the rest."""
    earliest, latest = int(milliseconds.min()), int(milliseconds.max())
    if latest - earliest <= _FAR_OFF:
        return earliest, ()
    times, few = np.sort(milliseconds), max(len(milliseconds) // _FEW, 2)
    leaps = np.flatnonzero(np.diff(times) > _FAR_OFF) + 1  # the rows that follow one
    is_early = leaps <= np.minimum(few, len(times) - leaps)
    start = int(times[leaps[is_early].max(initial=0)])
    end = int(times[leaps[~is_early & (leaps >= len(times) - few)].min(initial=len(times)) - 1])
    entries = [Entry(earliest, "undated", None, {"until": start})] if start > earliest else []
    entries += [Entry(end, "end", None, {})] if end < latest else []
    return start, tuple(entries)
