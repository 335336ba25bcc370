"""The plan monitor: labelled ticks in, plan events out. It has no clock or file of its own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from host.formats.settings import parse_toml
from host.plans.course import Course
from host.plans.journal import Journal
from host.plans.plan import Document, Plan, Task
from host.plans.progress import Progress
from host.plans.sightings import Sightings
from host.plans.welfare import Welfare
from host.recording import Landmarks
from host.ticks import Roster, Ticks
from host.watching import Block, Event

_SECOND = 1000  # ms. No model's tick is longer, so each second has a tick if anyone is present
_DOZE = 32  # with nobody present, a step is this fraction of the time since anybody was


class Monitor:
    """Looks once a second, from the plan's start, at the first tick since it last looked.

    The plan starts at the first tick or, if the monitor `waits`, when `start` is called.
    """

    state = ("began", "looked", "attended", "journal", "sightings", "course", "welfare")

    def __init__(self, plan: Plan | None, waits: bool = False) -> None:
        self.plan, self._waits = plan, waits
        self.journal = Journal()
        self._reset(None)

    def start(self, at_ms: int) -> None:
        """Start the plan, from scratch if it is running."""
        self._reset(at_ms)

    def revise(self, plan: Plan | None) -> None:
        """Go on with an edited plan. Tasks and choices keep their progress by name."""
        self.plan = plan

    def follow(self, ticks: Ticks, roster: Roster, until: int) -> list[Event]:
        if self.began is None and not self._waits and len(ticks):
            self.start(int(ticks.time[0]))
        if self.plan is None or self.began is None:
            return []
        ticks = ticks[~np.array(roster.is_object, bool)[ticks.subject]]
        while True:
            first = int(np.searchsorted(ticks.time, self.looked + _SECOND))
            now = self._next_look(self.plan, int(ticks.time[first]) if first < len(ticks) else None)
            tick = ticks[first:first]
            if first < len(ticks) and ticks.time[first] < now + _SECOND:
                tick = ticks[first : int(np.searchsorted(ticks.time, ticks.time[first], "right"))]
                self.attended = now
            elif now + _SECOND > until + 1:
                break
            self._look(self.plan, tick, roster, now)
        events, self.journal.events = self.journal.events, []
        return events

    def status(self) -> dict[str, Any] | None:
        """The plan and its progress, as JSON data."""
        if self.plan is None:
            return None
        return {
            "started": None if self.began is None else self.began / 1000,
            "steps": [self._describe(self.plan, name) for name in self.plan.steps],
            "parties": {name: party.members for name, party in self.plan.parties.items()},
            "deviations": list(self.journal.standing.values()),
        }

    def _reset(self, began: int | None) -> None:
        self.began = began
        self.looked: int = (began or 0) - _SECOND
        self.attended = self.looked  # the latest look that found anyone
        self.journal = Journal()
        self.sightings = Sightings()
        self.course, self.welfare = Course(self.journal), Welfare(self.journal)

    def _next_look(self, plan: Plan, next_tick: int | None) -> int:
        """A second on, or more while the site is empty, but never past a tick or a deadline."""
        assert self.began is not None
        seconds = (self.looked - self.attended) // (_DOZE * _SECOND)
        if seconds > 1:
            elapsed = (self.looked - self.began) // _SECOND
            dues = [math.ceil(s.deadline or 0) - elapsed for s in plan.steps.values()]
            if next_tick is not None:
                dues.append((next_tick - self.looked) // _SECOND)
            seconds = min([seconds, *(due for due in dues if due > 0)])
        return self.looked + _SECOND * max(seconds, 1)

    def _look(self, plan: Plan, tick: Ticks, roster: Roster, now: int) -> None:
        assert self.began is not None
        self.looked, elapsed = now, (now - self.began) / 1000
        self.journal.now = (int(tick.time[0]) if len(tick) else now) / 1000
        if elapsed == 0:
            self.journal.tell("plan_started", "the plan has started")
        if self.course.progress.keys() != plan.steps.keys():
            self.course.adopt(plan)
        view, duties = self.sightings.note(tick, roster), self.course.duties
        self.course.advance(plan, view, elapsed)
        self.welfare.check_silence(plan, view, self.sightings, elapsed, duties)
        self.welfare.check_separation(plan, view, self.course.crews(), duties)

    def _describe(self, plan: Plan, name: str) -> dict[str, Any]:
        step, progress = plan.steps[name], self.course.progress.get(name, Progress())
        described = step.model_dump(exclude_none=True) | {"state": progress.state}
        described["needs"] = plan.needs[name]
        if not isinstance(step, Task):
            return described | {"taken": progress.taken}
        if step.at:
            described["within"] = plan.places[name].within
        return described | {"held": min(progress.held, step.lasts), "members": progress.members}


class PlanWatcher:
    """The monitor as a watcher, which takes its plan and its start from entries."""

    state = ("monitor",)

    def __init__(
        self, landmarks: Landmarks, names: Mapping[str, Sequence[str]], zone: str | None
    ) -> None:
        self.landmarks, self.names, self.zone = landmarks, names, zone
        self.monitor = Monitor(None, waits=True)

    def watch(self, block: Block) -> list[Event]:
        for entry in block.entries:
            if entry.kind == "plan":
                document = parse_toml(entry.details["text"], Document, "the plan")
                self.monitor.revise(Plan(document, self.landmarks, self.names))
            elif entry.kind == "start":
                self.monitor.start(entry.time)
        return self.monitor.follow(block.ticks, block.roster, block.until)

    def status(self) -> dict[str, Any]:
        return {"plan": self.monitor.status()}
