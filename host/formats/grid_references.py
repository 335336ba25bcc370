"""Positions as people say them over a radio: in UTM, in MGRS or in degrees."""

import re
from functools import cache
from typing import Any, Literal

from host.errors import InputError

Grid = Literal["utm", "mgrs", "degrees"]

_DEGREES = re.compile(r"(-?\d+\.?\d*)°? ?([NS]?)[,; ]+(-?\d+\.?\d*)°? ?([EW]?)", re.ASCII)
_UTM = re.compile(r"(\d\d?) ?([C-X]) +(\d{6,7}) ?M?E?[, ]+(\d{1,7}) ?M?N?", re.ASCII)
_MGRS = re.compile(r"\d\d?[C-X][A-Z]{2}(\d\d){1,5}", re.ASCII)


def written(lat: float, lon: float, grid: Grid) -> str:
    """Grid references are cut short and never rounded. The poles have no UTM zone."""
    if grid == "degrees" or not -80 < lat < 84:
        return f"{lat:.5f}, {lon:.5f}"
    reference = _converter().toMGRS(lat, lon)  # to the metre, such as 38PNU2716381856
    zone = reference[:3].lstrip("0")
    if grid == "mgrs":
        return f"{zone} {reference[3:5]} {reference[5:9]} {reference[10:14]}"
    _, _, easting, northing = _converter().MGRSToUTM(reference)
    return f"{zone} {int(easting)}E {int(northing)}N"


def read(text: str) -> tuple[float, float]:
    """The latitude and longitude of a position in any of the three forms."""
    from mgrs.core import MGRSError  # type: ignore[import-untyped, unused-ignore]

    text, converter = text.strip().upper(), _converter()
    if match := _DEGREES.fullmatch(text):
        lat = -float(match[1]) if match[2] == "S" else float(match[1])
        lon = -float(match[3]) if match[4] == "W" else float(match[3])
        if abs(lat) <= 90 and abs(lon) <= 180:
            return lat, lon
    try:
        reference = text.replace(" ", "")
        if match := _UTM.fullmatch(text):
            hemisphere = "N" if match[2] >= "N" else "S"  # the letter is a band of latitude
            reference = converter.UTMToMGRS(
                int(match[1]), hemisphere, *map(float, match.group(3, 4))
            )
        if _MGRS.fullmatch(reference):
            lat, lon = converter.toLatLon(reference)
            return lat, lon
    except MGRSError as error:
        raise InputError(f"there is no such place as {text}") from error
    raise InputError(f"{text} is not a position in UTM, MGRS or degrees")


@cache
def _converter() -> Any:
    from mgrs import MGRS

    return MGRS()
