"""Fixes or frames go in; labelled ticks and events come out. It has no clock, socket or file."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from host import snapshot
from host.arrays import Flags, Ints, run_starts
from host.chain.bank import Backlog
from host.cues.scene import Observer
from host.cues.ticker import NEVER, Ticker
from host.cues.tracker import Tracker
from host.errors import InputError
from host.recognition.grouping import TeamIds
from host.recognition.model import Model
from host.recognition.options import Options
from host.recognition.stages import Evidence
from host.recording import Landmarks
from host.ticks import Event, Poses, Roster, Ticks, Watcher

_BLOCK = 2048  # rows whose cues are computed together: few enough to stay in the cache
_LARGEST = 1e15  # so that times and positions fit in integers
_NO_LAG = Options()


class Output(NamedTuple):
    ticks: Ticks
    events: list[Event]


class Engine:
    """Times are whole milliseconds. Labels do not depend on how the input is cut into calls."""

    kept = ("tracker", "ticker", "observer", "runs", "team_ids", "undecided", "watchers")

    def __init__(
        self,
        model: Model,
        landmarks: Landmarks | None = None,
        options: Options = _NO_LAG,
        watchers: Sequence[Watcher] = (),
    ) -> None:
        self.model, self.options, self.watchers = model, options, list(watchers)
        self.tick = model.sensing.tick
        self.tracker = Tracker(model.sensing)
        self.ticker = Ticker(model.sensing, round(options.hold * 1000), options.anchor)
        self.observer = Observer(self.tick, model.roles, model.objects, landmarks or {})
        self.runs = {
            name: stage.run(_NO_LAG if name == "guess" else options, self.tick)
            for name, stage in model.stages.items()
        }
        self.team_ids = TeamIds()
        self.undecided = Backlog(tick=np.empty(0, np.int64), **vars(self.ticker.close(NEVER)))

    @property
    def roster(self) -> Roster:
        return self.observer.roster

    def enrol(self, name: str, squad: str = "", is_object: bool = False) -> int:
        """The number of a subject, who is added if new."""
        return self.observer.enrol(name, squad, is_object)

    def add_frames(self, subjects: Ints, frames: Ints) -> Flags:
        """Take devices' frames in any order. False marks those whose tick had already closed."""
        return self.ticker.add(self._enrolled(subjects), frames)

    def add_fixes(
        self,
        subjects: ArrayLike,
        ms: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        heading: ArrayLike | None = None,
    ) -> Flags:
        """Take one fix or many, in metres and degrees, each subject's in the order of time."""
        numbers, times, *place = np.broadcast_arrays(
            *np.atleast_1d(subjects, ms, x, y, np.nan if heading is None else heading)
        )
        if not all((np.abs(column) < _LARGEST).all() for column in (times, *place[:2])):
            raise InputError(f"the time and position of a fix must be numbers under {_LARGEST:g}")
        numbers, times = self._enrolled(numbers.astype(np.int64)), times.round().astype(np.int64)
        return self.ticker.add(numbers, self.tracker.frames(numbers, times, *place))

    def advance(self, now: int) -> Output:
        """Close the ticks that are at least the lateness old, and give the labels that are due."""
        self._observe(self.ticker.close(now - round(self.options.lateness * 1000)))
        ahead = self.options.ahead(self.tick)
        until = NEVER if ahead is None else self.ticker.closed - ahead * self.tick
        return self._decide(self.ticker.closed // self.tick, until)

    def finish(self) -> Output:
        """Close the ticks of all frames so far, and give every label that is left."""
        self._observe(self.ticker.close(self.ticker.horizon))
        return self._decide(None, self.ticker.closed)

    def save(self) -> bytes:
        return snapshot.save(self)

    def restore(self, saved: bytes) -> None:
        """Go on from where an engine with the same model, options and watchers was saved."""
        snapshot.restore(self, saved)

    def _enrolled(self, subjects: Ints) -> Ints:
        if subjects.min(initial=0) < 0 or subjects.max(initial=-1) >= len(self.roster):
            raise InputError("a subject's number must be one that enrol() gave")
        return subjects

    def _observe(self, poses: Poses) -> None:
        self.undecided.append(poses.time // self.tick, **vars(poses))
        starts = run_starts(poses.time)
        cuts = starts[run_starts(starts[:-1] // _BLOCK)]
        stretch = self.model.spacing / (self.options.spacing or self.model.spacing)
        for begin, end in pairwise(cuts):
            scene = self.observer.observe(poses[begin:end], pair_up="team" in self.runs)
            evidence = Evidence(scene, self.model.custom, stretch)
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

        events: list[Event] = []
        if until > NEVER:
            for watcher in self.watchers:
                events += watcher.watch(ticks, self.roster, until)
        return Output(ticks, sorted(events, key=lambda event: event.t))
