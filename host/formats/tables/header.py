"""Which of a table's columns plays which role, judged by their names."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from host.errors import InputError
from host.formats.reading import METRES, SECONDS, Reading
from host.formats.receivers import KMH, KNOT, MPH
from host.formats.text import tidy
from host.recording import BOARD_MEASURES, LABEL_COLUMNS

# The likeliest name first. Case, spaces and punctuation do not count.
NAMES = {
    "t": "t timestamp datetime time ts timestamputc datetimeutc timeutc utctime unixtime epoch "
    "unixtimestamp utc tst fixtime gpstime basedatetime seconds secs sec elapsedtime elapsed "
    "timestamps",
    "date": "date utcdate dateutc",
    "frame": "frame frameid framenumber frameno frameidx frameindex",
    "zone": "timezone tz utcoffset tzoffset timezoneoffset gmtoffset",
    "period": "period periodid half quarter",
    "subject": "subject subjectid individuallocalidentifier individualid individual trackid "
    "playerid athleteid personid pedestrianid pedid agentid robotid animalid objectid deviceid "
    "userid vehicleid mmsi icao24 fullname playername athletename player athlete person walker "
    "agent robot animal device user id name devicename username taglocalidentifier sensorid tagid "
    "imei tag track trackname callsign uid playerdisplayname displayname",
    "squad": "squad groupname teamname",
    "x": "x posx xpos positionx xposition xcoord xcoordinate xloc xcenter easting utmeasting",
    "y": "y posy ypos positiony yposition ycoord ycoordinate yloc ycenter northing utmnorthing",
    "utm_zone": "utmzone zone",
    "z": "z posz zpos positionz zposition altitude elevation alt ele",
    "lat": "lat latitude locationlat positionlat gpslat gpslatitude decimallatitude latitudens",
    "lon": "lon longitude lng long locationlong positionlong gpslon gpslongitude decimallongitude "
    "longitudeew",
    "north_south": "ns latns latdir latitudedir latitudedirection lathem lathemisphere "
    "latitudehemisphere latref latituderef gpslatituderef nsindicator northsouth",
    "east_west": "ew lonew londir longitudedir longitudedirection lonhem lonhemisphere "
    "longitudehemisphere lonref longituderef gpslongituderef ewindicator eastwest",
    "heading": "heading",
    "compass": "compassheading trueheading",
    "valid": "valid isvalid validity validfix fixvalid gpsvalid validgpsfix visible",
    "fix": "fix fixtype gpsfix gpsfixtype",
    "status": "fixstatus gpsstatus status",
    "outlier": "outlier isoutlier manuallymarkedoutlier algorithmmarkedoutlier "
    "importmarkedoutlier invalid",
    "accuracy": "accuracy horizontalaccuracy haccuracy hacc gpsaccuracy locationaccuracy eph ehpe "
    "locationhorizontalaccuracy eobshorizontalaccuracyestimate locationerrornumerical",
    "hdop": "hdop gpshdop",
    "quality": "fixquality gpsquality",
    "speed": "speed groundspeed speedoverground gpsspeed velocity sog",
    "course": "course courseoverground cog bearing gpscourse",
    **{f"board_{name}": f"board{name.replace('_', '')}" for name in BOARD_MEASURES},
    "team": "team",
    "activity": "activity",
    "behaviour": "behaviour behavior",
}
REQUIRED = {"t", "date", "frame", "subject", "squad", "x", "y", "lat", "lon", *LABEL_COLUMNS}
ON_EARTH = ("north_south", "east_west", "fix", "status")  # mean something else beside metres
SEVERAL = ("subject", "outlier")  # up to MAX_ALIKE columns are read, as subject, subject2, ...
MAX_ALIKE = 4
# In a name such as `Time (UTC+2)`.
ZONE = re.compile(r"(?:utc|gmt)(?: ?[-+]\d\d?(?::?\d\d)?)?(?=[\])]?\s*$)|^utc", re.IGNORECASE)
TIME_ROLES = {"t", "date", "frame"}
SPELLINGS = {
    "m": "meters metres meter metre",
    "ft": "feet",
    "yd": "yards",
    "s": "sec secs seconds",
    "ms": "millis msec milliseconds",
    "us": "μs usec microseconds",
    "ns": "nsec nanoseconds",
    "min": "minutes",
    "deg": "degrees",
    "rad": "radians",
    "kmh": "kph kmph",
    "kn": "knots kt kts",
}
SPEEDS = {"mps": 1.0, "kmh": KMH, "kn": KNOT, "mph": MPH}
ANGLES = {"deg": 1.0, "rad": math.degrees(1)}
UNIT_OF = {unit: unit for unit in (*METRES, *SECONDS, *SPEEDS, *ANGLES)} | {
    word: unit for unit, words in SPELLINGS.items() for word in words.split()
}
UNITS_FOR = {
    "t": SECONDS,
    **dict.fromkeys(("x", "y", "z", "accuracy"), METRES),
    "lat": {"deg": 1.0},
    "lon": {"deg": 1.0},
    **dict.fromkeys(("heading", "course"), ANGLES),
    "speed": SPEEDS,
}


class Column(NamedTuple):
    position: int
    name: str  # as in the file
    scale: float | None  # to seconds, metres or degrees, where the name gives a unit
    is_certain: bool  # the user named it, or it has its role's own name


@dataclass(frozen=True)
class Header:
    columns: dict[str, Column]  # by role; only those to be read
    width: int
    is_movebank: bool

    @property
    def is_own(self) -> bool:
        """Whether time and position go by the names that teamcue writes."""
        return _is_own({role: column.name for role, column in self.columns.items()})

    @property
    def zone(self) -> str | None:
        """That of the times, if the header tells it."""
        names = (self.columns[role].name for role in ("t", "date") if role in self.columns)
        stated = next((found[0] for name in names if (found := ZONE.search(name))), None)
        return "UTC" if self.is_movebank else stated

    def alike(self, role: str) -> list[str]:
        return [other for other in self.columns if other.rstrip("0123456789") == role]

    @property
    def in_degrees(self) -> bool:
        return "lat" in self.columns


def _is_own(names: dict[str, str]) -> bool:
    used = names.keys() & {"t", "frame", "x", "y", "lat", "lon"}
    return all(names[role] == role for role in used) and "t" in used


def roles_named(names: Sequence[str], reading: Reading) -> set[str]:
    return set(_matches(names, reading)) & set(NAMES)


def is_complete(roles: set[str]) -> bool:
    return bool(roles & TIME_ROLES) and (roles >= {"x", "y"} or roles >= {"lat", "lon"})


def parse_header(source: str, names: Sequence[str], reading: Reading, labels: bool) -> Header:
    matches = _matches(names, reading)
    listed = f"the columns are {', '.join(tidy(name) for name in names if name):.300}"
    for role, name in reading.columns.items():
        if role not in matches and name:
            raise InputError(f"{source} has no column {name!r} for {role}: {listed}")

    is_movebank = "lat" in matches and _key(matches["lat"][0].name) == "locationlat"
    unused = {*_rivals(matches, reading), *(() if labels else LABEL_COLUMNS)}
    if "valid" in matches and "manuallymarkedvalid" in map(_key, names):
        unused |= {role for role in matches if role.startswith("outlier")}  # `visible` sums them up
    matches = {role: columns for role, columns in matches.items() if role not in unused}
    _settle_meanings(matches, is_movebank, reading)

    position = ("lat", "lon") if matches.keys() & {"lat", "lon"} else ("x", "y")
    for role in position if matches.keys() & TIME_ROLES else ("t",):
        if role not in matches:
            advice = f"Name it with --column {role}=NAME"
            if role == "x" and "y" not in matches:
                advice += ", or for degrees give --column lat=NAME --column lon=NAME"
            raise InputError(f"{source} has no column {role}: {listed}. {advice}")
    for role, columns in matches.items():
        if len(columns) > 1 and role in REQUIRED:
            twins = " and ".join(f"{c.name!r} (column {c.position + 1})" for c in columns)
            raise InputError(f"{source}: {twins} could each be {role}; rename one of them")
    return Header({role: found[0] for role, found in matches.items()}, len(names), is_movebank)


def _settle_meanings(matches: dict[str, list[Column]], is_movebank: bool, reading: Reading) -> None:
    """Change or drop the roles whose names mean something else in this kind of table."""
    in_degrees, asked = "lat" in matches, reading.columns.keys()
    first = {role: columns[0] for role, columns in matches.items()}
    unused = set() if in_degrees else set(ON_EARTH)
    if "utm_zone" in first and (
        in_degrees or "easting" not in _key(first.get("x", first["utm_zone"]).name)
    ):
        unused.add("utm_zone")  # such as a zone of a pitch
    if "valid" in first and _key(first["valid"].name) == "visible" and not is_movebank:
        unused.add("valid")  # it tells what a camera saw
    for role in "speed", "course":
        if role in first and not first[role].scale:
            is_certain = role in asked or (in_degrees if role == "course" else is_movebank)
            scale = KNOT if _key(first[role].name) == "sog" else float(is_certain)
            matches[role] = [first[role]._replace(scale=scale)]
            unused |= set() if scale else {role}
    if "compass" in first:
        unused.add("compass" if reading.columns.get("heading") else "heading")
    elif "heading" in first and "heading" not in asked and in_degrees:
        if is_movebank:  # where it is not the way the animal faces
            matches["course"] = matches.pop("heading")
        elif not _is_own({role: column.name for role, column in first.items()}):
            matches["compass"] = [matches.pop("heading")[0]._replace(is_certain=False)]
    for role in (unused & matches.keys()) - asked:
        del matches[role]


def _rivals(matches: dict[str, list[Column]], reading: Reading) -> set[str]:
    """The roles that lose, in a table that gives time or position in two ways."""
    found = set(matches)
    asked = {role for role, name in reading.columns.items() if name}
    metres, degrees = {"x", "y"}, {"lat", "lon"}
    if asked & (metres | degrees):
        in_degrees = bool(asked & degrees)
    elif found >= metres | degrees:
        in_degrees = _words(matches["y"][0].name)[0] != "y"  # such as a UTM northing
    else:
        in_degrees = len(found & degrees) > len(found & metres)
    by_frame = "frame" in found and "t" not in asked and (reading.rate or "frame" in asked)
    return (metres if in_degrees else degrees) | (
        {"t", "date"} if by_frame else {"frame"} if "t" in found else set()
    )


def _matches(names: Sequence[str], reading: Reading) -> dict[str, list[Column]]:
    """For each role that is named, the columns with its likeliest name."""
    taken = {_key(name) for name in reading.columns.values()}
    parsed = [(_key(name), *_split_unit(ZONE.sub("", name) or name)) for name in names]
    keys = {key for key, _, _ in parsed} | {stem for _, stem, _ in parsed}
    if "y" not in keys and keys & {"easting", "utmeasting"}:
        taken.add("x")  # R's name for a column of row numbers
    matches = {}
    for role, usual in NAMES.items():
        units = UNITS_FOR.get(role, {})
        asked = reading.columns.get(role)
        wanted = usual.split() if asked is None else [_key(asked)] if asked else []
        ranked: dict[tuple[int, bool], list[Column]] = {}
        for position, (key, stem, unit) in enumerate(parsed):
            word = key if key in wanted or (unit and unit not in units) else stem
            if word in wanted and (asked or key not in taken):
                is_certain = bool(asked) or word == role or role == "compass"
                column = Column(position, tidy(names[position]), units.get(unit), is_certain)
                rank = wanted.index(word), column.name != (asked or word)
                ranked.setdefault(rank, []).append(column)
        for number, rank in enumerate(sorted(ranked)[: MAX_ALIKE if role in SEVERAL else 1], 1):
            matches[f"{role}{number}" if number > 1 else role] = ranked[rank]
    return matches


def with_units(names: list[str], below: list[str]) -> list[str] | None:
    """The names with the units from the row below them, if that is a row of units."""
    units = [UNIT_OF.get(_key(cell), "") for cell in below]
    is_data = any(character.isdigit() for cell in below for character in cell.split("/")[0])
    if is_data or not any(cell.strip() for cell in below):
        return None
    return [f"{name} {unit}" for name, unit in zip_longest(names, units, fillvalue="")]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tidy(name)).casefold()
    spaced = re.sub(r"km[/_ ]h\b", "kmh", re.sub(r"(?<![a-z])m[/_]s\b", "mps", spaced))
    return re.findall(r"[^\W_]+", spaced)


def _key(name: str) -> str:
    return "".join(_words(name))


def _split_unit(name: str) -> tuple[str, str]:
    """The stem and the unit of a name such as `x_mm`, `Time (s)` or `ts in ms`."""
    *stem, last = _words(name) or [""]
    if last not in UNIT_OF:
        return _key(name), ""
    return "".join(word for word in stem if word != "in"), UNIT_OF[last]
