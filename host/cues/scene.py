"""A block of ticks laid out for cues: who moves how, among which neighbours, places and objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, grown
from host.cues import places
from host.cues.neighbours import Neighbours, Pairs
from host.cues.past import Past
from host.cues.trailing_means import TrailingMeans
from host.cues.vectors import polar
from host.recording import Landmarks
from host.ticks import Poses, Roster

Cues = dict[str, Singles]  # by name, a finite value for each row or pair
DRIFTS = (4, 16, 64)  # ticks over which velocity is averaged


@dataclass(frozen=True)
class Target:
    """A landmark or an object, as each row of a scene has it."""

    position: Floats
    velocity: Singles
    present: Flags
    new: Flags  # it has just appeared or jumped


@dataclass(frozen=True)
class Scene:
    """A row for each subject at each tick, objects left out. Vectors are [2, rows], in metres."""

    poses: Poses
    seconds: float  # from one tick to the next
    tick: Ints  # the tick's number
    moment: Ints  # the tick's place in this block
    group: Ints  # equal for the rows of one squad at one tick
    position: Floats
    velocity: Singles
    drifts: tuple[Singles, ...]  # mean velocity over each of DRIFTS
    tenure: Singles  # ticks for which the subject has been seen, up to a thousand
    places: dict[str, Target]
    objects: dict[str, Target]
    pairs: Pairs
    past: Past

    def __len__(self) -> int:
        return len(self.tick)

    @cached_property
    def acceleration(self) -> Singles:
        ahead = polar(self.velocity)[1]
        left = np.array([-ahead[1], ahead[0]])
        return np.asarray(ahead * self.poses.acceleration + left * self.poses.turn, np.float32)

    @cached_property
    def facing(self) -> Singles:
        """A unit vector, or zero where unknown."""
        angle = self.poses.facing
        return np.where(np.isnan(angle), 0, [np.cos(angle), np.sin(angle)]).astype(np.float32)

    def offset(self, thing: Target) -> Singles:
        """From each subject to a thing, or zero while it is absent."""
        return ((thing.position - self.position) * thing.present).astype(np.float32)


class Observer:
    """Keeps the roster, and what little history a scene needs."""

    state = ("roster", "squad_numbers", "squad", "points", "motion", "neighbours", "latest")

    def __init__(
        self, tick: int, roles: Sequence[str], objects: Sequence[str], landmarks: Landmarks
    ) -> None:
        places.require(roles, landmarks)
        self.tick, self.roles, self.objects, self.landmarks = tick, roles, objects, landmarks
        self.roster = Roster()
        self.squad_numbers: dict[str, int] = {}
        self.squad = np.zeros(0, np.int64)  # of each subject; -1 for an object
        self.points = np.zeros((0, len(roles), 2))  # of each squad, where its roles lie
        self.motion = TrailingMeans(2, DRIFTS)
        self.neighbours = Neighbours()
        self.latest: dict[str, Floats] = {}

    def enrol(self, name: str, squad: str = "", is_object: bool = False) -> int:
        if name in self.roster.numbers:
            return self.roster.numbers[name]
        is_object = is_object or name in self.objects
        if not is_object and squad not in self.squad_numbers:
            points = places.locate(self.roles, self.landmarks, squad)
            self.points = np.concatenate([self.points, points[None]])
            self.squad_numbers[squad] = len(self.squad_numbers)
        number = self.roster.enrol(name, squad, is_object)
        self.squad = grown(self.squad, number + 1)
        self.squad[number] = -1 if is_object else self.squad_numbers[squad]
        return number

    def is_subject(self, poses: Poses) -> Flags:
        return self.squad[poses.subject] >= 0

    def observe(self, everything: Poses, pair_up: bool = True) -> Scene:
        poses = everything[self.is_subject(everything)]
        tick, squad = poses.time // self.tick, self.squad[poses.subject]
        moment = np.zeros(len(tick), np.int64)
        np.cumsum(tick[1:] != tick[:-1], out=moment[1:])
        keys = moment * len(self.points) + squad
        group = (np.bincount(keys) > 0).cumsum()[keys] - 1
        velocity = np.array([poses.vx, poses.vy], np.float32)
        trailed = self.motion.step(velocity, poses.subject, tick).values.T.copy()
        still, always = np.zeros(velocity.shape, np.float32), np.ones(len(tick), np.bool_)
        paired = slice(None if pair_up else 0)
        return Scene(
            poses=poses,
            seconds=self.tick / 1000,
            tick=tick,
            moment=moment,
            group=group,
            position=np.array([poses.x, poses.y]),
            velocity=velocity,
            drifts=tuple(trailed[2:-1].reshape(len(DRIFTS), 2, -1)),
            tenure=1 / trailed[-1],
            places={
                role: Target(self.points[:, index].T.take(squad, axis=1), still, always, ~always)
                for index, role in enumerate(self.roles)
            },
            objects={name: self._object(name, everything, poses.time) for name in self.objects},
            pairs=self.neighbours.pairs(
                poses.subject[paired], tick[paired], group[paired], poses.x[paired], poses.y[paired]
            ),
            past=Past(self.latest, poses.subject, tick),
        )

    def _object(self, name: str, everything: Poses, time: Ints) -> Target:
        track = np.flatnonzero(everything.subject == self.roster.numbers.get(name, -1))
        motion = np.zeros((5, len(track) + 1))
        columns = everything.x, everything.y, everything.vx, everything.vy, everything.pace
        motion[:, :-1] = [column[track] for column in columns]
        seen = np.append(everything.time[track], np.iinfo(np.int64).max)
        row = seen.searchsorted(time)
        present = seen[row] == time
        motion = motion.take(row, axis=1) * present
        return Target(motion[:2], motion[2:4].astype(np.float32), present, motion[4] < 0)
