"""The record: who is enrolled, every position, and what people did. All else is made from it."""

import json
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from host.arrays import Floats
from host.formats.projection import Origin, to_degrees, to_metres
from host.live.store import migrations
from host.live.store.database import Database
from host.live.store.facts import RecordFacts
from host.positions import MEASURES, Positions
from host.watching import Entry, EntryKind

FOREVER = 2**62
BLOCK_ROWS = 20_000
FURTHEST = 1e8  # metres: the projection stretches the far side of the Earth without end
_WITHIN = "time > ? AND time <= ? AND mark > ? AND mark <= ?"
_SALT_BITS = 20


class Fix(NamedTuple):
    """A phone's position, as it came. Angles are as in `Positions`."""

    time: int
    subject: int
    lat: float
    lon: float
    accuracy: float | None = None
    speed: float | None = None
    course: float | None = None
    clock_error: int = 0  # milliseconds that were taken off the device's own stamp
    set_aside: bool = False  # its time cannot be right, so it is kept but not used


class Arrivals(NamedTuple):
    mark: int  # the latest
    earliest: int  # the least time that changed: FOREVER for none, and -FOREVER for everything


class Record(Database):
    """Times are Unix milliseconds.

    A position is in degrees, or in metres from the origin that its board counts from, or in plain
    metres. Each addition has a mark, higher than all before it, which its rows carry.
    """

    format = 2
    schema = """
    CREATE TABLE subjects (
        number INTEGER PRIMARY KEY, name TEXT UNIQUE, squad TEXT, is_object, erased_until);
    CREATE TABLE devices (
        number INTEGER PRIMARY KEY, kind TEXT, key BLOB UNIQUE, alias TEXT, unit, revoked,
        origin, deployment);
    CREATE INDEX aliases ON devices (kind, alias);
    CREATE TABLE holders (device, since, subject, PRIMARY KEY (device, since)) WITHOUT ROWID;
    CREATE INDEX held ON holders (subject);
    CREATE TABLE contacts (
        device INTEGER PRIMARY KEY, heard, fixed, clock, battery, speed, accuracy,
        clock_error DEFAULT 0, health);
    CREATE TABLE boots (device, boot, state BLOB, PRIMARY KEY (device, boot)) WITHOUT ROWID;
    CREATE TABLE origins (number INTEGER PRIMARY KEY AUTOINCREMENT, lat REAL, lon REAL);
    CREATE TABLE arrivals (mark INTEGER PRIMARY KEY, earliest);
    CREATE TABLE positions (
        time INTEGER, subject INTEGER, mark INTEGER, source INTEGER DEFAULT 0,
        set_aside DEFAULT 0, clock_error DEFAULT 0, lat REAL, lon REAL, origin, x REAL, y REAL,
        PRIMARY KEY (time, subject)) WITHOUT ROWID;
    CREATE VIEW accepted AS SELECT * FROM positions WHERE NOT set_aside;
    CREATE TABLE entries (id INTEGER PRIMARY KEY, time, kind, subject, details, mark);
    CREATE INDEX entries_by_time ON entries (time);
    CREATE INDEX entries_by_kind ON entries (kind, time);
    CREATE TABLE erasures (subject INTEGER PRIMARY KEY);
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.facts = RecordFacts(self.sql)
        if self._missing_measures():
            with self.transaction():
                for name in self._missing_measures():
                    self.sql.execute(f"ALTER TABLE positions ADD COLUMN {name} REAL")

    def migrate(self, found: int) -> None:
        migrations.RECORD[found](self)

    def _missing_measures(self) -> list[str]:
        """A measure that is added to `Positions` gets its column with no new format."""
        columns = {row[1] for row in self.sql.execute("PRAGMA table_info(positions)")}
        return [name for name in MEASURES if name not in columns]

    # Adding. Each call belongs in a transaction.

    def add(self, positions: Positions, origin: int | None = None) -> int:
        """Store positions in metres from one of `origins`, and say how many were new."""
        known = [name for name in MEASURES if not np.isnan(getattr(positions, name)).all()]
        names = ["time", "subject", "source", "x", "y", *known]
        columns = [getattr(positions, name) for name in names]
        if origin is not None:
            names, columns = [*names, "origin"], [*columns, np.full(len(positions), origin)]
        return self._add(names, list(zip(*(column.tolist() for column in columns), strict=True)))

    def add_fixes(self, fixes: Sequence[Fix]) -> int:
        return self._add(Fix._fields, fixes)

    def add_entries(self, entries: Sequence[Entry]) -> None:
        if entries:
            mark = self._next_mark()
            rows = [(*entry[:3], json.dumps(entry.details), mark) for entry in entries]
            self.insert("INSERT INTO entries (time, kind, subject, details, mark) VALUES {}", rows)
            self._arrive(mark, min(entry.time for entry in entries))

    def withdraw(self, kind: EntryKind, after: int) -> None:
        """Delete the entries of a kind that are dated after a time."""
        query = "DELETE FROM entries WHERE kind = ? AND time > ? RETURNING time"
        self.changed(min((t for (t,) in self.sql.execute(query, (kind, after))), default=FOREVER))

    def accept(self, after: int, until: int) -> None:
        """Use the fixes of a stretch that were set aside, since the clock has caught up."""
        mark = self._next_mark()
        query = (
            "UPDATE positions SET set_aside = FALSE, mark = ?"
            " WHERE set_aside AND time > ? AND time <= ? RETURNING time"
        )
        times = self.sql.execute(query, (mark, after, until))
        self._arrive(mark, min((time for (time,) in times), default=FOREVER))

    def redate(self, subject: int, first: int, last: int, was: int, clock_error: int) -> None:
        """Date a subject's fixes from `first` to `last` anew, by another clock error."""
        which = "subject = ? AND time BETWEEN ? AND ? AND clock_error = ? AND lat IS NOT NULL"
        query = f"DELETE FROM positions WHERE {which} RETURNING {', '.join(Fix._fields)}"
        old = [Fix(*row) for row in self.sql.execute(query, (subject, first, last, was))]
        new = [
            fix._replace(
                time=fix.time + was - clock_error, clock_error=clock_error, set_aside=False
            )
            for fix in old
        ]
        self.add_fixes(new)
        self.changed(min((fix.time for fix in old if not fix.set_aside), default=FOREVER))

    def changed(self, earliest: int = -FOREVER) -> None:
        """Tell the labeller that what it made from a time on, or all of it, no longer holds."""
        self._arrive(self._next_mark(), earliest)
        if earliest == -FOREVER:
            self.facts.revision += 1

    def _add(self, names: Sequence[str], rows: Sequence[Sequence[object]]) -> int:
        if not rows:
            return 0
        mark = self._next_mark()
        into = f"INSERT OR IGNORE INTO positions (mark, {', '.join(names)})"
        stored = self.insert(f"{into} SELECT {mark}, * FROM (VALUES {{}})", rows)
        if stored:
            first = min(row[0] for row in rows)  # type: ignore[type-var]
            query = "SELECT time FROM accepted WHERE time >= ? AND mark = ? ORDER BY time LIMIT 1"
            earliest = self.one(query, first, mark)
            self._arrive(mark, FOREVER if earliest is None else earliest)
        return stored

    def _next_mark(self) -> int:
        """Its low bits are random, so that a restored record does not give a lost mark again."""
        return ((self.mark() >> _SALT_BITS) + 1) << _SALT_BITS | secrets.randbits(_SALT_BITS)

    def _arrive(self, mark: int, earliest: int) -> None:
        if earliest < FOREVER:
            self.sql.execute("INSERT INTO arrivals VALUES (?, ?)", (mark, earliest))

    # Reading. `since` and `upto` keep to the rows that came after one mark, and by another.

    def mark(self) -> int:
        return int(self.one("SELECT max(mark) FROM arrivals") or 0)

    def arrivals(self, since: int) -> Arrivals:
        """What has changed since a mark. If it is not one of this record's, everything has."""
        with self.unchanging():
            if since and not self.one("SELECT 1 FROM arrivals WHERE mark = ?", since):
                return Arrivals(self.mark(), -FOREVER)
            query = "SELECT max(mark), min(earliest) FROM arrivals WHERE mark > ?"
            mark, earliest = self.sql.execute(query, (since,)).fetchone()
        return Arrivals(since, FOREVER) if mark is None else Arrivals(mark, earliest)

    def between(self, after: int, until: int, since: int = -1, upto: int = FOREVER) -> Positions:
        """By time and then subject, in metres from the site's origin."""
        return self._read(f"{_WITHIN} ORDER BY time, subject", after, until, since, upto)

    def entries(self, after: int, until: int, since: int = -1, upto: int = FOREVER) -> list[Entry]:
        """By time, and then as they came."""
        return self._entries(f"{_WITHIN} ORDER BY time, id", after, until, since, upto)

    def last_entry(self, kind: EntryKind) -> Entry | None:
        found = self._entries("kind = ? ORDER BY time DESC, id DESC LIMIT 1", kind)
        return found[0] if found else None

    def span(self) -> tuple[int, int] | None:
        """The times of the first and last positions."""
        first = self.one("SELECT min(time) FROM accepted")
        return None if first is None else (first, self.one("SELECT max(time) FROM accepted"))

    def count_set_aside(self, earliest: int) -> int:
        """They lie before the earliest credible time, or after the site's."""
        query = "SELECT count(*) FROM positions WHERE set_aside AND (time <= ? OR time > ?)"
        return int(self.one(query, earliest, self.facts.alive or 0))

    def first_time(self) -> int | None:
        """Of any position or entry."""
        first = self.next_time(-FOREVER)
        return None if first == FOREVER else first

    def next_time(self, after: int) -> int:
        """Of any position or entry, or else FOREVER."""
        query = "SELECT coalesce(min(time), ?) FROM {} WHERE time > ?"
        tables = "accepted", "entries"
        return min(int(self.one(query.format(table), FOREVER, after)) for table in tables)

    def block_end(self, after: int, until: int, rows: int = BLOCK_ROWS) -> int:
        """A time, at most `until`, that ends a block of about so many positions."""
        query = "SELECT time FROM positions WHERE time > ? AND time < ? ORDER BY time"
        end = self.one(f"{query} LIMIT 1 OFFSET ?", after, until, rows)
        return until if end is None else int(end)

    def _read(self, condition: str, *values: int) -> Positions:
        query = f"SELECT subject, time, source, lat, lon, origin, x, y, {', '.join(MEASURES)}"
        with self.unchanging():
            rows = self.sql.execute(f"{query} FROM accepted WHERE {condition}", values).fetchall()
            table = np.array(rows, np.float64).reshape(-1, 8 + len(MEASURES)).T.copy()
            subject, time, source = table[:3].astype(np.int64)
            x, y = self._in_metres(*table[3:8])
        return Positions(subject, time, source, x, y, **dict(zip(MEASURES, table[8:], strict=True)))

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        query = f"SELECT time, kind, subject, details FROM entries WHERE {condition}"
        rows = self.sql.execute(query, values)
        return [Entry(time, kind, subject, json.loads(text)) for time, kind, subject, text in rows]

    # The origin is only a view: moving it changes no stored position.

    @property
    def origin(self) -> Origin | None:
        return self._origin(self.facts.origin)

    def move_origin(self, origin: Origin | None) -> None:
        with self.transaction():
            if origin != self.origin:
                insert = "INSERT INTO origins VALUES (NULL, ?, ?) RETURNING number"
                self.facts.origin = origin and self.one(insert, *origin)
                self.changed()

    def degrees(self, count: int, latest: bool) -> tuple[Floats, Floats]:
        """Latitudes and longitudes of the first or the latest positions that are on Earth."""
        query = (
            "SELECT lat, lon, origin, x, y FROM accepted WHERE coalesce(lat, origin) IS NOT NULL"
            f" ORDER BY time {'DESC' if latest else ''} LIMIT ?"
        )
        rows = self.sql.execute(query, (count,)).fetchall()
        return self._in_degrees(*np.array(rows, np.float64).reshape(-1, 5).T.copy())

    def origins_at_fixes_of(self, subject: int) -> list[int]:
        query = """
            SELECT number FROM origins AS o WHERE EXISTS (SELECT * FROM positions AS p
            WHERE subject = ? AND (p.lat = o.lat AND p.lon = o.lon
                OR p.origin = o.number AND abs(x) + abs(y) < 0.01))
        """
        return [number for (number,) in self.sql.execute(query, (subject,))]

    def forget_origin(self, number: int) -> None:
        """Turn the positions that count from an origin into degrees, and delete it if unused."""
        origin = self._origin(number)
        assert origin

        def axis(index: int) -> Callable[[float, float], float]:
            return lambda x, y: to_degrees(x, y, origin)[index]

        self.sql.create_function("latitude", 2, axis(0))
        self.sql.create_function("longitude", 2, axis(1))
        self.script(f"""
            UPDATE positions SET lat = latitude(x, y), lon = longitude(x, y),
                origin = NULL, x = NULL, y = NULL WHERE origin = {number};
            DELETE FROM origins WHERE number = {number}
                AND NOT EXISTS (SELECT * FROM devices WHERE origin = {number} AND NOT revoked)
        """)

    def _origin(self, number: int | None) -> Origin | None:
        query = "SELECT lat, lon FROM origins WHERE number = ?"
        origin: Origin | None = self.sql.execute(query, (number,)).fetchone()
        return origin

    def _in_degrees(
        self, lat: Floats, lon: Floats, origins: Floats, x: Floats, y: Floats
    ) -> tuple[Floats, Floats]:
        for number in np.unique(origins[~np.isnan(origins)]).tolist():
            rows, origin = origins == number, self._origin(number)
            assert origin
            lat[rows], lon[rows] = to_degrees(x[rows], y[rows], origin)
        return lat, lon

    def _in_metres(
        self, lat: Floats, lon: Floats, origins: Floats, x: Floats, y: Floats
    ) -> tuple[Floats, Floats]:
        origins[origins == self.facts.origin] = np.nan  # those are right as they are
        lat, lon = self._in_degrees(lat, lon, origins, x, y)
        rows = ~np.isnan(lat)
        if rows.any() and (origin := self.origin):
            metres = np.nan_to_num(to_metres(lat[rows], lon[rows], origin), nan=FURTHEST)
            x[rows], y[rows] = metres.clip(-FURTHEST, FURTHEST)
        return x, y
