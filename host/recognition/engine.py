"""Fixes or frames go in; labelled ticks and events come out. It has no clock, socket or file."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from host import snapshot
from host.arrays import Flags, run_starts
from host.chain.decoder import Backlog
from host.cues.resample import NEVER, Resampler
from host.cues.scene import Observer
from host.errors import InputError
from host.positions import NO_POSITIONS, Positions
from host.recognition.model import Model
from host.recognition.options import NO_LAG, Options
from host.recognition.stages import StageInputs
from host.recognition.teams import TeamIds
from host.recording import Landmarks
from host.ticks import Poses, Roster, Ticks
from host.watching import Block, Entry, Event, Watcher

_BLOCK = 2048  # rows whose cues are computed together: few enough to stay in the cache
_LARGEST = 1e15  # so that times and positions fit in integers


class Output(NamedTuple):
    ticks: Ticks
    events: list[Event]


class Engine:
    """Times are whole milliseconds. Labels do not depend on how the input is cut into calls."""

    state = (
        "resampler",
        "observer",
        "runs",
        "team_ids",
        "undecided",
        "positions",
        "entries",
        "parties",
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
        self.resampler = Resampler(model.sensing, round(options.hold * 1000), options.anchor)
        self.observer = Observer(self.tick, model.roles, model.objects, landmarks or {})
        self.runs = {
            name: stage.run(NO_LAG if name == "guess" else options, self.tick)
            for name, stage in model.stages.items()
        }
        self.team_ids = TeamIds()
        self.parties: list[str] = []  # every name so far, for `team_name`
        self.positions = NO_POSITIONS  # these two wait for the watchers
        self.entries: list[Entry] = []
        self.undecided = Backlog(tick=np.empty(0, np.int64), **vars(self.resampler.close(NEVER)))

    @property
    def roster(self) -> Roster:
        return self.observer.roster

    def enrol(self, name: str, squad: str = "", is_object: bool = False) -> int:
        """The number of a subject, who is added if new."""
        return self.observer.enrol(name, squad, is_object)

    def add(self, positions: Positions) -> Flags:
        """Take each subject's in the order of time. False marks those whose tick had closed."""
        subjects = positions.subject
        if subjects.min(initial=0) < 0 or subjects.max(initial=-1) >= len(self.roster):
            raise InputError("a subject's number must be one that enrol() gave")
        if self.watchers:
            self.positions = Positions.join([self.positions, positions])
        return self.resampler.add(positions)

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
        if not all((np.abs(column) < _LARGEST).all() for column in (ms, x, y)):
            raise InputError(f"the time and position of a fix must be numbers under {_LARGEST:g}")
        return self.add(Positions.of(subjects, np.rint(ms), x, y, heading=heading, **measures))

    def add_entries(self, entries: Iterable[Entry]) -> None:
        """Each takes effect in the block that holds its time, or else in the next."""
        self.entries = sorted([*self.entries, *entries], key=lambda entry: entry[0])

    def advance(self, now: int) -> Output:
        """Close the ticks that are at least the lateness old, and give the labels that are due."""
        self._observe(self.resampler.close(now - round(self.options.lateness * 1000)))
        ahead = self.options.ahead(self.tick)
        until = NEVER if ahead is None else self.resampler.closed - ahead * self.tick
        return self._decide(self.resampler.closed // self.tick, until)

    def finish(self) -> Output:
        """Close the ticks of all frames so far, and give every label that is left."""
        self._observe(self.resampler.close(self.resampler.horizon))
        return self._decide(None, self.resampler.closed)

    def save(self) -> bytes:
        return snapshot.save(self)

    def restore(self, saved: bytes) -> None:
        """Go on from where an engine with the same model, options and watchers was saved."""
        snapshot.restore(self, saved)

    def status(self) -> dict[str, Any]:
        """What the watchers say stands now, as JSON data."""
        return {key: value for one in self.watchers for key, value in one.status().items()}

    def _observe(self, poses: Poses) -> None:
        self.undecided.append(poses.time // self.tick, **vars(poses))
        starts = run_starts(poses.time)
        cuts = starts[run_starts(starts[:-1] // _BLOCK)]
        stretch = self.model.spacing / (self.options.spacing or self.model.spacing)
        for begin, end in pairwise(cuts):
            scene = self.observer.observe(poses[begin:end], pair_up="team" in self.runs)
            evidence = StageInputs(scene, self.model.custom, stretch)
            for stage, run in self.runs.items():
                cues = evidence.cues(
                    stage, self.model.names.get("activity", ()), self.model.behaviours
                )
                evidence.beliefs[stage] = run.step(cues, scene)
            if "guess" in self.runs:
                self.runs["guess"].pull(None, len(scene))  # nobody waits for its labels

    def _decide(self, now: int | None, until: int) -> Output:
        due = int(np.searchsorted(self.undecided["time"], until, "right"))
        names = [name for name in self.undecided.columns if name != "tick"]
        poses = Poses(**{name: self.undecided[name][:due].copy() for name in names})
        self.undecided.head += due

        rows = np.flatnonzero(self.observer.is_subject(poses))
        ticks = Ticks(**vars(poses), labels={}, confidence={}, forced=np.zeros(due, np.bool_))
        for column in self.model.columns:
            label, confidence, forced = self.runs[column].pull(now, len(rows))
            if column == "team":
                label = self.team_ids.name(poses.time[rows], poses.subject[rows], label)
            ticks.labels[column], ticks.confidence[column] = np.full(due, -1), np.zeros(due)
            ticks.labels[column][rows], ticks.confidence[column][rows] = label, confidence
            ticks.forced[rows] |= forced

        self.live = ticks  # of the last call, with the labels of that moment
        return Output(ticks, self._watch(ticks, until) if until > NEVER else [])

    def _watch(self, ticks: Ticks, until: int) -> list[Event]:
        entries = [Entry(*entry) for entry in self.entries if entry[0] <= until]
        del self.entries[: len(entries)]
        if not self.watchers:
            return []
        due = self.positions.time <= until
        positions, self.positions = self.positions[due], self.positions[~due]
        positions = positions[np.lexsort((positions.subject, positions.time))]
        trusted = np.ones(len(positions), np.bool_)
        block = Block(until, self.roster, ticks, {}, positions, trusted, entries)
        events = [event for watcher in self.watchers for event in watcher.watch(block)]
        return sorted(events, key=lambda event: event.t)
