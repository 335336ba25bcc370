"""A plan being carried out: its edits, its start, and what people do to its tasks."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from host.alerts.groups import Rules
from host.alerts.people import People
from host.alerts.standing import signature, signed
from host.errors import InputError
from host.plans.deadlines import Deadlines
from host.plans.plan import Plan, Task, parse_plan
from host.plans.roll_call import RollCall
from host.plans.schedule import Schedule
from host.recording import Landmarks
from host.ticks import Ticks
from host.watching import Entry


class Execution:
    state = ("source", "deadlines", "roll_call", "schedule")

    def __init__(
        self,
        people: People,
        landmarks: Landmarks,
        names: Mapping[str, Sequence[str]],
        zone: str | None,
    ) -> None:
        self.people, self.alerts = people, people.alerts
        self.landmarks, self.names = landmarks, names
        self.deadlines = Deadlines(zone)
        self.roll_call = RollCall(people, self.deadlines)
        self.schedule = Schedule(people, self.deadlines.of_step)
        self.plan: Plan | None = None
        self._text = ""
        self._reassigned: dict[str, list[str | None]] = {}  # by task: the written party, the new

    @property
    def source(self) -> dict[str, Any]:
        """What the plan is made from."""
        return {"text": self._text, "reassigned": self._reassigned}

    @source.setter
    def source(self, saved: dict[str, Any]) -> None:
        self._text, self._reassigned = saved["text"], saved["reassigned"]
        self.people.rules = self._parse()
        self.schedule.adopt(self.plan)

    def load(self, ticks: Ticks) -> None:
        """After `People.load`."""
        self.schedule.crews.load(ticks)
        self.schedule.first_unseen = min(self.schedule.first_unseen, self.people.next_fix)

    def next_look(self) -> float:
        is_running = self.plan is not None and self.deadlines.started is not None
        return min(self.schedule.next_look() if is_running else math.inf, self.roll_call.asked)

    def look(self, has_news_of_people: bool) -> None:
        if has_news_of_people or self.roll_call.asked <= self.alerts.now:
            self.roll_call.look(self.plan)
        elif self.plan:
            self.schedule.look(self.plan)

    def take(self, entry: Entry) -> None:
        if entry.kind in _ENTRIES:
            _ENTRIES[entry.kind](self, entry)

    def describe(self) -> dict[str, Any] | None:
        plan, started = self.plan, self.deadlines.started
        if plan is None:
            return None
        return {
            "started": started,
            "zone": plan.document.zone or self.deadlines.zone,
            "steps": [self.schedule.describe(name, plan, started) for name in plan.steps],
            "parties": {name: party.members for name, party in plan.parties.items()},
            "returns": self.roll_call.describe(plan),
        }

    def _parse(self) -> Rules:
        """Make the plan from its source. Gives what it says of alerts on people."""
        self.plan = None
        if self._text:
            parties = {task: party for task, (_, party) in self._reassigned.items()}
            self.plan = parse_plan(self._text, self.landmarks, self.names, reassigned=parties)
        return self.plan.rules if self.plan else Rules()

    def _revise(self, afresh: bool = False) -> None:
        self.people.set_rules(self._parse())
        self.deadlines.adopt(self.plan, self.alerts.now, self.roll_call.overdue())
        self.schedule.adopt(self.plan, afresh)
        self.roll_call.asked = self.alerts.now
        if self.plan is None:
            self.people.set_crews({})

    def _adopt(self, entry: Entry) -> None:
        text = entry.details.get("text") or ""
        try:
            plan = parse_plan(text, self.landmarks, self.names) if text else None
        except InputError as error:  # the landmarks or the model have changed since it was written
            self.alerts.tell("bad_plan", "plan", str(error))
            return
        tasks = {task.name: task.party for task in plan.tasks} if plan else {}
        self._text = text
        self._reassigned = {
            name: [written, party]
            for name, (written, party) in self._reassigned.items()
            if plan and party in plan.parties and tasks.get(name, "") == written
        }
        self._revise()

    def _start(self, _: Entry) -> None:
        self.deadlines.started, self._reassigned = self.alerts.now, {}
        self.alerts.tell("plan_started", "plan", "the plan has started")
        self._revise(afresh=True)

    def _close(self, entry: Entry) -> None:
        stage = "done" if entry.kind == "close" else "cancelled"
        self.schedule.close(entry.details["task"], stage, *signature(entry))

    def _reassign(self, entry: Entry) -> None:
        name, party = entry.details["task"], entry.details["party"]
        task = self.plan.steps.get(name) if self.plan else None
        if not (self.plan and isinstance(task, Task) and party in self.plan.parties):
            return
        self._reassigned[name] = [self._reassigned.get(name, [task.party])[0], party]
        self._revise()
        who, note = signature(entry)
        text = signed(f'"{name}" was given to {party}', who, note)
        progress = self.schedule.progress[name]
        progress.hand_over()
        progress.tell("task_reassigned", text, party=party, who=who, note=note)
        progress.lift(text, ("order", "size", "abandoned"))


_ENTRIES: dict[str, Callable[[Execution, Entry], None]] = {
    "plan": Execution._adopt,
    "start": Execution._start,
    "close": Execution._close,
    "cancel": Execution._close,
    "reassign": Execution._reassign,
}
