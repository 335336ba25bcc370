"""Recognition of sparse tracks: each fix is labelled at its own time, and nothing is done between.

A subject gets a row for each fix, and one whenever its team changes. Teams come first, since what
a team does tells what each member does.
"""

from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from host.arrays import Flags, Floats, Ints, grown, run_starts
from host.chain.decoder import Backlog
from host.cues.fix_scene import FixObserver
from host.cues.fix_seats import SEATS
from host.cues.resample import NEVER
from host.cues.scene import Cues, Observer
from host.positions import NO_POSITIONS, Positions
from host.recognition.classifier import Classifier, PairClassifier
from host.recognition.decoding import Decoding, Live
from host.recognition.fix_teams import Evidence, Fixes, FixTeams, TeamRows
from host.recognition.model import Model
from host.recognition.options import Options
from host.recognition.parties import Parties
from host.recognition.pooling import Pooling
from host.ticks import Poses, Ticks

_BLOCK = 4096  # fixes whose cues are computed together
_POSE = tuple(field.name for field in fields(Poses))
_NUMBERS, _FLAGS = np.empty(0, np.int64), np.empty(0, np.bool_)


class FixRecogniser:
    state = (
        "waiting",
        "verdicts",
        "closed",
        "tracks",
        "pooling",
        "decodings",
        "live",
        "settled",
        "unsettled",
    )

    def __init__(
        self, model: Model, options: Options, observer: Observer, parties: Parties
    ) -> None:
        self.model, self.options, self.observer, self.parties = model, options, observer, parties
        self.waiting, self.verdicts = NO_POSITIONS, _NUMBERS
        self.closed = NEVER
        self.tracks = FixObserver(model.sensing, options.hold, options.stretch(model.spacing))
        self.stages = {
            column: stage for column, stage in model.stages.items() if isinstance(stage, Classifier)
        }
        self.decodings = {c: Decoding(stage.chains, options, 1) for c, stage in self.stages.items()}
        self.pooling = Pooling(len(model.names.get("activity", ())), model.pooling)
        team = self.stages.get("team")
        threshold = team.threshold if isinstance(team, PairClassifier) else 0.5
        self.live, self.settled = _Rows(threshold), _Rows(threshold)
        poses, seats = np.empty((0, len(_POSE))), np.empty((0, SEATS), np.int64)
        self.unsettled = {
            "fixes": Backlog(
                tick=_NUMBERS, poses=poses, party=_NUMBERS, live=_NUMBERS, sampled=_FLAGS
            ),
            "samples": Backlog(tick=_NUMBERS, mates=seats.astype(np.int32), compared=seats > 0),
        }
        self.nothing = self._ticks(poses, _NUMBERS, np.empty(0), np.empty((0, 3)))

    @property
    def horizon(self) -> int:
        return int(self.waiting.time.max(initial=self.closed + bool(len(self.waiting))))

    def add(self, positions: Positions, verdicts: Ints) -> Flags:
        self.waiting = Positions.join([self.waiting, positions])
        self.verdicts = np.append(self.verdicts, verdicts)
        return positions.time > self.closed

    def close(self, until: int) -> list[tuple[Ticks, dict[str, Floats]]]:
        """A fix whose time had closed counts at its own time, but is told at the first open."""
        opened, self.closed = self.closed + 1, max(self.closed, until)
        due = self.waiting.time <= until
        if until < opened or not due.any():
            return []
        rows = np.flatnonzero(due)
        rows = rows[np.lexsort((self.waiting.subject[rows], self.waiting.time[rows]))]
        starts = run_starts(np.maximum(self.waiting.time[rows], opened))
        blocks = [rows[a:b] for a, b in pairwise(starts[run_starts(starts[:-1] // _BLOCK)])]
        parts = [self._label(self.waiting[one], self.verdicts[one], opened) for one in blocks]
        self.waiting, self.verdicts = self.waiting[~due], self.verdicts[~due]
        return [(ticks, {}) for ticks in parts]

    def settle(self, everything: bool) -> Ticks:
        now, ahead = None if everything else self.closed, self.options.ahead(1)
        waited, samples = (backlog.take(now, ahead) for backlog in self.unsettled.values())
        decoded = {column: one.pull(now) for column, one in self.decodings.items()}
        poses, sampled = waited["poses"], waited["sampled"]
        if len(poses) == 0:
            return self.nothing
        time, subject, expires = (_whole(poses, name) for name in ("time", "subject", "expires"))
        fixes = Fixes(time, subject, expires, waited["party"], waited["live"], sampled)
        beliefs = {column: Live(one.label, one.probabilities) for column, one in decoded.items()}
        mates, compared = samples["mates"].astype(np.int64), samples["compared"]
        rows = self.settled.teams.step(fixes, self._evidence(mates, compared, beliefs, True))[0]

        activity = _chosen(beliefs.get("activity"), len(mates))
        if "activity" in decoded:
            activity[:, 2] = decoded["activity"].forced
        if "team" in decoded:
            activity[np.nonzero(compared)[0][decoded["team"].forced], 2] = True
        poses, activity = self.settled.gather(rows, fixes, poses, activity)
        return self._ticks(poses, rows.team, rows.confidence, activity)

    def _label(self, positions: Positions, verdicts: Ints, opened: int) -> Ticks:
        subject, time = positions.subject, np.maximum(positions.time, opened)
        squad = self.observer.squad[subject] if "team" in self.stages else np.full(len(time), -1)
        scene = self.tracks.observe(positions, verdicts, squad)
        age = scene.poses.age + (time - positions.time) / 1000
        scene = replace(scene, poses=replace(scene.poses, time=time, age=age))
        party, beliefs = self.parties.of(self.observer.roster, time, subject), {}
        fixes = Fixes(time, subject, scene.poses.expires, party, party * 0 - 1, scene.sampled)

        if "team" in self.stages:
            scores = self._scores("team", scene.pair_cues())
            chains = scene.slot, scene.pair_times, scene.met
            beliefs["team"] = self.decodings["team"].push(*chains, scores)
        evidence = self._evidence(scene.mates, scene.compared, beliefs)
        rows, together, behind = self.live.teams.step(fixes, evidence)
        if "activity" in self.stages:
            cues = scene.own_cues(together if "team" in self.stages else None)
            scores = self._scores("activity", cues | scene.place_cues(self.observer))
            scores = self.pooling.step(*scene.samples, scene.mates, together, scores)
            beliefs["activity"] = self.decodings["activity"].push(
                *scene.samples, scene.fresh, scores
            )

        poses = np.column_stack([vars(scene.poses)[name] for name in _POSE])
        if self.options.settles:
            waiting, samples = self.unsettled.values()
            waiting.append(time, poses=poses, party=party, live=behind, sampled=scene.sampled)
            samples.append(scene.samples[1], mates=scene.mates, compared=scene.compared)
        activity = _chosen(beliefs.get("activity"), len(scene.mates))
        poses, activity = self.live.gather(rows, fixes, poses, activity)
        return self._ticks(poses, rows.team, rows.confidence, activity)

    def _scores(self, column: str, cues: Cues) -> Floats:
        return self.stages[column].scores(self.stages[column].inputs.read_alone(cues))

    def _evidence(
        self, mates: Ints, compared: Flags, beliefs: dict[str, Live], settled: bool = False
    ) -> Evidence:
        stage = self.stages.get("team")
        if not isinstance(stage, PairClassifier):
            return Evidence(mates, compared, np.empty(0), np.empty(0))
        label, together = beliefs["team"].label, beliefs["team"].probabilities[:, 1].copy()
        return Evidence(mates, compared, together, stage.leaning(label, together, settled))

    def _ticks(self, poses: Floats, team: Ints, confidence: Floats, activity: Floats) -> Ticks:
        columns: dict[str, Any] = dict(zip(_POSE, poses.T.copy(), strict=True))
        whole: dict[str, Any] = {
            name: _whole(poses, name) for name in ("time", "subject", "expires")
        }
        is_subject = self.observer.squad[whole["subject"]] >= 0
        known = {
            "team": (team, confidence),
            "activity": (activity[:, 0].astype(np.int64), activity[:, 1]),
        }
        return Ticks(
            **(columns | whole),
            labels={c: np.where(is_subject, known[c][0], -1) for c in self.model.columns},
            confidence={c: known[c][1] * is_subject for c in self.model.columns},
            forced=is_subject & (activity[:, 2] > 0),
        )


class _Rows:
    """One stream of labels, live or settled: its teams, and each subject's latest of the rest."""

    state = ("teams", "poses", "activity")

    def __init__(self, threshold: float) -> None:
        self.teams = FixTeams(threshold)
        self.poses, self.activity = np.zeros((0, len(_POSE))), np.zeros((0, 3))

    def gather(
        self, rows: TeamRows, fixes: Fixes, poses: Floats, activity: Floats
    ) -> tuple[Floats, Floats]:
        """The pose and the activity of each row, from those of the block's fixes and samples."""
        count = len(self.teams.members)
        self.poses, self.activity = grown(self.poses, count), grown(self.activity, count)
        gathered = []
        for held, subject, new, index in (
            (self.poses, fixes.subject, poses, rows.fix),
            (self.activity, fixes.subject[fixes.sampled], activity, rows.sample),
        ):
            gathered.append(held[rows.subject])
            gathered[-1][index >= 0] = new[index[index >= 0]]
            held[subject] = new
        time, age = gathered[0][:, _POSE.index("time")], gathered[0][:, _POSE.index("age")]
        age += (rows.time - time) / 1000
        time[:] = rows.time
        return gathered[0], gathered[1]


def _whole(poses: Floats, name: str) -> Ints:
    return poses[:, _POSE.index(name)].astype(np.int64)


def _chosen(beliefs: Live | None, samples: int) -> Floats:
    """For each sample its label, that label's probability, and room for whether it was forced."""
    chosen = np.zeros((samples, 3))
    if beliefs is not None:
        chosen[:, 0] = beliefs.label
        chosen[:, 1] = beliefs.probabilities[np.arange(samples), beliefs.label]
    return chosen
