"""The watcher of people and of the plan. It has no clock or file of its own."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from host.alerts.devices import DEVICE_ENTRIES
from host.alerts.groups import Rules
from host.alerts.people import People
from host.alerts.standing import Alerts, signature
from host.recording import Landmarks
from host.watching import Block, Entry, Event

if TYPE_CHECKING:
    from host.plans.execution import Execution


class PlanWatcher:
    """It takes its plan, the start and all that people do from entries, each at its own time."""

    state = ("has_ended", "has_had_plan", "execution", "alerts", "people")

    def __init__(
        self, landmarks: Landmarks, names: Mapping[str, Sequence[str]], zone: str | None
    ) -> None:
        self.landmarks, self.names, self.zone = landmarks, names, zone
        self.alerts = Alerts()
        self.people = People(self.alerts)
        self.execution: Execution | None = None
        self.has_ended = False

    @property
    def has_had_plan(self) -> bool:
        return self.execution is not None

    @has_had_plan.setter
    def has_had_plan(self, has: bool) -> None:
        self.people.rules, self.execution = Rules(), self._new_execution() if has else None

    def watch(self, block: Block) -> list[Event]:
        self.people.load(block)
        if self.execution:
            self.execution.load(block.ticks)
        for entry in block.entries:
            self._run(entry.time / 1000)
            if self.execution is None and entry.kind in ("plan", "start"):
                self.execution = self._new_execution()
                self.execution.load(block.ticks[block.ticks.time > entry.time])
            self._take(entry)
        self._run(block.until / 1000)
        if self.execution:
            self.execution.schedule.crews.read_labels(self.alerts.now)
        events, self.alerts.events = self.alerts.events, []
        return events

    def status(self) -> dict[str, Any]:
        alerts = [self.people.current(alert) for alert in self.alerts.shown()]
        if self.execution is None or (plan := self.execution.describe()) is None:
            return {"alerts": alerts, "plan": None}
        alerts = [self.execution.schedule.current(alert) for alert in alerts]
        return {"alerts": alerts, "plan": plan | {"deviations": alerts}}

    def _new_execution(self) -> "Execution":
        from host.plans.execution import Execution  # slow to import, and alerts do without

        return Execution(self.people, self.landmarks, self.names, self.zone)

    def _run(self, until: float) -> None:
        """Take the fixes up to a time, and stop on the way for each look that is due."""
        people, execution = self.people, self.execution
        until = max(until, people.now)  # an entry that comes late takes effect now
        while not self.has_ended:
            stop = max(execution.next_look() if execution else math.inf, people.now)
            has_news = not people.advance(min(stop, until))
            if stop > until and not has_news:
                return
            if execution:
                execution.look(has_news)

    def _take(self, entry: Entry) -> None:
        if entry.kind in DEVICE_ENTRIES:
            DEVICE_ENTRIES[entry.kind](self.people, entry)
        elif entry.kind == "acknowledge":
            self.alerts.acknowledge(entry.details["alert"], *signature(entry))
        elif entry.kind == "clear":
            self.alerts.dismiss(entry.details["alert"], *signature(entry))
        elif entry.kind == "end":
            self.has_ended = True
        elif entry.kind == "bad_plan":
            self.alerts.tell("bad_plan", "plan", entry.details["text"])
        elif self.execution:
            self.execution.take(entry)


def coverage_grids(watchers: Iterable[object]) -> dict[str, bytes]:
    """For each search task of an engine's watchers, what `coverage.shapes` takes."""
    return {
        search.name: search.packed()
        for watcher in watchers
        if isinstance(watcher, PlanWatcher) and watcher.execution
        for search in watcher.execution.schedule.searches
    }
