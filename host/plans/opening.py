"""When a recording begins, for its plan and its alerts."""

import numpy as np

from host.arrays import Ints
from host.watching import Entry

_LONG_BEFORE = 30 * 86_400_000  # milliseconds
_FEW = 100  # a row in so many, or else two


def opening(milliseconds: Ints) -> tuple[int, tuple[Entry, ...]]:
    """The start, and an entry to pass over a few earlier rows from a receiver with no date."""
    earliest = int(milliseconds.min())
    if milliseconds.max() - earliest <= _LONG_BEFORE:
        return earliest, ()
    first = np.sort(milliseconds)[: max(len(milliseconds) // _FEW, 2) + 1]
    leaps = np.flatnonzero(np.diff(first) > _LONG_BEFORE)
    if len(leaps) == 0:
        return earliest, ()
    start = int(first[leaps[-1] + 1])
    return start, (Entry(earliest, "undated", None, {"until": start}),)
