"""Tracks written by hand, played to the watcher of people and plans with no model in between."""

from dataclasses import dataclass, field, fields
from itertools import pairwise

import numpy as np

from host import snapshot
from host.cues.gate import Gate
from host.plans.monitor import PlanWatcher
from host.positions import Positions
from host.recording import Landmark
from host.ticks import Roster, Ticks
from host.watching import Block, Entry

NAMES = {"activity": ("still", "sweep")}
LANDMARKS = {
    "base": Landmark(0, 0),
    "hut": Landmark(300, 0),
    "ford": Landmark(-300, 0),
    "field": Landmark(0, 300, ((-100, 200), (100, 200), (100, 400), (-100, 400))),
    "trail": Landmark(700, 0, line=((500, 0), (700, 0), (700, 200))),
}


def plan(*tasks, more=""):
    """The text of a plan, with tasks as the insides of inline tables."""
    return f"task = [{','.join('{' + task + '}' for task in tasks)}]\n{more}"


def party(members, more="", name="p"):
    return f'[[party]]\nname = "{name}"\nmembers = {list(members)}\n{more}\n'


def team(letter, size, way):
    return {f"{letter}{number}": way for number in range(size)}


def along(way, t):
    """A way is {time: place}, with places as complex numbers."""
    return np.interp(t, list(way), list(way.values())) + 0j


@dataclass
class Scene:
    """Those whose names start alike are a team and a squad. Times are seconds from `epoch`."""

    seconds: float
    epoch: float = 0
    roster: Roster = field(default_factory=Roster)
    rows: list = field(default_factory=list)
    entries: list = field(default_factory=list)
    activity: object = np.zeros_like  # a function of time
    confidence: float = 0.9
    landmarks: dict = field(default_factory=lambda: LANDMARKS)
    zone: str = "UTC"

    def walk(self, every=1, at=None, accuracy=np.nan, **ways):
        """Fixes along each way, at a rate or at given times. Companions are 2 m apart."""
        for name, way in ways.items():
            t = np.arange(0, self.seconds, every) if at is None else np.asarray(at, float)
            self.fixes(name, t, along(way, t) + 2.0 * len(self.roster), accuracy)
        return self

    def fixes(self, name, t, place, accuracy=np.nan):
        number, place = self.roster.enrol(name, name[0]), np.asarray(place, complex)
        time = np.rint((np.asarray(t) + self.epoch) * 1000)
        self.rows.append(Positions.of(number, time, place.real, place.imag, accuracy=accuracy))
        return self

    def enter(self, t, kind, subject=None, **details):
        number = None if subject is None else self.roster.enrol(subject, subject[0])
        self.entries.append(Entry(round((t + self.epoch) * 1000), kind, number, details))
        return self

    def follow(self, text, t=0):
        return self.enter(t, "plan", text=text).enter(t, "start")

    def play(self, until=None, cuts=()):
        """The events. At each cut the watcher is saved, and restored into a new one."""
        events, self.watcher = [], PlanWatcher(self.landmarks, NAMES, self.zone)
        for block in self.blocks([*cuts, self.seconds if until is None else until]):
            events += self.watcher.watch(block)
            if len(cuts):
                saved = snapshot.save(self.watcher)
                self.watcher = PlanWatcher(self.landmarks, NAMES, self.zone)
                snapshot.restore(self.watcher, saved)
        self.status = self.watcher.status()
        return events

    def blocks(self, ends):
        positions = Positions.join([Positions.of([], [], [], []), *self.rows])
        positions = positions[np.lexsort((positions.subject, positions.time))]
        ticks, entries = self._ticks(positions), sorted(self.entries, key=lambda entry: entry.time)
        trusted, blocks = Gate().check(positions) > 0, []
        for begin, end in pairwise([-(2**60), *(round((t + self.epoch) * 1000) for t in ends)]):
            rows = slice(*positions.time.searchsorted([begin, end], "right"))
            due = [entry for entry in entries if begin < entry.time <= end]
            parts = ticks[rows], {}, positions[rows], trusted[rows], due
            blocks.append(Block(end, self.roster, *parts))
        return blocks

    def _ticks(self, positions):
        columns = dict.fromkeys((one.name for one in fields(Ticks)), np.zeros(len(positions)))
        teams = np.array([ord(name[0]) for name in self.roster.names], int)
        activity = self.activity(positions.time / 1000 - self.epoch).astype(int)
        labels = {"team": teams[positions.subject], "activity": activity}
        confidence = {column: np.full(len(positions), self.confidence) for column in labels}
        given = {"time": positions.time, "subject": positions.subject}
        return Ticks(**columns | given | {"labels": labels, "confidence": confidence})


def times(events, kind, task=None):
    """When events of a kind, or deviations of a cause, were told."""
    return [
        e.t
        for e in events
        if (e.details["cause"] if e.kind == "deviation" else e.kind) == kind
        and task in (None, e.details["task"])
    ]


def causes(events):
    return [e.details["cause"] for e in events if e.kind == "deviation"]


def keys(events):
    return [e.details["key"] for e in events if e.kind == "deviation"]
