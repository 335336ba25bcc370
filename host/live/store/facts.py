"""Every single value that a site's processes share, with its type and who writes it.

They are rows of a table `facts`, in each of the two databases. Times are Unix milliseconds.
"""

import sqlite3
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Facts:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql


class Fact(Generic[Value]):
    """An attribute that is read from the database, and written to it, each time."""

    def __init__(self, default: Value) -> None:
        self.default = default

    def __set_name__(self, _: type[Facts], name: str) -> None:
        self.name = name

    def __get__(self, facts: Facts, _: type[Facts]) -> Value:
        row = facts.sql.execute("SELECT value FROM facts WHERE name = ?", (self.name,)).fetchone()
        value: Value = self.default if row is None or row[0] is None else row[0]
        return value

    def __set__(self, facts: Facts, value: Value) -> None:
        facts.sql.execute("REPLACE INTO facts VALUES (?, ?)", (self.name, value))


class RecordFacts(Facts):
    """The labeller only reads these."""

    # Written by the running host.
    closed = Fact[int | None](None)  # the site's time: ticks up to here may be labelled
    alive = Fact[int | None](None)  # when the host last took input, to tell an outage by
    clock_offset = Fact(0)  # what must be added to this machine's clock

    # Written by a replay, which keeps ticks after `held_at` open until its lease ends.
    held_at = Fact(0)
    held_until = Fact(0)

    # Written by the host or by a command.
    model = Fact[str | None](None)  # the shipped model that the first data picked
    origin = Fact[int | None](None)  # the row of `origins` that metres are shown from
    keys = Fact(0)  # rises when a device is revoked or handed over, or its holder is erased
    revision = Fact(0)  # rises with an erasure, and a change of squad, origin or landmarks


class LabelFacts(Facts):
    """Written by the labeller."""

    done = Fact[int | None](None)  # ticks and events are stored up to here
