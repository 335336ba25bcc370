"""Who, if anyone, is doing a task at one moment."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from host.alerts.kinds import SILENT
from host.alerts.people import People
from host.alerts.places import covers, length
from host.alerts.separation import link
from host.alerts.tracks import NEVER, Records, blank, error, speed
from host.arrays import Flags, Floats, Ints, grown
from host.compiled import kernel
from host.plans.plan import Plan, Task
from host.ticks import Ticks

WALKING = 0.7  # m/s
_LIKELY = 0.4  # mean chance of the activity at which evidence turns in favour
_SHOULDER_TO_SHOULDER = 10.0  # metres within which people are one crew, whatever their teams
_LATE = 2.5  # intervals after which a fix no longer shows how its owner moves
_LOOK_AHEAD = (5.0, 15.0, 30.0, 60.0, 120.0)  # seconds
_COLUMNS = ("team", "activity", "behaviour")
_NOBODY = np.zeros(0, np.int64)
# Each person's latest labels, and where they were when the plan started.
_LABELS = blank(
    start_x=math.nan,
    start_y=math.nan,
    **dict.fromkeys(_COLUMNS, -1),
    **{f"{column}_confidence": np.float32(1) for column in _COLUMNS},
)


class Crew(NamedTuple):
    """The people at a task's place who are most like its team."""

    numbers: Ints
    evidence: float  # that they are at its activity, from -1 to 1
    speed: float  # of its centre
    closing: float  # mean speed of its members towards that centre
    seen: float  # the latest time at which any of them is known to have been there
    interval: float  # mean seconds between the fixes of the slowest
    resumed: float  # the end of the latest silence of them all
    overlap: int  # how many of them were at work already
    excess: int = 0  # members too many or, below zero, too few

    @property
    def is_at_it(self) -> bool:
        return self.evidence > 0

    @property
    def fits(self) -> bool:
        return self.is_at_it and self.excess == 0


class Crews:
    state = ("packed",)

    def __init__(self, people: People) -> None:
        self.people, self.labels = people, _LABELS[:0].copy()
        self._ticks: Ticks | None = None
        self._row, self._enrolled = 0, -1
        self._eligible: dict[tuple[str | None, str | None], Ints] = {}
        self._squads = _NOBODY

    @property
    def packed(self) -> bytes:
        return self.labels.tobytes()

    @packed.setter
    def packed(self, saved: bytes) -> None:
        self.labels, self._enrolled = np.frombuffer(bytearray(saved), _LABELS.dtype), -1

    def load(self, ticks: Ticks) -> None:
        self._ticks, self._row = ticks, 0
        if self._enrolled != len(self.people.roster):
            self._enrolled = len(self.people.roster)
            self.labels = grown(self.labels, self._enrolled, _LABELS[0])
            self.forget()

    def forget(self) -> None:
        """Who may do what has changed."""
        self._eligible, self._squads = {}, _NOBODY

    def read_labels(self, until: float) -> None:
        ticks = self._ticks
        assert ticks is not None
        rows = slice(self._row, int(ticks.time.searchsorted(round(until * 1000), "right")))
        if rows.stop > rows.start:
            self._row, who = rows.stop, ticks.subject[rows]
            for column, labels in ticks.labels.items():
                self.labels[column][who] = labels[rows]
                self.labels[f"{column}_confidence"][who] = ticks.confidence[column][rows]

    def mark_start(self) -> None:
        count = len(self.people.roster)
        self.labels["start_x"][:count] = self.people.table["x"][:count]
        self.labels["start_y"][:count] = self.people.table["y"][:count]

    def started_in(self, place: Floats, numbers: Ints) -> bool:
        """Whether most were in a place at the plan's start, or at their first fix since."""
        labels, people = self.labels[numbers], self.people.table[numbers]
        x = np.where(np.isnan(labels["start_x"]), people["home_x"], labels["start_x"])
        y = np.where(np.isnan(labels["start_y"]), people["home_y"], labels["start_y"])
        return 2 * sum(covers(place, *spot, 10.0) for spot in zip(x, y, strict=True)) > len(x)

    def eligible(self, task: Task, plan: Plan) -> Ints:
        """Those who may do a task."""
        people = self.people
        if task.party is None:
            numbers = people.awake[: people.clock["awake"][0]]
            if task.squad is None:
                return numbers
        if (key := (task.party, task.squad)) not in self._eligible:
            roster = people.roster
            numbers = people.numbers(
                plan.parties[task.party].members if task.party else roster.names
            )
            is_in_squad = [task.squad in (None, roster.squads[n]) for n in numbers.tolist()]
            self._eligible[key] = numbers[np.array(is_in_squad, bool)]
        return self._eligible[key]

    def chance(self, task: Task, plan: Plan, numbers: Ints) -> Floats:
        """That each is at a task's activity. Half the doubt about another label goes to it."""
        if task.activity is None:
            return np.ones(len(numbers))
        column, code = plan.labels[task.activity]
        confidence = self.labels[f"{column}_confidence"][numbers].astype(float)
        return np.where(self.labels[column][numbers] == code, confidence, (1 - confidence) / 2)

    def find(self, task: Task, plan: Plan, at_work: Ints, busy: Ints) -> Crew | None:
        """`at_work` are doing the task already, and are preferred. `busy` are left out."""
        table, now = self.people.table, self.people.alerts.now
        place, slack = plan.places[task.name], plan.slack[task.name]
        eligible, is_party = self.eligible(task, plan), task.party is not None
        there, working = _present(table, eligible, place, slack, at_work, busy, is_party)
        if len(there) == 0:
            return None
        size = task.size or ([len(plan.parties[task.party].members)] * 2 if task.party else None)
        least, most = size or (1, len(there))
        if task.activity or not is_party:
            self.read_labels(now)
        chance, best = self.chance(task, plan, there), None
        for bodies in self._groupings(task, plan, there):
            crew = Crew(*_best(table, there, bodies, chance, working, least, most, now))
            if best is None or _is_better(crew, best, task):
                best = crew
            if best.fits:
                break
        return best

    def expected(self, task: Task, plan: Plan) -> int:
        """How many who could join a task's crew are on their way to it."""
        place, slack = plan.places[task.name], plan.slack[task.name]
        return _on_their_way(self.people.table, self.eligible(task, plan), place, 3 * slack)

    def _groupings(self, task: Task, plan: Plan, there: Ints) -> Iterator[Ints]:
        """Ways to cut those at a place into bodies, each known by one of its rows.

        All of a squad who are within hail of each other come first, since a model may cut one crew
        into pieces. Recognised teams come next, since two may share a place.
        """
        if task.party or len(there) == 1:
            yield np.zeros(len(there), np.int64)
            return
        teams = self.labels["team"][there]
        if task.at or teams.min() < 0:
            yield self._linked(there, plan.document.apart, np.arange(len(there)))
        if teams.min() >= 0:
            bodies = np.unique(teams, return_inverse=True)[1]
            yield self._linked(there, _SHOULDER_TO_SHOULDER, bodies) if task.at else bodies

    def _linked(self, there: Ints, reach: float, bodies: Ints) -> Ints:
        if len(self._squads) == 0:
            self._squads = np.unique(self.people.roster.squads, return_inverse=True)[1]
        table = self.people.table
        x = table["x"][there] + self._squads[there] * 1e9  # so that squads never link
        link(x, table["y"][there], np.zeros(len(there)), float(reach), bodies)
        return bodies


def _is_better(team: Crew, whole: Crew, task: Task) -> bool:
    """Whether a recognised team is more likely the crew than the body that it is part of."""
    if whole.is_at_it:  # a model often takes the end of a line for someone alone
        return team.fits and not (task.activity and len(team.numbers) == 1)
    return team.fits or (team.is_at_it and not whole.overlap)


@kernel
def _present(
    people: Records,
    eligible: Ints,
    place: Floats,
    slack: float,
    at_work: Ints,
    busy: Ints,
    is_party: bool,
) -> tuple[Ints, Flags]:
    """Those whose last fix is in a place, and which of them are at work.

    Someone at work may stray a little, so that drift at the edge means nothing. A party's member
    who fell silent there is still there, as long as one of the others is heard.
    """
    marks = np.zeros(len(people), np.int8)
    for who in at_work:
        marks[who] = 1
    for who in busy:
        marks[who] = -1
    there, working = np.empty(len(eligible), np.int64), np.empty(len(eligible), np.bool_)
    count, is_anyone_heard = 0, False
    for who in eligible:
        person = people[who]
        is_heard = person.awake and not person.found & SILENT
        if marks[who] < 0 or person.t == NEVER or not (is_heard or is_party):
            continue
        margin = max(slack, error(person)) * marks[who]
        if len(place) == 0 or covers(place, person.x, person.y, margin):
            there[count], working[count] = who, marks[who] > 0
            count, is_anyone_heard = count + 1, is_anyone_heard or is_heard
    return there[: count * is_anyone_heard], working[: count * is_anyone_heard]


@kernel
def _best(
    people: Records,
    there: Ints,
    bodies: Ints,
    chance: Floats,
    working: Flags,
    least: int,
    most: int,
    now: float,
) -> tuple[Ints, float, float, float, float, float, float, int, int]:
    """The fields of the `Crew` that is nearest the right size, then most at work, then largest."""
    size, heard, likely, overlap = np.zeros((4, len(there)))
    for row, who in enumerate(there):
        is_heard = not people[who].found & SILENT
        size[bodies[row]] += 1
        heard[bodies[row]] += is_heard
        likely[bodies[row]] += is_heard * chance[row]
        overlap[bodies[row]] += working[row]
    best, best_rank, evidence, excess = 0, (-math.inf, -1.0, 0.0), 0.0, 0
    for body in range(len(there)):
        its_evidence = min(likely[body] / max(heard[body], 1) / _LIKELY - 1, 1.0)
        its_excess = int(min(size[body] - least, 0) + max(size[body] - most, 0))
        rank = (-abs(its_excess) if its_evidence > 0 else -math.inf, overlap[body], size[body])
        if rank > best_rank:
            best, best_rank, evidence, excess = body, rank, its_evidence, its_excess

    numbers, count = np.empty(int(size[best]), np.int64), 0
    interval, seen, resumed = 0.0, NEVER, math.inf
    for row, who in enumerate(there):
        person = people[who]
        if bodies[row] == best:
            numbers[count], count = who, count + 1
        if bodies[row] == best and not person.found & SILENT:
            interval, resumed = max(interval, person.interval), min(resumed, person.resumed)
            # No news from a device that is paced by distance means that its owner is still there.
            is_resting = person.by_distance > 0 and (now - person.t) * WALKING > person.stride
            seen = max(seen, now if is_resting else person.t)
    pace, closing = _motion(people, numbers, seen)
    return numbers, evidence, pace, closing, seen, interval, resumed, int(overlap[best]), excess


@kernel
def _motion(people: Records, numbers: Ints, now: float) -> tuple[float, float]:
    """A crew's `speed` and `closing`, from those whose fixes are not late."""
    is_fresh, count = np.empty(len(numbers), np.bool_), 0
    x = y = vx = vy = closing = 0.0
    for row, who in enumerate(numbers):
        person = people[who]
        is_fresh[row] = now - person.t <= _LATE * (person.interval + 1)
        if is_fresh[row]:
            x, y, vx, vy = x + person.x, y + person.y, vx + person.vx, vy + person.vy
            count += 1
    count = max(count, 1)
    x, y, vx, vy = x / count, y / count, vx / count, vy / count
    for row, who in enumerate(numbers):
        person = people[who]
        if is_fresh[row]:
            outwards = (person.vx - vx) * (person.x - x) + (person.vy - vy) * (person.y - y)
            closing -= outwards / max(length(person.x - x, person.y - y), 0.1) / count
    return length(vx, vy), closing


@kernel
def _on_their_way(people: Records, eligible: Ints, place: Floats, margin: float) -> int:
    count = 0
    for who in eligible:
        person = people[who]
        if (
            len(place)
            and speed(person) > WALKING / 2
            and not covers(place, person.x, person.y, 0.0)
        ):
            for ahead in _LOOK_AHEAD:
                if covers(
                    place, person.x + person.vx * ahead, person.y + person.vy * ahead, margin
                ):
                    count += 1
                    break
    return count
