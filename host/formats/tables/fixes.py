"""From a table's cells to its fixes."""

from dataclasses import replace

import numpy as np

from host.arrays import Flags, Floats, Ints
from host.errors import InputError
from host.formats.notices import note
from host.formats.reading import MAX_METRES, MAX_SECONDS, METRES, Part, Reading
from host.formats.receivers import KNOT, accuracy_of, credible_measures, from_bearings
from host.formats.tables.cells import Cells
from host.formats.tables.identities import read_squads, read_subjects
from host.formats.tables.periods import in_sequence
from host.formats.tables.timestamps import read_times, time_role
from host.formats.zones import from_local
from host.recording import BOARD_MEASURES, LABEL_COLUMNS, Coded, Recording

NO_FIX = ("no fix", "nofix", "no_fix", "no sats", "failed", "invalid", "void", "v")
# What a column of each role says of a row that is not to be used.
REJECTING = {
    "valid": (*NO_FIX, "false", "f", "no", "n", "0", "0.0"),
    "quality": (*NO_FIX, "none", "0", "0.0"),
    "fix": (*NO_FIX, "none", "0", "0.0"),
    "status": NO_FIX,
    "outlier": ("true", "t", "yes", "y", "1", "1.0"),
}
NO_KNOTS, NO_COURSE = 102.3, 360  # how ships say that they do not know
MAX_DEGREES_A_SECOND = 0.003  # an airliner's speed


def read_fixes(cells: Cells, reading: Reading, lone_subject: str) -> Part:
    """Failed and rejected fixes are left out. All other rows must be whole."""
    accepted = _accepted(cells)
    x, y, located = (
        _degrees(cells, accepted) if cells.header.in_degrees else _metres(cells, accepted, reading)
    )
    times = read_times(cells, reading)
    t = times.seconds
    cells.require(time_role(cells), located & np.isnan(t), ", but there is a position")
    cells.require(time_role(cells), located & (np.abs(t) > MAX_SECONDS), ", too large for a time")

    advice = ""
    if (subject := read_subjects(cells, located, t)) is None:
        subject = Coded(np.zeros(len(x), np.int64), (lone_subject,))
        advice = "No column is called subject: name it with --column subject=NAME"
    located &= subject.codes >= 0
    for zone, there in times.local.items():
        t[there] = from_local(t[there], subject.codes[there], zone)

    fixes = Recording(cells.name, t, subject, read_squads(cells, subject), x, y)
    fixes = replace(
        fixes,
        heading=_heading(cells),
        z=_optional(cells, "z", reading.unit),
        measures=_measures(cells),
        labels={role: cells.names(role) for role in LABEL_COLUMNS if role in cells},
        stamps=times.stamps,
    )
    rows = np.flatnonzero(located)
    if failed := np.count_nonzero(accepted & ~located & ~np.isnan(t)):
        note(f"{cells.name}: left out {failed:,} rows that have no position")
    fixes = fixes if located.all() else fixes[rows]

    def place(row: int) -> str:
        return cells.place(int(rows[row]))

    if not cells.header.in_degrees and not reading.unit:
        _check_not_degrees(cells, fixes)
    periods = _periods(cells)[rows] if "period" in cells else None
    fixes = in_sequence(fixes, periods, place, reading.in_sequence)
    return Part(fixes, cells.header.in_degrees, None if cells.header.is_movebank else place, advice)


def _accepted(cells: Cells) -> Flags:
    """The rows that their source does not mark as bad."""
    accepted = np.ones(len(cells), np.bool_)
    for kind, words in REJECTING.items():
        for role in cells.header.alike(kind):
            if cells.first("rowid", f"try_cast({role}::varchar as double) > 9") is not None:
                continue  # it counts something
            rejected = cells.fetch(f"coalesce(lower(trim({role}::varchar)) in {words}, false)")
            if count := np.count_nonzero(rejected & accepted):
                note(
                    f"{cells.name}: left out {count:,} rows that the column "
                    f"{cells.header.columns[role].name} marks as bad; --column {kind}= keeps them"
                )
            accepted &= ~rejected
    return accepted


def _degrees(cells: Cells, accepted: Flags) -> tuple[Floats, Floats, Flags]:
    lon, lat = _angle(cells, "lon", "east_west", "EW"), _angle(cells, "lat", "north_south", "NS")
    # What receivers report before they lock on, and ships when they have no position.
    used = accepted & ~(((lon == 0) & (lat == 0)) | ((lon == 181) & (lat == 91)))
    cells.require("lat", used & (np.abs(lat) > 90), ", but a latitude lies between -90 and 90")
    cells.require("lon", used & (np.abs(lon) > 360), ", but a longitude lies between -180 and 360")
    return lon, lat, _located(cells, {"lon": lon, "lat": lat}, used)


def _angle(cells: Cells, role: str, hemisphere: str, letters: str) -> Floats:
    degrees = cells.angles(role, letters)
    if hemisphere not in cells:
        return degrees
    letter = f"upper(left(trim(coalesce({hemisphere}::varchar, '')), 1))"
    is_unknown = cells.fetch(f"not contains('{letters}', {letter})")
    cells.require(hemisphere, is_unknown & (degrees > 0), f", not {' or '.join(letters)}")
    return np.where(cells.fetch(f"{letter} = '{letters[1]}'"), -np.abs(degrees), degrees)


def _metres(cells: Cells, accepted: Flags, reading: Reading) -> tuple[Floats, Floats, Flags]:
    axes = {role: _scaled(cells, role, reading.unit) for role in "xy"}
    for role, values in axes.items():
        cells.require(role, accepted & (np.abs(values) > MAX_METRES), ", which is beyond any site")
    located = _located(cells, axes, accepted)
    if "utm_zone" in cells:
        _check_one_grid(cells, located)
    return axes["x"], axes["y"], located


def _check_one_grid(cells: Cells, located: Flags) -> None:
    """Each UTM zone counts from its own meridian. The band's letter makes no difference."""
    zone = cells.fetch(r"coalesce(try_cast(regexp_extract(utm_zone::varchar, '\d+') as int), 0)")
    known = located & (zone > 0)
    if not known.any():
        return
    cells.require(
        "utm_zone",
        known & (zone != zone[known.argmax()]),
        ", but earlier rows are in another UTM zone, so their metres cannot be compared. "
        "Give degrees, or --column utm_zone= if it means something else",
    )


def _located(cells: Cells, axes: dict[str, Floats], used: Flags) -> Flags:
    first, second = (np.isnan(values) for values in axes.values())
    for role, alone in zip(axes, (first & ~second, second & ~first), strict=True):
        cells.require(role, used & alone, ", so the position is only half there")
    return used & ~first


def _check_not_degrees(cells: Cells, fixes: Recording) -> None:
    """Map programs call degrees X and Y. Taken for metres, nobody would seem to move."""
    x, y = (cells.header.columns[role] for role in "xy")
    if x.scale or len(fixes) < 2 or max(np.abs(fixes.x).max(), np.abs(fixes.y).max()) > 180:
        return
    first = fixes[:10_000]
    first = first[np.lexsort((first.t, first.subject.codes))]
    steps, seconds = np.hypot(np.diff(first.x), np.diff(first.y)), np.diff(first.t)
    moves = (np.diff(first.subject.codes) == 0) & (seconds > 0) & (steps > 0)
    if moves.any():
        is_slow = np.mean(steps[moves] < MAX_DEGREES_A_SECOND * seconds[moves]) > 0.95
    else:
        is_slow = 0 < steps.max() < 0.1
    if is_slow and (first.x.round(2) != first.x).any() | (first.y.round(2) != first.y).any():
        advice = (
            f"{cells.name}: {x.name} and {y.name} look like degrees. If they are, give "
            f"--column lon={x.name} --column lat={y.name}; if they are metres, give --unit m"
        )
        if not cells.header.is_own:
            raise InputError(advice)
        note(advice)


def _periods(cells: Cells) -> Ints:
    """In the order of their numbers, or else of their first rows."""
    period = cells.names("period")
    if all(name.isdecimal() and len(name) < 10 for name in period.names):
        return np.array([*map(int, period.names), 0])[period.codes]
    return period.codes


def _heading(cells: Cells) -> Floats | None:
    if "compass" not in cells:
        return _measure(cells, "heading")
    bearings = _optional(cells, "compass")
    column = cells.header.columns["compass"]
    if bearings is not None and not column.is_certain:
        note(
            f"{cells.name}: {column.name} is read by the compass, clockwise from north. "
            f"If it runs counter-clockwise from east, give --column heading={column.name}"
        )
    return None if bearings is None else from_bearings(bearings)


def _scaled(cells: Cells, role: str, unit: str | None) -> Floats:
    values = cells.numbers(role)
    values *= METRES[unit] if unit else cells.header.columns[role].scale or 1
    return values


def _measure(cells: Cells, role: str, unit: str | None = None) -> Floats | None:
    """An optional column, or None if it is absent or empty."""
    if role not in cells:
        return None
    values = _scaled(cells, role, unit)
    return None if np.isnan(values).all() else values


def _optional(cells: Cells, role: str, unit: str | None = None) -> Floats | None:
    """Recognition can do without it, so a fault in it is no reason to refuse the table."""
    try:
        return _measure(cells, role, unit)
    except InputError as error:
        note(f"{error}, so that column is left out")
        return None


def _measures(cells: Cells) -> dict[str, Floats]:
    roles = {name: name for name in ("accuracy", "speed", "course")}
    roles |= {name: f"board_{name}" for name in BOARD_MEASURES}
    stated = {name: v for name, role in roles.items() if (v := _optional(cells, role)) is not None}
    if "speed" in stated and cells.header.columns["speed"].scale == KNOT:
        stated["speed"][np.isclose(stated["speed"], NO_KNOTS * KNOT)] = np.nan
    if "course" in stated and cells.header.columns["course"].name.lower() == "cog":
        stated["course"][stated["course"] == NO_COURSE] = np.nan
    measures = credible_measures(stated)
    if (hdop := _optional(cells, "hdop")) is not None:
        quality = _optional(cells, "quality")
        from_hdop = accuracy_of(hdop, 1 if quality is None else quality)
        accuracy = measures.get("accuracy", from_hdop)
        measures |= credible_measures({"accuracy": np.where(accuracy > 0, accuracy, from_hdop)})
    return measures
