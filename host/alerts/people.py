"""Alerts on people: raised, worded and ended by what is found of each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from host.alerts.findings import CLOCK, FIX, check_bases, follow, wake
from host.alerts.groups import Rules, lay_out
from host.alerts.kinds import AT_BASE, HEARD, KINDS, SEPARATED, SILENT, duration, listing
from host.alerts.separation import UNANSWERED
from host.alerts.standing import Alert, Alerts
from host.alerts.tracks import LONG_SILENCE, NEVER, PERSON
from host.arrays import Ints, grown
from host.ticks import Roster
from host.watching import Block

_CROWD = 10  # so many without a party, falling quiet together, are one alert
_LEAST_QUIET, _MISSED_TWO = 10.0, 2.2  # seconds and mean gaps: quiet, though not yet silent


class People:
    """`table` has a `PERSON` for each number of the roster, and rows to spare."""

    state = ("crews", "packed", "awake", "duties", "together", "excused", "undated")

    def __init__(self, alerts: Alerts) -> None:
        self.alerts, self.roster = alerts, Roster()
        self.table, self.clock = PERSON[:0].copy(), CLOCK.copy()
        self.awake: Ints = np.zeros(0, np.int64)  # the first `clock["awake"]` are looked at
        self.rules, self.groups = Rules(), Rules().with_crews({})
        self.crews: dict[str, list[str]] = {}  # by task
        self.duties: dict[str, str] = {}  # each person's latest task
        self.together: dict[str, int] = {}  # how many fell quiet under each shared alert
        self.excused = NEVER  # the end of the host's latest outage
        self.undated = NEVER  # fixes before this are of a receiver that had no date yet
        self._fixes, self._row = np.zeros(0, FIX), 0
        self._is_object = np.zeros(0, bool)
        self._layout = lay_out(self.groups, self.numbers)

    @property
    def packed(self) -> dict[str, Any]:
        names = self.roster.names  # so that a restored watcher can give its status at once
        return {"people": self.table.view(np.uint8), "clock": self.clock.tobytes(), "names": names}

    @packed.setter
    def packed(self, saved: dict[str, Any]) -> None:
        """After `rules` and `crews`."""
        self.table = saved["people"].view(PERSON.dtype)
        self.clock = np.frombuffer(bytearray(saved["clock"]), CLOCK.dtype)
        self.roster, self._is_object = Roster(), np.zeros(0, bool)
        for name in saved["names"]:
            self.roster.enrol(name)
        self.groups = self.rules.with_crews(self.crews)
        self._layout = lay_out(self.groups, self.numbers)

    @property
    def now(self) -> float:
        return float(self.clock["now"][0])

    @property
    def next_fix(self) -> float:
        """The time of the block's first fix that has not been taken."""
        return float(self._times[self._row]) if self._row < len(self._fixes) else math.inf

    def load(self, block: Block) -> None:
        """Hold a block's fixes, for `advance` to take."""
        self.roster = block.roster
        if len(self._is_object) != len(self.roster):
            self._is_object = np.array(self.roster.is_object, bool)
            self.table = grown(self.table, len(self.roster), PERSON[0])
            self.awake = grown(self.awake, len(self.table))
            self._regroup()
        positions = block.positions
        fixes = np.empty(len(positions), FIX)
        fixes["t"], fixes["who"] = positions.time / 1000, positions.subject
        fixes["x"], fixes["y"], fixes["accuracy"] = positions.x, positions.y, positions.accuracy
        fixes["trusted"] = block.trusted
        for entry in block.entries:
            if entry.kind == "undated":
                self.undated = entry.details["until"] / 1000
        is_ignored = self._is_object[positions.subject] | (fixes["t"] < self.undated)
        self._fixes = fixes[~is_ignored] if is_ignored.any() else fixes
        self._times, self._row = self._fixes["t"], 0

    def advance(self, until: float) -> bool:
        """Go on to a time. False if it stopped short: someone is new, or in or out of base."""
        while True:
            self._row, is_news = follow(
                self.table, self.awake, *self._layout, self.clock, self._fixes, self._row, until
            )
            if not is_news:
                self.alerts.now = until
                return True
            self.alerts.now = self.now
            if self._tell_findings() & (AT_BASE | HEARD):
                return False

    def set_rules(self, rules: Rules) -> None:
        self.rules = rules
        self._regroup()
        check_bases(self.table, self._layout.groups, self._layout.bases)
        self.clock["silence"] = math.nan if rules.silence is None else rules.silence
        self.wake(np.flatnonzero(self.table["first"] > NEVER))

    def set_crews(self, crews: dict[str, list[str]]) -> None:
        self.crews = crews
        self._regroup()
        self.wake(np.flatnonzero(self.table["told"] & SEPARATED))

    def wake(self, numbers: Ints) -> None:
        """Have these looked at on the next second."""
        asleep = numbers[~self.table["awake"][numbers]]
        for number in [*asleep.tolist(), *numbers[:1].tolist()]:
            wake(self.table, self.awake, self.clock, number, self.alerts.now)

    def numbers(self, names: Sequence[str]) -> Ints:
        """Of those who are enrolled."""
        known = self.roster.numbers
        return np.array([known[name] for name in names if name in known], np.int64)

    def names(self, numbers: Ints) -> list[str]:
        return sorted(self.roster.names[number] for number in numbers.tolist())

    def lacking(self, names: Sequence[str], field: str) -> list[str]:
        """Those of whom a field of `PERSON` is still blank, with any who are not enrolled."""
        numbers = self.numbers(names)
        have = self.names(numbers[self.table[field][numbers] != PERSON[field]])
        return sorted(set(names).difference(have))

    def report(self, cause: str, about: str, members: Sequence[str] = (), **details: Any) -> None:
        """Raise or refresh an alert on one person or, with `members`, on several."""
        alert: Alert = {"cause": cause, "members": list(members) or [about], "party": None}
        if not members:
            person = self._person(about)
            party = None if person is None else self.groups[person["group"]].party
            alert |= {"subject": about, "task": self.duties.get(about), "party": party}
        alert = self.current(alert | details)
        self.alerts.report(alert.pop("cause"), about, alert.pop("text"), **alert)

    def clear(self, cause: str, about: str) -> None:
        if alert := self.alerts.get(cause, about):
            self.alerts.clear(cause, about, KINDS[cause].ending.format_map(self.facts(alert)))

    def current(self, alert: Alert) -> Alert:
        """An alert with its text and last fix as they are now."""
        if alert["cause"] not in KINDS:
            return alert
        alert = alert | {"text": KINDS[alert["cause"]].text.format_map(self.facts(alert))}
        person = self._person(alert.get("subject"))
        if person is not None and person["t"] > NEVER:
            fix = {name: round(float(person[name]), 3) for name in ("t", "x", "y", "accuracy")}
            alert["last_fix"] = {name: None if math.isnan(v) else v for name, v in fix.items()}
        return alert

    def facts(self, alert: Alert) -> dict[str, Any]:
        """What the texts in `KINDS` can use."""
        members, now = alert["members"], self.alerts.now
        is_one, who = len(members) == 1, listing(members)
        facts = alert | {"who": who, "is": "is" if is_one else "are"}
        has = "has" if is_one else "have"
        if alert["cause"] == "silent" and alert["party"] and not is_one:
            facts["who"] = f"{alert['party']}: {who}"
        numbers = self.numbers(members)
        heard = self.table["heard"][numbers].max(initial=NEVER)
        if heard == NEVER:
            return facts | {"silence": f"{has} not been heard from since the plan began"}
        person = self.table[numbers[0]]
        group = self.groups[person["group"]]
        others = [name for name in group.members if name not in members]
        facts["rest"] = listing(others) if group.is_crew or len(others) == 1 else group.name
        facts["gap"], facts["caveat"] = round(float(person["gap"])), ""
        mate = self._person(others[0]) if len(others) == 1 else None
        if mate is not None and mate["by_distance"] > 0 and now - mate["heard"] > UNANSWERED:
            # A phone that is paced by distance is as quiet at rest as when it is dead.
            quiet = duration(now - mate["heard"])
            facts["caveat"] = f"; or {others[0]}'s phone has died, as it was last heard {quiet} ago"
        facts["still"] = duration(now - person["stay_began"]) if person["t"] > NEVER else ""
        facts["silence"] = f"{has} been silent for {duration(now - heard)}"
        is_speaking = is_one and now - heard < person["patience"]
        if is_speaking and now - LONG_SILENCE >= person["t"] > NEVER:
            facts["silence"] = f"has sent no usable position for {duration(now - person['t'])}"
        return facts

    def _person(self, name: str | None) -> Any:
        return self.table[self.roster.numbers[name]] if name in self.roster.numbers else None

    def _regroup(self) -> None:
        """Whoever stays in a group keeps their place in it."""
        before, table = self.groups, self.table
        self.groups = self.rules.with_crews(self.crews)
        self._layout = layout = lay_out(self.groups, self.numbers)
        indices = {(group.name, group.is_crew): n for n, group in enumerate(self.groups)}
        was_in = np.array([indices.get((one.name, one.is_crew), -1) for one in before])[
            table["group"]
        ]
        sizes = layout.groups["end"] - layout.groups["begin"]
        table["group"] = 0
        table["group"][layout.members] = np.repeat(np.arange(len(sizes)), sizes)
        has_moved = was_in != table["group"]
        for field in "guide", "apart_since", "joined", "separated", "left_behind":
            table[field][has_moved] = PERSON[field][0]

    def _tell_findings(self) -> int:
        """Raise and end alerts by what has changed. Gives the bits that have."""
        table, any_change = self.table, 0
        numbers = np.flatnonzero(table["found"] != table["told"])
        fallen = numbers[table["found"][numbers] & ~table["told"][numbers] & SILENT > 0]
        for group in np.unique(table["group"][fallen]).tolist():
            self._fall_quiet_together(group)
        for number in sorted(numbers.tolist(), key=self.roster.names.__getitem__):
            name, person = self.roster.names[number], table[number]
            found, change = int(person["found"]), int(person["found"] ^ person["told"])
            person["told"], any_change = found, any_change | change
            for cause, kind in KINDS.items():
                if kind.finding & change & found:
                    self.report(cause, name)
                elif kind.finding & change:
                    self.clear(cause, name)
        for about in list(self.together):
            self._return_together(about)
        return any_change

    def _fall_quiet_together(self, index: int) -> None:
        """One alert for a whole party that has lost its signal, or for most of a crowd."""
        table, group, now = self.table, self.groups[index], self.alerts.now
        about = f"party {group.name}" if index else "many people"
        is_open = table["awake"] | (table["found"] & SILENT > 0)
        is_open &= (table["group"] == index) & (table["told"] & SILENT == 0)
        numbers = np.flatnonzero(is_open & (table["first"] > NEVER))
        people = table[numbers]
        quiet = now - np.maximum(people["heard"], people["excused"])
        has_missed = quiet > np.maximum(_MISSED_TWO * people["interval"], _LEAST_QUIET)
        has_missed &= (people["by_distance"] <= 0) & (people["gaps"] > 0)
        has_missed |= people["found"] & SILENT > 0
        if index:
            # Slow devices have missed nothing yet. It is enough that none has spoken since.
            lost = (people["heard"] + 1.5 * people["interval"])[has_missed].max()
            is_together = has_missed.sum() > 1 and (has_missed | (people["heard"] <= lost)).all()
        else:
            numbers = numbers[has_missed]
            is_together = len(numbers) >= max(_CROWD, len(people) / 2)
        if is_together and about not in self.together:
            table["quiet_together"][numbers] = True
            table["found"][numbers] |= SILENT
            table["told"][numbers] |= SILENT
            self.together[about] = len(numbers)
            self.report("silent", about, self.names(numbers), party=group.party)

    def _return_together(self, about: str) -> None:
        """Once half are heard again, the alert ends, and the rest have their usual time."""
        table, alert = self.table, self.alerts.standing[f"silent:{about}"]
        numbers = self.numbers(alert["members"])
        numbers = numbers[table["quiet_together"][numbers]]
        if len(numbers) > self.together[about] / 2:
            alert["members"] = self.names(numbers)
            return
        self.alerts.clear("silent", about, f"{alert['party'] or 'most'} can be heard again")
        del self.together[about]
        table["quiet_together"][numbers], table["excused"][numbers] = False, self.alerts.now
        table["found"][numbers] &= ~np.uint8(SILENT)
        table["told"][numbers] &= ~np.uint8(SILENT)
        self.wake(numbers)
