"""Milliseconds that wrap at 2^30, as a board counts them, so that they stay small integers."""

import time

from edge import const

_MASK = const(0x3FFFFFFF)
_HALF = const(0x20000000)


def difference(later: int, earlier: int) -> int:
    """How far one tick lies after another, if they are within 6.2 days."""
    ahead = (later - earlier) & _MASK
    return ahead if ahead < _HALF else ahead - _MASK - 1


now = getattr(time, "ticks_ms", lambda: time.monotonic_ns() // 1000000 & _MASK)
