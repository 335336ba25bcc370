"""What receivers and phones say of a fix, in the units of `Positions`."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Floats

Values = TypeVar("Values", float, Floats)

KNOT = 1852 / 3600  # metres a second
KMH = 1 / 3.6
MPH = 0.44704
# Metres of error for each unit of HDOP, by NMEA's fix quality: none, satellites alone,
# differential, precise service, RTK fixed, RTK float, dead reckoning, and any other.
# These are rules of thumb, not measurements.
RANGE_ERROR = np.array([5.0, 5.0, 2.5, 5.0, 0.05, 0.5, 50.0, 5.0])
NO_ACCURACY = 999_999  # and above: how TAK and others write that they have none


def accuracy_of(hdop: ArrayLike, quality: ArrayLike = 1) -> Any:
    """The horizontal error in metres, or NaN: receivers with no HDOP write 0 or 99.99."""
    hdop = np.asarray(hdop, float)
    error = RANGE_ERROR[np.clip(np.nan_to_num(quality), 0, len(RANGE_ERROR) - 1).astype(int)]
    return np.where((hdop > 0) & (hdop < 99), hdop * error, np.nan)[()]


def from_compass(degrees: Values) -> Values:
    """Clockwise from north becomes counter-clockwise from east, and the other way round."""
    return (90 - degrees) % 360


def from_bearings(degrees: Floats) -> Floats:
    """As `from_compass`, but what is on no compass, such as -1 or 511, is unknown."""
    return from_compass(np.where((degrees >= 0) & (degrees <= 360), degrees, np.nan))


def credible_measures(stated: dict[str, Floats]) -> dict[str, Floats]:
    """Measures as a source writes them, without its marks for unknown, and without empty ones."""
    measures = {name: np.where(np.isfinite(v), v, np.nan) for name, v in stated.items()}
    if (accuracy := measures.get("accuracy")) is not None:
        accuracy[(accuracy <= 0) | (accuracy >= NO_ACCURACY)] = np.nan
    if (speed := measures.get("speed")) is not None:
        speed[speed < 0] = np.nan
    if "course" in measures:
        measures["course"] = from_bearings(measures["course"])
    return {name: values for name, values in measures.items() if not np.isnan(values).all()}
