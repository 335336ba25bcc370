"""Latitude and longitude to metres east and north of an origin, and back.

The projection is stereographic on WGS84. It keeps angles, has no seam at the antimeridian or
the poles, and stretches distances by 0.006% at 100 km from the origin.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from host.arrays import Floats

if TYPE_CHECKING:
    from pyproj import Proj

Origin = tuple[float, float]  # latitude, longitude
Values = TypeVar("Values", float, Floats)

ORIGIN_VOTERS = 500  # the earliest fixes, which alone choose an origin
SAME_REGION = np.cos(np.radians(2))  # about 220 km, over which distances stretch by 0.03%


class FirstFix(NamedTuple):
    """An origin that nobody chose, so that nothing else can have been measured from it."""

    lat: float
    lon: float


def choose_origin(lat: Floats, lon: Floats) -> FirstFix:
    """Of fixes in the order of time, the first that is not wild.

    A fix is wild if another's region holds at least twice as many of the earliest fixes as its
    own. So while all stay within one region, the first fix is the origin whatever comes later.
    """
    north, east = np.radians([lat[:ORIGIN_VOTERS], lon[:ORIGIN_VOTERS]])
    points = np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    company = (points.T @ points > SAME_REGION).sum(axis=1)
    first = int((2 * company > company.max()).argmax())
    return FirstFix(float(lat[first]), float(lon[first] - 360 if lon[first] > 180 else lon[first]))


def to_metres(lat: Values, lon: Values, origin: Origin) -> tuple[Values, Values]:
    x, y = _projection(*origin)(lon, lat)
    return x, y


def to_degrees(x: Values, y: Values, origin: Origin) -> tuple[Values, Values]:
    """Latitude and longitude."""
    lon, lat = _projection(*origin)(x, y, inverse=True)
    return lat, lon


@lru_cache(maxsize=8)
def _projection(lat: float, lon: float) -> "Proj":
    from pyproj import Proj  # slow to import, and recordings in metres never need it

    return Proj(proj="stere", lat_0=float(lat), lon_0=float(lon), ellps="WGS84")
