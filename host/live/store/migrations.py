"""From each format of the record to the next. These stay as they are when the schema moves on."""

import json
import tomllib
from collections.abc import Callable
from contextlib import suppress

from host.errors import InputError
from host.formats.text import read_document, tidy
from host.live.store.database import Database


def _from_format_1(record: Database) -> None:
    """Format 1 held lengths in each device's unit, and told a phone's fix by its lack of a pace."""
    record.script("""
    CREATE TABLE origins (number INTEGER PRIMARY KEY AUTOINCREMENT, lat REAL, lon REAL);
    INSERT INTO origins SELECT 1, lat.value, lon.value FROM facts AS lat, facts AS lon
        WHERE lat.name = 'origin_lat' AND lon.name = 'origin_lon' AND lat.value IS NOT NULL;
    INSERT INTO facts SELECT 'origin', number FROM origins;
    INSERT INTO facts SELECT 'alive', value FROM facts WHERE name = 'closed';
    ALTER TABLE devices ADD COLUMN origin;
    ALTER TABLE devices ADD COLUMN deployment;
    UPDATE devices SET origin = (SELECT number FROM origins) WHERE kind IN ('board', 'replay');
    ALTER TABLE contacts ADD COLUMN clock_error DEFAULT 0;
    ALTER TABLE contacts ADD COLUMN health;

    DROP TABLE boots;
    CREATE TABLE boots (device, boot, state BLOB, PRIMARY KEY (device, boot)) WITHOUT ROWID;

    ALTER TABLE positions RENAME TO old_positions;
    CREATE TABLE positions (
        time INTEGER, subject INTEGER, mark INTEGER, source INTEGER DEFAULT 0,
        set_aside DEFAULT 0, clock_error DEFAULT 0, lat REAL, lon REAL, origin, x REAL, y REAL,
        heading REAL, vx REAL, vy REAL, acceleration REAL, turn REAL, pace REAL,
        PRIMARY KEY (time, subject)) WITHOUT ROWID;
    INSERT INTO positions SELECT
        time, subject, 1, pace IS NOT NULL, 0, 0, NULL, NULL, (SELECT number FROM origins),
        x * unit, y * unit, nullif(facing, -1) * 360.0 / 256,
        vx * unit, vy * unit, acceleration * unit, turn * unit, pace * unit FROM old_positions;
    DROP TABLE old_positions;
    CREATE VIEW accepted AS SELECT * FROM positions WHERE NOT set_aside;

    CREATE TABLE entries (id INTEGER PRIMARY KEY, time, kind, subject, details, mark);
    CREATE INDEX entries_by_time ON entries (time);
    CREATE INDEX entries_by_kind ON entries (kind, time);
    CREATE TABLE erasures (subject INTEGER PRIMARY KEY);
    CREATE TABLE arrivals (mark INTEGER PRIMARY KEY, earliest);
    INSERT INTO arrivals VALUES (1, -(1 << 62))
    """)
    _enter_plan(record)
    record.sql.execute(
        "DELETE FROM facts WHERE name IN ('origin_lat', 'origin_lon', 'plan_start', 'roster')"
    )


def _enter_plan(record: Database) -> None:
    """Format 1 kept only the time of the plan's start, and read plan.toml as it stood."""
    start = record.one("SELECT value FROM facts WHERE name = 'plan_start'")
    if start is None:
        return
    insert = "INSERT INTO entries VALUES (NULL, ?, ?, NULL, ?, 1)"
    with suppress(InputError, tomllib.TOMLDecodeError, LookupError, TypeError, AttributeError):
        text = read_document(record.path.with_name("plan.toml"))
        parties = {
            tidy(party["name"]): [tidy(member) for member in party["members"]]
            for party in tomllib.loads(text).get("party", [])
        }
        record.sql.execute(insert, (start, "plan", json.dumps({"text": text, "parties": parties})))
    record.sql.execute(insert, (start, "start", "{}"))


RECORD: dict[int, Callable[[Database], None]] = {1: _from_format_1}
