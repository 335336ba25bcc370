"""Tables that people edit, as text or in a spreadsheet: the header may stand under a title."""

import csv
import glob
import io
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import duckdb

from host.errors import InputError, need
from host.formats.database import database
from host.formats.reading import Part, Reading, Request
from host.formats.tables.cells import Cells
from host.formats.tables.fixes import read_fixes
from host.formats.tables.header import Header, is_complete, parse_header, roles_named
from host.formats.text import is_gzip, opened

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t| "
MAX_ROWS_ABOVE_HEADER = 100
HEAD_BYTES = 1 << 16


class Row(NamedTuple):
    number: int  # of its first line in the file, from 1
    cells: list[str]


def read_text_table(request: Request) -> Part:
    path, reading = request.path, request.reading
    with opened(path) as file:
        start = file.read(HEAD_BYTES)
        if b"\0" in start[:4]:
            raise InputError(f"{path} is not UTF-8 text or any other format that teamcue reads")
        # Only whole lines, since the cut may fall within a character.
        lines = start.splitlines()[: MAX_ROWS_ABOVE_HEADER if len(start) < HEAD_BYTES else -1]
        head = [line.decode("utf-8-sig") for line in lines[:MAX_ROWS_ABOVE_HEADER]]
        while is_gzip(path) and file.read(1 << 22):
            pass  # to its checksum, which DuckDB does not check
    delimiter, top = _find_header(
        path,
        reading,
        (
            (delimiter, Row(number, next(_split([line], delimiter))))
            for number, line in enumerate(head, 1)
            for delimiter in DELIMITERS
            if delimiter in line or delimiter == ","
        ),
    )
    header = parse_header(str(path), top.cells, reading, request.labels)
    rows = partial(_text_rows, path, delimiter, top.number)

    with database() as (connection, scratch):
        try:
            _stage(connection, path, header, len(top.cells), delimiter, skip=top.number)
        except duckdb.Error:  # ragged rows, mixed line ends, or a fault that needs its line
            _stage_rows(connection, scratch, path, header, len(top.cells), rows())
        place = partial(_place, "line", rows)
        return read_fixes(
            Cells(str(path), connection, header, place, delimiter == ";"), reading, request.subject
        )


def read_workbook(request: Request) -> Part:
    """The first sheet that has the columns of a recording."""
    path, reading = request.path, request.reading
    calamine = need("python_calamine", "excel")
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from error

    def rows(sheet: str, skip: int) -> Iterator[Row]:
        for number, values in enumerate(sheets[sheet][skip:], skip + 1):
            yield Row(number, [_cell_text(value) for value in values])

    heads = ((name, row) for name in sheets for row in islice(rows(name, 0), MAX_ROWS_ABOVE_HEADER))
    sheet, top = _find_header(path, reading, heads)
    header = parse_header(str(path), top.cells, reading, request.labels)
    body = partial(rows, sheet, top.number)
    with database() as (connection, scratch):
        _stage_rows(connection, scratch, path, header, len(top.cells), body())
        place = partial(_place, f"sheet {sheet}, row", body)
        return read_fixes(Cells(str(path), connection, header, place), reading, request.subject)


def _cell_text(value: object) -> str:
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _find_header(path: Path, reading: Reading, rows: Iterable[tuple[str, Row]]) -> tuple[str, Row]:
    """The first row that names a time and a position, else the one that comes closest."""
    closest, most = None, -1
    for origin, row in rows:
        if not any(cell.strip() for cell in row.cells):
            continue
        roles = roles_named(row.cells, reading)
        is_prose = origin == " " and len(roles) * 2 < len(row.cells)
        if is_complete(roles) and not is_prose:
            return origin, row
        if len(roles) > most and not is_prose:
            closest, most = (origin, row), len(roles)
    if closest is None:
        raise InputError(f"{path} is empty")
    return closest


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _text_rows(path: Path, delimiter: str, skip: int) -> Iterator[Row]:
    with opened(path) as file:
        lines = islice(io.TextIOWrapper(file, "utf-8-sig"), skip, None)  # type: ignore[type-var]
        rows = _split((line.rstrip(" \n") + "\n" for line in lines), delimiter, strict=True)
        done = 0
        try:
            for cells in rows:
                yield Row(skip + done + 1, cells)
                done = rows.line_num
        except csv.Error as error:
            line = skip + done + 1
            raise InputError(f"{path}, line {line}: the quotes do not pair up ({error})") from error


def _place(word: str, rows: Callable[[], Iterator[Row]], staged: int) -> str:
    """Only messages need it, so the file is read again rather than line numbers kept."""
    return f"{word} {next(islice((row for row in rows() if row.cells), staged, None)).number}"


def _stage(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    header: Header,
    width: int,
    delimiter: str = ",",
    skip: int = 0,
) -> None:
    wanted = ", ".join(f"c{column.position} as {role}" for role, column in header.columns.items())
    types = ", ".join(f"c{position}: 'varchar'" for position in range(width))
    connection.execute(
        f"""create table cells as select {wanted} from read_csv(
            ?, delim = ?, skip = ?, compression = ?, columns = {{{types}}}, header = false,
            quote = '"', escape = '"', auto_detect = false, hive_partitioning = false)""",
        [glob.escape(str(path.resolve())), delimiter, skip, "gzip" if is_gzip(path) else "none"],
    )


def _stage_rows(
    connection: duckdb.DuckDBPyConnection,
    scratch: Path,
    path: Path,
    header: Header,
    width: int,
    rows: Iterable[Row],
) -> None:
    """Stage rows by way of a regular CSV file."""
    regular = scratch / "regular.csv"
    with regular.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, cells in rows:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{path}, line {number} has {len(cells)} cells, but the header has {width}. "
                    "A cell that holds the separator needs quotes"
                )
            if cells:
                writer.writerow((cells + [""] * width)[:width])
    _stage(connection, regular, header, width)
