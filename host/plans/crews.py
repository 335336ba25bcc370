"""Who, if anyone, is doing a task at one moment."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, run_starts
from host.plans.places import Place
from host.plans.plan import Plan, Task
from host.plans.sightings import View

_SHOULDER_TO_SHOULDER = 10.0  # metres within which people count as one crew, whatever their team
_LIKELY = 0.4  # mean chance of the activity at which evidence turns in favour
WALKING = 0.7  # m/s
_LOOK_AHEAD = np.array([5.0, 15, 30, 60, 120])[:, None]  # seconds


class Crew(NamedTuple):
    """The people at a task's place who are most like its team."""

    members: list[str]
    evidence: float  # that they are at its activity, from -1 to 1
    excess: int  # members too many or, below zero, too few
    sure: float  # of who is in it, from 0.5 to 1
    speed: float  # of its centre
    closing: float  # mean speed of its members towards that centre
    expected: int  # people on their way to join it

    @property
    def is_at_it(self) -> bool:
        return self.evidence > 0

    @property
    def fits(self) -> bool:
        return self.is_at_it and self.excess == 0


def find(task: Task, plan: Plan, view: View, at_work: list[str], busy: list[str]) -> Crew | None:
    """`at_work` are doing the task already, and are preferred. `busy` are left out."""
    tick, place, working = view.tick, plan.places.get(task.name), view.among(at_work)
    inside = np.flatnonzero(_eligible(task, plan, view) & ~view.among(busy))
    outside = inside[:0]
    if place:
        slack = np.where(working[inside], place.slack, 0.0)
        there = place.covers(tick.x[inside], tick.y[inside], slack)
        inside, outside = inside[there], inside[~there]
    if len(inside) == 0:
        return None

    chance = _chance(plan.labels.get(task.name), view)
    ranked: list[tuple[tuple[float, ...], Ints, float, int]] = []
    for members, strength in _candidates(task, plan, view, inside, outside):
        evidence = min(float(chance[members].sum()) / len(members) / _LIKELY - 1, 1)
        excess = task.excess(len(members), strength)
        fitness = -abs(excess) if evidence > 0 else -np.inf
        ranked.append(((fitness, working[members].sum(), len(members)), members, evidence, excess))
    _, members, evidence, excess = max(ranked, key=lambda entry: entry[0])

    sure = float(tick.confidence["team"][members].mean()) if "team" in tick.confidence else 1.0
    expected = _on_their_way(place, view, outside) if place and excess < 0 else 0
    return Crew(
        view.names(members), evidence, excess, max(sure, 0.5), *_motion(view, members), expected
    )


def _motion(view: View, rows: Ints) -> tuple[float, float]:
    places = view.tick.x[rows] + 1j * view.tick.y[rows]
    velocities = view.velocity[rows] @ np.array([1, 1j])
    outwards = np.exp(1j * np.angle(places - places.mean()))
    drift = velocities.mean()
    return float(abs(drift)), -float(((velocities - drift) / outwards).real.mean())


def _on_their_way(place: Place, view: View, rows: Ints) -> int:
    vx, vy = view.velocity[rows].T
    x, y = view.tick.x[rows] + vx * _LOOK_AHEAD, view.tick.y[rows] + vy * _LOOK_AHEAD
    comes_near = place.covers(x, y, 3 * place.slack).any(0)
    return int((comes_near & (np.hypot(vx, vy) > WALKING / 2)).sum())


def _eligible(task: Task, plan: Plan, view: View) -> Flags:
    flags = view.among(plan.parties[task.party].members) if task.party else ~view.among(())
    return flags & (view.squads == task.squad) if task.squad else flags


def _chance(label: tuple[str, int] | None, view: View) -> Floats:
    """That each subject is at an activity. Half the doubt about another label goes to it."""
    if label is None:
        return np.ones(len(view.tick))
    column, code = label
    confidence = view.tick.confidence[column]
    return np.where(view.tick.labels[column] == code, confidence, (1 - confidence) / 2)


def _candidates(
    task: Task, plan: Plan, view: View, inside: Ints, outside: Ints
) -> list[tuple[Ints, int]]:
    """Groups that could be the crew, each with its strength counting teammates still outside.

    Recognised teams are candidates. So are all of a squad who are within hail of each other at the
    place, since a model may cut one crew into pieces.
    """
    if task.party:
        return [(inside, len(inside))]
    teams = view.tick.labels.get("team", view.tick.subject)
    squads = view.squads[inside]
    groups = {}
    for squad in np.unique(squads):
        rows = inside[squads == squad]
        for reach in (_SHOULDER_TO_SHOULDER, plan.apart)[: 2 if task.at else 1]:
            labels = view.clusters(rows, reach, teams[rows])
            order = np.argsort(labels, kind="stable")
            for start, end in pairwise(run_starts(labels[order]).tolist()):
                members = rows[order[start:end]]
                groups[members.tobytes()] = members
    ids, counts = np.unique(teams[outside], return_counts=True)
    left_out = dict(zip(ids.tolist(), counts.tolist(), strict=True))
    return [
        (
            members,
            len(members) + sum(left_out.get(team, 0) for team in set(teams[members].tolist())),
        )
        for members in groups.values()
    ]
