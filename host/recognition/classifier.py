"""One learned stage: cues, their trailing means, a network's scores, and a chain over them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles
from host.chain.decoder import Backlog, Decoder, Filter, Hindsight
from host.chain.viterbi import Viterbi
from host.chain.window import FixedLag, Window
from host.cues.past import Past
from host.cues.scales import scaled
from host.cues.scene import Cues, Scene
from host.cues.trails import Trailed, TrailingMeans
from host.errors import InputError
from host.recognition.forest import Forest
from host.recognition.network import Network
from host.recognition.options import Options
from host.recognition.smoothing import Smoothing
from host.recognition.steadying import Hysteresis
from host.recognition.teams import link, team_confidence

_NO_ROWS = np.empty(0, np.int64)
Scorer = Network | Forest


class Labels(NamedTuple):
    """For each row of a scene. A team's label is any number that its rows share."""

    label: Ints
    confidence: Floats
    forced: Flags


@dataclass(frozen=True)
class Inputs:
    """Which cues a stage reads, how it scales them, and the horizons of their means in ticks."""

    cues: tuple[str, ...]
    knots: Singles
    horizons: tuple[int, ...]

    def trails(self) -> TrailingMeans:
        return TrailingMeans(len(self.cues), self.horizons)

    def read(self, cues: Cues, trails: TrailingMeans, slots: Ints, ticks: Ints) -> Trailed:
        if missing := [name for name in self.cues if name not in cues]:
            raise InputError(f"the model needs the cue '{missing[0]}', so it needs a later teamcue")
        return trails.step(scaled([cues[name] for name in self.cues], self.knots), slots, ticks)


@dataclass(frozen=True)
class Classifier:
    """A CRF whose scores are the sum of its scorers', fitted to label with no lag."""

    inputs: Inputs
    scorers: tuple[Scorer, ...]
    transition: Floats
    start: Floats
    smoothing: Smoothing
    preference: Floats  # of each label: its probability is weighed by this in choosing
    steadiness: float  # how many times likelier a label must be to replace the last
    importance: Floats  # of each cue: how much the loss rises when it is shuffled

    def scores(self, inputs: Singles) -> Floats:
        total: Floats = np.sum([one.scores(inputs) for one in self.scorers], 0, np.float64)
        return total

    def run(self, options: Options, tick: int) -> "LabelRun":
        return LabelRun(self, options, tick)


@dataclass(frozen=True)
class PairClassifier(Classifier):
    """Labels each pair as apart or together, and groups them by average linkage."""

    threshold: float  # the mean probability at which two teams merge

    def run(self, options: Options, tick: int) -> "TeamRun":
        return TeamRun(self, options, tick)


class _AsTheyAre(Decoder):
    """With no lag, the live probabilities are final."""

    state = ("rows",)

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        self.rows.append(tick, probabilities=scores)

    def _settle(self, now: int | None, due: int) -> None:
        pass


class LabelRun:
    """The running state of a classifier over one stream."""

    state: tuple[str, ...] = ("trails", "filter", "latest", "decoder", "chains", "steadier")

    def __init__(self, classifier: Classifier, options: Options, tick: int) -> None:
        self.classifier = classifier
        self.trails = classifier.inputs.trails()
        self.filter = Filter(classifier.transition, classifier.start)
        self.latest: dict[str, Singles] = {}
        self.chains = Backlog(tick=_NO_ROWS, slot=_NO_ROWS, fresh=np.empty(0, np.bool_))
        self.steadier = Hysteresis(classifier.steadiness)
        ahead = options.ahead(tick)
        self.by_path = options.decoder == "viterbi"
        # A centred window forgets the past, so it needs whole scores and not just what is new.
        self.smooths = ahead != 0 and (self.by_path or options.window is None)
        live = classifier.transition, classifier.start
        chain = classifier.smoothing.chain if self.smooths else live
        self.decoder: Decoder
        if self.by_path:
            self.decoder = Viterbi(*chain, ahead)
        elif ahead is None:
            self.decoder = Hindsight(*chain)
        elif options.window is not None:
            self.decoder = Window(*chain, ahead)
        else:
            self.decoder = FixedLag(*chain, ahead) if ahead else _AsTheyAre(len(live[1]), 0)

    def step(self, cues: Cues, scene: Scene) -> Floats:
        """Take a scene, and give at once the live probabilities that later stages may use."""
        return self._push(cues, scene.poses.subject, scene.tick)

    def pull(self, now: int | None, rows: int) -> Labels:
        """Decide the next `rows` rows, which are those due at tick `now`, or at the end."""
        label, probabilities, forced = self._decode(now)
        return Labels(label, probabilities[np.arange(rows), label], forced)

    def _push(self, cues: Cues, slots: Ints, ticks: Ints) -> Floats:
        inputs, fresh = self.classifier.inputs.read(cues, self.trails, slots, ticks)
        scores = self.classifier.scores(inputs)
        live = self.filter.step(slots, fresh, scores)
        if self.smooths:
            past, columns = Past(self.latest, slots, ticks), live.T.astype(np.float32)
            before = np.transpose([past.before(str(n), row) for n, row in enumerate(columns)])
            scores = self.classifier.smoothing.scores(live, before.astype(np.float64), fresh)
        self.decoder.push(slots, ticks, fresh, live if type(self.decoder) is _AsTheyAre else scores)
        self.chains.append(ticks, slot=slots, fresh=fresh)
        return live

    def _decode(self, now: int | None) -> tuple[Ints, Floats, Flags]:
        decoded = self.decoder.pull(now)
        slots, fresh = self.chains["slot"][: len(decoded)], self.chains["fresh"][: len(decoded)]
        self.chains.head += len(decoded)
        label, weights = decoded.label, decoded.probabilities * self.classifier.preference
        if not self.by_path:
            label = self.steadier.choose(slots, fresh, weights)
        return label, decoded.probabilities, decoded.forced


class TeamRun(LabelRun):
    state = (*LabelRun.state, "pairs", "pushed", "pulled")

    def __init__(self, classifier: PairClassifier, options: Options, tick: int) -> None:
        super().__init__(classifier, options, tick)
        self.threshold = classifier.threshold
        self.pairs = Backlog(tick=_NO_ROWS, a=_NO_ROWS, b=_NO_ROWS)
        self.pushed = self.pulled = 0  # rows of scenes

    def step(self, cues: Cues, scene: Scene) -> Floats:
        pairs, ticks = scene.pairs, scene.tick[scene.pairs.a]
        self.pairs.append(ticks, a=pairs.a + self.pushed, b=pairs.b + self.pushed)
        self.pushed += len(scene)
        return self._push(cues, pairs.slot, ticks)

    def pull(self, now: int | None, rows: int) -> Labels:
        label, probabilities, forced_pairs = self._decode(now)
        a, b = (self.pairs[end][: len(label)] - self.pulled for end in "ab")
        self.pairs.head += len(label)
        self.pulled += rows
        together = probabilities[:, 1]
        if self.by_path:
            team = link(rows, a, b, label.astype(np.float64), 0.5)
        else:
            # Odds lean towards each pair's steady label, so that teams are as steady as pairs.
            lean = np.where(label, self.steadier.factor, 1 / self.steadier.factor)
            leaning = together * lean / (together * lean + 1 - together)
            team = link(rows, a, b, leaning, self.threshold)
        forced = np.zeros(rows, np.bool_)
        forced[a[forced_pairs]] = forced[b[forced_pairs]] = True
        return Labels(team, team_confidence(team, a, b, together), forced)
