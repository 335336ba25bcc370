"""Alerts on people: from what is found of each, and from what their devices say."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from host.alerts import places
from host.alerts.findings import CLOCK, FIX, GROUP, follow, wake
from host.alerts.kinds import AT_BASE, HEARD, KINDS, SEPARATED, SILENT, duration, listing
from host.alerts.standing import Alert, Alerts
from host.alerts.tracks import LONG_SILENCE, NEVER, PERSON
from host.arrays import Floats, Ints, grown
from host.ticks import Roster
from host.watching import Block, Entry

_CROWD = 10  # so many without a party, falling quiet together, are one alert
_LEAST_QUIET, _MISSED_TWO = 10.0, 2.2  # seconds and mean gaps: quiet, though not yet silent
_RECOVERED = 5.0  # points of charge above the limit


class Group(NamedTuple):
    """People who should stay together: a party, or the crew of a task."""

    name: str
    members: Sequence[str] = ()
    apart: float = 75.0  # metres
    stationary: float = 1200.0  # seconds
    base: Floats | None = None
    is_crew: bool = False


class Rules(NamedTuple):
    """The first group gives the limits of everyone who is in no other."""

    groups: Sequence[Group] = (Group(""),)
    silence: float | None = None  # seconds, in place of each device's habit
    battery: float = 15.0  # percent


class People:
    state = ("packed", "awake", "group_names", "crews", "duties", "together", "excused")

    def __init__(self, alerts: Alerts) -> None:
        self.alerts, self.roster, self.rules = alerts, Roster(), Rules()
        self.table, self.clock = PERSON[:0].copy(), CLOCK.copy()
        self.awake: Ints = np.zeros(0, np.int64)
        self.members: Ints = np.zeros(0, np.int64)  # of each group in turn
        self.group_names = [""]
        self.crews: dict[str, list[str]] = {}  # by task
        self.excused = NEVER  # the end of the host's latest outage
        self.duties: dict[str, str] = {}  # each person's latest task
        self.together: dict[str, int] = {}  # how many fell quiet under each shared alert
        self._fixes, self._row = np.zeros(0, FIX), 0
        self._is_object, self._is_grouped = np.zeros(0, bool), False
        self._laid_out: tuple[Any, Any, list[Group]] = (None, None, [])

    @property
    def packed(self) -> dict[str, Any]:
        names = self.roster.names  # so that a restored watcher can give its status at once
        return {"people": self.table.tobytes(), "clock": self.clock.tobytes(), "names": names}

    @packed.setter
    def packed(self, saved: dict[str, Any]) -> None:
        self.table = np.frombuffer(bytearray(saved["people"]), PERSON.dtype)
        self.clock = np.frombuffer(bytearray(saved["clock"]), CLOCK.dtype)
        self.roster, self._is_object, self._is_grouped = Roster(), np.zeros(0, bool), False
        for name in saved["names"]:
            self.roster.enrol(name)

    @property
    def groups(self) -> list[Group]:
        """The parties, and then the crews, less whoever is in an earlier group."""
        if self._laid_out[0] is not self.rules or self._laid_out[1] is not self.crews:
            groups = list(self.rules.groups)
            taken = {name for group in groups for name in group.members}
            for task, crew in self.crews.items():
                members = [name for name in crew if name not in taken]
                groups.append(groups[0]._replace(name=task, members=members, is_crew=True))
                taken.update(members)
            self._laid_out = self.rules, self.crews, groups
        return self._laid_out[2]

    @property
    def next_fix(self) -> float:
        """The time of the block's first fix that has not been taken."""
        return float(self._times[self._row]) if self._row < len(self._fixes) else math.inf

    def load(self, block: Block) -> None:
        """Hold a block's fixes, for `advance` to take."""
        self.roster = block.roster
        if len(self._is_object) != len(self.roster) or not self._is_grouped:
            self._is_object = np.array(self.roster.is_object, bool)
            self.table = grown(self.table, len(self.roster), PERSON[0])
            self.awake = grown(self.awake, len(self.table))
            self._regroup()
        positions = block.positions
        fixes = np.empty(len(positions), FIX)
        fixes["t"], fixes["who"] = positions.time / 1000, positions.subject
        fixes["x"], fixes["y"], fixes["accuracy"] = positions.x, positions.y, positions.accuracy
        fixes["trusted"] = block.trusted
        self._fixes = fixes[~self._is_object[positions.subject]] if self._is_object.any() else fixes
        self._times, self._row = self._fixes["t"], 0

    def advance(self, until: float) -> bool:
        """Go on to a time. False if it stopped short: someone is new, or in or out of base."""
        while True:
            self._row, is_news = follow(
                self.table,
                self.awake,
                self._groups,
                self.members,
                self._bases,
                self.clock,
                self._fixes,
                self._row,
                until,
            )
            if not is_news:
                self.alerts.now = until
                return True
            self.alerts.now = float(self.clock["now"][0])
            if self._tell_findings() & (AT_BASE | HEARD):
                return False

    def set_rules(self, rules: Rules) -> None:
        self.rules = rules
        self._regroup()
        self.clock["silence"] = math.nan if rules.silence is None else rules.silence
        self._wake(np.flatnonzero(self.table["first"] > NEVER))

    def set_crews(self, crews: dict[str, list[str]]) -> None:
        self.crews = crews
        self._regroup()
        self._wake(np.flatnonzero(self.table["told"] & SEPARATED))

    def take(self, entry: Entry) -> None:
        """Act on an entry, if it is about people."""
        if handle := _ENTRIES.get(entry.kind):
            handle(self, entry)

    def numbers(self, names: Sequence[str]) -> Ints:
        """Of those who are enrolled."""
        known = self.roster.numbers
        return np.array([known[name] for name in names if name in known], np.int64)

    def names(self, numbers: Ints) -> list[str]:
        return sorted(self.roster.names[number] for number in numbers.tolist())

    def lacking(self, names: Sequence[str], field: str) -> list[str]:
        """Those who have never been heard from (`first`), or are not at base (`at_base`)."""
        numbers = self.numbers(names)
        values = self.table[field][numbers]
        have = self.names(numbers[values > (NEVER if field == "first" else 0)])
        return sorted(set(names).difference(have))

    def report(self, cause: str, about: str, members: list[str], **details: Any) -> None:
        alert = {"cause": cause, "members": members, "party": None, **details}
        if about == members[0] and cause != "overdue":
            alert |= {"subject": about, "task": self.duties.get(about)}
        if "subject" in alert and (person := self._person(about)) is not None and person["group"]:
            group = self.groups[person["group"]]
            alert["party"] = None if group.is_crew else group.name or None
        alert = self.current(alert)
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
        facts["gap"] = round(float(person["gap"]))
        facts["still"] = duration(now - person["stay_began"]) if person["t"] > NEVER else ""
        facts["silence"] = f"{has} been silent for {duration(now - heard)}"
        if (
            is_one
            and now - heard < person["patience"]
            and now - LONG_SILENCE >= person["t"] > NEVER
        ):
            facts["silence"] = f"has sent no usable position for {duration(now - person['t'])}"
        return facts

    def _person(self, name: str | None) -> Any:
        return self.table[self.roster.numbers[name]] if name in self.roster.numbers else None

    def _wake(self, numbers: Ints) -> None:
        asleep = numbers[~self.table["awake"][numbers]]
        for number in [*asleep.tolist(), *numbers[:1].tolist()]:
            wake(self.table, self.awake, self.clock, number, self.alerts.now)

    def _regroup(self) -> None:
        """Lay the groups out for the kernel. Whoever stays in a group keeps their place in it."""
        groups, table = self.groups, self.table
        names = [f"{group.is_crew} {group.name}" for group in groups]
        self._groups = np.repeat(GROUP, len(groups))
        bases = [np.zeros((0, 2)) if group.base is None else group.base for group in groups]
        self._bases, spans = places.joined(bases)
        now_in, lists, end = np.zeros(len(table), np.int32), [], 0
        for index, (group, span) in enumerate(zip(groups, spans, strict=True)):
            numbers = self.numbers(group.members)
            lists.append(numbers)
            now_in[numbers], begin, end = index, end, end + len(numbers)
            span = (0, 0) if group.base is None else span
            limits = group.apart, group.stationary, group.is_crew
            self._groups[index] = (begin, end, *span, *limits, NEVER)
        places_of = {name: index for index, name in enumerate(names)} | {"": 0}
        was_in = np.array([places_of.get(name, -1) for name in self.group_names])[table["group"]]
        moved = was_in != now_in
        for field in "guide", "apart_since", "joined", "separated", "left_behind":
            table[field][moved] = PERSON[field][0]
        table["group"], self.group_names = now_in, names
        self.members, self._is_grouped = np.concatenate(lists), True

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
                    self.report(cause, name, [name])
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
            party = None if group.is_crew else group.name or None
            self.report("silent", about, self.names(numbers), party=party)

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
        self._wake(numbers)

    def _outage(self, entry: Entry) -> None:
        until, table = entry.details["until"] / 1000, self.table
        was_heard = table["told"] & SILENT == 0
        self.excused = max(self.excused, until)
        table["excused"][was_heard] = np.maximum(table["excused"][was_heard], until)
        text = f"the host was down for {duration(until - entry.time / 1000)}"
        self.alerts.tell("outage", f"outage:{entry.time}", text, until=until)

    def _heartbeat(self, entry: Entry) -> None:
        if entry.subject is not None and not self._is_object[entry.subject]:
            person, now = self.table[entry.subject], entry.time / 1000
            person["heard"], person["quiet_together"] = max(person["heard"], now), False
            if person["first"] == NEVER:
                person["first"], person["patience"] = now, LONG_SILENCE
            wake(self.table, self.awake, self.clock, entry.subject, now)

    def _battery(self, entry: Entry) -> None:
        name, percent = self._name(entry), float(entry.details["percent"])
        limit = self.rules.battery + (_RECOVERED if self.alerts.get("battery", name) else 0)
        if percent <= limit and not entry.details.get("charging"):
            self.report("battery", name, [name], percent=percent)
        else:
            self.clear("battery", name)

    def _sos(self, entry: Entry) -> None:
        name, text = self._name(entry), entry.details.get("text")
        if (alert := self.alerts.get("sos", name)) and alert["withdrawn"]:
            self.alerts.clear("sos", name, f"{name} has sent a new SOS")
        self.report("sos", name, [name], message=f": {text}" if text else "", withdrawn=False)

    def _sos_withdrawn(self, entry: Entry) -> None:
        """It may have been withdrawn by mistake, so it still takes a person to clear it."""
        name = self._name(entry)
        if (alert := self.alerts.get("sos", name)) and not alert["withdrawn"]:
            message = f"{alert['message']} (withdrawn on the device)"
            self.report("sos", name, [name], message=message, withdrawn=True)
            text = f"{name}'s device has withdrawn its SOS"
            self.alerts.tell("sos_withdrawn", alert["key"], text, subject=name)

    def _name(self, entry: Entry) -> str:
        assert entry.subject is not None
        return self.roster.names[entry.subject]


_ENTRIES: dict[str, Callable[[People, Entry], None]] = {
    "outage": People._outage,
    "heartbeat": People._heartbeat,
    "battery": People._battery,
    "sos": People._sos,
    "sos_withdrawn": People._sos_withdrawn,
}
