"""A task that is done once its crew has been at it for a time."""

import math
from typing import Any

import numpy as np

from host.alerts.kinds import SILENT, listing
from host.alerts.places import covers, diameter
from host.arrays import Ints
from host.plans.crews import WALKING, Crew, Crews
from host.plans.plan import Plan, Task
from host.plans.progress import Progress

# Seconds of sure evidence that it takes. Doubtful evidence takes longer, and so do slow devices.
_TO_START, _TO_BE_EARLY, _TO_BE_MISSIZED, _TO_ABANDON = 4.0, 8.0, 10.0, 10.0
CALM = 3.0  # seconds between looks while no evidence is building up
_ARRIVING = 90.0  # seconds for which newcomers may be passing through, or getting into shape
_TRAVELLING = 1.1  # m/s
_SLOWED = 0.9  # m/s, below which newcomers have stopped travelling
_MISTAKEN = 30.0  # seconds for which a model may see an activity that is not there
_LATEST_LABEL = 300.0  # and for which it may miss one that is
_TO_BELONG = 20.0  # seconds in a crew after which a member is missed
_USUAL_PACE = (0.4, 1.8)  # multiples of a crew's working speed
_UNSTEADYING = 4  # seconds of steady motion that one of another kind undoes
_CLOSING_UP = 0.2  # m/s more than usual
_TRUST, _TRUST_AT_A_HALT = 0.5, 0.3  # weight of the model's word against a change in motion
_LAPSE = 0.08  # weight of the model's word against unchanged motion at the task's place


class Timed(Progress):
    state = (
        *Progress.state,
        *(
            "held",
            "looked",
            "seen",
            "interval",
            "arrived",
            "steady",
            "settled",
            "excused",
            "was_missized",
        ),
        *("attended", "pace", "closing", "levels", "numbers", "regulars"),
    )

    def __init__(self, task: Task, plan: Plan, crews: Crews) -> None:
        super().__init__(task, plan, crews)
        self.task, self.lasts = task, task.lasts or 0.0
        self.held = 0.0  # seconds
        self.looked = -math.inf
        self.seen = -math.inf  # the crew's `seen` at that look
        self.interval = 0.0  # of its slowest device
        self.arrived = -math.inf  # when its place was last seen empty
        self.attended = 0.0  # seconds for which a crew of any size has been at it
        self.steady = 0.0  # and has been there, moving as it does now
        self.settled = False  # its crew has shown that it is not passing through
        self.excused = False  # whoever is at its place came there for something else
        self.was_missized = False  # in this visit
        self.pace = 0.0  # its crew's mean speed at work
        self.closing = 0.0  # and the mean speed at which it draws together
        self.levels = {"start": 0.0, "stop": 0.0, "size": 0.0}  # of evidence, in seconds
        self.numbers: Ints = np.zeros(0, np.int64)  # of `members`
        self.regulars: list[str] = []  # who should stay together while it lasts
        self.busy: Ints = self.numbers  # at other tasks, and so not early for this one
        self.rival_is_due = False  # another task that looks the same may be under way
        crossing = max(_ARRIVING, diameter(plan.places[task.name])) if task.at else 0  # at 1 m/s
        self._passing = min(self.lasts, crossing)
        self._seconds = self._wait = 0.0

    @property
    def work_left(self) -> float:
        return max(self.lasts - self.held, 0)

    def measures(self) -> dict[str, Any]:
        return {"held": round(min(self.held, self.lasts), 1)}

    def missing(self) -> list[str]:
        if self.task.party is None or self.task.at is None:
            return []
        members, place = self.plan.parties[self.task.party].members, self.plan.places[self.name]
        numbers, slack = self.people.numbers(members), self.plan.slack[self.name]
        people = self.people.table[numbers]
        is_there = [covers(place, one["x"], one["y"], slack) for one in people]
        return sorted(set(members) - set(self.people.names(numbers[np.array(is_there, bool)])))

    def look(self, waits_for: list[str]) -> float:
        if not self.is_open:
            return math.inf
        now = self.alerts.now
        self._seconds, self.looked = min(now - self.looked, self._step(CALM)), now
        self._wait = math.inf
        crew = self.crews.find(self.task, self.plan, self.numbers, self.busy)
        if crew is None and self.stage == "waiting" and not any(self.levels.values()):
            self.arrived, self.seen, self.excused = now, -math.inf, self.rival_is_due
            self.steady = 0.0
            self._start_afresh()
            return math.inf
        if self.stage == "active" and not (crew and crew.fits) and self._is_unseen():
            return math.inf  # silent devices are no evidence that work has stopped
        if waits_for and self._is_excused(crew):
            crew = None
        gain = self._observe(crew)
        if self.stage == "waiting":
            self._await_start(crew, gain, waits_for)
        else:
            self._carry_on(crew, gain)
        if self.ready and self.task.size:
            self._check_size(crew, *self.task.size)
        else:
            self.levels["size"] = 0.0
            self.lift(f'the plan for "{self.name}" has changed', ("size",))
        if self.stage == "active" and crew and crew.fits:
            if self.ready and self.work_left == 0:
                self.end("done", "task_done", f'"{self.name}" is done, by {listing(self.members)}')
            elif crew.seen == now or 0 < self.work_left < CALM:
                self._wait = min(self._wait, self._step(1.0 if self.work_left < CALM else CALM))
        return self._wait

    def hand_over(self) -> None:
        if self.is_open:
            super().hand_over()
            self.levels, self.regulars = dict.fromkeys(self.levels, 0.0), []
            self._start_afresh()

    def _step(self, seconds: float) -> float:
        """Slow devices need no close watch."""
        return max(seconds, self.interval / 8)

    def _weigh(self, question: str, evidence: float, needed: float) -> float:
        """Add evidence, for or against. The result is 1 when proven, and 0 when refuted."""
        before = self.levels[question]
        self.levels[question] = min(max(before + evidence * self._seconds, 0.0), needed)
        if self.levels[question] != before:
            self._wait = self._step(1.0)
        return self.levels[question] / needed

    def _is_unseen(self) -> bool:
        people = self.people.table
        return bool((people["found"][self.numbers] & SILENT).all())

    def _is_excused(self, crew: Crew | None) -> bool:
        """Nobody is early for being where they started or are based, or came for another task."""
        is_there = crew is not None and crew.is_at_it
        self.excused = (self.excused and is_there) or self.rival_is_due
        if crew and is_there and self.task.at and not self.excused and self.seen == -math.inf:
            is_based = self.people.table["at_base"][crew.numbers].all()
            is_base = is_based and any(p.base == self.task.at for p in self.plan.parties.values())
            self.excused = is_base or self.crews.started_in(
                self.plan.places[self.name], crew.numbers
            )
        return self.excused

    def _observe(self, crew: Crew | None) -> float:
        """Note how the crew moves. Gives the seconds for which fixes newly show it there."""
        if crew is None:
            self.arrived, self.seen = self.alerts.now, -math.inf
            self.steady *= self.stage == "active"
            return 0.0
        gain = crew.seen - self.seen if crew.resumed <= self.seen < crew.seen else 0.0
        self.seen, self.interval = max(self.seen, crew.seen), crew.interval
        is_new = self.stage == "waiting" and not self.members
        if is_new and self.steady and (crew.excess or not self._moves_as_usual(crew)):
            self.steady = max(self.steady - _UNSTEADYING * gain, 0.0)
        elif gain and (is_new or (self.stage == "active" and crew.is_at_it)):
            self.steady += gain
            self.pace += (crew.speed - self.pace) * gain / self.steady
            self.closing += (crew.closing - self.closing) * gain / self.steady
        if crew.is_at_it and gain:
            self.attended += gain
            self.settled |= crew.speed < WALKING or bool(self.task.activity)
        self.settled |= crew.is_at_it and self.attended >= self._passing
        return gain

    def _is_still_there(self, crew: Crew | None) -> bool:
        """Whether anyone who has worked on the task is at its place."""
        return bool(self.task.at and crew and crew.overlap)

    def _start_afresh(self) -> None:
        self.attended, self.settled, self.was_missized = 0.0, False, False
        self.held, self.members, self.numbers = 0.0, [], self.numbers[:0]

    def _await_start(self, crew: Crew | None, gain: float, waits_for: list[str]) -> None:
        evidence = crew.evidence if crew and crew.fits else -1
        if self.members and self._against(crew) > 0:  # it has stopped, and not really resumed
            evidence = -1
        needed = _TO_BE_EARLY if waits_for else _TO_START
        # Walking off after a break can look like taking the activity up again.
        proof = self._weigh("start", evidence, _MISTAKEN if self.members else needed)
        self.held += gain * (evidence > 0)
        if proof == 0 and not self._is_still_there(crew):
            self.held, self.members, self.numbers = 0.0, [], self.numbers[:0]
            if not (crew and crew.is_at_it):
                self._start_afresh()
        if crew and proof == 1 and self.settled and not self.alerts.get("size", self.name):
            if self._is_on_the_move() and not self.members:  # a model is late to see an activity
                self.held = max(self.held, min(self.steady, _LATEST_LABEL))
            self.numbers, self.levels["start"] = crew.numbers, 0.0
            self.begin(self.people.names(crew.numbers), waits_for)

    def _carry_on(self, crew: Crew | None, gain: float) -> None:
        is_still_there = self._is_still_there(crew)
        if crew and crew.is_at_it:
            if crew.fits and not crew.overlap == len(crew.numbers) == len(self.numbers):
                self.numbers = crew.numbers
                self.set_members(self.people.names(crew.numbers))
            if self.held >= _TO_BELONG and len(self.members) > len(self.regulars):
                self.regulars = self.members
            if gain and self.task.at and not self.task.activity:
                self.people.table["posted"][crew.numbers] = True
        # Someone alone may seem to have left by one wrong fix, so the next must have its say.
        needed = _TO_ABANDON + self.task.pause + 1.2 * self.interval * (len(self.numbers) == 1)
        proof = self._weigh("stop", self._against(crew), needed)
        if crew and crew.excess == 0:
            is_steady = self._is_on_the_move() and self._moves_as_usual(crew)
            is_a_lapse = is_still_there and (is_steady or proof * needed < _TO_ABANDON / 2)
            self.held += gain * (crew.is_at_it or is_a_lapse)
        if proof == 1:
            self._give_up(is_still_there)

    def _against(self, crew: Crew | None) -> float:
        """The evidence that work has stopped.

        A model's activity lags and lapses. A crew's own motion is quicker to show a change, and a
        lapse in unchanged motion is more likely the model's.
        """
        if not crew or not (crew.is_at_it or crew.overlap):
            return 1.0
        if self.task.activity and self.pace > WALKING / 2 and not self._moves_as_usual(crew):
            has_halted = crew.speed < self.pace * _USUAL_PACE[0] and crew.closing > -_CLOSING_UP
            return 1 - (_TRUST_AT_A_HALT if has_halted else _TRUST) * max(crew.evidence, 0)
        return -1.0 if crew.is_at_it else -crew.evidence * (_LAPSE if self._is_on_the_move() else 1)

    def _is_on_the_move(self) -> bool:
        """Whether the task is an activity at a place, whose crew's speed says if it goes on."""
        return bool(self.task.activity and self.task.at and self.pace > WALKING / 2)

    def _moves_as_usual(self, crew: Crew) -> bool:
        slowest, fastest = (self.pace * multiple for multiple in _USUAL_PACE)
        closes_up = crew.closing > max(self.closing, 0) + _CLOSING_UP
        # A crew that is still fanning out moves on slowly, so speed alone must be a traveller's.
        return slowest < crew.speed < max(fastest, _TRAVELLING) and not closes_up

    def _give_up(self, is_still_there: bool) -> None:
        """Work is kept through a pause at the place, and lost on leaving it."""
        glimpse = min(self.lasts / 4, _MISTAKEN) if self.task.activity else 0.0
        # A team that is too large has the right size for a while as it leaves.
        is_slight = self.held < max(glimpse, self.lasts / (4 if self.was_missized else 10))
        share = None if is_slight else self.held / max(self.lasts, 1)
        self.stop("stopped" if is_still_there else "left", share)
        self.levels["stop"], self.regulars = 0.0, []
        if not is_still_there:
            self._start_afresh()

    def _check_size(self, crew: Crew | None, least: int, most: int) -> None:
        # The last to come or go may be the one with the slowest device.
        proof = self._weigh("size", self._missized(crew), _TO_BE_MISSIZED + self.interval)
        if proof == 0:
            outcome = "is now the right size" if crew else "has left"
            self.alerts.clear("size", self.name, f'the team at "{self.name}" {outcome}')
        elif proof == 1 and crew and crew.excess and (self.settled or self.task.activity):
            fault = f"too large: {most + crew.excess} where it takes at most {most}"
            if crew.excess < 0:
                fault = f"too small: {least + crew.excess} where it takes at least {least}"
            members, self.was_missized = self.people.names(crew.numbers), True
            self.report("size", f'the team at "{self.name}" is {fault}', members)

    def _missized(self, crew: Crew | None) -> float:
        """The evidence that the team is of the wrong size."""
        if not crew or crew.excess == 0:
            return -1.0
        if crew.excess < 0 and -crew.excess <= self.crews.expected(self.task, self.plan):
            return 0.0
        # A team that arrives and slows down has come for the task, before any model can tell.
        has_arrived = self.alerts.now - self.arrived < _ARRIVING and crew.speed < _SLOWED
        if has_arrived and len(crew.numbers) > 1:
            return 1.0
        if crew.is_at_it:
            return crew.evidence
        return 0.0 if self.alerts.get("size", self.name) else -0.2
