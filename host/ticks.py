"""What flows out of the engine: who was where at each tick, and their labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from host.arrays import Flags, Floats, Ints, Table


class Roster:
    """The subjects of a run. A subject's number is its place in these lists, and never changes."""

    state = ("names", "squads", "is_object", "numbers")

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


def team_name(team: int, parties: list[str]) -> str:
    """What people call a team. Ids from PARTY up are of teams that are mostly one party."""
    return parties[team - PARTY] if team >= PARTY else f"T{team + 1}"


PARTY = 1 << 40


@dataclass(frozen=True)
class Poses(Table):
    """Rows for subjects and objects at ticks, by time and then by number. It holds whole ticks.

    A row stands until its subject's next, or until it expires. Lengths are metres.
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
    age: Floats  # seconds from the latest fix to the tick
    accuracy: Floats  # of that fix; NaN where unknown
    expires: Ints  # the last millisecond at which the row stands

    def latest(self) -> Self:
        """Each subject's last row, expired or not, in the order of the rows."""
        last = len(self) - 1 - np.unique(self.subject[::-1], return_index=True)[1]
        return self[np.sort(last)]

    def standing(self, subject: Ints, time: Ints) -> Ints:
        """The row that stands for each subject at each time, or -1."""
        if len(self) == 0:
            return np.full(len(time), -1)
        row = latest_rows(self.subject, self.time, subject, time)
        return np.where(time <= self.expires[row], row, -1)


def latest_rows(subjects: Ints, times: Ints, subject: Ints, time: Ints) -> Ints:
    """Among rows in the order of time, the last of each subject at or before each time, or -1."""
    order = np.argsort(subjects, kind="stable")
    # Times are replaced by their ranks, so that one integer orders by subject and then time.
    keys = subjects[order] * (len(times) + 1) + order
    wanted = subject * (len(times) + 1) + np.searchsorted(times, time, "right")
    row = order[np.searchsorted(keys, wanted) - 1]
    return np.where((subjects[row] == subject) & (times[row] <= time), row, -1)


@dataclass(frozen=True)
class Ticks(Poses):
    """Poses with the labels that the model knows. An object's labels are -1.

    A `team` label is a team's id, which lasts as members come and go; someone alone is a team
    of one. Any other label is an index into the model's `names` for that column.
    """

    labels: dict[str, Ints]
    confidence: dict[str, Floats]
    forced: Flags
