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
        self.table = table
        self.keys = np.zeros(0, np.int64)
        self.belief = np.zeros((len(table["start"]), 0, table["slots"]))
        self.level = np.zeros(0)

    def run(self, times: Ints, counts: Ints, seen: Sightings) -> list[Change]:
        """Step through the ticks at some times, given their numbers."""
        keys, before, lane = _merged(self.keys, seen.subject << 32 | seen.other + 1)
        if len(keys) == 0:
            return []
        states, _, slots = self.belief.shape
        belief, level = np.zeros((states, len(keys), slots)), np.zeros(len(keys))
        belief[:, before], level[before] = self.belief, self.level
        likelihood = np.zeros((len(times), states, len(keys)))
        likelihood[np.searchsorted(times, seen.time), :, lane] = seen.likelihood.T

        bank = self._bank(belief, level)
        changes = [
            Change(time, kind, *_parties(keys[moved]), chance, seconds)
            for time, count, column in zip(
                times.tolist(), counts.tolist(), likelihood.reshape(len(times), -1, 1), strict=True
            )
            for moved, kind, chance, seconds in bank.step(count, column)
        ]
        stay = np.sort(lane[seen.time == times[-1]])
        self.keys, self.level = keys[stay], bank.level[stay]
        self.belief = bank.belief.reshape(belief.shape)[:, stay]
        return changes

    def in_progress(self, time: int) -> Iterator[Change]:
        bank = self._bank(self.belief, self.level)
        for lane in np.flatnonzero(self.level == UNDER_WAY).tolist():
            yield Change(time, "started", *_parties(self.keys[lane]), *bank.forecast(lane))

    def instances(self, subject: int, other: int) -> Floats:
        """A lane's belief as [state, slot]: all zero if it is out of sight."""
        lane = self.keys == (subject << 32 | other + 1)
        return np.asarray(self.belief[:, lane].sum(axis=1))

    def _bank(self, belief: Floats, level: Floats) -> Bank:
        bank = Bank(self.table, len(level))
        bank.resume(belief.reshape(len(belief), -1), level)
        return bank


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
    keys, places = np.unique(np.concatenate([old, new]), return_inverse=True)
    return keys, places[: len(old)], places[len(old) :]


def _parties(key: int) -> tuple[int, int]:
    return int(key) >> 32, (int(key) & 0xFFFFFFFF) - 1
