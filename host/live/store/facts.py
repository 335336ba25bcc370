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
    announced = Fact[int | None](None)  # the last event that the terminal and the broker were told
    posted = Fact[int | None](None)  # the last that the webhook took

    # Written by a replay, which keeps ticks after `held_at` open until its lease ends.
    held_at = Fact(0)
    held_until = Fact(0)

    # Written by the host or by a command.
    model = Fact[str | None](None)  # the shipped model that the first data picked
    origin = Fact[int | None](None)  # the row of `origins` that metres are shown from
    keys = Fact(0)  # rises when a device is revoked or handed over, or its holder is erased
    withdrawals = Fact(0)  # the serial of the last note of withdrawals.jsonl that was applied
    revision = Fact(0)  # rises with an erasure, and a change of squad, origin or landmarks


class LabelFacts(Facts):
    """Written by the labeller. The texts that hold lists and tables are JSON."""

    # How far it has come.
    done = Fact[int | None](None)  # ticks and events are stored up to here
    mark = Fact(0)  # of the record's latest arrival that it has seen
    stale = Fact[int | None](None)  # what is stored from here on waits for a replay
    rewrites = Fact(0)  # rises when the past has been written over

    # The present.
    status = Fact[str | None](None)  # as `Engine.status` gives it
    parties = Fact("[]")  # for `team_name`
    columns = Fact("[]")  # the labels that the model knows

    # What the labels were made from.
    basis = Fact[str | None](None)  # a digest of teamcue's version, the model and the options
    landmarks = Fact[str | None](None)  # a digest
    erased = Fact("[]")  # the number and `erased_until` of each subject who was erased
    generation = Fact(0)  # changes whenever all rows and checkpoints are dropped

    # The events that a replay of the whole record gives again.
    teams_final_until = Fact[int | None](None)  # those of teams and behaviours are not revised
    is_lost = Fact(False)  # the file is new, in place of one that was lost
    retold_until = Fact[int | None](None)  # so events up to here are no news

    # From format 1.
    final_until = Fact[int | None](None)  # its events are never revised
    tasks_done = Fact("{}")  # the times of its done tasks, until the record has them
