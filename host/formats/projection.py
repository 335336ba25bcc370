"""Latitude and longitude to metres east and north of an origin, and back.

The projection is stereographic on WGS84. It keeps angles, has no seam at the antimeridian or
the poles, and stretches distances by 0.006% at 100 km from the origin.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from host.arrays import Floats

if TYPE_CHECKING:
    from pyproj import Proj

Origin = tuple[float, float]  # latitude, longitude
Values = TypeVar("Values", float, Floats)


class FirstFix(NamedTuple):
    """An origin that nobody chose, so that nothing else can have been measured from it."""

    lat: float
    lon: float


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
