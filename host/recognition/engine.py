"""Fixes or frames go in; labelled ticks and events come out. It has no clock, socket or file."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from host import snapshot
from host.arrays import Flags, Floats, run_starts
from host.chain.decoder import Backlog
from host.cues.gate import Gate
from host.cues.resample import NEVER, Resampler
from host.cues.scene import Observer
from host.errors import InputError
from host.positions import NO_POSITIONS, Positions
from host.recognition.classifier import Labels
from host.recognition.model import Model
from host.recognition.options import NO_LAG, Options
from host.recognition.stages import STAGES, StageInputs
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
        "live_ids",
        "settled_ids",
        "unsettled",
        "watched",
        "gate",
        "positions",
        "trusted",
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
            name: stage.run(options if name in model.deciders.values() else NO_LAG, self.tick)
            for name, stage in model.stages.items()
        }
        self.live_ids, self.settled_ids = TeamIds(), TeamIds()
        self.parties: list[str] = []  # every name so far, for `team_name`
        nobody = self.resampler.close(NEVER)
        self.unsettled = Backlog(tick=np.empty(0, np.int64), **vars(nobody))
        self.gate = Gate()
        self.positions = NO_POSITIONS  # these three wait for the watchers
        self.trusted = np.empty(0, np.bool_)
        self.entries: list[Entry] = []
        self.watched = NEVER  # the end of the last block
        none = Labels(np.empty(0, np.int64), np.empty(0), np.empty(0, np.bool_))
        self._no_ticks = self._ticks(nobody, dict.fromkeys(model.columns, none), self.live_ids)
        self.live = self._no_ticks  # the last call's ticks, with the labels of that moment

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
            self.trusted = np.append(self.trusted, self.gate.check(positions) > 0)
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
        """Close the ticks that are at least the lateness old. Give those that are now settled."""
        events = self._close(now - round(self.options.lateness * 1000))
        return Output(self._settle(self.resampler.closed // self.tick), events)

    def finish(self) -> Output:
        """Close the ticks of all positions so far, and settle every label that is left."""
        events = self._close(self.resampler.horizon)
        return Output(self._settle(None), events)

    def save(self) -> bytes:
        return snapshot.save(self)

    def restore(self, saved: bytes) -> None:
        """Go on from where an engine with the same model, options and watchers was saved."""
        snapshot.restore(self, saved)

    def status(self) -> dict[str, Any]:
        """What the watchers say stands now, as JSON data."""
        return {key: value for one in self.watchers for key, value in one.status().items()}

    def _close(self, until: int) -> list[Event]:
        poses = self.resampler.close(until)
        if self.options.settles:
            self.unsettled.append(poses.time // self.tick, **vars(poses))
        starts = run_starts(poses.time)
        cuts = starts[run_starts(starts[:-1] // _BLOCK)]
        parts = [self._label(poses[begin:end]) for begin, end in pairwise(cuts)]
        self.live = Ticks.join([ticks for ticks, _ in parts] or [self._no_ticks])
        self.watched = max(self.watched, until)
        entries = [Entry(*entry) for entry in self.entries if entry[0] <= self.watched]
        del self.entries[: len(entries)]
        return self._watch(entries, [scores for _, scores in parts]) if self.watchers else []

    def _label(self, poses: Poses) -> tuple[Ticks, dict[str, Floats]]:
        """The live labels, and the scores of the stages that label subjects."""
        model = self.model
        scene = self.observer.observe(poses, pair_up="team" in self.runs)
        stretch = model.spacing / (self.options.spacing or model.spacing)
        activities = model.names.get("activity", ())
        inputs = StageInputs(scene, model.custom, activities, model.behaviours, stretch)
        labels, scores = {}, {}
        for name, run in self.runs.items():
            stage = STAGES[name]
            step = run.step(stage.cues(inputs), scene)
            inputs.beliefs[name], labels[stage.column] = step.beliefs, step.labels
            if not stage.of_pairs:
                scores[name] = step.scores
        return self._ticks(poses, labels, self.live_ids), scores

    def _settle(self, now: int | None) -> Ticks:
        if not self.options.settles:
            return self.live
        due = self.unsettled.due(now, self.options.ahead(self.tick))
        names = [name for name in self.unsettled.columns if name != "tick"]
        poses = Poses(**{name: self.unsettled[name][:due].copy() for name in names})
        self.unsettled.head += due
        rows = int(self.observer.is_subject(poses).sum())
        deciders = self.model.deciders.items()
        labels = {column: self.runs[stage].settle(now, rows) for column, stage in deciders}
        return self._ticks(poses, labels, self.settled_ids)

    def _ticks(self, poses: Poses, labels: dict[str, Labels], ids: TeamIds) -> Ticks:
        """`labels` are of the rows of subjects. Objects get -1."""
        rows, count = np.flatnonzero(self.observer.is_subject(poses)), len(poses)
        ticks = Ticks(**vars(poses), labels={}, confidence={}, forced=np.zeros(count, np.bool_))
        for column in self.model.columns:
            label, confidence, forced = labels[column]
            if column == "team":
                label = ids.name(poses.time[rows], poses.subject[rows], label)
            ticks.labels[column], ticks.confidence[column] = np.full(count, -1), np.zeros(count)
            ticks.labels[column][rows], ticks.confidence[column][rows] = label, confidence
            ticks.forced[rows] |= forced
        return ticks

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
