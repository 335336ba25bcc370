"""Who, if anyone, is doing a task at one moment."""

from typing import NamedTuple

import numpy as np

from host.arrays import Floats, Ints
from host.plans.plan import Plan, Task
from host.plans.sightings import View

_SHOULDER_TO_SHOULDER = 10.0  # metres within which people count as one crew, whatever their team
_LIKELY = 0.4  # mean chance of the activity at which evidence turns in favour
_WALKING = 0.5  # m/s
_LOOK_AHEAD = np.array([5.0, 15, 30, 60, 120])[:, None]  # seconds


class Crew(NamedTuple):
    """People at a task's place who seem to be at its activity."""

    members: list[str]
    evidence: float  # for the activity, up to 1
    excess: int  # members too many or, below zero, too few
    sure: float  # of who is in it, from 0.5 to 1
    passing: bool  # it may only be walking through


class Finding(NamedTuple):
    crew: Crew | None = None
    attended: bool = False  # someone who is at work on the task is still at its place
    doubt: float = 1.0  # with no crew, the evidence that there is none
    expected: int = 0  # people on their way there


def find(task: Task, plan: Plan, view: View, at_work: list[str], busy: list[str]) -> Finding:
    """The crew that best fits a task. `at_work` are doing it already, and `busy` are left out."""
    tick, place = view.tick, plan.places.get(task.name)
    rows = np.setdiff1d(_eligible(task, plan, view), view.rows(busy), assume_unique=True)
    working = np.zeros(len(tick), bool)
    working[view.rows(at_work)] = True
    inside, outside = rows, rows[:0]
    if place:
        there = place.beyond(tick.x[rows], tick.y[rows]) <= place.slack * working[rows]
        inside, outside = rows[there], rows[~there]
    if len(inside) == 0:
        return Finding()

    chance = _chance(plan.labels.get(task.name), view)
    ranked: list[tuple[tuple[float, ...], Ints, float, int]] = []
    doubt = 1.0
    for members, strength in _candidates(task, plan, view, inside, outside):
        evidence = min((float(chance[members].mean()) - _LIKELY) / _LIKELY, 1)
        excess = task.excess(len(members), strength)
        if evidence > 0:
            rank = (-abs(excess), working[members].sum(), len(members))
            ranked.append((rank, members, evidence, excess))
        doubt = min(doubt, -evidence)
    attended = bool(working[inside].any())
    if not ranked:
        return Finding(None, attended, doubt)

    _, members, evidence, excess = max(ranked, key=lambda entry: entry[0])
    sure = float(tick.confidence["team"][members].mean()) if "team" in tick.confidence else 1.0
    passing = not task.activity and np.hypot(*view.velocity[members].mean(0)) > _WALKING
    crew = Crew(view.names(members), evidence, excess, max(sure, 0.5), bool(passing))
    expected = 0
    if place and excess < 0:
        vx, vy = view.velocity[outside].T
        ahead = place.beyond(tick.x[outside] + vx * _LOOK_AHEAD, tick.y[outside] + vy * _LOOK_AHEAD)
        expected = int(((ahead.min(0) < 3 * place.slack) & (np.hypot(vx, vy) > _WALKING)).sum())
    return Finding(crew, attended, 0.0, expected)


def _eligible(task: Task, plan: Plan, view: View) -> Ints:
    rows = np.arange(len(view.tick))
    if task.party:
        rows = np.unique(view.rows(plan.parties[task.party].members))
    if task.squad:
        squads = view.roster.squads
        rows = rows[np.array([squads[n] == task.squad for n in view.tick.subject[rows]], bool)]
    return rows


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
    squads = np.array([view.roster.squads[number] for number in view.tick.subject[inside]])
    groups = {}
    for squad in np.unique(squads):
        rows = inside[squads == squad]
        for reach in (_SHOULDER_TO_SHOULDER, plan.apart)[: 2 if task.at else 1]:
            labels = view.clusters(rows, reach, teams[rows])
            order = np.argsort(labels, kind="stable")
            for members in np.split(rows[order], np.flatnonzero(np.diff(labels[order])) + 1):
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
