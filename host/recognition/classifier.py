"""One learned stage: cues, their trailing means, a network's scores, and a chain over them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles
from host.chain.decoder import Backlog
from host.cues.scales import scaled
from host.cues.scene import Cues, Scene
from host.cues.trailing_means import Trailed, TrailingMeans
from host.errors import InputError
from host.recognition.decoding import Chains, Decoding
from host.recognition.forest import Forest
from host.recognition.network import Network
from host.recognition.options import Options
from host.recognition.teams import link, team_confidence

_NO_ROWS = np.empty(0, np.int64)
Scorer = Network | Forest


class Decision(NamedTuple):
    """For each row of a scene. A team's label is any number that its rows share."""

    label: Ints
    confidence: Floats
    forced: Flags


class StageOutput(NamedTuple):
    """What a stage makes of a scene at once."""

    labels: Decision
    beliefs: Floats  # of each of its rows or pairs, for later stages
    scores: Floats  # the same before the filter, for watchers


@dataclass(frozen=True)
class Inputs:
    """Which cues a stage reads, how it scales them, and the horizons of their means in ticks."""

    cues: tuple[str, ...]
    knots: Singles
    horizons: tuple[int, ...]

    def __post_init__(self) -> None:
        if (
            self.knots.ndim != 2
            or len(self.knots) != len(self.cues)
            or min(self.horizons, default=1) < 1
        ):
            raise ValueError("a stage's scales do not fit its cues")

    @classmethod
    def of(cls, knots: dict[str, Singles], horizons: tuple[int, ...]) -> "Inputs":
        """A cue that never varies, such as facing where there is none, is left out."""
        names = tuple(name for name, row in knots.items() if row[0] < row[-1]) or tuple(knots)[:1]
        return cls(names, np.array([knots[name] for name in names]), horizons)

    @property
    def width(self) -> int:
        """Of the rows that `read` gives."""
        return len(self.cues) * (1 + len(self.horizons)) + 1

    def trails(self) -> TrailingMeans:
        return TrailingMeans(len(self.cues), self.horizons)

    def read(self, cues: Cues, trails: TrailingMeans, slots: Ints, ticks: Ints) -> Trailed:
        return trails.step(self._scaled(cues), slots, ticks)

    def read_alone(self, cues: Cues) -> Singles:
        """For cues that hold their own history: each row is read as if it were the first."""
        scores = self._scaled(cues)
        values = np.ones((scores.shape[1], self.width), np.float32)
        values[:, :-1] = scores.T
        return values

    def _scaled(self, cues: Cues) -> Singles:
        if missing := [name for name in self.cues if name not in cues]:
            raise InputError(f"the model needs the cue '{missing[0]}', so it needs a later teamcue")
        return scaled([cues[name] for name in self.cues], self.knots)


@dataclass(frozen=True)
class Classifier:
    """A CRF whose scores are the sum of its scorers', fitted to label with no lag."""

    inputs: Inputs
    scorers: tuple[Scorer, ...]
    chains: Chains
    importance: Floats  # of each cue: how much the loss rises when it is shuffled
    # The mean and the spread of each label's inputs, by which it is rehearsed in adapting.
    typical: Singles = field(default_factory=lambda: np.empty(0, np.float32), kw_only=True)

    def __post_init__(self) -> None:
        for scorer in self.scorers:
            scorer.check(self.inputs.width, len(self.chains.start))

    def scores(self, inputs: Singles) -> Floats:
        total = self.scorers[0].scores(inputs).astype(np.float64, copy=False)
        for scorer in self.scorers[1:]:
            total += scorer.scores(inputs)
        return total

    def run(self, options: Options, tick: int) -> "LabelRun":
        return LabelRun(self, options, tick)


@dataclass(frozen=True)
class PairClassifier(Classifier):
    """Labels each pair as apart or together, and groups them by average linkage."""

    threshold: float  # the mean probability at which two teams merge

    def leaning(self, label: Ints, together: Floats, settled: bool = False) -> Floats:
        """Odds lean towards each pair's own label, so that teams are as steady as pairs."""
        factor = self.chains.settled_steadiness if settled else self.chains.steadiness
        odds = together * np.where(label, factor, 1 / factor)
        return odds / (odds + 1 - together)

    def run(self, options: Options, tick: int) -> "TeamRun":
        return TeamRun(self, options, tick)


class LabelRun:
    """The running state of a classifier over one stream."""

    state: tuple[str, ...] = ("trails", "decoding")

    def __init__(self, classifier: Classifier, options: Options, tick: int) -> None:
        self.classifier = classifier
        self.trails = classifier.inputs.trails()
        self.decoding = Decoding(classifier.chains, options, tick)

    def step(self, cues: Cues, scene: Scene) -> StageOutput:
        label, beliefs, scores = self._push(cues, scene.poses.subject, scene.tick)
        confidence = beliefs[np.arange(len(label)), label]
        return StageOutput(
            Decision(label, confidence, np.zeros(len(label), np.bool_)), beliefs, scores
        )

    def settle(self, now: int | None, rows: int) -> Decision:
        """The next `rows` rows, which are those due at tick `now`, or at the end."""
        decoded = self.decoding.pull(now)
        confidence = decoded.probabilities[np.arange(rows), decoded.label]
        return Decision(decoded.label, confidence, decoded.forced)

    def _push(self, cues: Cues, slots: Ints, ticks: Ints) -> tuple[Ints, Floats, Floats]:
        inputs, fresh = self.classifier.inputs.read(cues, self.trails, slots, ticks)
        scores = self.classifier.scores(inputs)
        return *self.decoding.push(slots, ticks, fresh, scores), scores


class TeamRun(LabelRun):
    state = (*LabelRun.state, "pairs", "pushed", "pulled")
    classifier: PairClassifier

    def __init__(self, classifier: PairClassifier, options: Options, tick: int) -> None:
        super().__init__(classifier, options, tick)
        self.pairs = Backlog(tick=_NO_ROWS, a=_NO_ROWS, b=_NO_ROWS)  # that wait to be settled
        self.pushed = self.pulled = 0  # rows of scenes

    def step(self, cues: Cues, scene: Scene) -> StageOutput:
        a, b, ticks = scene.pairs.a, scene.pairs.b, scene.tick[scene.pairs.a]
        if self.decoding.settling:
            self.pairs.append(ticks, a=a + self.pushed, b=b + self.pushed)
            self.pushed += len(scene)
        label, beliefs, scores = self._push(cues, scene.pairs.slot, ticks)
        return StageOutput(self._group(len(scene), a, b, label, beliefs[:, 1]), beliefs, scores)

    def settle(self, now: int | None, rows: int) -> Decision:
        decoded = self.decoding.pull(now)
        a, b = (self.pairs[end][: len(decoded)] - self.pulled for end in "ab")
        self.pairs.head += len(decoded)
        self.pulled += rows
        labels = self._group(rows, a, b, decoded.label, decoded.probabilities[:, 1], True)
        labels.forced[a[decoded.forced]] = labels.forced[b[decoded.forced]] = True
        return labels

    def _group(
        self, rows: int, a: Ints, b: Ints, label: Ints, together: Floats, settled: bool = False
    ) -> Decision:
        team = link(
            rows, a, b, self.classifier.leaning(label, together, settled), self.classifier.threshold
        )
        return Decision(team, team_confidence(team, a, b, together), np.zeros(rows, np.bool_))
