"""What was made of the record: labelled ticks, events, and how far the labeller has come."""

import json
from collections.abc import Iterable
from dataclasses import fields
from itertools import pairwise

import numpy as np

from host.arrays import run_starts
from host.live.store.database import Database
from host.recording import LABEL_COLUMNS
from host.ticks import Poses, Ticks
from host.watching import Event

_MOTION = [field.name for field in fields(Poses)][4:-2]
_ROW = np.dtype(
    [("time", "<i8"), ("subject", "<i4"), ("x", "<f8"), ("y", "<f8"), ("forced", "?")]
    + [(name, "<f4") for name in _MOTION]
    + [(column, "<i8" if column == "team" else "<i2") for column in LABEL_COLUMNS]
    + [(f"{column}_confidence", "<f2") for column in LABEL_COLUMNS]
)


class Labels(Database):
    """A tick is one blob of rows. `stale` lists the stretches that wait to be labelled again."""

    schema = """
    CREATE TABLE ticks (time INTEGER PRIMARY KEY, rows BLOB);
    CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, t, kind, text, details);
    CREATE TABLE stale (id INTEGER PRIMARY KEY AUTOINCREMENT, start, end);
    """

    def replace(self, after: int, until: int, ticks: Ticks) -> None:
        """Make these the only ticks of a stretch."""
        rows = np.zeros(len(ticks), _ROW)
        for name in ("time", "subject", "x", "y", "forced", *_MOTION):
            rows[name] = getattr(ticks, name)
        for column in ticks.labels:
            rows[column] = ticks.labels[column]
            rows[f"{column}_confidence"] = ticks.confidence[column]
        starts = run_starts(ticks.time).tolist()
        blobs = ((int(ticks.time[a]), rows[a:b].tobytes()) for a, b in pairwise(starts))
        self.sql.execute("DELETE FROM ticks WHERE time > ? AND time <= ?", (after, until))
        self.sql.executemany("INSERT INTO ticks VALUES (?, ?)", blobs)

    def ticks(self, start: int, end: int, step: int = 0, max_rows: int = 2**62) -> Ticks:
        """Whole ticks from `start` to `end`, at least `step` apart, until `max_rows` is passed."""
        blobs, room = [], max_rows * _ROW.itemsize
        query = "SELECT * FROM ticks WHERE time >= ? AND time <= ? ORDER BY time LIMIT 1"
        while room > 0 and (found := self.sql.execute(query, (start, end)).fetchone()):
            blobs.append(found[1])
            start, room = found[0] + max(step, 1), room - len(found[1])
        rows = np.frombuffer(b"".join(blobs), _ROW)
        columns = json.loads(self.fact("columns") or "[]")
        return Ticks(
            time=rows["time"].astype(np.int64),
            subject=rows["subject"].astype(np.int64),
            labels={column: rows[column].astype(np.int64) for column in columns},
            confidence={c: rows[f"{c}_confidence"].astype(np.float64) for c in columns},
            forced=rows["forced"],
            accuracy=np.full(len(rows), np.nan),
            expires=rows["time"] + 999,
            **{name: rows[name].astype(np.float64) for name in ("x", "y", *_MOTION)},
        )

    def span(self) -> tuple[int, int] | None:
        first = self.one("SELECT min(time) FROM ticks")
        return None if first is None else (first, self.one("SELECT max(time) FROM ticks"))

    def tell(self, events: Iterable[Event]) -> None:
        rows = [(event.t, event.kind, event.text, json.dumps(event.details)) for event in events]
        self.sql.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        query = "SELECT * FROM events WHERE id > ? ORDER BY id LIMIT ?"
        return [
            (number, Event(t, kind, text, json.loads(details)))
            for number, t, kind, text, details in self.sql.execute(query, (after, limit))
        ]

    def last_event(self) -> int:
        return int(self.one("SELECT coalesce(max(id), 0) FROM events"))

    def mark_stale(self, start: int, end: int) -> None:
        self.sql.execute("INSERT INTO stale VALUES (NULL, ?, ?)", (start, end))

    def unmark(self, marks: Iterable[int]) -> None:
        self.sql.executemany("DELETE FROM stale WHERE id = ?", [(mark,) for mark in marks])

    def forget(self, span: tuple[int, int] | None) -> None:
        """Drop every tick, and have a span of the record labelled again."""
        self.sql.execute("DELETE FROM ticks")
        self.count_up("forgotten")
        if span:
            self.mark_stale(*span)

    def forget_events_of(self, name: str) -> None:
        self.sql.execute(
            "DELETE FROM events WHERE instr(' ' || text || ' ', ' ' || ?1 || ' ')"
            " OR EXISTS (SELECT * FROM json_tree(details) WHERE atom = ?1)",
            (name,),
        )
