"""What both of a site's SQLite files share: a format version, transactions and named facts."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from host.errors import InputError

FORMAT = 1
_FACTS = "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"


class Database:
    """One connection, for one thread at a time. Other processes may have their own."""

    schema = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.sql = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                uri=True,
                timeout=30,
                isolation_level=None,
                check_same_thread=False,
            )
            found = self.one("PRAGMA user_version")
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}") from error
        if found != FORMAT:
            raise InputError(f"{path} has format {found}, and this teamcue reads format {FORMAT}")
        self.sql.execute("PRAGMA secure_delete = ON")

    @classmethod
    def create(cls, path: Path) -> None:
        path.touch(0o600)  # SQLite gives its side files the same mode
        sql = sqlite3.connect(path)
        sql.executescript(
            f"PRAGMA journal_mode = WAL; BEGIN; {_FACTS} {cls.schema}"
            f"PRAGMA user_version = {FORMAT}; COMMIT;"
        )
        sql.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sql.close()

    @contextmanager
    def transaction(self, durable: bool = True) -> Iterator[None]:
        """All or nothing. A durable one outlasts a power cut; any outlasts a killed process."""
        if self.sql.in_transaction:
            yield
            return
        self.sql.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Read one state of the file, whatever others write meanwhile."""
        self.sql.execute("BEGIN")
        with self.sql:
            yield

    def one(self, query: str, *values: object) -> Any:
        """The first value that a query gives, or None."""
        row = self.sql.execute(query, values).fetchone()
        return row[0] if row else None

    def insert(self, statement: str, rows: Sequence[Sequence[object]]) -> int:
        """Run a statement that has {} for its VALUES, and say how many rows it changed.

        Fifty rows to a statement take half the time that one by one does.
        """
        if not rows:
            return 0
        marks, whole = f"({', '.join('?' * len(rows[0]))})", len(rows) - len(rows) % 50
        groups = ([*chain.from_iterable(rows[at : at + 50])] for at in range(0, whole, 50))
        changed = self.sql.executemany(statement.format(", ".join([marks] * 50)), groups).rowcount
        return changed + self.sql.executemany(statement.format(marks), rows[whole:]).rowcount

    def fact(self, name: str) -> Any:
        return self.one("SELECT value FROM facts WHERE name = ?", name)

    def note(self, **facts: object) -> None:
        self.sql.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())

    def count_up(self, name: str) -> None:
        self.note(**{name: (self.fact(name) or 0) + 1})

    def scrub(self) -> None:
        """Empty the write-ahead log, where deleted rows would linger."""
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
