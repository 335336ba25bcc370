"""A roster file: a table with a column of names, or a bare list of them."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from host.errors import InputError
from host.formats.text import read_document, tidy

_COLUMNS = {"subject": "name", "name": "name", "squad": "squad", "object": "object"}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)

Row = tuple[int, list[str]]  # a line's number and its cells


class Entry(NamedTuple):
    name: str
    squad: str | None = None
    is_object: bool | None = None


def read_roster(path: Path) -> list[Entry]:
    try:
        columns, rows = _table(read_document(path))
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error
    entries: dict[str, Entry] = {}
    squads: dict[str, str] = {}
    for line, cells in rows:
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has. "
                "A roster is one name a line, or a table headed subject,squad,object"
            )
        row = dict(zip(columns, cells, strict=False))
        name, answer = row.get("name", ""), row.get("object", "").lower()
        if not name:
            raise InputError(f"{path}, line {line}: the name is empty")
        if answer and answer not in _ANSWERS:
            raise InputError(f"{path}, line {line}: object should be yes or no, not {answer!r}")
        entry = Entry(name, row.get("squad") or None, _ANSWERS.get(answer))
        if (squad := entry.squad) and squads.setdefault(squad.casefold(), squad) != squad:
            other = squads[squad.casefold()]
            raise InputError(f"{path}, line {line}: is the squad {squad!r} meant to be {other!r}?")
        if entries.setdefault(name, entry) != entry:
            raise InputError(f"{path}, line {line}: {name!r} is listed twice, and differently")
    if not entries:
        raise InputError(f"{path} lists nobody")
    return list(entries.values())


def _table(text: str) -> tuple[list[str], list[Row]]:
    """The meaning of each column, and the rows below the header."""
    for delimiter in ",;\t":
        rows = _rows(text, delimiter)
        for place, (_, cells) in enumerate(rows[:20]):
            columns = [_COLUMNS.get(cell.lower(), "") for cell in cells]
            if "name" in columns:
                if "subject" in (lowered := [cell.lower() for cell in cells]):
                    columns = ["" if c == "name" else _COLUMNS.get(c, "") for c in lowered]
                return columns, [row for row in rows[place + 1 :] if row[1] != cells]
    return ["name"], _rows(text.replace(";", ",").replace("\t", ","), ",")


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [tidy(cell) for cell in cells]) for cells in reader]
    return [row for row in rows if any(row[1])]
