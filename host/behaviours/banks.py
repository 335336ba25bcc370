"""The robot's bank and filter, run for whoever is present in a stretch of ticks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.bank import UNDER_WAY, Bank
from edge.regions import UNSEEN, Kalman
from host.arrays import Floats, Ints
from host.behaviours.tables import Table
from host.ticks import Poses

NOBODY = -1


class Sightings(NamedTuple):
    """A row for each subject and its object at each tick at which both are seen."""

    time: Ints
    subject: Ints
    other: Ints  # or NOBODY
    likelihood: Floats  # [state, row]


class Change(NamedTuple):
    time: int
    kind: str
    subject: int
    other: int
    chance: float
    seconds: float


class Lanes:
    """One behaviour's bank. It holds a lane only while its subject and object are in sight."""

    state = ("keys", "belief", "level")

    def __init__(self, table: Table) -> None:
        self.table, self.bank = table, Bank(table, 0)
        self.keys, self.belief, self.level = np.zeros(0, np.int64), self.bank.belief, np.zeros(0)

    def run(self, times: Ints, counts: Ints, seen: Sightings) -> list[Change]:
        """Step through the ticks at some times, given their numbers."""
        keys, before, lane = _merged(self.keys, seen.subject << 32 | seen.other + 1)
        if len(keys) == 0:
            return []
        if len(keys) > len(self.keys):
            self._arrange(keys, before, slice(None))
        likelihood = np.zeros((len(times), len(self.belief), len(keys)))
        likelihood[times.searchsorted(seen.time), :, lane] = seen.likelihood.T

        bank = self._bank()
        changes = [
            Change(time, kind, *_parties(keys[moved]), chance, seconds)
            for time, count, column in zip(
                times.tolist(), counts.tolist(), likelihood.reshape(len(times), -1, 1), strict=True
            )
            for moved, kind, chance, seconds in bank.step(count, column)
        ]
        self.belief, self.level = bank.belief, bank.level
        stay = lane[seen.time == times[-1]]
        if len(stay) < len(keys):
            stay.sort()
            self._arrange(keys[stay], slice(None), stay)
        return changes

    def in_progress(self, time: int) -> Iterator[Change]:
        for lane in np.flatnonzero(self.level == UNDER_WAY).tolist():
            yield Change(time, "started", *_parties(self.keys[lane]), *self._bank().forecast(lane))

    def instances(self, subject: int, other: int) -> Floats:
        """A lane's belief as [state, slot]: all zero if it is out of sight."""
        lane = self.keys == (subject << 32 | other + 1)
        return np.asarray(self.by_lane()[:, lane].sum(axis=1))

    def by_lane(self) -> Floats:
        return np.reshape(self.belief, (len(self.belief), len(self.keys), self.table["slots"]))

    def _arrange(self, keys: Ints, places: Ints | slice, kept: Ints | slice) -> None:
        """Have these lanes, with some of the present ones at their places among them."""
        belief = np.zeros((len(self.belief), len(keys), self.table["slots"]))
        level = np.zeros(len(keys))
        belief[:, places], level[places] = self.by_lane()[:, kept], self.level[kept]
        self.keys, self.belief, self.level = keys, belief.reshape(len(belief), -1), level

    def _bank(self) -> Bank:
        if self.bank.belief is not self.belief:  # lanes have come or gone, or were restored
            self.bank.lanes = len(self.keys)
            self.bank.resume(self.belief, self.level)
        return self.bank


class Smoother:
    """A Kalman filter for each subject and object in sight."""

    state = ("subjects", "position", "velocity")

    def __init__(self, table: Table) -> None:
        self.table = table
        self.subjects = np.zeros(0, np.int64)
        self.position = self.velocity = np.zeros((2, 0))

    def run(self, times: Ints, poses: Poses) -> Floats:
        """Position, velocity and facing as [6, row]. An unknown facing is the course."""
        subjects, before, track = _merged(self.subjects, poses.subject)
        kalman = Kalman(self.table, len(subjects))
        kalman.position[:, before], kalman.velocity[:, before] = self.position, self.velocity
        step = np.searchsorted(times, poses.time)
        seen = np.full((len(times), 2, len(subjects)), UNSEEN)
        seen[step, 0, track], seen[step, 1, track] = poses.x, poses.y
        position, velocity = np.empty((2, *seen.shape))
        for index, measured in enumerate(seen):
            kalman.step(measured)
            position[index], velocity[index] = kalman.position, kalman.velocity

        stay = track[poses.time == times[-1]]
        self.subjects = subjects[stay]
        self.position, self.velocity = kalman.position[:, stay], kalman.velocity[:, stay]
        course = velocity[step, :, track].T
        facing = np.where(
            np.isnan(poses.facing), course, [np.cos(poses.facing), np.sin(poses.facing)]
        )
        return np.concatenate([position[step, :, track].T, course, facing])


def _merged(old: Ints, new: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys of two lists, and the places of each list's keys among them."""
    if old.shape == new.shape and (old == new).all():  # as at most ticks
        places = np.arange(len(old))
        return old, places, places
    keys, places = np.unique(np.concatenate([old, new]), return_inverse=True)
    return keys, places[: len(old)], places[len(old) :]


def _parties(key: int) -> tuple[int, int]:
    return int(key) >> 32, (int(key) & 0xFFFFFFFF) - 1
