"""CSV and its like, as people edit it and as loggers leave it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from host.errors import InputError
from host.formats.notices import note
from host.formats.reading import Part, Request
from host.formats.staging import database
from host.formats.tables.cells import Cells
from host.formats.tables.fixes import read_fixes
from host.formats.tables.header import Header, parse_header
from host.formats.tables.rows import (
    MAX_LINES_TO_HEADER,
    Row,
    create,
    find_header,
    place_among,
    stage,
    stage_rows,
    with_units_row,
)
from host.formats.text import opened_text

DELIMITERS = ",;\t| "
MAX_LINE_LENGTH = 100_000
ESSENTIAL = ("t", "date", "frame", "subject", "x", "y", "lat", "lon", "north_south", "east_west")
FENCE = re.compile(r"^```\s*?$", re.MULTILINE)  # around a table pasted from a chat
CHARACTERS_AT_ONCE = 1 << 20
LINES_COMPARED = 20  # with a last line, to tell whether it is whole


def read_text_table(request: Request) -> Part:
    path = request.path
    with opened_text(path) as file:
        lines = list(islice(iter(partial(file.readline, MAX_LINE_LENGTH), ""), MAX_LINES_TO_HEADER))
    if not (found := find_header(request.reading, _splits(lines, path))):
        raise InputError(f"{path} is empty")
    delimiter, names = found
    below = (Row(names.number + 1, _split(line, delimiter)) for line in lines[names.number :])
    top = with_units_row(names, below)
    header = parse_header(str(path), top.cells, request.reading, request.labels)
    body = _Body(path, delimiter, header, lines[names.number - 1 : top.number], top.number)

    with database() as (connection, scratch):
        # On a copy, since DuckDB miscounts the lines of a title and checks no gzip checksum.
        copy = scratch / "body.csv"
        with create(copy) as file:
            file.writelines(body.blocks())
        for numbers in "double", "varchar":  # the second for NA and decimal commas
            with suppress(duckdb.Error):
                stage(connection, copy, header, delimiter, numbers)
                break
        else:  # ragged rows, or a fault that needs its line
            stage_rows(connection, copy, header, _evened(body.rows(), header.width, path), path)
        place = partial(place_among, "line", body.rows)
        cells = Cells(str(path), connection, header, place, delimiter == ";", is_text=True)
        return read_fixes(cells, request.reading, request.subject)


def _splits(lines: list[str], path: Path) -> Iterator[tuple[str, Row]]:
    for number, line in enumerate(lines, 1):
        if "\0" in line or len(line) == MAX_LINE_LENGTH:
            raise InputError(f"{path} is not a table of text, nor any other known format")
        for delimiter in [mark for mark in DELIMITERS if mark in line] or ",":
            yield delimiter, Row(number, _split(line, delimiter))


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:MAX_LINE_LENGTH]], delimiter=delimiter, skipinitialspace=True))


@dataclass(frozen=True)
class _Body:
    """What follows the header. A line that is no whole row is blanked, so the numbers hold."""

    path: Path
    delimiter: str
    header: Header
    header_lines: list[str]
    skip: int

    def blocks(self) -> Iterator[str]:
        """Whole lines. A logger that restarts writes its header again, perhaps in mid-line."""
        heading = "".join(self.header_lines)
        with opened_text(self.path, self.skip) as file:
            while block := file.read(CHARACTERS_AT_ONCE) + file.readline(MAX_LINE_LENGTH):
                block = FENCE.sub("", block) if "```" in block else block
                # A memory card that loses power leaves zeros.
                *runs, last = block.replace("\0", "").replace("\ufeff", "").split(heading)
                for run in runs:
                    note(f"{self.path} repeats its header; each part is read")
                    yield self._whole(run) + "\n" * len(self.header_lines)
                yield last if last.endswith("\n") else self._whole(last)

    def _whole(self, text: str) -> str:
        """Without its last line, if that was cut short."""
        content = text.removesuffix("\n")
        *earlier, last = content.rsplit("\n", LINES_COMPARED + 1)[-LINES_COMPARED - 1 :]
        if len(last) >= MAX_LINE_LENGTH:
            raise InputError(f"{self.path} has a line of over {MAX_LINE_LENGTH:,} characters")
        rows = [_split(line, self.delimiter) for line in earlier if line.strip()]
        if not (rows and last.strip() and self._is_cut(last, rows)):
            return text
        note(f"{self.path}: left out a line that was cut short: {last!r:.80}")
        return content.removesuffix(last) + text[len(content) :]

    def _is_cut(self, line: str, earlier: list[list[str]]) -> bool:
        cells = _split(line, self.delimiter)
        roles = {c.position: role for role, c in self.header.columns.items() if role in ESSENTIAL}
        end, cell = len(cells) - 1, cells[-1].strip()
        if end < max(roles) or (line.count('"') % 2 and cell and not line.endswith('"')):
            return True
        above = [row[end].strip() for row in earlier if len(row) > end and row[end].strip()]
        if end not in roles or not above or cell in above:
            return False
        if roles[end] == "subject":
            return len(cell) < min(map(len, above)) and any(n.startswith(cell) for n in above)
        if cell in ("", "-") or cell.endswith("."):
            return True
        if roles[end] in ("x", "y", "lat", "lon"):
            decimals = [len(re.sub(r"^[^.,]*[.,]?", "", number)) for number in (cell, *above)]
            return len(above) > 2 and decimals[0] + 2 <= min(decimals[1:])
        return len(above) > 2 and len(cell) + 1 < min(map(len, above))

    def rows(self) -> Iterator[Row]:
        # Spaces after a closing quote are no fault.
        delimiter = self.delimiter
        padding = re.compile(rf'(?<=") +(?=[{delimiter}])| +$' if delimiter != " " else " +$")
        lines = (padding.sub("", line) for block in self.blocks() for line in io.StringIO(block))
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = self.skip + 1
        try:
            for cells in rows:
                yield Row(number, cells)
                number = self.skip + rows.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {number}: the quotes do not pair up: {error}"
            ) from error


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
