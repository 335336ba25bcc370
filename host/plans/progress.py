"""One task's way from waiting to done, and what can go wrong on it."""

from dataclasses import dataclass, field

from host.plans.crews import Crew, Finding
from host.plans.journal import Journal, listing
from host.plans.plan import Task

# Seconds of sure evidence that it takes. Doubtful evidence takes longer.
TO_START = 4.0
TO_BE_EARLY = 8.0
TO_BE_MISSIZED = 12.0
TO_ABANDON = 12.0
_LONGEST_PASSAGE = 90.0  # seconds for which a crew on the move may be only passing through
_TO_BELONG = 20.0  # seconds in a crew after which a member is missed


@dataclass
class Progress:
    state: str = "waiting"  # or active, done, skipped
    ready: bool = False  # all that it waits for is done
    held: float = 0.0  # seconds
    attended: float = 0.0  # seconds for which a crew of any size has been at it
    settled: bool = False  # its crew has shown that it is not passing through
    excused: bool = False  # whoever is at its place came there for another task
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

    def take(self, finding: Finding, waits_for: list[str]) -> None:
        progress, crew = self.progress, finding.crew
        if crew:
            progress.attended += 1
            passed_by_now = progress.attended >= min(self.task.lasts, _LONGEST_PASSAGE)
            progress.settled |= not crew.passing or passed_by_now
        fitting = crew if crew and crew.excess == 0 else None
        if progress.state == "waiting":
            self._await_start(finding, fitting, waits_for)
        else:
            self._carry_on(finding, fitting)
        if progress.ready:
            self._check_size(finding)
        if fitting and progress.ready and progress.state == "active" and self._is_held():
            progress.state = "done"
            text = f'"{self.name}" is done, by {listing(progress.members)}'
            self.journal.tell("task_done", text, self.name, members=progress.members)

    def _is_held(self) -> bool:
        return self.progress.held >= self.task.lasts

    def _await_start(self, finding: Finding, crew: Crew | None, waits_for: list[str]) -> None:
        progress, needed = self.progress, TO_BE_EARLY if waits_for else TO_START
        proof = self.journal.weigh("start", self.name, crew.evidence if crew else -1, needed)
        progress.held += bool(crew)
        if proof == 0 and not finding.attended:
            progress.held, progress.members = 0, []
            if not finding.crew:
                progress.attended, progress.settled = 0, False
        if not crew or proof < 1 or (waits_for and not progress.settled):
            return
        progress.state, progress.members = "active", crew.members
        self.journal.clear("start", self.name, "")
        who = listing(crew.members)
        text = f'{who} began "{self.name}"'
        self.journal.tell("task_started", text, self.name, members=crew.members)
        self.journal.clear("abandoned", self.name, f'"{self.name}" has been taken up again')
        if waits_for:
            text += " before " + listing([f'"{name}"' for name in waits_for])
            self.journal.report("order", self.name, text, self.name, members=crew.members)

    def _carry_on(self, finding: Finding, fitting: Crew | None) -> None:
        progress, crew = self.progress, finding.crew
        if crew:
            progress.members = crew.members
            for name in crew.members:
                progress.service[name] = progress.service.get(name, 0) + 1
        # Recognised activities lapse more often than people leave a place, so they count for less.
        against = -1.0 if crew else finding.doubt * (0.7 if finding.attended else 1.0)
        proof = self.journal.weigh("stop", self.name, against, TO_ABANDON + self.task.pause)
        progress.held += bool(fitting) or (not crew and finding.attended and proof < 0.5)
        if proof == 1:
            self._stop(finding.attended and self.task.at is not None)

    def _stop(self, still_there: bool) -> None:
        """Work is kept through a pause at the place, and lost on leaving it."""
        progress, journal, who = self.progress, self.journal, listing(self.progress.members)
        journal.clear("stop", self.name, "")
        text = f'{who} {"stopped" if still_there else "left"} "{self.name}"'
        journal.tell("task_stopped", text, self.name, members=progress.members)
        journal.clear("order", self.name, f'"{self.name}" is no longer being done out of order')
        if progress.ready and progress.settled:
            text = f'{who} abandoned "{self.name}" at {min(progress.held / max(self.task.lasts, 1), 0.99):.0%}'
            journal.report("abandoned", self.name, text, self.name, members=progress.members)
        progress.state, progress.service = "waiting", {}
        if not still_there:
            progress.held, progress.members = 0, []

    def _check_size(self, finding: Finding) -> None:
        crew, size = finding.crew, self.task.size
        wrong = crew and crew.excess and not -finding.expected <= crew.excess < 0
        if crew and crew.excess and not wrong:
            seconds = 0.0
        else:
            seconds = crew.sure * crew.evidence if crew and wrong else -1.0
        proof = self.journal.weigh("size", self.name, seconds, TO_BE_MISSIZED)
        if proof == 0:
            self.journal.clear(
                "size", self.name, f'"{self.name}" no longer has a team of wrong size'
            )
        elif proof == 1 and size and crew and wrong and self.progress.settled:
            small = crew.excess < 0
            count = size[0 if small else 1] + crew.excess
            limit = f"at least {size[0]}" if small else f"at most {size[1]}"
            text = (
                f'the team at "{self.name}" is too {"small" if small else "large"}: '
                f"{count} where it takes {limit} ({listing(crew.members)})"
            )
            self.journal.report("size", self.name, text, self.name, members=crew.members)
