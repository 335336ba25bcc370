"""The watcher of people and of the plan. It has no clock or file of its own."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from host.alerts.devices import DEVICE_ENTRIES
from host.alerts.groups import Rules
from host.alerts.people import People
from host.alerts.standing import Alerts, signed
from host.errors import InputError
from host.plans.deadlines import Deadlines
from host.plans.plan import Plan, Task, parse_plan
from host.plans.roll_call import RollCall
from host.plans.schedule import Schedule
from host.plans.search import Search
from host.recording import Landmarks
from host.watching import Block, Entry, Event


class PlanWatcher:
    """It takes its plan, the start and all that people do from entries, each at its own time."""

    state = ("source", "now", "alerts", "people", "deadlines", "roll_call", "schedule")

    def __init__(
        self, landmarks: Landmarks, names: Mapping[str, Sequence[str]], zone: str | None
    ) -> None:
        self.landmarks, self.names = landmarks, names
        self.alerts = Alerts()
        self.people = People(self.alerts)
        self.deadlines = Deadlines(zone)
        self.roll_call = RollCall(self.people, self.deadlines)
        self.schedule = Schedule(self.people, self.deadlines.of_step)
        self.plan: Plan | None = None
        self._text = ""
        self._reassigned: dict[str, list[str | None]] = {}  # by task: the written party, the new

    @property
    def now(self) -> float:
        return self.alerts.now

    @now.setter
    def now(self, seconds: float) -> None:
        self.alerts.now = seconds

    @property
    def source(self) -> dict[str, Any]:
        """What the plan is made from."""
        return {"text": self._text, "reassigned": self._reassigned}

    @source.setter
    def source(self, saved: dict[str, Any]) -> None:
        self._text, self._reassigned = saved["text"], saved["reassigned"]
        self.plan = self._parse(self._text)
        self.people.rules = self.plan.rules if self.plan else Rules()
        self.schedule.adopt(self.plan)
        self.alerts.events = []

    def watch(self, block: Block) -> list[Event]:
        self.people.load(block)
        self.schedule.crews.load(block.ticks)
        self.schedule.first_unseen = min(self.schedule.first_unseen, self.people.next_fix)
        for entry in block.entries:
            self._run(entry.time / 1000)
            if entry.kind in _ENTRIES:
                _ENTRIES[entry.kind](self, entry)
            elif entry.kind in DEVICE_ENTRIES:
                DEVICE_ENTRIES[entry.kind](self.people, entry)
        self._run(block.until / 1000)
        self.schedule.crews.read_labels(self.now)
        events, self.alerts.events = self.alerts.events, []
        return events

    def status(self) -> dict[str, Any]:
        shown = self.alerts.shown()
        alerts = [self.schedule.current(self.people.current(alert)) for alert in shown]
        if (plan := self.plan) is None:
            return {"alerts": alerts, "plan": None}
        started = self.deadlines.started
        progress = {
            "started": started,
            "zone": plan.document.zone or self.deadlines.zone,
            "steps": [self.schedule.describe(name, plan, started) for name in plan.steps],
            "parties": {name: party.members for name, party in plan.parties.items()},
            "returns": self.roll_call.describe(plan),
            "deviations": alerts,
        }
        return {"alerts": alerts, "plan": progress}

    def _run(self, until: float) -> None:
        """Take the fixes up to a time, and stop on the way for each look that is due."""
        people, schedule, roll_call = self.people, self.schedule, self.roll_call
        until = max(until, float(people.clock["now"][0]))
        while True:
            is_running = self.plan is not None and self.deadlines.started is not None
            look = schedule.next_look() if is_running else math.inf
            stop = max(min(look, roll_call.asked), float(people.clock["now"][0]))
            if not people.advance(min(stop, until)):
                roll_call.look(self.plan)
            elif stop > until:
                return
            elif roll_call.asked <= stop:
                roll_call.look(self.plan)
            elif self.plan:
                schedule.look(self.plan)

    def _parse(self, text: str) -> Plan | None:
        if not text:
            return None
        return parse_plan(text, self.landmarks, self.names, reassigned=self._reassigned)

    def _revise(self, afresh: bool = False) -> None:
        self.plan = self._parse(self._text)
        self.deadlines.adopt(self.plan, self.now, self.roll_call.overdue())
        self.people.set_rules(self.plan.rules if self.plan else Rules())
        self.schedule.adopt(self.plan, afresh)
        self.roll_call.asked = self.now

    def _adopt(self, entry: Entry) -> None:
        text = entry.details.get("text") or ""
        try:
            plan = parse_plan(text, self.landmarks, self.names) if text else None
        except InputError as error:  # the landmarks or the model have changed since it was written
            self.alerts.tell("bad_plan", "plan", str(error))
            return
        tasks = {task.name: task.party for task in plan.tasks} if plan else {}
        self._text, self._reassigned = (
            text,
            {
                name: [written, party]
                for name, (written, party) in self._reassigned.items()
                if plan and party in plan.parties and tasks.get(name, "") == written
            },
        )
        self._revise()

    def _refuse(self, entry: Entry) -> None:
        self.alerts.tell("bad_plan", "plan", entry.details["text"])

    def _start(self, _: Entry) -> None:
        self.deadlines.started, self._reassigned = self.now, {}
        self.alerts.tell("plan_started", "plan", "the plan has started")
        self._revise(afresh=True)

    def _close(self, entry: Entry) -> None:
        stage = "done" if entry.kind == "close" else "cancelled"
        self.schedule.close(entry.details["task"], stage, *_signature(entry))

    def _reassign(self, entry: Entry) -> None:
        name, party = entry.details["task"], entry.details["party"]
        task = self.plan.steps.get(name) if self.plan else None
        if not (self.plan and isinstance(task, Task) and party in self.plan.parties):
            return
        self._reassigned[name] = [self._reassigned.get(name, [task.party])[0], party]
        self._revise()
        who, note = _signature(entry)
        progress, text = (
            self.schedule.progress[name],
            signed(f'"{name}" was given to {party}', who, note),
        )
        progress.hand_over()
        progress.tell("task_reassigned", text, party=party, who=who, note=note)
        progress.lift(text, ("order", "size", "abandoned"))

    def _acknowledge(self, entry: Entry) -> None:
        self.alerts.acknowledge(entry.details["alert"], *_signature(entry))

    def _clear(self, entry: Entry) -> None:
        self.alerts.dismiss(entry.details["alert"], *_signature(entry))


_ENTRIES: dict[str, Callable[[PlanWatcher, Entry], None]] = {
    "plan": PlanWatcher._adopt,
    "bad_plan": PlanWatcher._refuse,
    "start": PlanWatcher._start,
    "close": PlanWatcher._close,
    "cancel": PlanWatcher._close,
    "reassign": PlanWatcher._reassign,
    "acknowledge": PlanWatcher._acknowledge,
    "clear": PlanWatcher._clear,
}


def _signature(entry: Entry) -> tuple[str, str]:
    return entry.details.get("who") or "", entry.details.get("note") or ""


def coverage_grids(watchers: Iterable[object]) -> dict[str, bytes]:
    """For each search task of an engine's watchers, what `coverage.shapes` takes."""
    return {
        name: progress.packed()
        for watcher in watchers
        if isinstance(watcher, PlanWatcher)
        for name, progress in watcher.schedule.progress.items()
        if isinstance(progress, Search)
    }
