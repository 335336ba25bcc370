"""Events for teams that form and part."""

from itertools import pairwise
from typing import Any

import numpy as np

from host.arrays import Ints, grown, run_starts
from host.cues.resample import NEVER
from host.ticks import Roster, Ticks
from host.watching import Block, Event

LOOK_EVERY = 4000  # milliseconds; a team is told of once two looks in a row agree on it
MAX_NAMES = 12


class TeamEvents:
    """A watcher. A team is known by the sum of a hash of each member, and someone alone by 0."""

    state = ("looked", "seen", "told")

    def __init__(self, activities: tuple[str, ...]) -> None:
        self.activities = activities
        self.looked = NEVER
        self.seen = np.zeros(0, np.int64)
        self.told = np.zeros(0, np.int64)

    def status(self) -> dict[str, Any]:
        return {}

    def watch(self, block: Block) -> list[Event]:
        ticks, roster = block.ticks, block.roster
        self.seen, self.told = grown(self.seen, len(roster)), grown(self.told, len(roster))
        events = []
        for start, end in pairwise(run_starts(ticks.time).tolist()):
            if "team" in ticks.labels and ticks.time[start] >= self.looked + LOOK_EVERY:
                self.looked, tick = int(ticks.time[start]), ticks[start:end]
                events += self._look(tick[tick.labels["team"] >= 0], roster)
        return events

    def _look(self, tick: Ticks, roster: Roster) -> list[Event]:
        _, team, sizes = np.unique(tick.labels["team"], return_inverse=True, return_counts=True)
        sums = np.zeros(len(sizes), np.int64)
        np.add.at(sums, team, _hashed(tick.subject))
        mark = np.where(sizes > 1, sums, 0)[team]
        is_news = (mark == self.seen[tick.subject]) & (mark != self.told[tick.subject])
        self.seen[tick.subject] = mark
        self.told[tick.subject[is_news]] = mark[is_news]
        rows = np.flatnonzero(np.isin(team, team[is_news]))
        rows = rows[np.argsort(team[rows], kind="stable")]
        starts = run_starts(team[rows]).tolist()
        return [self._event(tick, rows[start:end], roster) for start, end in pairwise(starts)]

    def _event(self, tick: Ticks, rows: Ints, roster: Roster) -> Event:
        members = [roster.names[subject] for subject in tick.subject[rows]]
        *others, last = members
        if len(members) > MAX_NAMES:
            others, last = members[:MAX_NAMES], f"{len(members) - MAX_NAMES} more"
        text = f"{', '.join(others)} and {last} are a team" if others else f"{last} is alone"
        details = {"team": int(tick.labels["team"][rows[0]]), "members": members}
        if self.activities:
            activity = self.activities[np.bincount(tick.labels["activity"][rows]).argmax()]
            text, details["activity"] = f"{text} ({activity})", activity
        return Event(self.looked / 1000, "team" if others else "alone", text, details)


def _hashed(subjects: Ints) -> Ints:
    """Two rounds of multiplying and folding, so that sums over different sets seldom agree."""
    mixed = (subjects + 1) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D
    return mixed ^ mixed >> 32
