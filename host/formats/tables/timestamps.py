"""A table's times: numbers, frames, times of day or dates."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats
from host.errors import InputError
from host.formats.notices import note
from host.formats.reading import DAY, SECONDS, Reading
from host.formats.tables.cells import Cells, is_empty
from host.formats.zones import find_zone

CLOCK = r"\s*\d{1,3}:\d\d:\d\d([.,]\d+)?\s*"
NUMBER = r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*"
PACKED_CLOCK = r"([01]?\d|2[0-3])[0-5]\d[0-5]\d(\.\d+)?"
PACKED_DATE = r"(19[7-9]\d|20\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
ABBREVIATION = re.compile(r"\d (?!GMT)([A-Z]{2,3}T)$")  # BST is both British and Bangladeshi
FEW_MINUTES = 20  # that all fit a clock by chance
DAY_OF_DATE = r"regexp_replace(trim(date::varchar), '[ T]00:00:00$|^(\d{8})\.0$', '\1')"
YEAR_1000 = -3e10  # seconds; an earlier date is a short year or a day, taken for the year
CLOCK_FORMATS = [
    clock + zone
    for clock in ("%H:%M:%S", "%H:%M:%S.%n", "%H:%M", "%I:%M:%S %p", "%I:%M:%S.%n %p", "%I:%M %p")
    for zone in ("", "%z", " %z")
]
PACKED_CLOCK_FORMATS = [c + zone for c in ("%H%M%S", "%H%M%S.%n", "%H%M") for zone in ("", "%z")]
# Only its length tells a date with a short year from one with a long year.
PACKED_FORMATS = {"%Y%m%d": r"\d{8}(?!\d)", "%d%m%y": r"\d{6}(?!\d)", "%y%m%d": r"\d{6}(?!\d)"}
# Formats in one group could be taken for each other.
DATE_FORMATS = [
    *([f"%Y{s}%m{s}%d"] for s in "-/."),
    *([f"%d.%m.{year}"] for year in ("%y", "%Y")),
    *([f"%d{s}%m{s}{year}", f"%m{s}%d{s}{year}"] for s in "/-" for year in ("%y", "%Y")),
    *([f"%d{s}%b{s}%Y"] for s in " -"),
    ["%Y%m%d"],
    ["%d%m%y", "%y%m%d"],
]
EXCEL_1970 = 25_569  # days
ROWS_AT_ONCE = 250_000
MAX_DATE_BYTES = 64


class Times(NamedTuple):
    seconds: Floats  # NaN for an empty cell
    stamps: NDArray[Any] | None  # the user's own
    # By zone, the rows whose seconds are what a clock there showed, counted as if it were UTC.
    local: Mapping[str, Flags] = MappingProxyType({})


class Dates(NamedTuple):
    seconds: Floats  # with UTC for those that name no zone; NaN if unread
    expression: str  # that reads them
    values: tuple[object, ...]  # of its parameters


def time_role(cells: Cells) -> str:
    return next(role for role in ("t", "frame", "date") if role in cells)


def read_times(cells: Cells, reading: Reading) -> Times:
    role = time_role(cells)
    kind = cells.type(role)
    if kind == "INTERVAL":
        return Times(cells.fetch(f"coalesce(epoch({role}), 'nan')"), None)
    if kind.startswith("TIMESTAMP") and "ZONE" not in kind:
        stamps = cells.fetch(f"coalesce({role}, 'epoch'::{kind})")
        return _dated(cells, reading, _evaluated(cells, f"{role}::timestamp::timestamptz"), stamps)

    own = text = f"trim({role}::varchar)"
    sample = cells.first(text, f"not {is_empty(role)}") or "0"
    has_date = role == "t" and "date" in cells
    if kind == "TIMESTAMP WITH TIME ZONE":
        return _dated(cells, reading, _evaluated(cells, role), _texts(cells, text))
    if named := ABBREVIATION.search(sample):
        if reading.zone == "UTC":
            cause = f": {named[1]} can mean several zones. Give --zone, such as Europe/London"
            cells.refuse(role, cells.first("rowid", f"not {is_empty(role)}"), cause)
        text = f"regexp_replace({text}, ' [A-Z]{{3,4}}$', '')"
    is_told = has_date and ":" in (reading.dates or "")  # that the time is on a clock
    if re.fullmatch(NUMBER, sample) and (is_told or not reading.dates):
        if is_told or _is_packed_clock(cells, role, reading):
            # A spreadsheet drops the leading zero.
            text = rf"regexp_replace('0' || {text}, '^0?(\d\d)(\d\d)(\d\d)(\.|$)', '\1:\2:\3\4')"
            sample = "0:00:00"
        elif not _is_packed_date(cells, role, reading):
            return _numbers(cells, role, reading)
    if re.fullmatch(CLOCK, sample) and not has_date:
        return Times(_times_of_day(cells, role, text), _texts(cells, own))
    if has_date and re.fullmatch(rf"\d\d?:.*|{PACKED_CLOCK}", sample):
        text = f"{DAY_OF_DATE} || ' ' || {text}"
    stamps = _texts(cells, own if named else text)
    return _dated(cells, reading, _dates(cells, role, text, reading), stamps)


def _all_match(cells: Cells, role: str, pattern: str) -> bool:
    misfit = f"not regexp_full_match(trim({role}::varchar), '{pattern}')"
    return cells.first("rowid", f"not {is_empty(role)} and {misfit}") is None


def _has_unit(cells: Cells, role: str, reading: Reading) -> bool:
    return bool(reading.time_unit or reading.rate or cells.header.columns[role].scale)


def _is_packed_date(cells: Cells, role: str, reading: Reading) -> bool:
    """Such as 20260514090057. As a count of anything, not every row would fit."""
    clock = r"([01]\d|2[0-3])[0-5]\d([0-5]\d(\.\d+)?)?"
    pattern = PACKED_DATE + (f"({clock})?" if role == "date" else clock)
    return not _has_unit(cells, role, reading) and _all_match(cells, role, pattern)


def _is_packed_clock(cells: Cells, role: str, reading: Reading) -> bool:
    """Such as 090057, as receivers write it. It could also be a count of seconds."""
    if role != "t" or _has_unit(cells, role, reading) or not _all_match(cells, role, PACKED_CLOCK):
        return False
    values = cells.numbers(role)
    values = np.unique(values[~np.isnan(values)])
    # On a clock, the step from 59 seconds to the next minute is no longer than the others.
    minutes = values // 100
    steps = np.diff(minutes // 100 * 3600 + minutes % 100 * 60 + values % 100)
    turns = np.diff(minutes) > 0
    can_tell = turns.any() and not turns.all() and len(values) > 3
    if can_tell and np.median(steps[turns]) <= 1.5 * np.median(steps[~turns]) < 40:
        return True
    if "date" not in cells or not len(values):
        return False
    is_padded = cells.first("rowid", f"starts_with(trim({role}::varchar), '0')") is not None
    if is_padded or values[-1] > DAY or len(np.unique(minutes)) > FEW_MINUTES:
        return True
    cause = ": a clock, or a count of seconds? Give --dates '%Y-%m-%d %H:%M:%S' or --time-unit s"
    cells.refuse(role, 0, cause)


def _numbers(cells: Cells, role: str, reading: Reading) -> Times:
    values = cells.numbers(role)
    column = cells.header.columns[role]
    if role == "frame" and not reading.rate:
        raise InputError(f"{cells.name}: {column.name} counts frames, so give their --rate")
    if reading.time_unit == "excel":
        seconds = ((values - EXCEL_1970) * DAY).round(3)
        return Times(seconds, values, _zones(cells, reading, ~np.isnan(seconds)))
    unit = SECONDS[reading.time_unit] if reading.time_unit else column.scale
    if not (unit or reading.rate) and _could_be_days(values):
        cause = ": a spreadsheet's count of days, or seconds? Give --time-unit excel or s"
        cells.refuse(role, int(np.isnan(values).argmin()), cause)
    per_second = reading.rate or (round(1 / unit, 9) if unit else _unix_scale(values))
    seconds = values / per_second

    is_daily = role == "t" and "date" in cells and not (seconds > 2 * DAY).any()
    if is_daily and len(cells.names("date").names) > 1:  # so the count starts again each day
        days = _dated(cells, reading, _dates(cells, "date", DAY_OF_DATE, reading), None)
        return days._replace(seconds=days.seconds + seconds)
    written_whole = cells.first("rowid", f"contains({role}::varchar, '.')") is None
    if written_whole and not (values % 1 > 0).any():
        return Times(seconds, cells.fetch(f"coalesce(try_cast({role} as bigint), 0)"))
    return Times(seconds, None if per_second == 1 else values)


def _could_be_days(values: Floats) -> bool:
    """Days of 1982 to 2064, too close together to be seconds."""
    used = np.unique(values[~np.isnan(values)][:1000])
    is_narrow = len(used) > 1 and 30_000 < used[0] < used[-1] < min(used[0] + 10, 60_000)
    return bool(is_narrow and np.median(np.diff(used)) < 0.004 and (used.round(4) != used).any())


def _unix_scale(values: Floats) -> float:
    """Counts a second. As seconds, a number from 1e11 up would lie after the year 5000."""
    first = abs(values[np.isnan(values).argmin()]) if len(values) else 0
    return next((scale for scale in (1e9, 1e6, 1e3) if first >= 1e8 * scale), 1.0)


def _times_of_day(cells: Cells, role: str, text: str) -> Floats:
    clock = f"epoch(try_cast(replace({text}, ',', '.') as interval))"
    otherwise = f"if({is_empty(role)}, 'nan'::double, 'inf'::double)"
    seconds: Floats = cells.fetch(f"coalesce({clock}, {otherwise})")
    cells.require(role, np.isinf(seconds), ", which is not a time of day as the first one is")
    # A night's recording has a hole of more than half a day between its end and its start.
    used = np.unique(seconds[~np.isnan(seconds)])
    for before_hole in used[:-1][np.diff(used) > DAY / 2]:
        if seconds[np.isnan(seconds).argmin()] > before_hole:
            seconds[seconds <= before_hole] += DAY
    return seconds


def _dates(cells: Cells, role: str, text: str, reading: Reading) -> Dates:
    """By the one format that reads the whole column."""
    parse = "try_strptime({}, ?)::timestamptz".format
    if reading.dates:
        plain = _evaluated(cells, parse(text), reading.dates)
    else:
        plain = _evaluated(cells, f"try_cast({text} as timestamptz)")
    if not np.isnan(plain.seconds).any():
        return plain
    filled = cells.fetch(f"not {is_empty(role)}")
    if not (unread := np.isnan(plain.seconds) & filled).any():
        return plain

    text = rf"regexp_replace({text}, '(:\d\d),(\d)', '\1.\2')"  # a decimal comma
    text = f"regexp_replace({text}, ' ?(Z|UTC|GMT)$', '+00')"
    text = rf"regexp_replace({text}, '^({PACKED_DATE})(\d{{4}})', '\1 \5')"
    for group in () if reading.dates else _likely_formats(cells, role, text):
        tries = {date: _evaluated(cells, parse(text), _with_clocks(date)) for date in group}
        misses = {date: np.isnan(dates.seconds) & filled for date, dates in tries.items()}
        fits = [date for date in group if not misses[date].any()]
        if fits and (tries[fits[0]].seconds != tries[fits[-1]].seconds)[filled].any():
            choices = " or ".join(f"--dates '{date} %H:%M:%S'" for date in fits)
            cells.refuse(role, int(filled.argmax()), f": day or month first? Give {choices}")
        if fits:
            return tries[fits[0]]
        unread = min(unread, *misses.values(), key=np.count_nonzero)
    form = f"in the form {reading.dates}" if reading.dates else "of a known form (see --dates)"
    row = int(unread.argmax())
    whole = cells.first(text, f"rowid = {row}") if role == "t" and "date" in cells else None
    cells.refuse(role, row, f", {f'and {whole!r:.60}' if whole else 'which'} is not a date {form}")


def _with_clocks(date: str) -> list[str]:
    clocks = [*(PACKED_CLOCK_FORMATS if date in PACKED_FORMATS else ()), *CLOCK_FORMATS]
    return [date, *(f"{date}{gap}{clock}" for gap in (" ", ", ", "T") for clock in clocks)]


def _likely_formats(cells: Cells, role: str, text: str) -> list[list[str]]:
    """The groups of formats that read the first date."""
    sample = cells.first(text, f"not {is_empty(role)}")

    def reads(date: str) -> bool:
        if date in PACKED_FORMATS and not re.match(PACKED_FORMATS[date], sample):
            return False
        query = "select year(try_strptime(?, ?)) > 1000"
        return cells.database.execute(query, [sample, _with_clocks(date)]).fetchone() == (True,)

    return [group for group in DATE_FORMATS if any(map(reads, group))]


def _dated(cells: Cells, reading: Reading, dates: Dates, stamps: NDArray[Any] | None) -> Times:
    if (cells.header.zone or reading.zone) == "UTC" and "zone" not in cells:
        return Times(dates.seconds, stamps)
    # A date that names its zone is the same moment wherever it is read.
    elsewhere = _evaluated(cells, dates.expression, *dates.values, zone="Etc/GMT-1")
    is_local = np.abs(elsewhere.seconds - dates.seconds) > 1
    return Times(dates.seconds, stamps, _zones(cells, reading, is_local))


def _zones(cells: Cells, reading: Reading, is_local: Flags) -> dict[str, Flags]:
    """What the header says counts first, then a column of zones, then the option."""
    if cells.header.zone or "zone" not in cells or not is_local.any():
        return {cells.header.zone or reading.zone: is_local}
    column = cells.names("zone")
    source = cells.header.columns["zone"].name
    note(f"{cells.name}: times are local to the column {source}; --column zone= ignores it")
    zones = {reading.zone: is_local & (column.codes < 0)}
    for code, name in enumerate(column.names):
        try:
            find_zone(name)
        except InputError:
            cause = ", which is not a zone such as Europe/Oslo. Give --column zone= and --zone"
            cells.refuse("zone", int((column.codes == code).argmax()), cause)
        zones[name] = zones.get(name, False) | (is_local & (column.codes == code))
    return zones


def _evaluated(cells: Cells, expression: str, *values: object, zone: str = "UTC") -> Dates:
    try:
        cells.database.execute("set TimeZone = ?", [zone])
        seconds = cells.fetch(f"coalesce(epoch_us({expression}) / 1e6, 'nan')", *values)
    except duckdb.Error as error:
        raise InputError(f"{cells.name}: cannot read the dates: {error}") from error
    return Dates(np.where(seconds > YEAR_1000, seconds, np.nan), expression, values)


def _texts(cells: Cells, text: str) -> NDArray[np.bytes_]:
    """Fixed-width bytes take a third of the memory of Python's strings."""
    query = f"select count(*), coalesce(max(strlen({text})), 1) from cells"
    ((rows, width),) = cells.database.execute(query).fetchall()
    texts = np.empty(rows, f"S{min(width, MAX_DATE_BYTES)}")
    for start in range(0, rows, ROWS_AT_ONCE):
        end = start + ROWS_AT_ONCE
        block = cells.fetch(f"coalesce({text}, '')", where=f"rowid >= {start} and rowid < {end}")
        texts[start:end] = list(map(str.encode, block.tolist()))
    return texts
