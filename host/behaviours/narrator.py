"""The watcher that runs every behaviour's bank and puts its events into words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from host.arrays import Ints, run_starts
from host.behaviours.banks import NOBODY, Change, Lanes
from host.behaviours.definitions import BLANK, Definitions
from host.behaviours.learned import Learned, Scored
from host.behaviours.observations import Written
from host.errors import InputError
from host.recording import Landmarks
from host.ticks import Poses, Roster
from host.watching import Block, Event

if TYPE_CHECKING:
    from host.recognition.model import Model

_MOST_TICKS = 256  # in a stretch, which holds a lane throughout for all who are seen in it
_MOST_ROWS = 6000
_VERBS = {"started": "starts", "completed": "completes", "abandoned": "abandons"}


class Narrator:
    """Tells the behaviours of a file, or else those that a model learned.

    Events depend on the ticks alone, and not on how they are cut into blocks.
    """

    state = ("first", "latest", "source", "banks")

    def __init__(
        self,
        tick_ms: int,
        definitions: Definitions | None,
        landmarks: Landmarks | None = None,
        model: "Model | None" = None,
    ) -> None:
        self.tick = tick_ms
        self.first: int | None = None  # the time of tick number 0
        self.latest: int | None = None  # of the last tick taken, unless nobody was there
        self.source: Written | Learned
        if definitions:
            self.source = Written(definitions, tick_ms, landmarks or {})
        elif model and model.behaviours:
            self.source = Learned(model, model.behaviours)
        else:
            raise InputError("the model has learned no behaviours: give --behaviours FILE")
        self.banks = [Lanes(table) for table in self.source.tables]

    def watch(self, block: Block) -> list[Event]:
        return self.follow(self.source.rows(block), block.roster, block.until)

    def status(self) -> dict[str, Any]:
        return {}

    def follow(self, ticks: Poses | Scored, roster: Roster, until: int) -> list[Event]:
        """Take what the source has made of the next ticks."""
        times = self._times(ticks.time, until)
        size = min(max(_MOST_ROWS * len(times) // max(len(ticks), 1), 1), _MOST_TICKS)
        events = []
        for start in range(0, len(times), size):
            part = times[start : start + size]
            low, high = np.searchsorted(ticks.time, [part[0], part[-1] + 1])
            events += self._stretch(part, ticks[low:high], roster)
        return sorted(
            events, key=lambda e: (e.t, e.details["subject"], e.details.get("object", ""))
        )

    def forecasts(self, roster: Roster) -> list[dict[str, Any]]:
        """Each execution in progress, with its chance of completing and the seconds until then."""
        return [
            self._event(bank, change, roster).details
            for bank in self.banks
            for change in bank.in_progress(self.latest or 0)
        ]

    def _times(self, seen: Ints, until: int) -> Ints:
        """The ticks to step through: those with rows, and the first of each empty stretch."""
        busy = seen[run_starts(seen)[:-1]].tolist()
        known = busy if self.latest is None else [self.latest, *busy]
        if self.first is None and busy:
            self.first = busy[0]
        self.latest = known[-1] if known and known[-1] + self.tick > until else None
        following = {time + self.tick for time in known if time + self.tick <= until}
        return np.array(sorted(following.union(busy)), np.int64)

    def _stretch(self, times: Ints, rows: Any, roster: Roster) -> list[Event]:
        counts = (times - (self.first or 0)) // self.tick
        seen = self.source.sight(times, rows, roster)
        return [
            self._event(bank, change, roster)
            for bank, sightings in zip(self.banks, seen, strict=True)
            for change in bank.run(times, counts, sightings)
        ]

    def _event(self, bank: Lanes, change: Change, roster: Roster) -> Event:
        table, subject = bank.table, roster.names[change.subject]
        squad = roster.squads[change.subject]
        sentence, place = self.source.describe(table, change.kind, squad)
        details: dict[str, Any] = {"subject": subject, "behaviour": table["name"], **place}
        if change.other != NOBODY:
            details["object"] = roster.names[change.other]
        if sentence:
            text = BLANK.sub(lambda blank: details[blank[1]], sentence)
        else:
            text = f"{subject} {_VERBS[change.kind]} {table['name'].replace('_', ' ')}"
        if change.kind == "started":
            details["probability"] = round(change.chance, 3)
            details["expected_in"] = round(change.seconds, 2)
        return Event(change.time / 1000, change.kind, text, details)
