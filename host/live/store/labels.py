"""`labels.db`: what was made of the record. A file that is missing or damaged is made anew."""

import fcntl
import json
import secrets
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from host.live.store import history, log
from host.live.store.database import Damaged, Database, is_damage
from host.live.store.facts import LabelFacts
from host.live.store.history import History
from host.live.store.log import Log, Status, people_in
from host.live.store.snapshots import Snapshots

NAME = "labels.db"


class Replaced(Exception):
    """Another file has taken this one's place, and what was under way must start again."""


class Labels(Database):
    """The file may be replaced while it is open. Between transactions, this follows it."""

    format = 2
    schema = history.SCHEMA + log.SCHEMA

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._inode = path.stat().st_ino
        self.sql.execute("PRAGMA secure_delete = OFF")  # an erasure replaces the whole file
        self.history, self.log = History(self.sql), Log(self.sql)

    @classmethod
    def open(cls, folder: Path) -> Self:
        with _alone(folder):
            _finish_replacing(folder)
            with suppress(Damaged):
                return cls(folder / NAME)
            _replace(folder, _as_lost)
            return cls(folder / NAME)

    @property
    def facts(self) -> LabelFacts:
        self.follow()
        return LabelFacts(self.sql)

    @property
    def status(self) -> Status:
        """Of the present."""
        stored = self.facts.status
        return json.loads(stored) if stored else log.NO_STATUS

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._replacing_if_damaged(), self.unchanging():
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._replacing_if_damaged(), self.transaction(durable=False):
            if self.is_replaced():
                raise Replaced
            yield

    def is_replaced(self) -> bool:
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def follow(self) -> None:
        """Go over to the file that has taken this one's place, if one has."""
        if not self.sql.in_transaction and self.is_replaced():
            successor = Labels.open(self.path.parent)
            self.sql.close()
            vars(self).update(vars(successor))

    def clear(self) -> None:
        """Drop all but the events, for a replay of the whole record to make again."""
        for table in "blocks", "summaries", "statuses", "grids":
            self.sql.execute(f"DELETE FROM {table}")
        self.facts.generation = _new_generation()
        Snapshots(self.path.parent).discard_all()

    def forget(self, names: set[str], erased: str) -> None:
        """Replace the file by one with no rows, and none of the events about these subjects.

        Deleting would leave bytes in the write-ahead log for as long as anyone reads the file.
        """

        def copy(new: Labels) -> None:
            events = self.sql.execute("SELECT * FROM events")
            others = (row for row in events if names.isdisjoint(people_in(json.loads(row[4]))))
            new.sql.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", others)
            new._number_events_after(self.one("SELECT max(seq) FROM sqlite_sequence") or 0)
            facts = self.sql.execute("SELECT * FROM facts WHERE name NOT IN ('basis', 'status')")
            new.sql.executemany("REPLACE INTO facts VALUES (?, ?)", facts)
            new.facts.status = json.dumps(_without(self.status, names))
            new.facts.generation, new.facts.erased = _new_generation(), erased

        with self.writing(), _alone(self.path.parent):  # no event is told meanwhile
            _replace(self.path.parent, copy)
        self.follow()

    def migrate(self, found: int) -> None:
        """Format 1's events stay as they are. Its tasks that were done stay done."""
        self.sql.execute("PRAGMA secure_delete = OFF")
        about = "coalesce(json_extract(details, '$.subject'), json_extract(details, '$.task'))"
        key = f"json_extract(details, '$.cause') || ':' || {about}"
        self.script(f"""
            DROP TABLE ticks; DROP TABLE stale; ALTER TABLE events RENAME TO old_events;
            {self.schema}
            INSERT INTO events SELECT *, iif(kind LIKE 'deviation%', {key}, NULL), t
                FROM old_events;
            DROP TABLE old_events
        """)
        facts, query = LabelFacts(self.sql), "SELECT value FROM facts WHERE name = 'plan'"
        steps = (json.loads(self.one(query) or "null") or {}).get("steps", [])
        told = {
            event.details["task"]: round(event.t * 1000)
            for _, event in Log(self.sql).upheld()
            if event.kind == "task_done"
        }
        done = [step["name"] for step in steps if step["state"] == "done" and "lasts" in step]
        self.sql.execute("DELETE FROM facts WHERE name != 'done'")
        facts.tasks_done = json.dumps({task: told.get(task, facts.done) for task in done})
        facts.final_until = facts.done

    @contextmanager
    def _replacing_if_damaged(self) -> Iterator[None]:
        self.follow()
        try:
            yield
        except Exception as error:
            if not _shows_damage(error):
                raise
            with _alone(self.path.parent):
                if not self.is_replaced():
                    _replace(self.path.parent, _as_lost)
            raise Replaced from error

    def _number_events_after(self, last: int) -> None:
        self.sql.execute("DELETE FROM sqlite_sequence")
        self.sql.execute("INSERT INTO sqlite_sequence VALUES ('events', ?)", (last,))


def _shows_damage(error: Exception) -> bool:
    """Whether reading `labels.db` raised this because the file is not as it was written."""
    if isinstance(error, sqlite3.Error):
        return is_damage(error) or str(error).startswith(("no such", "Could not decode"))
    return isinstance(error, Damaged | json.JSONDecodeError | zlib.error)


def _as_lost(new: Labels) -> None:
    new.facts.is_lost, new.facts.generation = True, _new_generation()
    new._number_events_after(time.time_ns() // 1_000_000)  # above any id that a reader has had


def _without(status: Status, names: set[str]) -> Status:
    alerts = [alert for alert in status["alerts"] if names.isdisjoint(people_in(alert))]
    if plan := status["plan"]:
        steps = [
            step | {"members": [name for name in step.get("members", ()) if name not in names]}
            for step in plan["steps"]
        ]
        plan = plan | {"steps": steps, "deviations": alerts}
    return {"plan": plan, "alerts": alerts}


def _new_generation() -> int:
    return secrets.randbits(32)


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """No other process opens or replaces the file meanwhile."""
    (path := folder / "labels.lock").touch(0o600)
    with path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _replace(folder: Path, fill: Callable[[Labels], None]) -> None:
    """Once the new file has the name `.next` it is whole, and whoever opens next can finish."""
    for path in folder.glob(f"{NAME}.draft*"):
        path.unlink()
    Labels.create(draft := folder / f"{NAME}.draft")
    with Labels(draft) as new, new.transaction():
        fill(new)
    if (folder / f"{NAME}.draft-wal").exists():  # closing it failed to move its rows across
        raise OSError(f"there is no room to write {draft}")
    Snapshots(folder).discard_all()
    draft.rename(folder / f"{NAME}.next")
    _finish_replacing(folder)


def _finish_replacing(folder: Path) -> None:
    if (successor := folder / f"{NAME}.next").exists():
        for ending in "", "-wal", "-shm":
            (folder / f"{NAME}{ending}").unlink(missing_ok=True)
        successor.rename(folder / NAME)
