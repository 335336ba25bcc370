"""The watcher that runs every behaviour's bank and puts its events into words."""

from typing import Any

import numpy as np

from host.arrays import Ints
from host.behaviours import tables
from host.behaviours.definitions import BLANK, Behaviour, Definitions
from host.behaviours.lanes import NOBODY, Change, Lanes, Smoother
from host.behaviours.observations import Stretch, sightings
from host.cues import places
from host.errors import InputError
from host.recording import Landmarks
from host.ticks import Event, Poses, Roster

_MOST_TICKS = 128  # in a stretch, which holds a lane throughout for all who are seen in it
_MOST_ROWS = 20_000
_VERBS = {"started": "starts", "completed": "completes", "abandoned": "abandons"}


class Narrator:
    """Events depend on the ticks alone, and not on how they are cut into blocks."""

    kept = ("first", "latest", "smoother", "banks")

    def __init__(
        self, tick_ms: int, definitions: Definitions, landmarks: Landmarks | None = None
    ) -> None:
        self.tick = tick_ms
        self.landmarks = landmarks or {}
        self.first: int | None = None  # the time of tick number 0
        self.latest: int | None = None  # of the last tick taken, unless nobody was there
        self.smoother = Smoother(tables.kalman_table(definitions, tick_ms / 1000))
        self.written: list[Behaviour] = []
        self.banks: list[Lanes] = []
        for name, behaviour in tables.placed(definitions, self.landmarks):
            try:
                places.require([behaviour.place] if behaviour.place else [], self.landmarks)
            except InputError:
                raise tables.no_place(name, behaviour) from None
            table = tables.written_table(name, behaviour, definitions.smoothing, tick_ms / 1000)
            self.written.append(behaviour)
            self.banks.append(Lanes(table))

    def watch(self, ticks: Poses, roster: Roster, until: int) -> list[Event]:
        times = self._times(ticks.time, until)
        size = int(np.clip(_MOST_ROWS * len(times) // max(len(ticks), 1), 1, _MOST_TICKS))
        events = []
        for start in range(0, len(times), size):
            part = times[start : start + size]
            low, high = np.searchsorted(ticks.time, [part[0], part[-1] + 1])
            events += self._stretch(part, ticks[low:high], roster)
        return sorted(events, key=lambda event: (event.t, event.details["subject"]))

    def forecasts(self, roster: Roster) -> list[dict[str, Any]]:
        """Each execution in progress, with its chance of completing and the seconds until then."""
        return [
            self._event(index, change, roster).details
            for index, bank in enumerate(self.banks)
            for change in bank.in_progress(self.latest or 0)
        ]

    def _times(self, seen: Ints, until: int) -> Ints:
        """The ticks to step through: those with rows, and the first of each empty stretch."""
        busy = np.unique(seen)
        known = busy if self.latest is None else np.append(self.latest, busy)
        if len(known) == 0:
            return known
        if self.first is None:
            self.first = int(busy[0])
        following = known + self.tick
        self.latest = int(known[-1]) if following[-1] > until else None
        return np.union1d(busy, following[following <= until])

    def _stretch(self, times: Ints, poses: Poses, roster: Roster) -> list[Event]:
        stretch = Stretch(poses, self.smoother.run(times, poses), roster)
        counts = (times - (self.first or 0)) // self.tick
        seen = [
            sightings(stretch, behaviour, bank.table, self.landmarks)
            for behaviour, bank in zip(self.written, self.banks, strict=False)
        ]
        return [
            self._event(index, change, roster)
            for index, bank in enumerate(self.banks)
            for change in bank.run(times, counts, seen[index])
        ]

    def _event(self, index: int, change: Change, roster: Roster) -> Event:
        name = self.banks[index].table["name"]
        details: dict[str, Any] = {"subject": roster.names[change.subject], "behaviour": name}
        if change.other != NOBODY:
            details["object"] = roster.names[change.other]
        text = f"{details['subject']} {_VERBS[change.kind]} {name.replace('_', ' ')}"
        if index < len(self.written):
            behaviour, squad = self.written[index], roster.squads[change.subject]
            if behaviour.place:
                details["place"] = tables.landmark_for(behaviour, self.landmarks, squad)
            if sentence := getattr(behaviour, change.kind):
                text = BLANK.sub(lambda blank: details[blank[1]], sentence)
        if change.kind == "started":
            details["probability"] = round(change.chance, 3)
            details["expected_in"] = round(change.seconds, 2)
        return Event(change.time / 1000, change.kind, text, details)
