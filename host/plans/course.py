"""The course of a plan as a whole: what is ready, which branches are taken, and what is late."""

import math
from dataclasses import asdict
from typing import Any

from host.plans.crews import find
from host.plans.journal import Journal, duration, listing
from host.plans.plan import Choice, Plan, Task
from host.plans.progress import Progress, TaskStep
from host.plans.sightings import View

_CAUSES = ("at_risk", "late", "order", "size", "abandoned")
_MARGIN = 10.0  # seconds by which a deadline must be out of reach for a warning


class Course:
    state = ("saved", "duties", "complete")

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.progress: dict[str, Progress] = {}
        self.duties: dict[str, str] = {}  # each subject's latest task
        self.complete = False

    @property
    def saved(self) -> dict[str, Any]:
        return {name: asdict(progress) for name, progress in self.progress.items()}

    @saved.setter
    def saved(self, steps: dict[str, Any]) -> None:
        self.progress = {name: Progress(**fields) for name, fields in steps.items()}

    def adopt(self, plan: Plan) -> None:
        """Keep the progress of the steps that an edited plan still has."""
        for name in sorted(self.progress.keys() - plan.steps.keys()):
            self._close(name, f'"{name}" is no longer in the plan')
        self.progress = {name: self.progress.get(name, Progress()) for name in plan.steps}

    def advance(self, plan: Plan, view: View, elapsed: float) -> None:
        for step in plan.steps.values():
            progress = self.progress[step.name]
            if not progress.is_open:
                continue
            waits_for = [n for n in plan.needs[step.name] if self.progress[n].state != "done"]
            if not waits_for and not progress.ready and isinstance(step, Task):
                self._call(step, plan)
            progress.ready = not waits_for
            if isinstance(step, Choice):
                self._choose(step)
            elif isinstance(step, Task):
                self._work(step, plan, view, waits_for)
            if not progress.is_open:
                self._close(step.name, f'"{step.name}" is done')
        self._skip(plan.passed_over({n for n, p in self.progress.items() if p.state == "done"}))
        self._check_deadlines(plan, elapsed)
        complete = bool(plan.steps) and not any(p.is_open for p in self.progress.values())
        if complete and not self.complete:
            self.journal.tell("plan_done", f"the plan is complete, after {duration(elapsed)}")
        self.complete = complete

    def crews(self) -> list[list[str]]:
        return [p.regulars for p in self.progress.values() if p.state == "active" and p.ready]

    def _skip(self, passed_over: set[str]) -> None:
        for name, progress in self.progress.items():
            if name in passed_over and progress.is_open:
                progress.state, text = "skipped", f'"{name}" is no longer needed'
                self.journal.tell("task_skipped", text, name)
                self._close(name, text)
            elif name not in passed_over and progress.state == "skipped":  # after an edit
                self.progress[name] = Progress()

    def _call(self, task: Task, plan: Plan) -> None:
        """Tell the team of a task that it need wait no longer."""
        needs = [f'"{name}"' for name in plan.needs[task.name]]
        if not needs:
            return
        members = plan.parties[task.party].members if task.party else []
        who = task.party or task.squad
        text = f'"{task.name}" can begin: {listing(needs)} {"are" if needs[1:] else "is"} done'
        text = f"{who}: {text}" if who else text
        self.journal.tell("task_ready", text, task.name, squad=task.squad, members=members)
        self.journal.clear("order", task.name, f'"{task.name}" is now in order')

    def _work(self, task: Task, plan: Plan, view: View, waits_for: list[str]) -> None:
        progress = self.progress[task.name]
        busy = [
            name
            for other in self.progress.values()
            if waits_for and other.state == "active" and other.ready
            for name in other.members
        ]
        crew = find(task, plan, view, progress.members, busy)
        is_unseen = progress.state == "active" and len(view.rows(progress.members)) == 0
        if is_unseen and not (crew and crew.fits):
            return  # silent devices are no evidence that work has stopped
        if waits_for:
            # People who came to a place for one task are not early for the next one there.
            rivals = (self.progress[name] for name in plan.rivals[task.name])
            lingers = progress.excused and crew is not None and crew.is_at_it
            progress.excused = lingers or any(rival.ready and rival.is_open for rival in rivals)
        is_excused = waits_for and progress.excused
        TaskStep(task, progress, self.journal).take(None if is_excused else crew, waits_for)
        if progress.state != "waiting":
            self.duties |= dict.fromkeys(progress.members, task.name)

    def _choose(self, choice: Choice) -> None:
        progress = self.progress[choice.name]
        states = {self.progress[name].state: name for name in reversed(choice.of)}
        progress.state = next((s for s in ("done", "active") if s in states), "waiting")
        progress.taken = None if progress.state == "waiting" else states[progress.state]
        if progress.state == "done":
            text = f'"{choice.name}" is done, by way of "{progress.taken}"'
            self.journal.tell("choice_made", text, choice.name, branch=progress.taken)

    def _check_deadlines(self, plan: Plan, elapsed: float) -> None:
        needed: dict[str, float] = {}  # the least seconds of work left, through each step's end
        for name, step in plan.steps.items():
            progress = self.progress[name]
            if not progress.is_open:
                needed[name] = 0 if progress.state == "done" else math.inf
                continue
            before = max((needed[other] for other in plan.needs[name]), default=0)
            if isinstance(step, Task):
                left = max(step.lasts - progress.held, 0)
                needed[name] = max(before, left) if progress.state == "active" else before + left
            elif isinstance(step, Choice):
                needed[name] = min(needed[branch] for branch in step.of)
            spare = math.inf if step.deadline is None else step.deadline - elapsed
            self._check_deadline(name, spare, needed[name])

    def _check_deadline(self, name: str, spare: float, needed: float) -> None:
        journal = self.journal
        if spare <= 0:
            journal.clear("at_risk", name, f'"{name}" has reached its deadline')
            journal.report("late", name, f'"{name}" is late', name)
            return
        journal.clear("late", name, f'"{name}" has been given more time')
        if needed <= spare:
            journal.clear("at_risk", name, f'"{name}" can be done in time again')
        elif spare + _MARGIN < needed < math.inf:
            text = f'"{name}" will be late: it needs {duration(needed)} and has {duration(spare)}'
            journal.report("at_risk", name, text, name)

    def _close(self, name: str, text: str) -> None:
        for cause in _CAUSES:
            self.journal.clear(cause, name, f"alert lifted: {text}")
