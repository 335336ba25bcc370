"""One task's way from waiting to done, and what can go wrong on it."""

from dataclasses import dataclass, field

from host.plans.crews import WALKING, Crew
from host.plans.journal import Journal, listing
from host.plans.plan import Task

# Seconds of sure evidence that it takes. Doubtful evidence takes longer.
TO_START = 4.0
TO_BE_EARLY = 8.0
TO_BE_MISSIZED = 10.0
TO_ABANDON = 10.0
_ARRIVING = 90.0  # seconds for which newcomers may be passing through, or getting into shape
_SLOWED = 0.9  # m/s, below which newcomers have stopped travelling
_MISTAKEN = 30.0  # seconds for which a model may see an activity that is not there
_TO_BELONG = 20.0  # seconds in a crew after which a member is missed
_USUAL_PACE = (0.4, 1.8)  # multiples of a crew's working speed
_CLOSING_UP = 0.2  # m/s more than usual
_TRUST = 0.3  # weight of the model's word against a change in motion
_LAPSE = 0.9  # weight of the model's word against unchanged motion


@dataclass
class Progress:
    state: str = "waiting"  # or active, done, skipped
    ready: bool = False  # all that it waits for is done
    held: float = 0.0  # seconds
    occupied: float = _ARRIVING  # seconds since its place was seen empty
    attended: float = 0.0  # seconds for which a crew of any size has been at it
    settled: bool = False  # its crew has shown that it is not passing through
    excused: bool = False  # whoever is at its place came there for another task
    pace: float = 0.0  # its crew's mean speed at work
    closing: float = 0.0  # and the mean speed at which it draws together
    members: list[str] = field(default_factory=list)
    service: dict[str, float] = field(default_factory=dict)  # seconds in the crew, by member
    taken: str | None = None  # a choice's branch

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "active")

    @property
    def regulars(self) -> list[str]:
        return [name for name, seconds in self.service.items() if seconds >= _TO_BELONG]


class TaskStep:
    """A second in the life of a task."""

    def __init__(self, task: Task, progress: Progress, journal: Journal) -> None:
        self.task, self.name, self.progress, self.journal = task, task.name, progress, journal

    def take(self, crew: Crew | None, waits_for: list[str]) -> None:
        task, progress = self.task, self.progress
        progress.occupied = progress.occupied + 1 if crew else 0
        if crew and crew.is_at_it:
            progress.attended += 1
            progress.pace += (crew.speed - progress.pace) / progress.attended
            progress.closing += (crew.closing - progress.closing) / progress.attended
            has_stayed = crew.speed < WALKING or progress.attended >= min(task.lasts, _ARRIVING)
            progress.settled |= has_stayed or bool(task.activity)
        if progress.state == "waiting":
            self._await_start(crew, waits_for)
        else:
            self._carry_on(crew)
        if progress.ready and task.size:
            self._check_size(crew, *task.size)
        else:
            self.journal.clear("size", self.name, f'the plan for "{self.name}" has changed')
        is_held = progress.state == "active" and progress.held >= task.lasts
        if is_held and progress.ready and crew and crew.fits:
            progress.state = "done"
            self._tell("task_done", f'"{self.name}" is done, by {listing(progress.members)}')

    def _tell(self, kind: str, text: str) -> None:
        self.journal.tell(kind, text, self.name, members=self.progress.members)

    def _report(self, cause: str, text: str, members: list[str]) -> None:
        self.journal.report(cause, self.name, text, self.name, members=members)

    def _is_still_there(self, crew: Crew | None) -> bool:
        """Whether anyone who has worked on the task is at its place."""
        return bool(self.task.at and crew and set(crew.members) & set(self.progress.members))

    def _await_start(self, crew: Crew | None, waits_for: list[str]) -> None:
        progress, journal = self.progress, self.journal
        evidence = crew.evidence if crew and crew.fits else -1
        if progress.members and self._against(crew) > 0:  # it has stopped, and not really resumed
            evidence = -1
        proof = journal.weigh("start", self.name, evidence, TO_BE_EARLY if waits_for else TO_START)
        progress.held += evidence > 0
        if proof == 0 and not self._is_still_there(crew):
            progress.held, progress.members = 0, []
            if not (crew and crew.is_at_it):
                progress.attended, progress.settled = 0, False
        may_be_passing = waits_for and not progress.settled
        if not crew or proof < 1 or may_be_passing or journal.stands("size", self.name):
            return
        progress.state, progress.members = "active", crew.members
        text = f'{listing(crew.members)} began "{self.name}"'
        self._tell("task_started", text)
        journal.forget("start", self.name)
        journal.clear("abandoned", self.name, f'"{self.name}" has been taken up again')
        if waits_for:
            awaited = listing([f'"{name}"' for name in waits_for])
            self._report("order", f"{text} before {awaited}", crew.members)

    def _carry_on(self, crew: Crew | None) -> None:
        progress, is_still_there = self.progress, self._is_still_there(crew)
        if crew and crew.is_at_it:
            progress.members = crew.members
            for name in crew.members:
                progress.service[name] = progress.service.get(name, 0) + 1
        needed = TO_ABANDON + self.task.pause
        proof = self.journal.weigh("stop", self.name, self._against(crew), needed)
        if crew and crew.excess == 0:
            progress.held += crew.is_at_it or (is_still_there and proof * needed < TO_ABANDON / 2)
        if proof == 1:
            self._stop(is_still_there)

    def _against(self, crew: Crew | None) -> float:
        """The evidence that work has stopped.

        A model's activity lags and lapses. A crew's own motion is quicker to show a change, and a
        lapse in unchanged motion is more likely the model's.
        """
        progress = self.progress
        if not crew or not (crew.is_at_it or set(crew.members) & set(progress.members)):
            return 1.0
        slowest, fastest = (progress.pace * multiple for multiple in _USUAL_PACE)
        closes_up = crew.closing > max(progress.closing, 0) + _CLOSING_UP
        is_usual = slowest < crew.speed < fastest and not closes_up
        if self.task.activity and progress.pace > WALKING / 2 and not is_usual:
            return 1 - _TRUST * max(crew.evidence, 0)
        return -1.0 if crew.is_at_it else -_LAPSE * crew.evidence

    def _stop(self, is_still_there: bool) -> None:
        """Work is kept through a pause at the place, and lost on leaving it."""
        progress, journal, who = self.progress, self.journal, listing(self.progress.members)
        journal.forget("stop", self.name)
        self._tell("task_stopped", f'{who} {"stopped" if is_still_there else "left"} "{self.name}"')
        journal.clear("order", self.name, f'"{self.name}" is no longer being done out of order')
        is_slight = self.task.activity and progress.held < min(self.task.lasts / 4, _MISTAKEN)
        if progress.ready and progress.settled and not is_slight:
            share = min(progress.held / max(self.task.lasts, 1), 0.99)
            self._report(
                "abandoned", f'{who} abandoned "{self.name}" at {share:.0%}', progress.members
            )
        progress.state, progress.service = "waiting", {}
        if not is_still_there:
            progress.held, progress.members = 0, []

    def _check_size(self, crew: Crew | None, least: int, most: int) -> None:
        proof = self.journal.weigh("size", self.name, self._missized(crew), TO_BE_MISSIZED)
        if proof == 0:
            outcome = "is now the right size" if crew else "has left"
            self.journal.clear("size", self.name, f'the team at "{self.name}" {outcome}')
        elif proof == 1 and crew and crew.excess and (self.progress.settled or self.task.activity):
            fault = f"too large: {most + crew.excess} where it takes at most {most}"
            if crew.excess < 0:
                fault = f"too small: {least + crew.excess} where it takes at least {least}"
            self._report("size", f'the team at "{self.name}" is {fault}', crew.members)

    def _missized(self, crew: Crew | None) -> float:
        """The evidence that the team is of the wrong size."""
        if not crew or crew.excess == 0:
            return -1.0
        if -crew.expected <= crew.excess < 0:
            return 0.0
        # A team that arrives and slows down has come for the task, before any model can tell.
        has_arrived = self.progress.occupied < _ARRIVING and crew.speed < _SLOWED
        if has_arrived and len(crew.members) > 1:
            return 1.0
        if crew.is_at_it:
            return crew.sure * crew.evidence
        return 0.0 if self.journal.stands("size", self.name) else -0.2
