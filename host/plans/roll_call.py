"""Alerts that need a party's list: who has never been heard from, and who is not back in time."""

import math
from typing import Any

from host.alerts.people import People
from host.alerts.tracks import NEVER
from host.plans.deadlines import Deadlines
from host.plans.plan import Party, Plan

_FIRST_WORD = 150.0  # seconds from the start, unless the rest of the party report more slowly


class RollCall:
    state = ("asked", "out", "unheard")

    def __init__(self, people: People, deadlines: Deadlines) -> None:
        self.people, self.alerts, self.deadlines = people, people.alerts, deadlines
        self.asked = math.inf  # the next time to look
        self.out: dict[str, list[Any]] = {}  # by party: the time that it was due, and who is out
        self.unheard: list[str] = []  # what the alerts on those never heard from are about

    def overdue(self) -> list[str]:
        return [name for name, (_, members) in self.out.items() if members]

    def look(self, plan: Plan | None) -> None:
        parties = plan.parties if plan else {}
        for name in sorted(self.out.keys() - parties.keys()):
            del self.out[name]
            self.alerts.clear("overdue", name, f"{name} is no longer a party")
        self.asked = min(map(self._check_return, parties.values()), default=math.inf)
        self._check_unheard(plan)

    def describe(self, plan: Plan) -> dict[str, Any]:
        is_back = self.people.table["at_base"]
        back = {self.people.roster.names[number] for number in is_back.nonzero()[0].tolist()}
        return {
            name: {
                "base": party.base,
                "due": due if (due := self.deadlines.of_party(name)) < math.inf else None,
                "out": [member for member in party.members if member not in back],
            }
            for name, party in plan.parties.items()
            if party.base
        }

    def _check_return(self, party: Party) -> float:
        """Whoever has been back since the party was due may leave again."""
        name, due = party.name, self.deadlines.of_party(party.name)
        if due > self.alerts.now:
            self.out.pop(name, None)
            self.alerts.clear("overdue", name, f"{name} has been given more time")
            return due
        was_due, awaited = self.out.get(name, (None, []))
        awaited = [one for one in party.members if was_due != due or one in awaited]
        self.out[name] = [due, out := awaited and self.people.lacking(awaited, "at_base")]
        if out:
            self.people.report("overdue", name, out, party=name, base=party.base)
        else:
            self.people.clear("overdue", name)
        return math.inf

    def _check_unheard(self, plan: Plan | None) -> None:
        """The alert is a `silent` one: for each such member, or for a party that is all unheard."""
        people, started, unheard = self.people, self.deadlines.started, {}
        for party in plan.parties.values() if plan and started is not None else ():
            if not (missing := people.lacking(party.members, "first")):
                continue
            rest = people.table[people.numbers(party.members)]
            rest = rest[rest["first"] > NEVER]
            since = max(started or 0, people.excused, rest["first"].min() if len(rest) else NEVER)
            due = since + (people.rules.silence or float(rest["patience"].max(initial=_FIRST_WORD)))
            if due > self.alerts.now:  # look again soon, since their patience may shrink
                self.asked = min(self.asked, float(due), self.alerts.now + _FIRST_WORD)
            alerts: dict[str, list[str]] = {name: [] for name in missing}
            if len(rest) == 0 and len(missing) > 1:
                alerts = {f"party {party.name}": missing}
            for about, members in alerts.items():
                if due <= self.alerts.now or about in self.unheard:
                    unheard[about] = members, party.name
        for about in sorted(set(self.unheard) - unheard.keys()):
            people.clear("silent", about)
        for about, (members, name) in unheard.items():
            people.report("silent", about, members, party=name)
        self.unheard = list(unheard)
