"""What both of a site's SQLite files share: formats and their migration, and transactions."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from host.errors import InputError

PATIENCE = 30.0  # seconds to wait for another writer
_FACTS = "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"


class Damaged(InputError):
    """The file is missing, empty, or not a sound database."""


class Database:
    """One connection, for one thread at a time. Other processes may have their own."""

    format = 1
    schema = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._durable: bool | None = None
        if not path.is_file():
            raise Damaged(f"{path} is missing")
        try:
            self.sql = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                uri=True,
                timeout=PATIENCE,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}") from error
        try:
            self.sql.execute("PRAGMA secure_delete = ON")
            self._bring_up_to_date()
        except BaseException as error:
            self.sql.close()
            if isinstance(error, sqlite3.Error):
                raise (Damaged if is_damage(error) else InputError)(f"{path}: {error}") from error
            raise

    @classmethod
    def create(cls, path: Path) -> None:
        path.touch(0o600)  # SQLite gives its side files the same mode
        with closing(sqlite3.connect(path)) as sql:
            sql.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {_FACTS} {cls.schema}"
                f"PRAGMA user_version = {cls.format}; COMMIT;"
            )

    def migrate(self, found: int) -> None:
        """Change the tables from one format to the next. It runs within a transaction."""
        raise NotImplementedError

    def _bring_up_to_date(self) -> None:
        found = self.one("PRAGMA user_version")
        if found < 1:
            raise Damaged(f"{self.path} is empty, or is not teamcue's")
        if found > self.format:
            raise InputError(
                f"{self.path} has format {found}, and this teamcue reads up to format {self.format}"
            )
        self.sql.execute("PRAGMA journal_mode = WAL")  # which a copy may have lost
        if found < self.format:
            with self.transaction():  # so that an interruption leaves the old format whole
                # Another process may have done it while this one waited for the lock.
                for old in range(self.one("PRAGMA user_version"), self.format):
                    self.migrate(old)
                self.sql.execute(f"PRAGMA user_version = {self.format}")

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
        if durable != self._durable:
            self.sql.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Read one state of the file, whatever others write meanwhile."""
        if self.sql.in_transaction:
            yield
            return
        self.sql.execute("BEGIN")
        with self.sql:
            yield

    def wait_for_writers(self, seconds: float) -> None:
        self.sql.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def script(self, statements: str) -> None:
        """Run several statements. Unlike `executescript`, it leaves a transaction open."""
        for statement in statements.split(";"):
            self.sql.execute(statement)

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
        changed = self.sql.executemany(statement.format(marks), rows[whole:]).rowcount
        if not whole:
            return changed
        groups = ([*chain.from_iterable(rows[at : at + 50])] for at in range(0, whole, 50))
        many = statement.format(", ".join([marks] * 50))
        return changed + self.sql.executemany(many, groups).rowcount

    def scrub(self) -> bool:
        """Leave no byte of what was deleted. False if a reader or a full disk stands in the way."""
        try:
            if not self._empty_log():
                return False
            self.sql.execute("VACUUM")  # pages that were split may hold copies of deleted rows
            return self._empty_log()
        except sqlite3.OperationalError:
            return False

    def _empty_log(self) -> bool:
        """Writers wait while a checkpoint waits for readers, so make many short tries."""
        patience = self.one("PRAGMA busy_timeout") / 1000
        self.wait_for_writers(0.05)
        try:
            for _ in range(20):
                if not self.one("PRAGMA wal_checkpoint(TRUNCATE)"):
                    return True
                time.sleep(0.05)
            return False
        finally:
            self.wait_for_writers(patience)


def is_damage(error: sqlite3.Error) -> bool:
    """As opposed to a full disk, a lock or a missing permission, which can pass."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
