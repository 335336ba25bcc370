"""One step's way from waiting to done. What tasks of both kinds share is here."""

import math
from typing import Any

from host.alerts.kinds import listing
from host.alerts.standing import Alerts
from host.plans.crews import Crews
from host.plans.plan import Plan, Step, Task

CAUSES = ("at_risk", "late", "order", "size", "abandoned")


class Progress:
    """A choice needs no more than this."""

    state: tuple[str, ...] = ("stage", "ready", "members", "began", "ended", "closed", "taken")

    def __init__(self, step: Step, plan: Plan, crews: Crews) -> None:
        self.step, self.name, self.plan, self.crews = step, step.name, plan, crews
        self.people = crews.people
        self.alerts: Alerts = crews.people.alerts
        self.stage = "waiting"  # or active, done, skipped, cancelled
        self.ready = False  # all that it waits for is over
        self.members: list[str] = []
        self.began: float | None = None
        self.ended: float | None = None
        self.closed: dict[str, Any] | None = None  # by a person: who, when and why
        self.taken: str | None = None  # a choice's branch

    @property
    def is_open(self) -> bool:
        return self.stage in ("waiting", "active")

    @property
    def work_left(self) -> float:
        """The least seconds that it still takes."""
        return 0.0

    def carries_over_to(self, new: "Progress") -> bool:
        """Whether this still counts after an edit of the plan."""
        return type(new) is type(self)

    def look(self, waits_for: list[str]) -> float:
        """Judge it as things are. Gives the seconds after which to look, even with no fix."""
        return math.inf

    def missing(self) -> list[str]:
        """Those of its party who are not at it."""
        return []

    def measures(self) -> dict[str, Any]:
        """For its events and its status."""
        return {}

    def tell(self, kind: str, text: str, **details: Any) -> None:
        details = {"task": self.name, "members": self.members} | self.measures() | details
        self.alerts.tell(kind, f"task:{self.name}", text, **details)

    def report(self, cause: str, text: str, members: list[str]) -> None:
        party = self.step.party if isinstance(self.step, Task) else None
        details = {"task": self.name, "party": party, "members": members} | self.measures()
        self.alerts.report(cause, self.name, text, **details)

    def begin(self, members: list[str], waits_for: list[str], since: float = math.inf) -> None:
        """`since` is when the work began, if it has taken until now to show."""
        self.stage, self.began = "active", round(min(since, self.alerts.now), 3)
        self.set_members(members)
        self.tell(
            "task_started", text := f'{listing(members)} began "{self.name}"', began=self.began
        )
        self.alerts.clear("abandoned", self.name, f'"{self.name}" has been taken up again')
        if waits_for:
            awaited = listing([f'"{name}"' for name in waits_for])
            self.report("order", f"{text} before {awaited}", members)

    def stop(self, verb: str, abandoned_at: float | None) -> None:
        self.stage, who = "waiting", listing(self.members)
        self.tell("task_stopped", f'{who} {verb} "{self.name}"')
        self.alerts.clear("order", self.name, f'"{self.name}" is no longer being done out of order')
        if self.ready and abandoned_at is not None:
            text = f'{who} abandoned "{self.name}" at {min(abandoned_at, 0.99):.0%}'
            self.report("abandoned", text, self.members)

    def end(self, stage: str, kind: str, text: str, **details: Any) -> None:
        self.stage, self.ended = stage, round(self.alerts.now, 3)
        self.tell(kind, text, **details)
        self.lift(text)

    def hand_over(self) -> None:
        """Another party is to do it. Ground that is covered stays so."""
        if self.stage == "active":
            self.stage, self.members = "waiting", []

    def lift(self, why: str, causes: tuple[str, ...] = CAUSES) -> None:
        for cause in causes:
            self.alerts.clear(cause, self.name, f"alert lifted: {why}")

    def set_members(self, members: list[str]) -> None:
        self.members = members
        self.people.duties |= dict.fromkeys(members, self.name)
