"""What the readers of logs share: from fixes, one by one, to a part of a recording."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np

from host.arrays import Floats
from host.errors import InputError
from host.formats.notices import note
from host.formats.reading import MAX_METRES, MAX_SECONDS, Part, Request
from host.formats.receivers import credible_measures
from host.formats.text import tidy
from host.formats.zones import from_local
from host.recording import Coded, Recording

MAX_POINTS_AT_ONE_TIME = 50  # on average; fast loggers round their times to the second
# Two tracks are legs of one outing only if someone could get from the one to the other.
TRAVEL_SPEED = 70.0  # metres a second
SAME_PLACE = 200.0  # metres
MAX_OVERLAP = 30.0  # seconds
METRES_A_DEGREE = 111_200.0


class LoggedFix(NamedTuple):
    subject: str
    t: float
    x: float  # or the longitude
    y: float  # or the latitude
    z: float = math.nan
    heading: float = math.nan
    accuracy: float = math.nan
    speed: float = math.nan
    course: float = math.nan  # by the compass


class Track(NamedTuple):
    """Points that a file lists together. Their columns are those of `LoggedFix`, from `t` on."""

    name: str
    points: Floats


def gather(request: Request, fixes: Iterable[LoggedFix], in_degrees: bool) -> Part:
    """Those of the fixes that are real, in order of time."""
    code_of: dict[str, int] = {}
    rows = [(code_of.setdefault(fix[0], len(code_of)), *fix[1:]) for fix in fixes]
    table = np.array(rows, float).reshape(-1, len(LoggedFix._fields))
    subject = Coded(table[:, 0].astype(np.int64), tuple(code_of))
    return _part(request, subject, table[:, 1:], in_degrees)


def gather_tracks(request: Request, tracks: Iterable[Track], by_name: bool = False) -> Part:
    """In degrees and with dates. `by_name` says that tracks of different names are never legs."""
    tables = [(tidy(name), _table(points)) for name, points in tracks if len(points)]
    timed = [(name, table[_is_real(table, True)]) for name, table in tables]
    timed = [(name, table) for name, table in timed if len(table)]
    if not timed:
        raise InputError(f"{request.path} has no position with a time")
    if lost := sum(len(t) for _, t in tables) - sum(len(t) for _, t in timed):
        note(f"{request.path}: left out {lost:,} track points that have no time or no fix")

    names = _subjects(request, timed, by_name)
    distinct = tuple(dict.fromkeys(names))
    codes = np.repeat([distinct.index(name) for name in names], [len(t) for _, t in timed])
    table = np.concatenate([table for _, table in timed])
    if len(table) > MAX_POINTS_AT_ONE_TIME * sum(len(np.unique(t[:, 0])) for _, t in timed):
        raise InputError(f"{request.path}: the times are of no use, as nearly all points share one")
    return dated(_part(request, Coded(codes, distinct), table, in_degrees=True))


def _subjects(request: Request, tracks: list[tuple[str, Floats]], by_name: bool) -> list[str]:
    """The file's name for all tracks, or else a name for each."""
    named = {name for name, _ in tracks}
    by_name = (by_name and len(named) > 1) or request.reading.columns.get("subject") == "track"
    if not by_name and _are_legs([table for _, table in tracks]):
        if len(named) > 1:
            note(
                f"{request.path}: its {len(named)} tracks follow one another, so they are one "
                "subject. If each is someone else, give --column subject=track"
            )
        return [request.subject] * len(tracks)
    names = []
    for number, (name, _) in enumerate(tracks, 1):
        namesakes = [table for other, table in tracks if other == name]
        if not name or not _are_legs(namesakes):
            name = f"{name or request.subject} {number}"
        # Other files may well have a "Track 1" too.
        is_own = request.alone or name.startswith(request.subject)
        names.append(name if is_own else f"{request.subject} {name}")
    return names


def _are_legs(tables: list[Floats]) -> bool:
    """Whether one subject could have made all these tracks. Legs may touch or repeat an end."""
    ends = [table[[table[:, 0].argmin(), table[:, 0].argmax()], :3] for table in tables]
    ends.sort(key=lambda pair: pair[0, 0])
    for (first, last), (start, end) in pairwise(ends):
        shorter = min(last[0] - first[0], end[0] - start[0])
        if min(last[0], end[0]) - start[0] > min(shorter / 2, MAX_OVERLAP):
            return False
        east = ((start[1] - last[1] + 180) % 360 - 180) * math.cos(math.radians(last[2]))
        metres = math.hypot(east, start[2] - last[2]) * METRES_A_DEGREE
        if metres > SAME_PLACE + TRAVEL_SPEED * max(0, start[0] - last[0]):
            return False
    return True


def _table(points: Floats) -> Floats:
    table = np.full((len(points), len(LoggedFix._fields) - 1), np.nan)
    table[:, : points.shape[1]] = points
    return table


def _is_real(table: Floats, in_degrees: bool) -> Any:
    t, x, y = table[:, :3].T
    if in_degrees:
        placed = (np.abs(x) <= 360) & (np.abs(y) <= 90) & ((x != 0) | (y != 0))
    else:
        placed = np.hypot(x, y) <= MAX_METRES
    return placed & (np.abs(t) <= MAX_SECONDS)


def _part(request: Request, subject: Coded, table: Floats, in_degrees: bool) -> Part:
    t, x, y, z, heading, accuracy, speed, course = table.T
    measures = credible_measures({"accuracy": accuracy, "speed": speed, "course": course})
    squads = ("",) * len(subject.names)
    fixes = Recording(
        str(request.path), t, subject, squads, x, y, _known(heading), _known(z), measures
    )
    order = t.argsort(kind="stable")
    real = _is_real(table, in_degrees)
    if not real.all():
        note(f"{request.path}: left out {np.count_nonzero(~real):,} fixes that have no position")
    return Part(fixes[order[real[order]]], in_degrees)


def dated(part: Part) -> Part:
    """With its Unix times also as dates, as the log has them."""
    ms = part.fixes.milliseconds
    dates = ms.astype("M8[ms]")
    text = np.datetime_as_string(dates, "ms" if (ms % 1000).any() else "s", "UTC")
    return replace(part, fixes=replace(part.fixes, stamps=text.astype("S24")))


def _known(values: Floats) -> Floats | None:
    finite = np.isfinite(values)
    return np.where(finite, values, np.nan) if finite.any() else None


def numbers(texts: Sequence[Any]) -> Floats:
    """NaN for whatever is missing or is no number."""
    try:
        return np.array(texts, float).reshape(len(texts))
    except (TypeError, ValueError, OverflowError):
        return np.array([_number(text) for text in texts])


def number_rows(rows: Sequence[Sequence[Any]], width: int) -> Floats:
    """The first numbers of each row, and NaN beyond its end."""
    table = np.full((len(rows), width), np.nan)
    for index, column in enumerate(islice(zip_longest(*rows, fillvalue=math.nan), width)):
        table[:, index] = numbers(column)
    return table


def _number(text: Any) -> float:
    try:
        return float(text)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def instants(texts: Sequence[Any], request: Request) -> Floats:
    """One track's ISO 8601 times in Unix seconds, or NaN. With no zone, they are in `--zone`."""
    with suppress(TypeError, ValueError, OverflowError):  # most logs are whole, and name zones
        times = list(map(datetime.fromisoformat, texts))
        if all(time.tzinfo for time in times):
            return np.fromiter(map(datetime.timestamp, times), float, len(times))
    seconds, is_local = np.array([_instant(text) for text in texts]).reshape(-1, 2).T
    local = np.flatnonzero(is_local)
    seconds[local] = from_local(seconds[local], np.zeros(len(local), int), request.reading.zone)
    return np.asarray(seconds)


def _instant(text: Any) -> tuple[float, bool]:
    try:
        time = datetime.fromisoformat(text.strip())
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp(), not time.tzinfo
    except (AttributeError, ValueError, OverflowError):
        return math.nan, False
