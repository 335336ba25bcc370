"""Parties of walkers that carry out orders, second by second."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from firmware_sim.exercises.routes import Points, Route, direction, lawnmower, undulation
from host.arrays import Floats
from host.recording import Coded, Recording

ACTIVITIES = ("gather", "still", "sweep", "travel")
Formation = Literal["file", "cluster", "pairs"]
FORMATIONS: tuple[Formation, ...] = ("file", "cluster", "pairs")
_SHUFFLE_SPEED = 0.8  # m/s at which people change places in a formation
_CATCH_UP = 0.35  # seconds that a straggler makes up each second


@dataclass(frozen=True)
class Gait:
    """How untidily people carry out their orders. All zeros is a drill."""

    wobble: float = 1.0  # metres off one's place
    dawdles: float = 6.0  # short stops an hour, for each walker
    surge: float = 0.1  # share by which a party's speed varies


class Exercise:
    """A script in the making: form parties, give them orders, then take the recording."""

    def __init__(self, seed: int, gait: Gait | None = None) -> None:
        self.random = np.random.default_rng(seed)
        self.gait = gait or Gait()
        self.parties: list[Party] = []
        self.squads: dict[str, str] = {}
        self.legs: dict[str, list[tuple[Points, int, int]]] = {}  # path, team, activity

    def party(
        self, names: Sequence[str], at: complex, radius: float = 3, squad: str = ""
    ) -> "Party":
        for name in names:
            self.squads[name] = squad
            self.legs[name] = []
        return Party(self, list(names), at + _scatter(self.random, len(names), radius), 0)

    def recording(self, seconds: int | None = None) -> Recording:
        """Everyone's true position each second. Parties that have run out of orders rest."""
        seconds = seconds or max(party.clock for party in self.parties)
        for party in self.parties:
            party.rest_until(seconds)
        tracks = [self._walk(legs, seconds) for legs in self.legs.values()]
        place, team, activity = (np.stack(part, 1).ravel() for part in zip(*tracks, strict=True))
        t, subject = np.divmod(np.arange(len(place)), len(tracks))
        labels = {
            "team": Coded(team, tuple(f"party{n}" for n in range(len(self.parties)))),
            "activity": Coded(activity, ACTIVITIES),
        }
        subjects, squads = Coded(subject, tuple(self.legs)), tuple(self.squads.values())
        x, y = place.real.copy(), place.imag.copy()
        return Recording("exercise", t.astype(float), subjects, squads, x, y, labels=labels)

    def _walk(self, legs: list[tuple[Points, int, int]], seconds: int) -> tuple[np.ndarray, ...]:
        """One walker's orders as really carried out: late now and then, and a little off line."""
        paths, teams, activities = zip(*legs, strict=True)
        lengths, clock = [len(path) for path in paths], np.arange(seconds)
        stopped = np.zeros(seconds, bool)
        stops = self.random.poisson(self.gait.dawdles * seconds / 3600)
        for start in self.random.integers(0, seconds, stops):
            stopped[start : start + self.random.integers(3, 14)] = True
        lost = np.cumsum(np.where(stopped, 1, -_CATCH_UP))
        delay = lost - np.minimum.accumulate(np.minimum(lost, 0))
        path = np.interp(clock - delay, clock, np.concatenate(paths)[:seconds])

        # Wobble goes with the distance walked, so it slows to a fidget at rest.
        walked = np.cumsum(np.abs(np.diff(path, prepend=path[0])) + 0.03)
        metres, scale = int(walked[-1]) + 2, self.random.uniform(4, 12)
        east, north = (undulation(self.random, metres, scale) for _ in "xy")
        path += self.gait.wobble * np.interp(walked, np.arange(metres), east + 1j * north)
        return path, np.repeat(teams, lengths)[:seconds], np.repeat(activities, lengths)[:seconds]


class Party:
    """People under the same orders. Each order takes up the party's own clock where it stands."""

    def __init__(self, exercise: Exercise, names: list[str], places: Points, clock: int) -> None:
        self.exercise, self.names, self.places, self.clock = exercise, names, places, clock
        self._random = exercise.random
        self._team = len(exercise.parties)
        exercise.parties.append(self)

    @property
    def centre(self) -> complex:
        return complex(self.places.mean())

    def rest(self, seconds: float) -> Self:
        return self._record("still", np.tile(self.places, (int(seconds), 1)))

    def rest_until(self, clock: float) -> Self:
        return self.rest(max(clock - self.clock, 0)) if self.names else self

    def travel(
        self,
        *corners: complex,
        speed: float = 1.3,
        formation: Formation = "cluster",
        spacing: float = 3,
    ) -> Self:
        route, count = Route([self.centre, *corners]), len(self.names)
        covered = self._progress(route.length, speed)[:, None]
        if formation == "cluster":
            slots = _scatter(self._random, count, spacing * np.sqrt(count) / 2)
        else:
            rank, side = np.divmod(np.arange(count), 2 if formation == "pairs" else 1)
            slots = rank * spacing + 1j * side * min(spacing, 3)
            slots = slots + spacing * self._random.uniform(-0.2, 0.2, count)
        slots = slots - slots.mean()
        along = covered + slots.real
        paths = route.at(along) + 1j * slots.imag * route.heading(along, 5 + spacing)
        return self._take_up("travel", paths, direction(route.corners[1] - route.corners[0]))

    def sweep(
        self,
        lane: complex,
        *,
        speed: float = 0.7,
        spacing: float = 10,
        lanes: int = 1,
        shift: float | None = None,
    ) -> Self:
        """Search in line abreast. At a turn the line moves `shift` left: by default, its width."""
        count, left = len(self.names), 1j * direction(lane)
        shift = count * spacing if shift is None else shift
        route = Route(lawnmower(self.centre, lane, lanes, shift))
        slots = spacing * (np.arange(count) + self._random.uniform(-0.12, 0.12, count))
        centre = route.at(self._progress(route.length, speed))
        return self._take_up("sweep", centre[:, None] + left * (slots - slots.mean()), left)

    def follow_paths(self, paths: Points) -> Self:
        """Travel by given paths, as [second, member]."""
        return self._record("travel", paths)

    def sidestep(self, offset: complex, *, speed: float = 0.7) -> Self:
        """Move a search line over to its next lane."""
        covered = self._progress(abs(offset), speed)[:, None]
        return self._record("sweep", self.places + covered * direction(offset))

    def gather(self, at: complex | None = None, *, speed: float = 1.1, radius: float = 3) -> Self:
        """Close in on one point, by default the party's middle."""
        goals = (self.centre if at is None else at) + _scatter(
            self._random, len(self.names), radius
        )
        needed = np.abs(goals - self.places) / (
            speed * self._random.uniform(0.85, 1.15, len(goals))
        )
        # Those who are near amble, so that nobody stands waiting for most of the gathering.
        needed = np.maximum(needed, self._random.uniform(0.6, 1, len(goals)) * needed.max()) + 1
        share = np.minimum(np.arange(1, int(needed.max()) + 2)[:, None] / needed, 1)
        return self._record("gather", self.places + share * (goals - self.places))

    def split(self, count: int, towards: complex = 1) -> "Party":
        """Send off, as a new party, those who stand furthest in a direction."""
        self._sort(towards)
        return self.detach(self.names[-count:])

    def detach(self, names: Sequence[str]) -> "Party":
        """Send off some members, as a new party."""
        goes = np.isin(self.names, names)
        leaving = [name for name in self.names if name in names]
        self.names = [name for name in self.names if name not in names]
        places, self.places = self.places[goes], self.places[~goes]
        return Party(self.exercise, leaving, places, self.clock)

    def join(self, other: "Party") -> Self:
        """Take in another party, where it stands. The earlier of the two waits."""
        self.rest_until(other.clock)
        other.rest_until(self.clock)
        self.names = self.names + other.names
        self.places = np.concatenate((self.places, other.places))
        other.names = []
        return self

    def _progress(self, length: float, speed: float) -> Floats:
        """Metres covered by the end of each second."""
        seconds = int(length / speed) + 1
        steps = np.exp(self.exercise.gait.surge * undulation(self._random, seconds, 12))
        return np.cumsum(steps * length / steps.sum(), dtype=np.float64)

    def _take_up(self, activity: str, paths: Points, axis: complex) -> Self:
        """Drift into a formation, keeping the order in which people stand along `axis`."""
        self._sort(axis)
        paths = paths[:, np.argsort((paths[0] / axis).real)]
        astray = self.places - paths[0]
        seconds = int(np.abs(astray).max() / _SHUFFLE_SPEED) + 1
        # The party moves off at half speed until it is in shape.
        slowed = np.minimum(np.arange(seconds) // 2, len(paths) - 1)
        shuffle = paths[slowed] + np.linspace(1, 0, seconds + 1)[1:, None] * astray
        return self._record(activity, np.concatenate((shuffle, paths[slowed[-1] + 1 :])))

    def _sort(self, axis: complex) -> None:
        order = np.argsort((self.places / axis).real)
        self.names, self.places = [self.names[n] for n in order], self.places[order]

    def _record(self, activity: str, paths: Points) -> Self:
        if len(paths):
            for name, path in zip(self.names, paths.T, strict=True):
                self.exercise.legs[name].append((path, self._team, ACTIVITIES.index(activity)))
            self.places, self.clock = paths[-1], self.clock + len(paths)
        return self


def _scatter(random: np.random.Generator, count: int, radius: float) -> Points:
    """Points in a disc, on a sunflower's spiral so that no two coincide."""
    seeds = np.arange(count) + random.uniform(0.2, 0.8, count)
    angles = 2.4 * np.arange(count) + random.uniform(0, 2 * np.pi)
    return np.asarray(radius * np.sqrt(seeds / count) * np.exp(1j * angles), np.complex128)
