"""What the monitor remembers of each subject, and its view of everyone at one moment."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from host.arrays import Flags, Floats, Ints, grown
from host.recognition.grouping import link
from host.ticks import Roster, Ticks

_STEADYING = 0.25  # weight of each second's velocity in the steady one
_RATE_MEMORY = 20  # fixes
_NEIGHBOURS = 16


class Sightings:
    kept = ("latest", "fixes", "interval", "velocity")

    def __init__(self) -> None:
        self.latest = np.zeros(0)  # time of the latest fix, in seconds; NaN before the first
        self.fixes = np.zeros(0, np.int64)
        self.interval = np.zeros(0)  # mean seconds between fixes
        self.velocity = np.zeros((0, 2))

    def note(self, tick: Ticks, roster: Roster) -> "View":
        self.latest = grown(self.latest, len(roster), np.nan)
        self.fixes = grown(self.fixes, len(roster))
        self.interval = grown(self.interval, len(roster))
        self.velocity = grown(self.velocity, len(roster))
        who, fixed = tick.subject, tick.time / 1000 - tick.age

        weight = np.where(self.fixes[who] < 3, 1, _STEADYING)[:, None]
        self.velocity[who] += weight * (np.column_stack((tick.vx, tick.vy)) - self.velocity[who])

        gap = fixed - self.latest[who]
        again, gap = who[gap > 0.001], gap[gap > 0.001]
        usual = self.interval[again]
        # An outage says little of a device's rate.
        gap = np.where(usual > 0, np.minimum(gap, 6 * usual), gap)
        self.fixes[again] += 1
        self.interval[again] += (gap - usual) / np.minimum(self.fixes[again], _RATE_MEMORY)
        self.latest[who] = fixed
        return View(tick, roster, self.velocity[who])


@dataclass(frozen=True)
class View:
    """The subjects who are present, without the objects."""

    tick: Ticks
    roster: Roster
    velocity: Floats

    def rows(self, names: list[str]) -> Ints:
        """Where those of some subjects who are present stand in the tick."""
        numbers = np.array([self.roster.numbers.get(name, -1) for name in names], np.int64)
        rows = np.searchsorted(self.tick.subject, numbers)
        present: Flags = np.append(self.tick.subject, -2)[rows] == numbers
        return rows[present]

    def names(self, rows: Ints) -> list[str]:
        return sorted(self.roster.names[number] for number in self.tick.subject[rows])

    def clusters(self, rows: Ints, reach: float, teams: Ints | None = None) -> Ints:
        """A label for each row, shared along chains of steps within reach, or within a team."""
        points = np.column_stack((self.tick.x[rows], self.tick.y[rows]))
        if len(rows) == 0 or np.hypot(*np.ptp(points, axis=0)) <= reach:
            return np.zeros(len(rows), np.int64)
        near = KDTree(points).query(points, _NEIGHBOURS, distance_upper_bound=reach)[1]
        if teams is not None:
            _, first, team = np.unique(teams, return_index=True, return_inverse=True)
            near = np.column_stack((near, first[team]))
        a, rank = np.nonzero(near < len(rows))
        return link(len(rows), a, near[a, rank], np.ones(len(a)), 0.5)
