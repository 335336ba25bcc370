"""What the monitor remembers of each subject, and its view of everyone at one moment."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats, Ints, grown
from host.compiled import kernel
from host.ticks import Roster, Ticks

_STEADYING = 0.3  # weight of each second's velocity in the steady one
_RATE_MEMORY = 20  # fixes


class Sightings:
    state = ("latest", "place", "fixes", "interval", "velocity")

    def __init__(self) -> None:
        self.latest = np.zeros(0)  # time of the latest fix, in seconds; NaN before the first
        self.place = np.zeros((0, 2))  # of that fix
        self.fixes = np.zeros(0, np.int64)
        self.interval = np.zeros(0)  # mean seconds between fixes
        self.velocity = np.zeros((0, 2))

    def note(self, tick: Ticks, roster: Roster) -> "View":
        self.latest = grown(self.latest, len(roster), np.nan)
        self.place = grown(self.place, len(roster))
        self.fixes = grown(self.fixes, len(roster))
        self.interval = grown(self.interval, len(roster))
        self.velocity = grown(self.velocity, len(roster))
        who, fixed = tick.subject, tick.time / 1000 - tick.age

        velocity = np.column_stack((tick.vx, tick.vy))
        self.place[who] = np.column_stack((tick.x, tick.y)) - velocity * tick.age[:, None]

        weight = np.where(self.fixes[who] < 3, 1, _STEADYING)[:, None]
        self.velocity[who] += weight * (velocity - self.velocity[who])

        gap = fixed - self.latest[who]
        again, gap = who[gap > 0.001], gap[gap > 0.001]
        usual = self.interval[again]
        # An outage says little of a device's rate.
        gap = np.where(usual > 0, np.minimum(gap, 6 * usual), gap)
        self.fixes[again] += 1
        self.interval[again] += (gap - usual) / np.minimum(self.fixes[again], _RATE_MEMORY)
        self.latest[who] = fixed
        return View(tick, roster, self.velocity[who])

    def last_fix(self, subject: int) -> dict[str, float]:
        x, y = self.place[subject].round(2).tolist()
        return {"t": round(float(self.latest[subject]), 3), "x": x, "y": y}


@dataclass(frozen=True)
class View:
    """The subjects who are present, without the objects."""

    tick: Ticks
    roster: Roster
    velocity: Floats

    @cached_property
    def row_of(self) -> dict[str, int]:
        numbers = self.tick.subject.tolist()
        return {self.roster.names[number]: row for row, number in enumerate(numbers)}

    @cached_property
    def squads(self) -> NDArray[np.str_]:
        return np.array([self.roster.squads[number] for number in self.tick.subject.tolist()], str)

    def rows(self, names: Iterable[str]) -> Ints:
        """Where those of some subjects who are present stand in the tick."""
        return np.array([self.row_of[name] for name in names if name in self.row_of], np.int64)

    def among(self, names: Iterable[str]) -> Flags:
        flags = np.zeros(len(self.row_of), bool)
        flags[self.rows(names)] = True
        return flags

    def names(self, rows: Ints) -> list[str]:
        return sorted(self.roster.names[number] for number in self.tick.subject[rows])

    def clusters(self, rows: Ints, reach: float, teams: Ints | None = None) -> Ints:
        """A label for each row, shared along chains of steps within reach, or within a team."""
        x, y = self.tick.x[rows], self.tick.y[rows]
        labels = np.arange(len(rows))
        teams = rows if teams is None else teams
        _chain(x, y, x.argsort(), reach, teams, teams.argsort(), labels)
        return labels


@kernel
def _chain(
    x: Floats, y: Floats, by_x: Ints, reach: float, teams: Ints, by_team: Ints, labels: Ints
) -> None:
    """Union-find, in which a cluster's label is its first row."""

    def root(row: int) -> int:
        while labels[row] != row:
            labels[row] = row = labels[labels[row]]
        return row

    def join(a: int, b: int) -> None:
        a, b = root(a), root(b)
        labels[max(a, b)] = min(a, b)

    for place, a in enumerate(by_x):
        for b in by_x[place + 1 :]:
            if x[b] - x[a] > reach:
                break
            if labels[a] != labels[b] and (x[b] - x[a]) ** 2 + (y[b] - y[a]) ** 2 <= reach**2:
                join(a, b)
    for place in range(1, len(by_team)):
        if teams[by_team[place - 1]] == teams[by_team[place]]:
            join(by_team[place - 1], by_team[place])
    for row in range(len(labels)):
        labels[row] = root(row)
