"""A GPS receiver as a source: one fix for each of its moments, in the site's integers."""

from edge import TYPE_CHECKING, clock, const
from edge.nmea import DEGREE, Parser

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from edge.reporter import Reporter

SHIFT = const(96)  # the bits of fraction in a projection's weights
_DAY = const(86400000)
_MAX_STEP_BACK = const(5000)  # talkers lag each other, and a leap second may be learned late
_MAX_SLIP = const(60000)  # between the receiver's time and the board's, from fix to fix
_MAX_POSITION = const(0x1FFFFFFF)


def project(weights: "Sequence[int]", lat: int, lon: int) -> "tuple[int, int]":
    """The host's map projection, as the cubic about the site's origin that the host fitted."""
    lat0, lon0, a, b, c, d, e, f, g, h, i = weights
    north = lat - lat0
    east = (lon - lon0 + 180 * DEGREE) % (360 * DEGREE) - 180 * DEGREE
    square = east * east
    x = east * (a + north * (b + north * c) + square * d)
    y = north * (e + north * (f + north * g)) + square * (h + north * i)
    return (x >> SHIFT - 1) + 1 >> 1, (y >> SHIFT - 1) + 1 >> 1


class Gps:
    """Fixes are timed by the receiver while its time moves like the board's, so never step back."""

    def __init__(
        self, reporter: "Reporter", weights: "Sequence[int]", clock: "Callable[[], int]" = clock.now
    ) -> None:
        self.parser = Parser()
        self.reporter = reporter
        self._weights = weights
        self._clock = clock
        self._time = self._time_of_day = self._heard_at = 0

    def feed(self, data: bytes) -> None:
        for time_of_day, lat, lon, day in self.parser.feed(data):
            behind = (self._time_of_day - time_of_day) % _DAY
            if not self._time or behind > _MAX_STEP_BACK:
                self._advance(time_of_day)
                x, y = project(self._weights, lat, lon)
                if abs(x) < _MAX_POSITION and abs(y) < _MAX_POSITION:
                    self.reporter.feed(x, y, -1, self._time)
            if day is not None and time_of_day == self._time_of_day:
                self.reporter.date(day * _DAY + time_of_day - self._time)

    def _advance(self, time_of_day: int) -> None:
        now = self._clock()
        waited = max(clock.difference(now, self._heard_at), 1) if self._time else 1
        step = (time_of_day - self._time_of_day) % _DAY
        self._time += step if step and abs(step - waited) <= _MAX_SLIP else waited
        self._time_of_day = time_of_day
        self._heard_at = now
