"""What written behaviours observe: who is paired with what, and which regions they are in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from edge.regions import View, likelihoods
from host.arrays import Flags, Floats, Ints
from host.behaviours import tables
from host.behaviours.banks import NOBODY, Sightings, Smoother
from host.behaviours.definitions import ANYONE, Behaviour, Definitions
from host.cues import places
from host.cues.neighbours import nearest_pairs
from host.cues.resample import NEVER, Resampler
from host.cues.sensing import Sensing
from host.errors import InputError
from host.recording import Landmarks
from host.ticks import Poses, Roster
from host.watching import Block

NEAREST = 6  # how many others a subject is paired with, where the object is anyone


@dataclass(frozen=True)
class Stretch:
    """Some whole ticks, with their smoothed motion."""

    poses: Poses
    motion: Floats
    roster: Roster
    paired: dict[str, tuple[Ints, Ints]] = field(default_factory=dict)

    @cached_property
    def actors(self) -> Ints:
        """The rows that are not objects."""
        return np.flatnonzero(~np.array(self.roster.is_object, bool)[self.poses.subject])

    def pairs(self, object_name: str | None) -> tuple[Ints, Ints]:
        """The rows of subjects and of their objects. With no object, a subject has itself."""
        if object_name is None:
            return self.actors, self.actors
        if object_name not in self.paired:
            own, other = self._neighbours() if object_name == ANYONE else self._with(object_name)
            self.paired[object_name] = own[own != other], other[own != other]
        return self.paired[object_name]

    def _with(self, name: str) -> tuple[Ints, Ints]:
        time = self.poses.time
        track = np.flatnonzero(self.poses.subject == self.roster.numbers.get(name, NOBODY))
        row = np.searchsorted(time[track], time[self.actors])
        seen = np.append(time[track], NEVER)[row] == time[self.actors]
        return self.actors[seen], track[row[seen]]

    def _neighbours(self) -> tuple[Ints, Ints]:
        rows = self.actors
        a, b, rank_a, rank_b = nearest_pairs(self.poses.time[rows], *self.motion[:2, rows])
        near = np.concatenate([rank_a, rank_b]) < NEAREST
        return rows[np.concatenate([a, b])[near]], rows[np.concatenate([b, a])[near]]


def _sensing(definitions: Definitions, tick: int) -> Sensing:
    """Velocity only bridges the ticks between fixes, so it is taken over most of the smoothing."""
    span, unit = max(round(definitions.smoothing * 1000) - tick, tick * 3 // 4), 0.01
    top_speed = round(definitions.top_speed / unit)
    return Sensing(unit, tick, span, span, gap=10 * tick, top_speed=top_speed, patience=3 * tick)


class Written:
    """What the behaviours of a file observe, and their sentences."""

    state = ("resampler", "smoother")

    def __init__(self, definitions: Definitions, tick_ms: int, landmarks: Landmarks) -> None:
        self.landmarks, tick = landmarks, tick_ms / 1000
        self.resampler = Resampler(_sensing(definitions, tick_ms))
        self.smoother = Smoother(tables.kalman_table(definitions, tick))
        self._outline = cache(partial(tables.squad_outline, landmarks))
        self.tables = []
        for name, behaviour in tables.placed(definitions, landmarks):
            try:
                places.require([behaviour.place] if behaviour.place else [], landmarks)
            except InputError:
                raise tables.no_place(name, behaviour) from None
            table = tables.written_table(name, behaviour, definitions.smoothing, tick)
            area = behaviour.place if behaviour.place in landmarks else None
            self.tables.append(table | {"written": behaviour, "area": area})

    def rows(self, block: Block) -> Poses:
        self.resampler.add(block.positions)
        return self.resampler.close(block.until)

    def sight(self, times: Ints, poses: Poses, roster: Roster) -> list[Sightings]:
        stretch = Stretch(poses, self.smoother.run(times, poses), roster)
        return [self._sight(stretch, table) for table in self.tables]

    def describe(
        self, table: tables.Table, kind: str, squad: str
    ) -> tuple[str | None, dict[str, Any]]:
        """An event's sentence, if the file has one, and its further details."""
        behaviour = table["written"]
        place = tables.landmark_for(behaviour, self.landmarks, squad)
        return getattr(behaviour, kind), {"place": place} if place else {}

    def _sight(self, stretch: Stretch, table: tables.Table) -> Sightings:
        """A subject whose squad has no such place as the behaviour needs is never sighted."""
        behaviour = table["written"]
        own, other = stretch.pairs(behaviour.object)
        motions = stretch.motion.take(own, axis=1), stretch.motion[:4].take(other, axis=1)
        likelihood = np.zeros((len(table["start"]), len(own)))
        for rows, outline in self._places(behaviour, stretch.roster, stretch.poses.subject[own]):
            view = View(motions[0][:, rows], motions[1][:, rows], outline, behaviour.horizon)
            likelihood[:, rows] = likelihoods(table, view)
        subject = stretch.poses.subject
        others = np.where(own == other, NOBODY, subject[other])
        return Sightings(stretch.poses.time[own], subject[own], others, likelihood)

    def _places(
        self, behaviour: Behaviour, roster: Roster, subjects: Ints
    ) -> Iterator[tuple[slice | Flags, list[Any]]]:
        """Rows with the outline of their place. Where each squad's is a point, all go at once."""
        if behaviour.place is None or behaviour.place in self.landmarks:
            yield slice(None), tables.outline(self.landmarks, behaviour.place)
            return
        squads = [roster.squads[subject] for subject in subjects.tolist()]
        outlines = {squad: self._outline(behaviour.place, squad) for squad in set(squads)}
        if {len(outline) for outline in outlines.values()} == {1}:
            yield slice(None), [np.array([outlines[squad][0] for squad in squads]).T]
        else:
            yield from ((np.equal(squads, one), line) for one, line in outlines.items() if line)
