"""What flows out of the engine: who was where at each tick, their labels, and events."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from host.arrays import Flags, Floats, Ints, Table


class Roster:
    """The subjects of a run. A subject's number is its place in these lists, and never changes."""

    kept = ("names", "squads", "is_object", "numbers")

    def __init__(self) -> None:
        self.names: list[str] = []
        self.squads: list[str] = []
        self.is_object: list[bool] = []
        self.numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.names)

    def enrol(self, name: str, squad: str = "", is_object: bool = False) -> int:
        """The number of a subject, who is added if new."""
        if name not in self.numbers:
            self.numbers[name] = len(self.names)
            self.names.append(name)
            self.squads.append(squad)
            self.is_object.append(is_object)
        return self.numbers[name]


@dataclass(frozen=True)
class Poses(Table):
    """A row for each subject and object present at each tick, by time and then by number.

    It holds whole ticks. Lengths are metres, and a position is dead-reckoned to its tick.
    """

    time: Ints  # milliseconds
    subject: Ints
    x: Floats
    y: Floats
    vx: Floats
    vy: Floats
    acceleration: Floats  # change of speed
    turn: Floats  # acceleration to the left
    pace: Floats  # mean speed of late; negative while a new track has no velocity yet
    facing: Floats  # radians counter-clockwise from +x; NaN where unknown
    age: Floats  # seconds since the latest fix


@dataclass(frozen=True)
class Ticks(Poses):
    """Poses with the labels that the model knows. An object's labels are -1.

    A `team` label is a team's id, which lasts as members come and go; someone alone is a team
    of one. Any other label is an index into the model's `names` for that column.
    """

    labels: dict[str, Ints]
    confidence: dict[str, Floats]
    forced: Flags


@dataclass(frozen=True)
class Event:
    """Something worth telling, at a time in seconds."""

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
    """A part of the engine that turns labelled ticks into events: a narrator, or a plan monitor."""

    @property
    def kept(self) -> tuple[str, ...]:
        """The attributes that a snapshot holds."""

    def watch(self, ticks: Ticks, roster: Roster, until: int) -> list[Event]:
        """Take the next ticks, if any. No more will come at or before `until`, in milliseconds."""
