"""Fixes or frames go in; labelled ticks and events come out. It has no clock, socket or file."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from host import snapshot
from host.arrays import Flags, Floats
from host.cues.gate import Gate
from host.cues.resample import NEVER
from host.cues.scene import Observer
from host.errors import InputError
from host.frames import rounded
from host.positions import NO_POSITIONS, Positions
from host.recognition.by_fixes import FixRecogniser
from host.recognition.by_ticks import TickRecogniser
from host.recognition.model import Model
from host.recognition.options import NO_LAG, Options
from host.recognition.parties import Parties
from host.recognition.team_ids import CallNumbers
from host.recording import Landmarks
from host.ticks import Roster, Ticks
from host.watching import Block, Entry, Event, Watcher

_LARGEST = 1e15  # so that times and positions fit in integers


class Output(NamedTuple):
    ticks: Ticks
    events: list[Event]


class Engine:
    """Times are whole milliseconds. Labels do not depend on how the input is cut into calls."""

    state = (
        "observer",
        "declared",
        "call_numbers",
        "recogniser",
        "watched",
        "gate",
        "positions",
        "trusted",
        "entries",
        "watchers",
    )

    def __init__(
        self,
        model: Model,
        landmarks: Landmarks | None = None,
        options: Options = NO_LAG,
        watchers: Sequence[Watcher] = (),
    ) -> None:
        self.model, self.options, self.watchers = model, options, list(watchers)
        self.tick = model.sensing.tick
        self.observer = Observer(self.tick, model.roles, model.objects, landmarks or {})
        self.declared, self.call_numbers = Parties(), CallNumbers()
        kind = FixRecogniser if model.sensing.sample else TickRecogniser
        self.recogniser = kind(model, options, self.observer, self.declared)
        self.gate = Gate()
        self.positions = NO_POSITIONS  # these three wait for the watchers
        self.trusted = np.empty(0, np.bool_)
        self.entries: list[Entry] = []
        self.watched = NEVER  # the end of the last block
        self.live = self.recogniser.nothing  # the last call's ticks, with the labels of that moment

    @property
    def parties(self) -> list[str]:
        """Every name so far, for `team_name`."""
        return self.declared.names

    @property
    def closed(self) -> int:
        """The time of the latest closed tick."""
        return self.recogniser.closed

    @property
    def roster(self) -> Roster:
        return self.observer.roster

    def enrol(self, name: str, squad: str = "", is_object: bool = False) -> int:
        """The number of a subject, who is added if new."""
        number = self.observer.enrol(name, squad, is_object)
        self.call_numbers.draw(number, name)
        return number

    def add(self, positions: Positions) -> Flags:
        """Take each subject's in the order of time. False marks those whose tick had closed."""
        subjects = positions.subject
        if subjects.min(initial=0) < 0 or subjects.max(initial=-1) >= len(self.roster):
            raise InputError("a subject's number must be one that enrol() gave")
        verdicts = subjects[:0]
        if self.watchers or self.model.sensing.sample:  # labels at ticks need neither
            positions = rounded(positions, self.model.sensing.unit)
            verdicts = self.gate.check(positions)
        if self.watchers:
            self.positions = Positions.join([self.positions, positions])
            self.trusted = np.append(self.trusted, verdicts > 0)
        return self.recogniser.add(positions, verdicts)

    def add_fixes(
        self,
        subjects: ArrayLike,
        ms: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        heading: ArrayLike | None = None,
        **measures: ArrayLike,
    ) -> Flags:
        """As `add`, for one fix or many. `measures` are `accuracy`, `speed` and `course`."""
        if not (np.abs(ms) + np.abs(x) + np.abs(y) < _LARGEST).all():
            raise InputError(f"the time and position of a fix must be numbers under {_LARGEST:g}")
        return self.add(Positions.of(subjects, np.rint(ms), x, y, heading=heading, **measures))

    def add_entries(self, entries: Iterable[Entry]) -> None:
        """Each takes effect in the block that holds its time, or else in the next."""
        self.entries = sorted([*self.entries, *entries], key=lambda entry: entry[0])

    def advance(self, now: int) -> Output:
        """Close the ticks that are at least the lateness old. Give those that are now settled."""
        return self._close(now - round(self.options.lateness * 1000), last=False)

    def finish(self) -> Output:
        """Close the ticks of all positions so far, and settle every label that is left."""
        return self._close(self.recogniser.horizon, last=True)

    def save(self) -> bytes:
        return snapshot.save(self)

    def restore(self, saved: bytes) -> None:
        """Go on from where an engine with the same model, options and watchers was saved."""
        snapshot.restore(self, saved)

    def status(self) -> dict[str, Any]:
        """What the watchers say stands now, as JSON data."""
        return {key: value for one in self.watchers for key, value in one.status().items()}

    def _close(self, until: int, last: bool) -> Output:
        opened, self.watched = self.watched + 1, max(self.watched, until)
        entries = [Entry(*entry) for entry in self.entries if entry[0] <= self.watched]
        del self.entries[: len(entries)]
        for entry in entries:
            if entry.kind == "plan":
                self.declared.declare(max(entry.time, opened), entry.details.get("parties") or {})
        parts = self.recogniser.close(until)
        self.live = Ticks.join([ticks for ticks, _ in parts] or [self.recogniser.nothing])
        self.call_numbers.apply(self.live)
        events = self._watch(entries, [scores for _, scores in parts]) if self.watchers else []
        if not self.options.settles:
            return Output(self.live, events)
        return Output(self.call_numbers.apply(self.recogniser.settle(last)), events)

    def _watch(self, entries: list[Entry], parts: list[dict[str, Floats]]) -> list[Event]:
        due = self.positions.time <= self.watched
        rows = np.flatnonzero(due)
        rows = rows[np.lexsort((self.positions.subject[rows], self.positions.time[rows]))]
        positions, trusted = self.positions[rows], self.trusted[rows]
        self.positions, self.trusted = self.positions[~due], self.trusted[~due]
        stages = parts[0] if parts else ()
        scores = {name: np.concatenate([part[name] for part in parts]) for name in stages}
        block = Block(self.watched, self.roster, self.live, scores, positions, trusted, entries)
        events = [event for watcher in self.watchers for event in watcher.watch(block)]
        return sorted(events, key=lambda event: event.t)
