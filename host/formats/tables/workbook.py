"""Spreadsheets: every sheet that has the columns of a recording."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count, islice, repeat
from pathlib import Path
from typing import IO, Any

from host.errors import InputError, need
from host.formats.notices import note
from host.formats.reading import Part, Request
from host.formats.tables.header import is_complete, parse_header, roles_named
from host.formats.tables.rows import (
    MAX_LINES_TO_HEADER,
    Row,
    find_header,
    place_among,
    read_rows,
    with_units_row,
)
from host.formats.text import archive, is_archive, tidy

Sheet = list[list[Any]]

# Empty cells take memory too: all of those between A1 and the last row and column.
MAX_EMPTY_CELLS = 5_000_000
ROWS_AT_ONCE = 500
BYTES_AT_ONCE = 1 << 22
# The column and row of a cell. One with only a style has no element in it, and takes no room.
FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,4})(\d{1,10})["'][^>/]*>\s*<[^/]""")
ODS_TAG = re.compile(rb"<table:table(-row|-cell|)([ /][^>]*|)>")
ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,10})""")


def read_workbook(request: Request) -> list[Part]:
    """Of several sheets that name no subject, each is one."""
    path, reading = request.path, request.reading
    sheets = _sheets(path)
    tops = {}
    for name, sheet in sheets.items():
        heads = ((name, row) for row in islice(_rows(sheet, 0), MAX_LINES_TO_HEADER))
        if found := find_header(reading, heads):
            tops[name] = found[1]
    if not tops:
        raise InputError(f"{path} is empty")
    roles = {name: roles_named(top.cells, reading) for name, top in tops.items()}
    # If none will do, the closest gives the message on what it lacks.
    tables = [name for name in tops if is_complete(roles[name])]
    tables = tables or [max(tops, key=lambda name: len(roles[name]))]

    parts = []
    for name in tables:
        sheet = sheets[name]
        top = with_units_row(tops[name], _rows(sheet, tops[name].number))
        source = f"{path}, sheet {name}" if tables[1:] else str(path)
        header = parse_header(source, top.cells, reading, request.labels)
        own = tidy(name if request.alone else f"{request.subject} {name}")
        place = partial(place_among, f"sheet {name}, row", partial(_rows, sheet, top.number))
        of_sheet = replace(request, subject=own) if tables[1:] else request
        parts.append(read_rows(of_sheet, header, _texts(sheet, top.number), place))
    if others := [name for name in tops if name not in tables]:
        note(f"{path}: sheets with no times and positions are left out: {', '.join(others):.200}")
    return [part for part in parts if len(part.fixes)] or parts


def _sheets(path: Path) -> dict[str, Sheet]:
    calamine = need("python_calamine", "excel")
    if is_archive(path):
        _check_extents(path)
    sheets = {}
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            sheets[name] = book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from error
    return sheets


def _check_extents(path: Path) -> None:
    """Judged by where the cells say they are, before the library makes room for them all."""
    empty = 0
    with archive(path) as zipped:
        for member in [name for name in zipped.namelist() if name.endswith(".xml")]:
            with zipped.open(member) as file:
                extent = _ods_extent if member == "content.xml" else _xlsx_extent
                rows, columns, cells = extent(iter(partial(_whole_tags, file), b""))
            empty += max(0, rows * columns - 3 * cells)
            if empty > MAX_EMPTY_CELLS:
                raise InputError(
                    f"{path}: a sheet reaches to row {rows:,} and column {columns:,} "
                    f"but is nearly empty, and the limit is {MAX_EMPTY_CELLS:,} empty cells. "
                    "Delete the stray cell there (Ctrl+End finds it), or save the sheet as CSV"
                )


def _whole_tags(file: IO[bytes]) -> bytes:
    """A block that ends at the end of an element."""
    block = bytearray(file.read(BYTES_AT_ONCE))
    while not re.search(rb"(</[\w:-]+|/)>\Z", block[-40:]) and (more := file.read(1)):
        block += more
    return bytes(block)


def _xlsx_extent(blocks: Iterable[bytes]) -> tuple[int, int, int]:
    """The last row and column that hold anything, and the number of cells that do."""
    rows = columns = cells = 0
    for block in blocks:
        found = FILLED_CELL.findall(block)
        rows = max([rows, *map(int, {number for _, number in found})])
        columns = max([columns, *map(_column_number, {name for name, _ in found})])
        cells += len(found)
    return rows, columns, cells


def _ods_extent(blocks: Iterable[bytes]) -> tuple[int, int, int]:
    """As `_xlsx_extent`. Here rows and cells have no address, but say how often they repeat."""
    rows = columns = cells = row = column = 0
    for kind, attributes in (tag for block in blocks for tag in ODS_TAG.findall(block)):
        repeats = int(found[1]) if (found := ODS_REPEATS.search(attributes)) else 1
        if kind == b"-cell":
            column += repeats
            if b"value-type" in attributes:
                rows, columns, cells = max(rows, row), max(columns, column), cells + 1
        else:
            row, column = row + repeats if kind else 0, 0
    return rows, columns, cells


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _rows(sheet: Sheet, skip: int) -> Iterator[Row]:
    return map(Row, count(skip + 1), map(list, _texts(sheet, skip)))


def _texts(sheet: Sheet, skip: int) -> Iterator[tuple[str, ...]]:
    for first in range(skip, len(sheet), ROWS_AT_ONCE):
        columns = zip(*sheet[first : first + ROWS_AT_ONCE], strict=True)
        yield from zip(*map(_column_text, columns), strict=True)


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
