"""Tables that come row by row: finding the header under a title, and staging the rest."""

import csv
import glob
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import duckdb

from host.errors import InputError
from host.formats.reading import Part, Reading, Request
from host.formats.staging import database
from host.formats.tables.cells import Cells
from host.formats.tables.fixes import read_fixes
from host.formats.tables.header import Header, is_complete, roles_named, with_units

NUMERIC = ("x", "y", "z", "lat", "lon", "heading", "accuracy", "hdop", "speed", "course")
MAX_LINES_TO_HEADER = 100


class Row(NamedTuple):
    number: int  # of its first line in the file, from 1
    cells: list[str]


def find_header(reading: Reading, rows: Iterable[tuple[str, Row]]) -> tuple[str, Row] | None:
    """The first row that names a time and a position, else the one that comes closest.

    Each row comes with its delimiter or its sheet.
    """
    closest, most = None, -1
    for context, row in rows:
        if not any(cell.strip() for cell in row.cells):
            continue
        roles = roles_named(row.cells, reading)
        if context == " " and len(roles) * 2 < len(row.cells):
            roles = set()  # a sentence
        if is_complete(roles):
            return context, row
        if len(roles) > most:
            closest, most = (context, row), len(roles)
    return closest


def with_units_row(top: Row, body: Iterator[Row]) -> Row:
    below = next(body, top._replace(cells=[]))
    names = with_units(top.cells, below.cells)
    return Row(below.number, names) if names else top


def place_among(word: str, rows: Callable[[], Iterator[Row]], staged: int) -> str:
    """Only messages need it, so the file is read again rather than line numbers kept."""
    return f"{word} {next(islice((row for row in rows() if row.cells), staged, None)).number}"


def read_rows(
    request: Request, header: Header, rows: Iterable[Sequence[object]], place: Callable[[int], str]
) -> Part:
    """The fixes in rows that have the header's width."""
    with database() as (connection, scratch):
        stage_rows(connection, scratch / "body.csv", header, rows, request.path)
        cells = Cells(str(request.path), connection, header, place)
        return read_fixes(cells, request.reading, request.subject)


def stage(
    connection: duckdb.DuckDBPyConnection, body: Path, header: Header, delimiter: str, numbers: str
) -> None:
    wanted = ", ".join(f"c{column.position} as {role}" for role, column in header.columns.items())
    numeric = {column.position for role, column in header.columns.items() if role in NUMERIC}
    types = {f"c{n}": numbers if n in numeric else "varchar" for n in range(header.width)}
    connection.execute(
        f"""create table cells as select {wanted} from read_csv(
            ?, delim = ?, columns = {types}, header = false, quote = '"', escape = '"',
            new_line = '\\n', auto_detect = false, hive_partitioning = false,
            buffer_size = 4000000)""",
        [glob.escape(str(body)), delimiter],
    )


def stage_rows(
    connection: duckdb.DuckDBPyConnection,
    body: Path,
    header: Header,
    rows: Iterable[Sequence[object]],
    source: Path,
) -> None:
    """Stage rows of the header's width by way of a regular CSV file."""
    with create(body) as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    try:
        stage(connection, body, header, ",", "varchar")
    except duckdb.Error as error:
        raise InputError(f"{source} cannot be read: {str(error).splitlines()[0]}") from error


def create(path: Path) -> IO[str]:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n")
