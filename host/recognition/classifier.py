"""One learned stage: cues, their trailing means, a network's scores, and a chain over them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles
from host.chain.bank import Backlog, Decoded, Decoder, Filter, Hindsight
from host.chain.viterbi import Viterbi
from host.chain.window import FixedLag, Window
from host.cues.scales import scaled
from host.cues.scene import Cues, Scene
from host.cues.trails import Trailed, Trails
from host.recognition.grouping import link, team_confidence
from host.recognition.network import Network
from host.recognition.options import Options


class Verdict(NamedTuple):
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

    def trails(self) -> Trails:
        return Trails(len(self.cues), self.horizons)

    def read(self, cues: Cues, trails: Trails, slots: Ints, ticks: Ints) -> Trailed:
        return trails.step(scaled([cues[name] for name in self.cues], self.knots), slots, ticks)


@dataclass(frozen=True)
class Classifier:
    """A CRF with two heads: the first is fitted to label with no lag, the second to look ahead.

    The network gives the scores of both, side by side.
    """

    inputs: Inputs
    network: Network
    transitions: Floats  # [head, from, to]
    starts: Floats  # [head, label]
    preference: Floats  # of each label: its probability is weighed by this in choosing

    def run(self, options: Options, tick: int) -> "LabelRun":
        return LabelRun(self, options, tick)


@dataclass(frozen=True)
class PairClassifier(Classifier):
    """Labels each pair as apart or together, and groups them by average linkage."""

    def run(self, options: Options, tick: int) -> "TeamRun":
        return TeamRun(self, options, tick)


class LabelRun:
    """The running state of a classifier over one stream."""

    kept: tuple[str, ...] = ("trails", "filter", "decoder")

    def __init__(self, classifier: Classifier, options: Options, tick: int) -> None:
        self.classifier = classifier
        self.trails = classifier.inputs.trails()
        self.filter = Filter(classifier.transitions[0], classifier.starts[0])
        ahead = options.ahead(tick)
        self.head = int(ahead != 0)
        self.by_path = options.decoder == "viterbi"
        chain = classifier.transitions[self.head], classifier.starts[self.head]
        self.decoder: Decoder
        if self.by_path:
            self.decoder = Viterbi(*chain, ahead)
        elif ahead is None:
            self.decoder = Hindsight(*chain)
        else:
            self.decoder = (FixedLag if options.window is None else Window)(*chain, ahead)

    def step(self, cues: Cues, scene: Scene) -> Floats:
        """Take a scene, and give at once the live probabilities that later stages may use."""
        return self._push(cues, scene.poses.subject, scene.tick)

    def pull(self, now: int | None, rows: int) -> Verdict:
        """Decide the next `rows` rows, which are those due at tick `now`, or at the end."""
        decoded = self.decoder.pull(now)
        label = self._choose(decoded)
        return Verdict(label, decoded.probabilities[np.arange(rows), label], decoded.forced)

    def _push(self, cues: Cues, slots: Ints, ticks: Ints) -> Floats:
        inputs, fresh = self.classifier.inputs.read(cues, self.trails, slots, ticks)
        heads = np.split(self.classifier.network.scores(inputs), 2, axis=1)
        self.decoder.push(slots, ticks, fresh, heads[self.head])
        return self.filter.step(slots, fresh, heads[0])

    def _choose(self, decoded: Decoded) -> Ints:
        if self.by_path:
            return decoded.label
        label: Ints = (decoded.probabilities * self.classifier.preference).argmax(axis=1)
        return label


class TeamRun(LabelRun):
    kept = (*LabelRun.kept, "pairs", "pushed", "pulled")

    def __init__(self, classifier: Classifier, options: Options, tick: int) -> None:
        super().__init__(classifier, options, tick)
        self.pairs = Backlog(**{name: np.empty(0, np.int64) for name in ("tick", "a", "b")})
        self.pushed = self.pulled = 0  # rows of scenes

    def step(self, cues: Cues, scene: Scene) -> Floats:
        pairs, ticks = scene.pairs, scene.tick[scene.pairs.a]
        self.pairs.append(ticks, a=pairs.a + self.pushed, b=pairs.b + self.pushed)
        self.pushed += len(scene)
        return self._push(cues, pairs.slot, ticks)

    def pull(self, now: int | None, rows: int) -> Verdict:
        decoded = self.decoder.pull(now)
        a, b = (self.pairs[end][: len(decoded)] - self.pulled for end in "ab")
        self.pairs.head += len(decoded)
        self.pulled += rows
        together = decoded.probabilities[:, 1]
        if self.by_path:
            team = link(rows, a, b, decoded.label.astype(np.float64), 0.5)
        else:
            team = link(rows, a, b, together, self.classifier.preference[0])
        forced = np.zeros(rows, np.bool_)
        forced[a[decoded.forced]] = forced[b[decoded.forced]] = True
        return Verdict(team, team_confidence(team, a, b, together), forced)
