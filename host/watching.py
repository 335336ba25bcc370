"""Watchers turn blocks of ticks into events: of teams, behaviours, people and the plan."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Protocol

from host.arrays import Flags, Floats
from host.positions import Positions
from host.ticks import Roster, Ticks

EntryKind = Literal[
    "plan",  # text, and parties (members by name): the plan from now on; no text removes it
    "bad_plan",  # text: why an edit of the plan was not taken
    "start",  # the plan starts, from scratch
    "close",  # task, who, note
    "cancel",  # task, who, note
    "reassign",  # task, party, who, note
    "acknowledge",  # alert (its key), who, note
    "clear",  # alert, who, note: how an SOS ends
    "sos",  # of a subject; text, if its device gave any
    "sos_withdrawn",  # by the subject's device
    "battery",  # of a subject: percent
    "heartbeat",  # a subject's device spoke, with no fresh fix
    "note",  # from a subject's board: the values of its own module, or an event
    "recall",  # of a subject, or with none of all: on
    "undated",  # the fixes from this entry's time to `until` have a wrong date, and raise nothing
    "end",  # of a recording: later fixes have a wrong date, and raise nothing
    "outage",  # the host was down from this entry's time to `until`
]


class Entry(NamedTuple):
    """Whatever the record holds besides positions: what people did, and what devices said."""

    time: int  # milliseconds
    kind: EntryKind
    subject: int | None
    details: dict[str, Any]


@dataclass(frozen=True)
class Block:
    """All that has happened since the last block, up to `until`, in the order of time."""

    until: int  # milliseconds
    roster: Roster
    ticks: Ticks  # with the live labels, so that events are the same at any lag
    scores: dict[str, Floats]  # of each stage that keeps them, for the rows of subjects in `ticks`
    positions: Positions
    trusted: Flags  # False for a wild or coarse position: a sign of life that moves nobody
    entries: list[Entry]


@dataclass(frozen=True)
class Event:
    """Something worth telling, at a time in seconds.

    Whoever the text names is also in the details, under `subject`, `object` or `members`.
    """

    t: float
    kind: str
    text: str
    details: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        """A line to show. Times since 1973 are taken for dates."""
        if not 1e8 < self.t < 1e11:
            return f"{self.t:8.1f}  {self.text}"
        return f"{datetime.fromtimestamp(self.t, UTC):%Y-%m-%d %H:%M:%S}Z  {self.text}"

    def as_json(self) -> dict[str, Any]:
        return {"t": self.t, "kind": self.kind, "text": self.text, **self.details}


class Watcher(Protocol):
    """Its events and its status do not depend on how time is cut into blocks."""

    @property
    def state(self) -> tuple[str, ...]:
        """The attributes that a snapshot holds."""

    def watch(self, block: Block) -> list[Event]: ...

    def status(self) -> dict[str, Any]:
        """What stands at the end of the last block, as JSON data."""
