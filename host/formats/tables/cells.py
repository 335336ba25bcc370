"""A table's cells, staged in DuckDB, as columns of numbers and names.

The staged table is called `cells`, and each of its columns is named after its role.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from host.arrays import Flags, Floats
from host.errors import InputError
from host.formats.notices import note
from host.formats.tables.header import Header
from host.formats.text import tidy, unguard
from host.recording import Coded

EMPTY = "('', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', '\\n')"  # where a number should be
MINUS = "\N{MINUS SIGN}"
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
SEXAGESIMAL = r"""[\d\s.,:°'"\x{2032}\x{2033}\x{2019}\x{201d}]+"""  # with primes and quotes
NOT_A_NUMBER = ", which is not a finite number"


@dataclass(frozen=True)
class Cells:
    name: str
    database: DuckDBPyConnection
    header: Header
    place: Callable[[int], str]  # of a staged row in the user's file, such as "line 7"
    commas_are_decimal: bool = False  # for certain, as between semicolons
    is_text: bool = False  # from a file of text, where NA may stand for an empty cell

    def __len__(self) -> int:
        return int(self.database.execute("select count(*) from cells").fetchall()[0][0])

    def __contains__(self, role: str) -> bool:
        return role in self.header.columns

    def type(self, role: str) -> str:
        return str(self.database.sql(f"select {role} from cells").types[0])

    def fetch(self, expression: str, *values: object, where: str = "true") -> NDArray[Any]:
        """An expression that is never null, for each row."""
        query = f"select {expression} as result from cells where {where}"
        return np.asarray(self.database.execute(query, values).fetchnumpy()["result"])

    def first(self, expression: str, condition: str) -> Any:
        """The expression in the first row that meets the condition, or None."""
        query = f"select {expression} from cells where {condition} limit 1"
        row = self.database.execute(query).fetchone()
        return row[0] if row else None

    def refuse(self, role: str, row: int, cause: str) -> NoReturn:
        value = self.first(f"{role}::varchar", f"rowid = {row}")
        cell = f"{self.header.columns[role].name} is {f'{value!r:.60}' if value else 'empty'}"
        raise InputError(f"{self.name}, {self.place(row)}: {cell}{cause}")

    def require(self, role: str, wrong: Flags, cause: str) -> None:
        if wrong.any():
            self.refuse(role, int(wrong.argmax()), cause)

    def numbers(self, role: str) -> Floats:
        """A column of finite numbers, with NaN for an empty cell."""
        # Through text, a float32 0.1 stays 0.1.
        cell = f"{role}::varchar" if self.type(role) == "FLOAT" else role
        values = self._cast(role, cell)
        if np.isinf(values).any() or self._points_are_thousands(role):
            values = self._cast(role, self._respelt(role))
        self.require(role, np.isinf(values), NOT_A_NUMBER)
        return values

    def angles(self, role: str, letters: str) -> Floats:
        """Degrees, perhaps with minutes, seconds and a hemisphere, as in 33°24'10"S or S33.4."""
        text = f"upper(trim({role}::varchar))"
        is_marked = f"regexp_matches({text}, '°|\\d ?[{letters}]$|^[{letters}] ?\\d')"
        if self.type(role) != "VARCHAR" or self.first("rowid", is_marked) is None:
            return self.numbers(role)
        numbers = f"regexp_extract_all(replace({text}, ',', '.'), '\\d+(\\.\\d+)?')::double[]"
        size = f"list_sum(list_transform({numbers}, lambda part, n: part / 60 ^ (n - 1)))"
        sign = f"if(regexp_matches({text}, '[-{MINUS}{letters[1]}]'), -1, 1)"
        is_angle = f"regexp_full_match({text}, ?) and len({numbers}) between 1 and 3"
        otherwise = f"if({is_empty(role)}, 'nan'::double, 'inf'::double)"
        pattern = f"[-+{MINUS}{letters}]?{SEXAGESIMAL}[{letters}]?"
        values = self.fetch(f"if({is_angle}, {sign} * {size}, {otherwise})", pattern)
        self.require(role, np.isinf(values), f", which is not an angle {' or '.join(letters)}")
        return values

    def _cast(self, role: str, cell: str) -> Floats:
        """Infinity marks what is neither a number nor empty."""
        otherwise = f"if({is_empty(role)}, 'nan'::double, 'inf'::double)"
        return self.fetch(f"coalesce(try_cast({cell} as double), {otherwise})")

    def _points_are_thousands(self, role: str) -> bool:
        """An easting of 735.900 says nothing of that, but a northing of 5.150.000 does."""
        other = {"x": "y", "y": "x"}.get(role, "")
        if other not in self or self.type(other) != "VARCHAR":
            return False
        return self.first("rowid", rf"regexp_matches({other}, '\d\.\d{{3}}[.,]\d')") is not None

    def _respelt(self, role: str) -> str:
        """The column with a decimal point and no marks between thousands."""
        text = f"replace(trim({role}::varchar), '{MINUS}', '-')"
        filled = f"not {is_empty(role)}"

        def misfit(decimal: str, thousands: str) -> int | None:
            whole = rf"(\d*|[1-9]\d{{0,2}}([{thousands}{SPACES}]\d{{3}})+)"
            pattern = rf"[-+]?{whole}([{decimal}]\d*)?([eE][-+]?\d+)?"
            row: int | None = self.first(
                "rowid", f"{filled} and not regexp_full_match({text}, '{pattern}')"
            )
            return row

        with_point, with_comma = misfit(".", ","), misfit(",", ".")
        if with_point is not None and with_comma is not None:
            self.refuse(role, max(with_point, with_comma), NOT_A_NUMBER)
        commas_are_decimal = with_comma is None
        if with_point is None and with_comma is None:
            comma = self.first("rowid", f"contains({text}, ',')")
            if comma is not None and not self.commas_are_decimal:
                self.refuse(role, comma, ": its comma could mark decimals or thousands")
            commas_are_decimal = comma is not None or self._points_are_thousands(role)
        marks = ",." if commas_are_decimal else ".,"
        return f"translate({text}, '{marks}{SPACES}', '.')"

    def names(self, role: str) -> Coded:
        """A column of text, its values in order of appearance."""
        text = f"coalesce({role}::varchar, '')"
        spellings = self.database.execute(
            f"select {text}, hash({text}) from cells group by all order by min(rowid)"
        ).fetchall()
        is_float = self.type(role) in ("DOUBLE", "FLOAT")  # pandas' integers, if any is missing
        marks_empty = self.is_text and not role.startswith("subject")
        code_of: dict[str, int] = {}
        codes = []
        for spelling, _ in spellings:
            name = re.sub(r"\.0$|^-?nan$", "", spelling) if is_float else unguard(tidy(spelling))
            is_absent = not name or (marks_empty and spelling.strip() == "NA")  # as R writes it
            codes.append(-1 if is_absent else code_of.setdefault(name, len(code_of)))

        if not role[-1].isdigit():  # else it is only a candidate
            _note_twins(self.name, code_of)

        hashes = np.array([number for _, number in spellings], np.uint64)
        order = hashes.argsort()
        ranks = hashes[order].searchsorted(self.fetch(f"hash({text})"))
        return Coded(np.array(codes, np.int64)[order][ranks], tuple(code_of))


def is_empty(role: str) -> str:
    return f"({role} is null or lower(trim({role}::varchar)) in {EMPTY})"


def _note_twins(source: str, names: Iterable[str]) -> None:
    """Point out what looks like a slip of the keyboard. It may be meant, so it stays."""
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if twin != name:
            note(f"{source}: {twin!r} and {name!r} are taken as different names")
            return
