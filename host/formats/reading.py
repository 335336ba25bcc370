"""What a user can say about a recording, and what a reader gives back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from host.errors import InputError
from host.formats.zones import find_zone
from host.recording import BOARD_MEASURES, LABEL_COLUMNS, Recording

# A table's column for each of the measures in `Positions`, but for the heading.
MEASURE_COLUMNS = {"accuracy": "accuracy", "speed": "speed_mps", "course": "course_deg"} | {
    name: f"board_{name}" for name in BOARD_MEASURES
}
ROLES = (
    *("t", "date", "frame", "zone", "period", "subject", "squad"),
    *("x", "y", "z", "lat", "lon", "north_south", "east_west"),
    *("heading", "compass", "accuracy", "hdop", "speed", "course"),
    *("valid", "quality", "fix", "status", "outlier"),
)
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048, "yd": 0.9144}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
DAY = 86_400
MAX_METRES = 1e8
MAX_SECONDS = 1e11
UNIX_TIMES = 1e8  # seconds; later times are taken for dates


@dataclass(frozen=True)
class Reading:
    """How to read a recording, where the file does not say."""

    columns: Mapping[str, str] = field(default_factory=dict)  # role -> the table's name for it
    unit: str | None = None  # of x, y and z: one of METRES
    time_unit: str | None = None  # one of SECONDS, or "excel" for a spreadsheet's count of days
    rate: float | None = None  # frames a second, where time is a frame number
    dates: str | None = None  # a strptime format, such as %d/%m/%Y %H:%M:%S
    zone: str = "UTC"  # of dates that name none
    origin: tuple[float, float] | None = None  # latitude and longitude of x = y = 0
    topics: Sequence[str] = ()  # of a ROS bag
    in_sequence: bool = False  # where the clock restarts, put each run after the last

    def __post_init__(self) -> None:
        for role in self.columns:
            _one_of("a column's role", role, ROLES + LABEL_COLUMNS)
        _one_of("the unit", self.unit, tuple(METRES))
        _one_of("the unit of time", self.time_unit, (*SECONDS, "excel"))
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"the rate must be above 0 frames a second, not {self.rate}")
        find_zone(self.zone)
        if self.rate and self.time_unit:
            raise InputError("give a rate or a unit of time, not both")
        if self.origin and not (abs(self.origin[0]) <= 90 and abs(self.origin[1]) <= 180):
            raise InputError(f"the origin {self.origin} is not a latitude and longitude")


def _one_of(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{what} must be one of {', '.join(choices)}, not {value!r}")


@dataclass(frozen=True)
class Request:
    """One file to read."""

    path: Path
    reading: Reading
    labels: bool  # whether label columns are wanted
    subject: str  # for fixes that name none
    alone: bool  # no other file is read with it


@dataclass(frozen=True)
class Part:
    """The fixes of one source, before they are projected and joined with the others."""

    fixes: Recording
    in_degrees: bool  # x is the longitude and y the latitude
    # Where a row stands in a table, for messages. A device's log has none: nobody can be asked to
    # mend it, so of its fixes that contradict each other the first is kept.
    place: Callable[[int], str] | None = None
    advice: str = ""  # added to the message on rows that contradict each other
