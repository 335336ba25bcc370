"""Tables that people edit, as text or in a spreadsheet: the header may stand under a title."""

import csv
import glob
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import count, islice, repeat
from pathlib import Path
from typing import IO, Any, NamedTuple

import duckdb

from host.errors import InputError, need
from host.formats.database import database
from host.formats.reading import Part, Request
from host.formats.tables.cells import Cells
from host.formats.tables.fixes import read_fixes
from host.formats.tables.header import Header, is_complete, parse_header, roles_named, with_units
from host.formats.text import opened_text

MEASURES = ("x", "y", "z", "lat", "lon", "heading", "accuracy", "hdop", "speed", "course")
DELIMITERS = ",;\t| "
MAX_LINES_TO_HEADER = 100
MAX_HEADER_LENGTH = 100_000
_ROWS_AT_ONCE = 500


class Row(NamedTuple):
    number: int  # of its first line in the file, from 1
    cells: list[str]


def read_text_table(request: Request) -> Part:
    path = request.path
    delimiter, top = _find_header(request, _splits_of_first_lines(path))
    top = _with_units(top, _text_rows(path, delimiter, top.number))
    header = parse_header(str(path), top.cells, request.reading, request.labels)
    rows = partial(_text_rows, path, delimiter, top.number)

    with database() as (connection, scratch):
        # On a copy, since DuckDB miscounts the lines of a title and checks no gzip checksum.
        body = scratch / "body.csv"
        with opened_text(path, top.number) as file, _create(body) as copy:
            shutil.copyfileobj(file, copy)
        for numbers in "double", "varchar":  # the second for NA and decimal commas
            with suppress(duckdb.Error):
                _stage(connection, body, header, delimiter, numbers)
                break
        else:  # ragged rows, or a fault that needs its line
            _stage_rows(connection, body, header, _evened(rows(), header.width, path), path)
        cells = Cells(
            str(path), connection, header, partial(_place, "line", rows), delimiter == ";"
        )
        return read_fixes(cells, request.reading, request.subject)


def read_workbook(request: Request) -> Part:
    """The first sheet that has the columns of a recording."""
    path, calamine = request.path, need("python_calamine", "excel")
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        }
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from error

    def texts(sheet: str, skip: int) -> Iterator[tuple[str, ...]]:
        for first in range(skip, len(sheets[sheet]), _ROWS_AT_ONCE):
            columns = zip(*sheets[sheet][first : first + _ROWS_AT_ONCE], strict=True)
            yield from zip(*map(_column_text, columns), strict=True)

    def rows(sheet: str, skip: int) -> Iterator[Row]:
        return map(Row, count(skip + 1), map(list, texts(sheet, skip)))

    heads = ((name, row) for name in sheets for row in islice(rows(name, 0), MAX_LINES_TO_HEADER))
    sheet, top = _find_header(request, heads)
    top = _with_units(top, rows(sheet, top.number))
    header = parse_header(str(path), top.cells, request.reading, request.labels)
    body = partial(rows, sheet, top.number)
    with database() as (connection, scratch):
        _stage_rows(connection, scratch / "body.csv", header, texts(sheet, top.number), path)
        cells = Cells(str(path), connection, header, partial(_place, f"sheet {sheet}, row", body))
        return read_fixes(cells, request.reading, request.subject)


def _column_text(values: tuple[Any, ...]) -> Iterable[str]:
    """Most columns hold one type, and then need no Python call for each cell."""
    kinds = set(map(type, values))
    if kinds == {float}:
        return map(str.removesuffix, map(repr, values), repeat(".0"))
    return values if kinds == {str} else map(_cell_text, values)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value.total_seconds() if isinstance(value, timedelta) else value)


def _splits_of_first_lines(path: Path) -> Iterator[tuple[str, Row]]:
    with opened_text(path) as file:
        for number in range(1, MAX_LINES_TO_HEADER + 1):
            line = file.readline(MAX_HEADER_LENGTH)
            if "\0" in line or len(line) == MAX_HEADER_LENGTH:
                raise InputError(f"{path} is not a table in UTF-8, nor any other known format")
            for delimiter in [mark for mark in DELIMITERS if mark in line] or ",":
                (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                yield delimiter, Row(number, cells)


def _find_header(request: Request, rows: Iterable[tuple[str, Row]]) -> tuple[str, Row]:
    """The first row that names a time and a position, else the one that comes closest.

    Each row comes with its delimiter or its sheet.
    """
    closest, most = None, -1
    for context, row in rows:
        if not any(cell.strip() for cell in row.cells):
            continue
        roles = roles_named(row.cells, request.reading)
        if context == " " and len(roles) * 2 < len(row.cells):
            roles = set()  # a sentence
        if is_complete(roles):
            return context, row
        if len(roles) > most:
            closest, most = (context, row), len(roles)
    if closest is None:
        raise InputError(f"{request.path} is empty")
    return closest


def _with_units(top: Row, body: Iterator[Row]) -> Row:
    below = next(body, top._replace(cells=[]))
    names = with_units(top.cells, below.cells)
    return Row(below.number, names) if names else top


def _text_rows(path: Path, delimiter: str, skip: int) -> Iterator[Row]:
    with opened_text(path, skip) as file:
        # Spaces after a closing quote are no fault.
        padding = re.compile(rf'(?<=") +(?=[{delimiter}])| +$' if delimiter != " " else " +$")
        lines = (padding.sub("", line) for line in file)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = skip + 1
        try:
            for cells in rows:
                yield Row(number, cells)
                number = skip + rows.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {number}: the quotes do not pair up: {error}"
            ) from error


def _place(word: str, rows: Callable[[], Iterator[Row]], staged: int) -> str:
    """Only messages need it, so the file is read again rather than line numbers kept."""
    return f"{word} {next(islice((row for row in rows() if row.cells), staged, None)).number}"


def _stage(
    connection: duckdb.DuckDBPyConnection, body: Path, header: Header, delimiter: str, numbers: str
) -> None:
    wanted = ", ".join(f"c{column.position} as {role}" for role, column in header.columns.items())
    numeric = {column.position for role, column in header.columns.items() if role in MEASURES}
    types = {f"c{n}": numbers if n in numeric else "varchar" for n in range(header.width)}
    connection.execute(
        f"""create table cells as select {wanted} from read_csv(
            ?, delim = ?, columns = {types}, header = false, quote = '"', escape = '"',
            new_line = '\\n', auto_detect = false, hive_partitioning = false,
            buffer_size = 4000000)""",
        [glob.escape(str(body)), delimiter],
    )


def _evened(rows: Iterable[Row], width: int, source: Path) -> Iterator[list[str]]:
    for number, cells in rows:
        if len(cells) == width:
            yield cells
        elif any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{source}, line {number} has {len(cells)} cells, but the header has {width}. "
                "A cell that holds the separator needs quotes"
            )
        elif cells:
            yield (cells + [""] * width)[:width]


def _stage_rows(
    connection: duckdb.DuckDBPyConnection,
    body: Path,
    header: Header,
    rows: Iterable[Sequence[str]],
    source: Path,
) -> None:
    """Stage rows of the header's width by way of a regular CSV file."""
    with _create(body) as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    try:
        _stage(connection, body, header, ",", "varchar")
    except duckdb.Error as error:
        raise InputError(f"{source} cannot be read: {str(error).splitlines()[0]}") from error


def _create(path: Path) -> IO[str]:
    return path.open("w", encoding="utf-8", newline="\n")
