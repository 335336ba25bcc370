"""The record: who is enrolled, and every accepted position. All else can be rebuilt from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from host.arrays import Floats, Ints, Table
from host.live.store.database import Database
from host.wire import Boot

FOREVER = 2**62
BLOCK_ROWS = 20_000
_COLUMNS = "subject, unit, time, x, y, vx, vy, acceleration, turn, pace, facing"

Row = tuple[float | None, ...]  # of `_COLUMNS`


@dataclass(frozen=True)
class Positions(Table):
    subject: Ints
    unit: Floats  # metres in one step of this row's lengths
    time: Ints  # Unix milliseconds
    frame: Floats  # as in `edge.cues`; of a phone's fix only TIME, X and Y, and the rest NaN


class Contact(NamedTuple):
    """The latest news of a device. Times are Unix milliseconds."""

    heard: int
    fixed: int | None = None  # the time of its newest position
    clock: str | None = None  # what is wrong with its clock, if anything
    battery: float | None = None  # percent
    speed: float | None = None  # metres a second, as the device says
    accuracy: float | None = None  # metres


class Record(Database):
    """`due` is set on a late position: it is the site's time just after it came."""

    schema = """
    CREATE TABLE subjects (
        number INTEGER PRIMARY KEY, name TEXT UNIQUE, squad TEXT, is_object, erased_until);
    CREATE TABLE devices (
        number INTEGER PRIMARY KEY, kind TEXT, key BLOB UNIQUE, alias TEXT, unit, revoked);
    CREATE INDEX aliases ON devices (kind, alias);
    CREATE TABLE holders (device, since, subject, PRIMARY KEY (device, since)) WITHOUT ROWID;
    CREATE INDEX held ON holders (subject);
    CREATE TABLE contacts (
        device INTEGER PRIMARY KEY, heard, fixed, clock, battery, speed, accuracy);
    CREATE TABLE boots (
        device, boot, counter, tick, time, latest, clock, dropped,
        PRIMARY KEY (device, boot)) WITHOUT ROWID;
    CREATE TABLE positions (
        time, subject, unit, x, y, vx, vy, acceleration, turn, pace, facing, due,
        PRIMARY KEY (time, subject)) WITHOUT ROWID;
    CREATE INDEX late ON positions (due) WHERE due IS NOT NULL;
    """

    def add(self, rows: Sequence[Row]) -> int:
        """Store positions, and say how many were new. Those in closed time are late."""
        due = "SELECT value + 1 FROM facts WHERE name = 'closed'"
        late = f"iif(column3 < ({due}), ({due}), NULL)"
        into = f"INSERT OR IGNORE INTO positions ({_COLUMNS}, due)"
        return self.insert(f"{into} SELECT *, {late} FROM (VALUES {{}})", rows)

    def span(self) -> tuple[int, int] | None:
        """The times of the first and last positions."""
        first = self.one("SELECT min(time) FROM positions")
        return None if first is None else (first, self.one("SELECT max(time) FROM positions"))

    def block_end(self, after: int, until: int) -> int:
        """A time, at most `until`, that ends a block of a handy size."""
        query = "SELECT time FROM positions WHERE time > ? AND time < ? ORDER BY time"
        end = self.one(f"{query} LIMIT 1 OFFSET ?", after, until, BLOCK_ROWS)
        return until if end is None else int(end)

    def between(self, after: int, until: int, late_too: bool = True) -> Positions:
        timely = "" if late_too else "AND due IS NULL"
        return self._read(f"time > ? AND time <= ? {timely}", after, until)

    def due_at(self, time: int) -> Positions:
        return self._read("due = ?", time)

    def next_due(self, after: int) -> int:
        return int(self.one("SELECT min(due) FROM positions WHERE due > ?", after) or FOREVER)

    def boot(self, device: int, boot: int) -> Boot | None:
        query = "SELECT * FROM boots WHERE device = ? AND boot = ?"
        row = self.sql.execute(query, (device, boot)).fetchone()
        return Boot(*row[2:]) if row else None

    def keep_boots(self, boots: dict[tuple[int, int], Boot]) -> None:
        self.insert("REPLACE INTO boots VALUES {}", [key + boot for key, boot in boots.items()])

    def contact(self, device: int) -> Contact | None:
        row = self.sql.execute("SELECT * FROM contacts WHERE device = ?", (device,)).fetchone()
        return Contact(*row[1:]) if row else None

    def keep_contacts(self, contacts: Iterable[tuple[int, Contact]]) -> None:
        rows = [(device, *contact) for device, contact in contacts]
        self.insert("REPLACE INTO contacts VALUES {}", rows)

    def _read(self, condition: str, *values: int) -> Positions:
        query = f"SELECT {_COLUMNS} FROM positions WHERE {condition} ORDER BY time, subject"
        rows = np.array(self.sql.execute(query, values).fetchall(), np.float64).reshape(-1, 11)
        subject, time = rows[:, 0].astype(np.int64), rows[:, 2].astype(np.int64)
        return Positions(subject, rows[:, 1], time, rows[:, 2:])
