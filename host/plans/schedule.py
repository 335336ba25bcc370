"""The tasks of a plan as a whole: what is ready, which branches are taken, and what is late."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from host import snapshot
from host.alerts.kinds import duration, listing
from host.alerts.people import People
from host.alerts.standing import Alert, signed
from host.plans.crews import Crews
from host.plans.plan import Choice, Plan, Step, Task
from host.plans.progress import Progress
from host.plans.search import Search
from host.plans.strides import Strides
from host.plans.timed import CALM, Timed

_PAINTING = 8.0  # seconds between looks at searches
_MARGIN = 10.0  # seconds by which a deadline must be out of reach for a warning
_OVER = ("done", "cancelled")  # nothing waits for these


class Schedule:
    """It looks soon after a fix, and when a task or a deadline asks for it."""

    state = (
        *("crews", "progress", "strides", "searched", "complete"),
        *("looked", "asked", "first_unseen", "painted", "paint_asked", "deadlines_asked"),
    )

    def __init__(self, people: People, due: Callable[[str], float]) -> None:
        self.people, self.alerts, self.due = people, people.alerts, due
        self.crews = Crews(people)
        self.progress: dict[str, Progress] = {}
        self.strides = Strides()
        self.searched: list[str] = []  # the places of searches that were done before an edit
        self.complete = False
        self.looked = self.painted = -math.inf
        self.asked = self.paint_asked = self.deadlines_asked = math.inf
        self.first_unseen = math.inf  # the time of the first fix since the last look
        self._timed: list[Timed] = []
        self.searches: list[Search] = []
        self._waits: dict[str, list[str]] | None = None  # None is to be worked out again

    def adopt(self, plan: Plan | None, afresh: bool = False) -> None:
        """Keep the progress of the steps that an edited plan still has."""
        before, self.progress = self.progress, {}
        done = {str(search.task.at) for search in self.searches if search.stage == "done"}
        self.searched = sorted(done.union(self.searched))
        self.crews.forget()
        for name, step in plan.steps.items() if plan else ():
            assert plan is not None
            new = self.progress[name] = self._new(step, plan)
            if not afresh and name in before and before[name].carries_over_to(new):
                snapshot.restore(new, snapshot.save(before.pop(name)))
            elif not afresh and isinstance(new, Search):
                new.catch_up(self.strides, self._counted_since(new, before.get(name)))
        for name, old in before.items():
            old.lift(f'"{name}" {"starts afresh" if name in self.progress else "was removed"}')
            if not afresh and not old.is_open and name in self.progress:
                self.progress[name].stage, self.progress[name].ended = old.stage, old.ended
        if afresh:
            self.strides, self.searched, self.complete = Strides(), [], False
            self.crews.mark_start()
        self.searches = [one for one in self.progress.values() if isinstance(one, Search)]
        self.reconsider()

    def reconsider(self) -> None:
        """Something other than a fix has changed."""
        self._waits, self.paint_asked = None, self.alerts.now
        self.asked = self.deadlines_asked = self.alerts.now

    def next_look(self) -> float:
        if self._timed or (self._waits is None and self._has_timed()):
            after_fix = max(self.first_unseen, self.looked + CALM)
        else:
            after_fix = max(self.first_unseen, self.painted + _PAINTING)
        return min(after_fix, self.asked, self.paint_asked, self.deadlines_asked)

    def look(self, plan: Plan) -> None:
        now = self.alerts.now
        if self._waits is None:
            self._settle(plan)
        stages = [one.stage for one in (*self._timed, *self.searches)]
        self.asked = now + self._look_at_timed(plan)
        if self.searches and now >= min(self.painted + _PAINTING, self.paint_asked):
            self.painted, self.paint_asked = now, now + self._look_at_searches()
        elif self.searches and self.first_unseen <= now:
            self.paint_asked = min(self.paint_asked, self.painted + _PAINTING)
        elif not self.searches:
            self.paint_asked = math.inf
            if now >= self.painted + _PAINTING:  # a search may yet be added
                self.painted = now
                self.strides.advance(self.people)
        self.looked, self.first_unseen = now, self.people.next_fix
        if stages != [one.stage for one in (*self._timed, *self.searches)]:
            self._settle(plan)
            self.asked, self.deadlines_asked = min(self.asked, now + 1), now
            self.paint_asked = min(self.paint_asked, now + 1)
        if now >= self.deadlines_asked:
            self.deadlines_asked = now + self._check_deadlines(plan)

    def close(self, name: str, stage: str, who: str, note: str) -> None:
        """A person says that a step is done, or cancelled."""
        progress = self.progress.get(name)
        if progress and progress.is_open:
            progress.closed = {"t": round(self.alerts.now, 3), "who": who, "note": note}
            text = signed(f'"{name}" was {"closed" if stage == "done" else stage}', who, note)
            progress.end(stage, f"task_{stage}", text, who=who, note=note)
            self.reconsider()

    def current(self, alert: Alert) -> Alert:
        """An alert on a task as things are now."""
        progress = self.progress.get(alert["task"])
        if progress is None or alert["cause"] != "late":
            return alert
        return alert | progress.measures() | _lateness(progress)

    def describe(self, name: str, plan: Plan, started: float | None) -> dict[str, Any]:
        progress, due = self.progress[name], self.due(name)
        described = plan.described[name] | {"state": progress.stage, "needs": plan.needs[name]}
        for key in "began", "ended", "closed":
            if (value := getattr(progress, key)) is not None:
                described[key] = value
        if due < math.inf:
            described |= (
                {"due": due} if started is None else {"due": due, "deadline": due - started}
            )
        if isinstance(progress.step, Choice):
            return described | {"taken": progress.taken}
        return described | progress.measures() | {"members": progress.members}

    def _new(self, step: Step, plan: Plan) -> Progress:
        if isinstance(step, Task):
            return (Search if step.covers else Timed)(step, plan, self.crews)
        return Progress(step, plan, self.crews)

    def _counted_since(self, search: Search, old: Progress | None) -> int:
        """The strides that do not count for a search that an edit has added or changed.

        It may be written down after its work has begun. But ground that was searched is then to
        be searched again, and a line may have been walked on the way to somewhere else.
        """
        if isinstance(old, Search) and old.task.at == search.task.at:
            return old.since
        is_new_work = search.task.at in self.searched or not search.landmark.outline
        return self.strides.count if is_new_work else 0

    def _has_timed(self) -> bool:
        return any(isinstance(one, Timed) and one.is_open for one in self.progress.values())

    def _look_at_timed(self, plan: Plan) -> float:
        assert self._waits is not None
        wait, busy = math.inf, None
        for task in self._timed:
            if waits_for := self._waits[task.name]:
                if busy is None:
                    at_work = [t.numbers for t in self._timed if t.ready and t.stage == "active"]
                    busy = np.concatenate([task.numbers[:0], *at_work])
                task.busy = busy
            wait = min(wait, task.look(waits_for))
        self._watch_crews()
        return wait

    def _look_at_searches(self) -> float:
        assert self._waits is not None
        wait = math.inf
        self.strides.advance(self.people)
        for search in self.searches:
            if search.is_held:
                search.since = self.strides.count
            elif search.stage != "cancelled":
                search.paint(self.strides)
                wait = min(wait, search.look(self._waits[search.name]))
        return max(wait, 1.0)

    def _watch_crews(self) -> None:
        """A crew must stay together while it works, and a stray is watched until back."""
        crews = {t.name: t.regulars for t in self._timed if t.regulars and t.ready and t.is_open}
        for name, members in self.people.crews.items():
            if name not in crews and any(self.alerts.get("separated", one) for one in members):
                crews[name] = members
        if crews != self.people.crews:
            self.people.set_crews(crews)

    def _settle(self, plan: Plan) -> None:
        """Draw what follows from the stages of the tasks."""
        waits = self._waits = {}
        for name, progress in self.progress.items():
            waits[name] = [n for n in plan.needs[name] if self.progress[n].stage not in _OVER]
            was_ready, progress.ready = progress.ready, not waits[name]
            if progress.is_open and isinstance(progress.step, Choice):
                self._choose(progress, progress.step)
            elif progress.is_open and progress.ready and not was_ready:
                self._call(progress, plan)
        passed_over = plan.passed_over({n for n, p in self.progress.items() if p.stage == "done"})
        for name, progress in self.progress.items():
            if name in passed_over and progress.is_open:
                progress.end("skipped", "task_skipped", f'"{name}" is no longer needed')
            elif name not in passed_over and progress.stage == "skipped":  # after an edit
                progress.stage, progress.ended = "waiting", None
        self._timed = [p for p in self.progress.values() if isinstance(p, Timed) and p.is_open]
        for task in self._timed:
            rivals = (self.progress[name] for name in plan.rivals[task.name])
            task.rival_is_due = any(rival.ready and rival.is_open for rival in rivals)
            task.busy = task.numbers[:0]
        for search in self.searches:
            rivals = (self.progress[name] for name in plan.rivals[search.name])
            search.is_held = search.stage == "waiting" and any(map(search.repeats, rivals))
        was_complete = self.complete
        self.complete = bool(plan.steps) and not any(p.is_open for p in self.progress.values())
        if self.complete and not was_complete:
            self.alerts.tell("plan_done", "plan", "the plan is complete")

    def _call(self, progress: Progress, plan: Plan) -> None:
        """Tell the team of a task that it need wait no longer."""
        task, needs = progress.step, [f'"{name}"' for name in plan.needs[progress.name]]
        assert isinstance(task, Task)
        if needs:
            members = plan.parties[task.party].members if task.party else []
            text = f'"{task.name}" can begin: {listing(needs)} {"are" if needs[1:] else "is"} done'
            text = f"{who}: {text}" if (who := task.party or task.squad) else text
            progress.tell("task_ready", text, squad=task.squad, members=members)
        self.alerts.clear("order", task.name, f'"{task.name}" is now in order')

    def _choose(self, progress: Progress, choice: Choice) -> None:
        branches = {self.progress[name].stage: name for name in reversed(choice.of)}
        progress.taken = branches.get("done") or branches.get("active")
        if "done" in branches:
            text = f'"{choice.name}" is done, by way of "{progress.taken}"'
            progress.end("done", "choice_made", text, branch=progress.taken)
        elif branches.keys() == {"cancelled"}:
            progress.end("cancelled", "task_cancelled", f'no way is left for "{choice.name}"')
        else:
            progress.stage = "active" if progress.taken else "waiting"

    def _check_deadlines(self, plan: Plan) -> float:
        """Gives the seconds for which no deadline can come into question."""
        needed: dict[str, float] = {}  # the least seconds of work left, through each step's end
        wait = math.inf
        for name, progress in self.progress.items():
            if not progress.is_open:
                needed[name] = 0 if progress.stage in _OVER else math.inf
                continue
            before, left = max((needed[n] for n in plan.needs[name]), default=0), progress.work_left
            needed[name] = max(before, left) if progress.stage == "active" else before + left
            if isinstance(progress.step, Choice):
                needed[name] = min(needed[branch] for branch in progress.step.of)
            spare = self.due(name) - self.alerts.now
            wait = min(wait, self._check_deadline(progress, spare, needed[name]))
        return wait

    def _check_deadline(self, progress: Progress, spare: float, needed: float) -> float:
        name, alerts = progress.name, self.alerts
        if spare < 0.001:
            alerts.clear("at_risk", name, f'"{name}" has reached its deadline')
            progress.report("late", **_lateness(progress))
            return math.inf
        alerts.clear("late", name, f'"{name}" has been given more time')
        # Work is counted up to the latest fix, so that of a slow device seems behind.
        margin = _MARGIN + (2 * progress.interval if isinstance(progress, Timed) else 0)
        if needed <= spare:
            alerts.clear("at_risk", name, f'"{name}" can be done in time again')
        elif spare + margin < needed < math.inf:
            text = f'"{name}" will be late: it needs {duration(needed)} and has {duration(spare)}'
            progress.report("at_risk", text, progress.members)
        if alerts.get("at_risk", name):
            return min(spare, max(needed / 20, CALM))
        return spare if needed == math.inf else min(spare, max(spare + margin - needed, 1.0))


def _lateness(progress: Progress) -> dict[str, Any]:
    text, missing = f'"{progress.name}" is late', progress.missing()
    if missing:
        text += f": {listing(missing)} {'are' if missing[1:] else 'is'} not there"
    elif isinstance(progress, Search):
        text += f": {progress.share:.0%} is covered"
    return {"text": text, "members": missing or progress.members}
