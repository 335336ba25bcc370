"""What a site has told, and how its alerts and its plan stood at each time."""

import json
import sqlite3
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from host.live.store.record import FOREVER
from host.watching import Event

# `true_t` is when an event happened by the latest replay, and NULL if it did not.
SCHEMA = """
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, t, kind, text, details, alert, true_t);
CREATE INDEX events_by_time ON events (true_t);
CREATE INDEX events_by_alert ON events (alert) WHERE alert IS NOT NULL;
CREATE TABLE statuses (time INTEGER PRIMARY KEY, status BLOB);
CREATE TABLE grids (time, task, grid BLOB, UNIQUE (task, time));
CREATE INDEX grids_by_time ON grids (time);
"""

Status = dict[str, Any]  # as `Engine.status` gives it
Alert = dict[str, Any]  # one of its `alerts`
NO_STATUS: Status = {"plan": None, "alerts": []}
_STATE_AFTER = {
    "task_started": "active",
    "task_done": "done",
    "choice_made": "done",
    "task_skipped": "skipped",
    "task_cancelled": "cancelled",
}


class Told(NamedTuple):
    number: int
    event: Event


class Log:
    """Events are only ever added. Times are milliseconds, but for an event's own."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql

    def tell(self, events: Iterable[Event], of_the_record: bool = True) -> None:
        """Events that only correct the log are not of the record: no replay gives them."""
        rows = [
            (e.t, e.kind, e.text, json.dumps(e.details), _alert(e), e.t if of_the_record else None)
            for e in events
        ]
        self.sql.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def events(self, after: int, limit: int) -> list[Told]:
        return self._told("t", "id > ? ORDER BY id LIMIT ?", after, limit)

    def last_event(self) -> int:
        return int(self.sql.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])

    def upheld(self, after: int = -FOREVER, until: int = FOREVER) -> list[Told]:
        """The events of a range that have not been overturned, at their true times."""
        within = "true_t > ? AND true_t <= ? ORDER BY true_t, id"
        return self._told("true_t", within, after / 1000, until / 1000)

    def teams_told_until(self) -> int | None:
        """The time of the last event of a team or a behaviour, which are those with no key."""
        keyless = "true_t IS NOT NULL AND json_extract(details, '$.key') IS NULL"
        last = self._told("true_t", f"{keyless} ORDER BY true_t DESC LIMIT 1")
        return round(last[0].event.t * 1000) if last else None

    def correct(self, times: dict[int, float | None]) -> None:
        """Set the true time of events, by their ids. None overturns one."""
        changes = [(t, number) for number, t in times.items()]
        self.sql.executemany("UPDATE events SET true_t = ? WHERE id = ?", changes)

    def open_alerts(self) -> dict[str, Event]:
        """By key, the alerts that stand for someone who has followed the log."""
        last = "SELECT max(id) FROM events WHERE alert IS NOT NULL GROUP BY alert"
        query = f"SELECT alert, t, kind, text, details FROM events WHERE id IN ({last})"
        rows = self.sql.execute(f"{query} AND kind = 'deviation'")
        return {key: Event(t, kind, text, json.loads(more)) for key, t, kind, text, more in rows}

    def forget_statuses(self, after: int, until: int) -> None:
        for table in "statuses", "grids":
            self.sql.execute(f"DELETE FROM {table} WHERE time > ? AND time <= ?", (after, until))

    def keep_status(self, time: int, status: Status, grids: dict[str, bytes]) -> None:
        """Store a sample of the status, and of what each task has covered, where they changed."""
        packed = zlib.compress(json.dumps(status).encode(), 1)
        if packed != self._sample(time)[1]:
            self.sql.execute("REPLACE INTO statuses VALUES (?, ?)", (time, packed))
        for task in _searches(status):
            if grids.get(task) != self._grid(task, time):
                row = time, task, grids.get(task)
                self.sql.execute("REPLACE INTO grids VALUES (?, ?, ?)", row)

    def status(self, time: int) -> Status:
        """The last sample before a time, brought up to that time by the events since."""
        sampled, packed = self._sample(time)
        status = json.loads(zlib.decompress(packed)) if packed else NO_STATUS
        return _after(status, [event for _, event in self.upheld(sampled, time)])

    def coverage(self, time: int) -> dict[str, bytes]:
        grids = {task: self._grid(task, time) for task in _searches(self.status(time))}
        return {task: grid for task, grid in grids.items() if grid is not None}

    def _told(self, time: str, condition: str, *values: float) -> list[Told]:
        query = f"SELECT id, {time}, kind, text, details FROM events WHERE {condition}"
        return [
            Told(number, Event(t, kind, text, json.loads(details)))
            for number, t, kind, text, details in self.sql.execute(query, values)
        ]

    def _sample(self, time: int) -> tuple[int, bytes | None]:
        query = "SELECT * FROM statuses WHERE time <= ? ORDER BY time DESC LIMIT 1"
        return self.sql.execute(query, (time,)).fetchone() or (time, None)

    def _grid(self, task: str, time: int) -> bytes | None:
        query = "SELECT grid FROM grids WHERE task = ? AND time <= ? ORDER BY time DESC LIMIT 1"
        found = self.sql.execute(query, (task, time)).fetchone()
        return found[0] if found else None


def people_in(details: dict[str, Any]) -> list[str]:
    """Whom an event or an alert is about. Its text names nobody else."""
    named = details.get("subject"), details.get("object"), *(details.get("members") or ())
    return [name for name in named if name is not None]


def _alert(event: Event) -> str | None:
    """The key of the alert that an event raises or ends."""
    return event.details.get("key") if event.kind in ("deviation", "deviation_cleared") else None


def _searches(status: Status) -> list[str]:
    steps = status["plan"]["steps"] if status["plan"] else []
    return [step["name"] for step in steps if "covers" in step]


def _after(status: Status, events: list[Event]) -> Status:
    alerts = {alert["key"]: alert for alert in status["alerts"]}
    states = {}
    for event in events:
        key, details = event.details.get("key"), event.details
        if event.kind == "deviation":
            alerts[key] = event.as_json()
        elif event.kind == "deviation_cleared":
            alerts.pop(key, None)
        elif event.kind == "acknowledged" and key in alerts:
            by = {"t": event.t, "who": details.get("who"), "note": details.get("note")}
            alerts[key] = alerts[key] | {"acknowledged": by}
        elif event.kind in _STATE_AFTER:
            states[details.get("task")] = _STATE_AFTER[event.kind]
    standing = sorted(alerts.values(), key=lambda alert: -alert.get("urgency", 0))
    if plan := status["plan"]:
        steps = [
            step | {"state": states.get(step["name"], step["state"])} for step in plan["steps"]
        ]
        plan = plan | {"steps": steps, "deviations": standing}
    return status | {"plan": plan, "alerts": standing}
