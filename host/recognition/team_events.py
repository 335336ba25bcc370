"""Events for teams that form and part."""

from itertools import pairwise
from typing import Any

import numpy as np

from host.arrays import Ints, grown, run_starts
from host.cues.resample import NEVER
from host.recognition.parties import Parties
from host.ticks import Roster, Ticks, latest_rows, team_name
from host.watching import Block, Event

LOOK_EVERY = 4000  # milliseconds; a team is told of once it has not changed from one to the next
MAX_NAMES = 12
# Of a subject: its latest row, its team at the last look, and the team that was last told of.
_TEAM, _ACTIVITY, _EXPIRES, _SEEN, _TOLD = range(5)


class TeamEvents:
    """A watcher. A team is known by the sum of a hash of each member, and someone alone by -1.

    It looks only when a label has changed, and once more after that.
    """

    state = ("anchor", "due", "changed", "subjects", "parties")

    def __init__(self, activities: tuple[str, ...]) -> None:
        self.activities = activities
        self.anchor = NEVER  # of the looks: the first row's time
        self.due: Ints = np.zeros(0, np.int64)  # the looks that are still to be taken
        self.changed: Ints = np.zeros(0, np.int64)  # the teams that did so at the last look
        self.subjects: Ints = np.zeros((0, _TOLD + 1), np.int64)
        self.parties = Parties()

    def status(self) -> dict[str, Any]:
        return {}

    def watch(self, block: Block) -> list[Event]:
        for entry in block.entries:
            if entry.kind == "plan":
                self.parties.declare(entry.time, entry.details.get("parties") or {})
        if "team" not in block.ticks.labels:
            return []
        self.subjects = grown(self.subjects, len(block.roster), -1)
        ticks = block.ticks
        activity = ticks.labels["activity"] if self.activities else ticks.time * 0
        rows = np.column_stack([ticks.labels["team"], activity, ticks.expires])
        self._plan_looks(ticks)

        looks, self.due = np.split(self.due, [np.searchsorted(self.due, block.until, "right")])
        events, done = [], 0
        for look, end in zip(looks, np.searchsorted(ticks.time, looks, "right"), strict=True):
            self.subjects[ticks.subject[done:end], :_SEEN], done = rows[done:end], end
            events += self._look(int(look), block.roster)
        self.subjects[ticks.subject[done:], :_SEEN] = rows[done:]
        return events

    def _plan_looks(self, ticks: Ticks) -> None:
        if len(ticks) == 0:
            return
        self.anchor = int(ticks.time[0]) if self.anchor == NEVER else self.anchor
        team = ticks.labels["team"]
        before = latest_rows(ticks.subject, ticks.time, ticks.subject, ticks.time - 1)
        changed = team != np.where(before < 0, self.subjects[ticks.subject, _TEAM], team[before])
        looks = ticks.time[changed] + (self.anchor - ticks.time[changed]) % LOOK_EVERY
        self.due = np.unique(np.concatenate([self.due, looks, looks + LOOK_EVERY]))

    def _look(self, time: int, roster: Roster) -> list[Event]:
        team, seen, told = (self.subjects[:, column] for column in (_TEAM, _SEEN, _TOLD))
        changed = np.union1d(team[team != seen], seen[team != seen])
        steady, self.changed, seen[:] = np.setdiff1d(self.changed, changed), changed, team
        here = np.flatnonzero(np.isin(team, steady[steady >= 0]))
        here = here[self.subjects[here, _EXPIRES] >= time]
        here = here[np.argsort(team[here], kind="stable")]
        events = []
        for start, end in pairwise(run_starts(team[here]).tolist()):
            members = here[start:end]
            mark = _hashed(members).sum() if len(members) > 1 else -1
            if (told[members] != mark).any():
                told[members] = mark
                events.append(self._event(time, members, roster))
        return events

    def _event(self, time: int, subjects: Ints, roster: Roster) -> Event:
        members = sorted(roster.names[subject] for subject in subjects)
        *others, last = members
        if len(members) > MAX_NAMES:
            others, last = members[:MAX_NAMES], f"{len(members) - MAX_NAMES} more"
        text = f"{', '.join(others)} and {last} are a team" if others else f"{last} is alone"
        team = int(self.subjects[subjects[0], _TEAM])
        details = {"team": team_name(team, self.parties.names), "members": members}
        if self.activities:
            activity = self.activities[np.bincount(self.subjects[subjects, _ACTIVITY]).argmax()]
            text, details["activity"] = f"{text} ({activity})", activity
        return Event(time / 1000, "team" if others else "alone", text, details)


def _hashed(subjects: Ints) -> Ints:
    """Two rounds of multiplying and folding, so that sums over different sets seldom agree."""
    mixed = (subjects + 1) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D
    return mixed ^ mixed >> 32
