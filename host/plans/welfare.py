"""Deviations that are about a person: a device gone silent, or a member far from the others."""

import numpy as np

from host.arrays import Ints
from host.plans.journal import Journal, listing
from host.plans.plan import Plan
from host.plans.sightings import Sightings, View

LEAST_SILENCE = 20.0  # seconds
MISSED_FIXES = 7  # in a row: losing a fifth of all fixes does that once in 80,000
UNKNOWN_RATE_SILENCE = 150.0  # seconds, for a device that has reported once or never
TO_SEPARATE = 8.0  # seconds of evidence
_REJOINED = 0.8  # share of the limit within which a separated member is back


class Welfare:
    state = ("silent", "joined", "strays")

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.silent: list[str] = []
        self.joined: dict[str, bool] = {}  # members of parties who have been with their party
        self.strays: dict[str, list[str]] = {}  # from a task's crew, each with the rest of it

    def check_silence(
        self, plan: Plan, view: View, seen: Sightings, elapsed: float, duties: dict[str, str]
    ) -> None:
        journal, roster = self.journal, view.roster
        limit = np.maximum(MISSED_FIXES * seen.interval, LEAST_SILENCE)
        limit = np.where(seen.fixes < 3, np.maximum(limit, UNKNOWN_RATE_SILENCE), limit)
        quiet = journal.now - seen.latest
        overdue = quiet >= (limit if plan.silence is None else plan.silence)
        overdue[view.tick.subject] = False
        silent = []
        for number in np.flatnonzero(overdue).tolist():
            silent.append(name := roster.names[number])
            if not journal.stands("silent", name):
                text, fix = f"{name} has gone silent", seen.last_fix(number)
                journal.report("silent", name, text, duties.get(name), subject=name, last_fix=fix)
        if elapsed >= (plan.silence or UNKNOWN_RATE_SILENCE):
            for name in (name for party in plan.parties.values() for name in party.members):
                if name not in roster.numbers or np.isnan(quiet[roster.numbers[name]]):
                    silent.append(name)
                    text = f"{name} has not been heard from since the plan began"
                    journal.report("silent", name, text, None, subject=name)
        for name in sorted(set(self.silent).difference(silent)):
            journal.clear("silent", name, f"{name} is no longer silent")
        self.silent = silent

    def check_separation(
        self, plan: Plan, view: View, crews: list[list[str]], duties: dict[str, str]
    ) -> None:
        """A declared party must stay together throughout, and any other crew while it works."""
        declared = set()
        for party in plan.parties.values():
            declared.update(party.members)
            apart = plan.apart if party.apart is None else party.apart
            gaps = self._gaps(view, party.members, apart)
            is_a_body = list(gaps.values()).count(0) > 1
            for name, gap in gaps.items():
                if gap == 0 and is_a_body:
                    self.joined[name] = True
                if name in self.joined:
                    self._judge(name, gap, apart, f'party "{party.name}"', duties)

        for name in sorted(self.joined.keys() - declared):
            del self.joined[name]
            self.journal.clear("separated", name, f"{name} is no longer in a party")

        for crew in crews:
            far = [n for n, gap in self._gaps(view, crew, plan.apart).items() if gap > plan.apart]
            # Several who leave together are a team that has split.
            if len(far) == 1 and far[0] not in declared:
                self.strays.setdefault(far[0], [name for name in crew if name != far[0]])
        for name, mates in list(self.strays.items()):
            row, others = view.rows([name]), view.rows(mates)
            if len(row) and len(others):
                gap = _nearest(view, row[0], others)
                if self._judge(name, gap, plan.apart, listing(mates), duties) == 0:
                    del self.strays[name]

    def _gaps(self, view: View, members: list[str], apart: float) -> dict[str, float]:
        """How far each member who is present stands from the main body; 0 within it."""
        rows = view.rows(members)
        if len(rows) == 0:
            return {}
        labels = view.clusters(rows, _REJOINED * apart)
        is_main = labels == labels[np.argmax(np.bincount(labels)[labels])]
        main = rows[is_main]
        gaps = dict.fromkeys(view.names(main), 0.0)
        for row in rows[~is_main]:
            gaps[view.roster.names[view.tick.subject[row]]] = _nearest(view, row, main)
        return gaps

    def _judge(
        self, name: str, gap: float, apart: float, rest: str, duties: dict[str, str]
    ) -> float:
        apart_before = self.journal.stands("separated", name)
        is_far = gap > apart * (_REJOINED if apart_before else 1)
        proof = self.journal.weigh("separated", name, 1 if is_far else -1, TO_SEPARATE)
        if proof == 1:
            text = f"{name} is separated from {rest}, by {gap:.0f} m"
            self.journal.report("separated", name, text, duties.get(name), subject=name)
        elif proof == 0:
            self.journal.clear("separated", name, f"{name} is back with {rest}")
        return proof


def _nearest(view: View, row: int, others: Ints) -> float:
    x, y = view.tick.x, view.tick.y
    return float(np.hypot(x[others] - x[row], y[others] - y[row]).min())
