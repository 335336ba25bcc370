"""When tasks and parties are due, by the plan's start and the site's clocks."""

import math
from collections.abc import Collection
from typing import Any

from host.plans.plan import Plan
from host.plans.times import by_the_clock

_JUST_PAST = 7200.0  # seconds: whoever writes "17:00" at 17:05 does not mean tomorrow


class Deadlines:
    """A time of day is the first one after the start, or after it was written if that was later."""

    state = ("started", "written")

    def __init__(self, zone: str | None) -> None:
        self.zone = zone
        self.started: float | None = None
        self.written: dict[str, list[Any]] = {}  # the value, when it was written, when it falls

    def adopt(self, plan: Plan | None, now: float, overdue: Collection[str]) -> None:
        """A party that is overdue stays so when the plan is started again."""
        before, self.written = self.written, {}
        if plan is None:
            self.started = None
            return
        values = {f"step {name}": step.deadline for name, step in plan.steps.items()}
        values |= {f"party {name}": party.due for name, party in plan.parties.items()}
        for key, value in values.items():
            is_same = key in before and before[key][0] == value
            if is_same and key.startswith("party") and key.removeprefix("party ") in overdue:
                self.written[key] = before[key]
            elif value is not None:
                when = before[key][1] if is_same else now
                self.written[key] = [value, when, self._falls(value, when, plan)]

    def of_step(self, name: str) -> float:
        return float(self.written.get(f"step {name}", [math.inf])[-1])

    def of_party(self, name: str) -> float:
        return float(self.written.get(f"party {name}", [math.inf])[-1])

    def _falls(self, value: float | str, written: float, plan: Plan) -> float:
        if not isinstance(value, str):
            return math.inf if self.started is None else self.started + value
        since = written if self.started is None else max(self.started, written - _JUST_PAST)
        return by_the_clock(value, since, plan.document.zone or self.zone)
