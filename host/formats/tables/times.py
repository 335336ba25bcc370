"""A table's times: numbers, frames, times of day or dates."""

import re
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from host.arrays import Floats
from host.errors import InputError
from host.formats.reading import DAY, SECONDS, Reading
from host.formats.tables.cells import Cells, is_empty

CLOCK = r"\s*\d{1,3}:\d\d:\d\d([.,]\d+)?\s*"
NUMBER = r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*"
YEAR_1000 = -3e10  # seconds; an earlier date is a short year or a day, taken for the year
CLOCK_FORMATS = [
    clock + zone
    for clock in ("%H:%M:%S", "%H:%M:%S.%n", "%H:%M", "%I:%M:%S %p", "%I:%M:%S.%n %p", "%I:%M %p")
    for zone in ("", "%z", " %z")
]
# Formats in one group could be taken for each other.
DATE_FORMATS = [
    *([f"%Y{s}%m{s}%d"] for s in "-/."),
    *([f"%d.%m.{year}"] for year in ("%y", "%Y")),
    *([f"%d{s}%m{s}{year}", f"%m{s}%d{s}{year}"] for s in "/-" for year in ("%y", "%Y")),
    *([f"%d{s}%b{s}%Y"] for s in " -"),
]
EXCEL_1970 = 25_569  # days
ROWS_AT_ONCE = 250_000
MAX_DATE_BYTES = 64


class Times(NamedTuple):
    seconds: Floats  # NaN for an empty cell
    stamps: NDArray[Any] | None  # the user's own


def time_role(cells: Cells) -> str:
    return next(role for role in ("t", "frame", "date") if role in cells)


def read_times(cells: Cells, reading: Reading) -> Times:
    role = time_role(cells)
    kind = cells.type(role)
    if kind == "INTERVAL":
        return Times(cells.fetch(f"coalesce(epoch({role}), 'nan')"), None)
    if kind.startswith("TIMESTAMP") and "ZONE" not in kind:
        stamps = cells.fetch(f"coalesce({role}, 'epoch'::{kind})")
        return Times(_instants(cells, f"{role}::timestamp::timestamptz", reading), stamps)

    sample = cells.first(f"{role}::varchar", f"not {is_empty(role)}") or "0"
    if re.fullmatch(NUMBER, sample) and not reading.dates:
        return _numbers(cells, role, reading)
    text = f"{role}::varchar"
    if kind == "TIMESTAMP WITH TIME ZONE":
        return Times(_instants(cells, role, reading), _texts(cells, text))
    if re.fullmatch(CLOCK, sample) and "date" not in cells:
        return Times(_times_of_day(cells, role), _texts(cells, text))
    if role == "t" and "date" in cells and re.match(r"\s*\d\d?:", sample):
        day = "regexp_replace(trim(date::varchar), ' 00:00:00$', '')"
        text = f"{day} || ' ' || trim({text})"
    return Times(_dates(cells, role, text, reading), _texts(cells, text))


def _numbers(cells: Cells, role: str, reading: Reading) -> Times:
    values = cells.numbers(role)
    column = cells.header.columns[role]
    if role == "frame" and not reading.rate:
        raise InputError(f"{cells.name}: {column.name} counts frames, so give their --rate")
    if reading.time_unit == "excel":
        return Times(((values - EXCEL_1970) * DAY).round(3), values)
    unit = SECONDS[reading.time_unit] if reading.time_unit else column.scale
    if not (unit or reading.rate) and _could_be_days(values):
        cause = ": a spreadsheet's count of days, or seconds? Give --time-unit excel or s"
        cells.refuse(role, int(np.isnan(values).argmin()), cause)
    per_second = reading.rate or (round(1 / unit, 9) if unit else _unix_scale(values))

    written_whole = cells.first("rowid", f"contains({role}::varchar, '.')") is None
    if written_whole and not (values % 1 > 0).any():
        whole = cells.fetch(f"coalesce(try_cast({role} as bigint), 0)")
        return Times(values / per_second, whole)
    return Times(values, None) if per_second == 1 else Times(values / per_second, values)


def _could_be_days(values: Floats) -> bool:
    """Days of 1982 to 2064, too close together to be seconds."""
    used = np.unique(values[~np.isnan(values)][:1000])
    is_narrow = len(used) > 1 and 30_000 < used[0] < used[-1] < min(used[0] + 10, 60_000)
    return bool(is_narrow and np.median(np.diff(used)) < 0.004 and (used.round(4) != used).any())


def _unix_scale(values: Floats) -> float:
    """Counts a second. As seconds, a number from 1e11 up would lie after the year 5000."""
    first = abs(values[np.isnan(values).argmin()]) if len(values) else 0
    return next((scale for scale in (1e9, 1e6, 1e3) if first >= 1e8 * scale), 1.0)


def _times_of_day(cells: Cells, role: str) -> Floats:
    clock = f"epoch(try_cast(replace({role}::varchar, ',', '.') as interval))"
    otherwise = f"if({is_empty(role)}, 'nan'::double, 'inf'::double)"
    seconds: Floats = cells.fetch(f"coalesce({clock}, {otherwise})")
    cells.require(role, np.isinf(seconds), ", which is not a time of day as the first one is")
    # A night's recording has a hole of more than half a day between its end and its start.
    used = np.unique(seconds[~np.isnan(seconds)])
    for before_hole in used[:-1][np.diff(used) > DAY / 2]:
        if seconds[np.isnan(seconds).argmin()] > before_hole:
            seconds[seconds <= before_hole] += DAY
    return seconds


def _dates(cells: Cells, role: str, text: str, reading: Reading) -> Floats:
    """Seconds since 1970, by the one format that reads the whole column."""
    parse = "try_strptime({}, ?)::timestamptz".format
    if reading.dates:
        seconds = _instants(cells, parse(text), reading, reading.dates)
    else:
        seconds = _instants(cells, f"try_cast({text} as timestamptz)", reading)
    if not np.isnan(seconds).any():
        return seconds

    text = rf"regexp_replace({text}, '(:\d\d),(\d)', '\1.\2')"  # a decimal comma
    text = f"regexp_replace({text}, ' ?(Z|UTC|GMT)$', '+00')"
    filled = cells.fetch(f"not {is_empty(role)}")
    unread = np.isnan(seconds) & filled
    for group in _likely_formats(cells, role, text) if unread.any() and not reading.dates else ():
        tries = {date: _instants(cells, parse(text), reading, _with_clocks(date)) for date in group}
        fits = [values for values in tries.values() if not np.isnan(values[filled]).any()]
        if fits and (fits[0] != fits[-1])[filled].any():
            choices = " or ".join(f"--dates '{date} %H:%M:%S'" for date in group)
            cells.refuse(role, int(filled.argmax()), f": day or month first? Give {choices}")
        if fits:
            return fits[0]
        unread = min(unread, *(np.isnan(v) & filled for v in tries.values()), key=np.count_nonzero)
    form = f"in the form {reading.dates}" if reading.dates else "of a known form (see --dates)"
    cells.require(role, unread, f", which is not a date {form}")
    return seconds


def _with_clocks(date: str) -> list[str]:
    return [date, *(f"{date}{gap}{clock}" for gap in (" ", ", ", "T") for clock in CLOCK_FORMATS)]


def _likely_formats(cells: Cells, role: str, text: str) -> list[list[str]]:
    """The groups of formats that read the first date."""
    sample = cells.first(text, f"not {is_empty(role)}")

    def reads(date: str) -> bool:
        query = "select year(try_strptime(?, ?)) > 1000"
        return cells.database.execute(query, [sample, _with_clocks(date)]).fetchone() == (True,)

    return [group for group in DATE_FORMATS if any(map(reads, group))]


def _instants(cells: Cells, expression: str, reading: Reading, *values: object) -> Floats:
    try:
        cells.database.execute("set TimeZone = ?", [reading.zone])
    except duckdb.Error as error:
        raise InputError(f"{reading.zone!r} is not a time zone such as Europe/Oslo") from error
    try:
        seconds = cells.fetch(f"coalesce(epoch_us({expression}) / 1e6, 'nan')", *values)
    except duckdb.Error as error:
        raise InputError(f"{cells.name}: cannot read the dates: {error}") from error
    return np.where(seconds > YEAR_1000, seconds, np.nan)


def _texts(cells: Cells, text: str) -> NDArray[np.bytes_]:
    """Fixed-width bytes take a third of the memory of Python's strings."""
    query = f"select count(*), coalesce(max(strlen({text})), 1) from cells"
    ((rows, width),) = cells.database.execute(query).fetchall()
    texts = np.empty(rows, f"S{min(width, MAX_DATE_BYTES)}")
    for start in range(0, rows, ROWS_AT_ONCE):
        end = start + ROWS_AT_ONCE
        block = cells.fetch(f"coalesce({text}, '')", where=f"rowid >= {start} and rowid < {end}")
        texts[start:end] = [cell.strip().encode() for cell in block.tolist()]
    return texts
