"""Recognition of precise tracks: everyone present is labelled at each tick of an even grid."""

from itertools import pairwise

import numpy as np

from host.arrays import Flags, Floats, Ints, run_starts
from host.chain.decoder import Backlog
from host.cues.resample import NEVER, Resampler
from host.cues.scene import Observer
from host.positions import Positions
from host.recognition.classifier import Decision
from host.recognition.model import Model
from host.recognition.options import NO_LAG, Options
from host.recognition.parties import Parties
from host.recognition.stages import STAGES, StageInputs
from host.recognition.team_ids import TeamIds
from host.ticks import Poses, Ticks

_BLOCK = 2048  # rows whose cues are computed together: few enough to stay in the cache


class TickRecogniser:
    state = ("resampler", "runs", "live_ids", "settled_ids", "unsettled", "named")

    def __init__(
        self, model: Model, options: Options, observer: Observer, parties: Parties
    ) -> None:
        self.model, self.options, self.observer, self.parties = model, options, observer, parties
        self.tick = model.sensing.tick
        self.resampler = Resampler(model.sensing, round(options.hold * 1000), options.anchor)
        self.runs = {
            name: stage.run(options if name in model.deciders.values() else NO_LAG, self.tick)
            for name, stage in model.stages.items()
        }
        self.live_ids, self.settled_ids = TeamIds(), TeamIds()
        nobody, numbers = self.resampler.close(NEVER), np.empty(0, np.int64)
        self.unsettled = Backlog(tick=numbers, **vars(nobody))
        self.named = Backlog(tick=numbers, party=numbers, live=numbers)  # its rows of subjects
        none = Decision(numbers, np.empty(0), np.empty(0, np.bool_))
        self.nothing = self._ticks(nobody, dict.fromkeys(model.columns, none))

    @property
    def closed(self) -> int:
        return self.resampler.closed

    @property
    def horizon(self) -> int:
        return self.resampler.horizon

    def add(self, positions: Positions, verdicts: Ints) -> Flags:
        return self.resampler.add(positions)

    def close(self, until: int) -> list[tuple[Ticks, dict[str, Floats]]]:
        poses = self.resampler.close(until)
        if self.options.settles:
            self.unsettled.append(poses.time // self.tick, **vars(poses))
        starts = run_starts(poses.time)
        cuts = starts[run_starts(starts[:-1] // _BLOCK)]
        return [self._label(poses[begin:end]) for begin, end in pairwise(cuts)]

    def settle(self, everything: bool) -> Ticks:
        now = None if everything else self.closed // self.tick
        poses = Poses(**self.unsettled.take(now, self.options.ahead(self.tick)))
        rows = np.flatnonzero(self.observer.is_subject(poses))
        deciders = self.model.deciders.items()
        labels = {column: self.runs[stage].settle(now, len(rows)) for column, stage in deciders}
        if "team" in labels:
            named = self.named.take(now, self.options.ahead(self.tick))
            team = poses.time[rows], poses.subject[rows], labels["team"].label
            shown = self.settled_ids.name(*team, named["party"], named["live"])[0]
            labels["team"] = labels["team"]._replace(label=shown)
        return self._ticks(poses, labels)

    def _label(self, poses: Poses) -> tuple[Ticks, dict[str, Floats]]:
        """The live labels, and the scores of the stages that label subjects."""
        model = self.model
        scene = self.observer.observe(poses, pair_up="team" in self.runs)
        activities, stretch = model.names.get("activity", ()), self.options.stretch(model.spacing)
        of_pairs = model.stages["team"].inputs.cues if "team" in model.stages else ()
        inputs = StageInputs(scene, model.custom, activities, model.behaviours, stretch, of_pairs)
        labels, scores = {}, {}
        for name, run in self.runs.items():
            stage = STAGES[name]
            step = run.step(stage.cues(inputs), scene)
            inputs.beliefs[name], labels[stage.column] = step.beliefs, step.labels
            if not stage.of_pairs:
                scores[name] = step.scores
        if "team" in labels:
            time, subject = scene.poses.time, scene.poses.subject
            party = self.parties.of(self.observer.roster, time, subject)
            shown, behind = self.live_ids.name(time, subject, labels["team"].label, party)
            labels["team"] = labels["team"]._replace(label=shown)
            if self.options.settles:
                self.named.append(scene.tick, party=party, live=behind)
        return self._ticks(poses, labels), scores

    def _ticks(self, poses: Poses, labels: dict[str, Decision]) -> Ticks:
        """`labels` are of the rows of subjects. Objects get -1."""
        rows, count = np.flatnonzero(self.observer.is_subject(poses)), len(poses)
        ticks = Ticks(**vars(poses), labels={}, confidence={}, forced=np.zeros(count, np.bool_))
        for column in self.model.columns:
            label, confidence, forced = labels[column]
            ticks.labels[column], ticks.confidence[column] = np.full(count, -1), np.zeros(count)
            ticks.labels[column][rows], ticks.confidence[column][rows] = label, confidence
            ticks.forced[rows] |= forced
        return ticks
