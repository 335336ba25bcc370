"""A GPS receiver as a source: one fix for each of its moments, in the site's integers."""

from edge import TYPE_CHECKING, clock, const
from edge.cues import FAR, MAX_SPEED
from edge.nmea import DEGREE, Parser

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from edge.reporter import Reporter

_MASK = const(0x3FFFFFFF)
_QUARTER = const(540000000)  # of a turn, in the parser's angles
_DAY = const(86400000)
_MAX_STEP_BACK = const(5000)  # talkers lag each other, and a leap second may be learned late
_MAX_SLIP = const(60000)  # between the receiver's time and the board's, from fix to fix


def project(weights: "Sequence[Any]", lat: int, lon: int) -> "tuple[int, int]":
    """The host's map projection, as the cubic about the site's origin that the host fitted.

    Only offsets from the origin become floats, and a board's hold those to a centimetre.
    """
    lat0, lon0, a, b, c, d, e, f, g, h, i = weights
    east = lon - lon0
    if not -_QUARTER < east < _QUARTER:
        east = (east + 180 * DEGREE) % (360 * DEGREE) - 180 * DEGREE
    north, square = lat - lat0, float(east) * east
    x = east * (a + north * (b + north * c) + square * d)
    y = north * (e + north * (f + north * g)) + square * (h + north * i)
    return round(x), round(y)


class Gps:
    """Fixes are timed by the receiver while its time moves like the board's, so never step back."""

    def __init__(
        self,
        reporter: "Reporter",
        weights: "Sequence[Any]",
        unit: float,
        clock: "Callable[[], int]" = clock.now,
    ) -> None:
        self.parser = Parser()
        self.fixes = 0
        self._reporter = reporter
        self._weights = weights
        self._knot = round(1852 / 3600 / unit * 100)  # in hundredths of a unit a second
        self._clock = clock
        self._tick = self._heard_at = 0
        self._time_of_day = self._day = -1

    def feed(self, data: bytes) -> None:
        for time_of_day, lat, lon, day, accuracy, knots, course in self.parser.feed(data):
            step, now = (time_of_day - self._time_of_day) % _DAY, self._clock()
            if self._time_of_day >= 0 and not 0 < step < _DAY - _MAX_STEP_BACK:
                continue
            waited = (now - self._heard_at) & _MASK
            if self._time_of_day < 0 or not -_MAX_SLIP < step - waited < _MAX_SLIP:
                step, self._day = waited or 1, -1
            self._tick = (self._tick - _MASK - 1 + step) & _MASK  # less 2^30, it stays small
            self._time_of_day, self._heard_at = time_of_day, now
            x, y = project(self._weights, lat, lon)
            if not (-FAR < x < FAR and -FAR < y < FAR):
                continue
            speed = -1 if knots < 0 else min((knots * self._knot + 5000) // 10000, MAX_SPEED)
            course = -1 if course < 0 else (451 - course) % 360 >> 1
            self._reporter.feed(x, y, -1, self._tick, accuracy, speed, course)
            self.fixes += 1
            if day >= 0 and day != self._day:
                self._day = day
                self._reporter.date(day * _DAY + time_of_day)
