"""A roster file: a table with a column of names, or a bare list of them."""

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from host.errors import InputError
from host.formats.text import is_archive, printable, read_document, tidy

# The headings of the column of names. Of several, the first in this order counts.
_NAMES = ("subject", "name", "fullname", "names", "subjects", "person", "member", "callsign")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
# What a list or table brings along when it is pasted from a chat or a document.
_FENCE_OR_RULE = re.compile(r"(?m)^ *(```.*|~~~.*|[-=|: ]{3,})$")
_TABLE_EDGES = re.compile(r"(?m)^ *\||\| *$")
_BULLET = re.compile(r"(?m)^ *([-*•]|\d+[.)]) +")

Line = tuple[int, list[str]]  # its number and its cells


class Listed(NamedTuple):
    name: str
    squad: str | None = None
    is_object: bool | None = None


def read_roster(path: Path) -> list[Listed]:
    if is_archive(path):
        raise InputError(f"{path} is a workbook: save the roster as CSV")
    try:
        columns, lines = _table(read_document(path))
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error
    listed: dict[str, Listed] = {}
    spellings: dict[str, str] = {}
    for line, cells in lines:
        try:
            one = _listed(columns, cells)
            if (squad := one.squad) and spellings.setdefault(_bare(squad), squad) != squad:
                raise InputError(f"is the squad {squad!r} meant to be {spellings[_bare(squad)]!r}?")
            if listed.setdefault(one.name, one) != one:
                raise InputError(f"{one.name!r} is listed twice, and differently")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    if not listed:
        raise InputError(f"{path} lists nobody")
    return list(listed.values())


def _listed(columns: list[str], cells: list[str]) -> Listed:
    if any(cells[len(columns) :]):
        raise InputError(
            "more cells than the header has. "
            "A roster is one name a line, or a table headed subject,squad,object"
        )
    row = dict(zip(columns, cells, strict=False))
    name, squad, answer = row.get("subject", ""), row.get("squad", ""), _bare(row.get("object", ""))
    if not name:
        raise InputError("the name is empty")
    if unfit := [text for text in (name, squad) if printable(text) != text]:
        raise InputError(f"{unfit[0]!r} has a control code in it")
    if answer and answer not in _ANSWERS:
        raise InputError(f"object should be yes or no, not {row['object']!r}")
    return Listed(tidy(name), tidy(squad) or None, _ANSWERS.get(answer))


def _table(text: str) -> tuple[list[str], list[Line]]:
    """The meaning of each column, and the lines below the header."""
    text = _BULLET.sub("", _TABLE_EDGES.sub("", _FENCE_OR_RULE.sub("", text)))
    for delimiter in ",;\t|":
        lines = _lines(text, delimiter)
        for place, (_, cells) in enumerate(lines[:20]):
            headings = [_bare(cell) for cell in cells]
            if names := next((heading for heading in _NAMES if heading in headings), None):
                columns = ["subject" if heading == names else heading for heading in headings]
                return columns, [line for line in lines[place + 1 :] if line[1] != cells]
    return ["subject"], _lines(re.sub("[;\t|]", ",", text), ",")


def _lines(text: str, delimiter: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = [(reader.line_num, [cell.strip("\0").strip() for cell in cells]) for cells in reader]
    return [line for line in lines if any(line[1])]


def _bare(word: str) -> str:
    """Without the case, spaces and punctuation by which one word can be typed in two ways."""
    return re.sub(r"[\s.:_*]", "", unicodedata.normalize("NFKC", word).casefold())
