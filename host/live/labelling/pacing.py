"""When to start a replay: once a backlog has come in whole, and not so often that it costs much."""

import math

BACKLOG = 30_000  # milliseconds; anything later than this is more than a little late

# Seconds.
_LULL = 1.0  # a backlog is whole when no more of it has come for this long
_PATIENCE = 20.0  # or it will have to do
_SHORTEST_REST, _LONGEST_REST = 10.0, 30.0  # between replays for what is a little late


class Pacing:
    """`now` is in seconds on any steady clock."""

    def __init__(self) -> None:
        self._backlog: tuple[float, float] | None = None  # when its first and last parts came
        self._ended, self._cost = -math.inf, 0.0  # of the last replay

    def note_late(self, lateness: int, now: float) -> None:
        if lateness > BACKLOG:
            self._backlog = (self._backlog or (now, now))[0], now

    def note_start(self) -> None:
        self._backlog = None

    def note_end(self, cost: float, now: float) -> None:
        self._ended, self._cost = now, cost

    def is_due(self, now: float) -> bool:
        """A phone that is always a little late gets about 1% of a core, and backlogs a sixth."""
        if self._backlog is None:
            return now >= self._ended + min(max(100 * self._cost, _SHORTEST_REST), _LONGEST_REST)
        first, last = self._backlog
        is_whole = now >= min(last + _LULL, first + _PATIENCE)
        return is_whole and now >= self._ended + min(5 * self._cost, _LONGEST_REST)
