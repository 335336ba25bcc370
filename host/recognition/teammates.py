"""The team paper's method: a CRF points each subject at one teammate, and pairs are merged.

A subject's labels are "alone" and its seats. A neighbour keeps one seat for as long as it is among
the nearest, so the chain's state goes with names. All subjects and seats share one set of weights.
"""

from dataclasses import dataclass

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, Table, grown
from host.chain import rank_one
from host.chain.decoder import Backlog, Decoder
from host.chain.viterbi import Viterbi
from host.compiled import kernel
from host.cues.neighbours import NEIGHBOURS
from host.cues.scene import Cues, Scene
from host.cues.trailing_means import MEMORY
from host.recognition.classifier import Decision, Inputs, StageOutput
from host.recognition.network import Network
from host.recognition.options import Options
from host.recognition.teams import link

LABELS = 1 + NEIGHBOURS


@dataclass(frozen=True)
class Teammates:
    """The network gives two scores for a pair: for pointing along it, and for still doing so."""

    inputs: Inputs
    network: Network
    alone: Floats  # the same two for pointing at nobody

    def __post_init__(self) -> None:
        self.network.check(self.inputs.width, 2)

    def run(self, options: Options, tick: int) -> "TeammateRun":
        return TeammateRun(self, options, tick)


@dataclass(frozen=True)
class Seats(Table):
    """For each row of a scene, and each label."""

    pair: Ints  # -1 for an empty seat, and for "alone"
    mate: Ints  # how many rows on from the subject's own the seat's holder is
    stayed: Flags  # the label means what it did at the subject's last row
    fresh: Flags  # for each row

    def scores(self, of_pairs: Floats | Singles, alone: Floats) -> Floats:
        """As `rank_one` takes them."""
        choices = np.vstack([of_pairs, [-np.inf, 0]], dtype=np.float64)
        scores: Floats = choices[self.pair].transpose(0, 2, 1).copy()
        scores[:, :, 0] = alone
        scores[:, 1] *= self.stayed
        return scores


class Seating:
    state = ("holders", "seen")

    def __init__(self) -> None:
        self.holders: Ints = np.empty((0, LABELS), np.int64)
        self.seen: Ints = np.empty(0, np.int64)

    def step(self, scene: Scene) -> Seats:
        subject, (a, b, rank_a, rank_b) = scene.poses.subject, scene.pairs[:4]
        self.holders = grown(self.holders, subject.max(initial=-1) + 1, -1)
        self.seen = grown(self.seen, len(self.holders), -(2**61))
        # By rank; the last column takes those who are only near from the other side.
        pairs, mates = np.full((2, len(scene), NEIGHBOURS + 1), -1)
        pairs[a, rank_a] = pairs[b, rank_b] = np.arange(len(a))
        mates[a, rank_a], mates[b, rank_b] = b, a
        shape = len(scene), LABELS
        flags = np.zeros(shape, np.bool_), np.empty(len(scene), np.bool_)
        seats = Seats(np.full(shape, -1), np.zeros(shape, np.int64), *flags)
        _seat(subject, scene.tick, pairs, mates, self.holders, self.seen, *vars(seats).values())
        return seats


class TeammateRun:
    """The running state of the method over one stream."""

    state = ("trails", "seating", "filter", "decoder", "mates")

    def __init__(self, model: Teammates, options: Options, tick: int) -> None:
        self.model, self.trails, self.seating = model, model.inputs.trails(), Seating()
        self.filter = rank_one.RankOneFilter(LABELS)
        self.mates = Backlog(tick=np.empty(0, np.int64), mate=np.empty((0, LABELS), np.int64))
        self.by_path, ahead = options.decoder == "viterbi", options.ahead(tick)
        self.decoder: Decoder | Viterbi | None = None
        if self.by_path:
            self.decoder = rank_one.viterbi(LABELS, ahead, ahead)
        elif options.window is not None:
            self.decoder = rank_one.RankOneWindow(LABELS, ahead)
        elif options.settles:
            self.decoder = rank_one.RankOneLag(LABELS, ahead)

    def step(self, cues: Cues, scene: Scene) -> StageOutput:
        ticks = scene.tick[scene.pairs.a]
        values = self.model.inputs.read(cues, self.trails, scene.pairs.slot, ticks).values
        seats = self.seating.step(scene)
        scores = seats.scores(self.model.network.scores(values), self.model.alone)
        if self.decoder:
            self.decoder.push(scene.poses.subject, scene.tick, seats.fresh, scores)
            self.mates.append(scene.tick, mate=seats.mate)
        return live_step(self.filter, scene, seats, scores)

    def settle(self, now: int | None, rows: int) -> Decision:
        assert self.decoder
        decoded, mate = self.decoder.pull(now), self.mates["mate"][:rows]
        self.mates.head += rows
        label = decoded.label if self.by_path else _choose(decoded.probabilities)
        return _teams(label, decoded.probabilities, mate)._replace(forced=decoded.forced)


def _teams(label: Ints, probabilities: Floats, mate: Ints) -> Decision:
    team = merge(label, probabilities, mate)
    inside = team[mate + np.arange(len(team))[:, None]] == team[:, None]
    inside[:, 0] = np.bincount(team)[team] == 1
    return Decision(
        team, np.minimum((probabilities * inside).sum(1), 1), np.zeros(len(team), np.bool_)
    )


def merge(label: Ints, probabilities: Floats, mate: Ints) -> Ints:
    """Teams from pointers: pairs with a common subject merge, from the likeliest down.

    The order tells only where a subject is surer of being alone than another is of joining it.
    """
    own = np.arange(len(label))
    other, alone = own + mate[own, label], probabilities[:, 0]
    joins = (label > 0) & ((label[other] > 0) | (1 - alone > alone[other]))
    return link(len(own), own[joins], other[joins], np.ones(joins.sum()), 0.5)


def _choose(probabilities: Floats) -> Ints:
    """The likeliest seat, unless being alone is likelier than all of them together."""
    return np.where(probabilities[:, 0] >= 0.5, 0, 1 + probabilities[:, 1:].argmax(1))


def live_step(
    chain: rank_one.RankOneFilter, scene: Scene, seats: Seats, scores: Floats
) -> StageOutput:
    """Its beliefs say of each pair whether it is apart or in one team."""
    probabilities = chain.step(scene.poses.subject, seats.fresh, scores)
    labels = _teams(_choose(probabilities), probabilities, seats.mate)
    together = labels.label[scene.pairs.a] == labels.label[scene.pairs.b]
    return StageOutput(labels, np.column_stack([~together, together]).astype(np.float64), scores)


@kernel
def _seat(
    subject: Ints,
    tick: Ints,
    pairs: Ints,
    mates: Ints,
    holders: Ints,
    seen: Ints,
    pair: Ints,
    mate: Ints,
    stayed: Flags,
    fresh: Flags,
) -> None:
    for row in range(len(subject)):
        own = subject[row]
        fresh[row], seen[own] = tick[row] - seen[own] > MEMORY, tick[row]
        stayed[row, 0] = True
        # Those who had a seat take it again, and then newcomers take what is free.
        for newcomers in range(2):
            for rank in range(NEIGHBOURS):
                other = mates[row, rank]
                for seat in range(1, LABELS if other >= 0 else 0):
                    had = not fresh[row] and holders[own, seat] == subject[other]
                    if pair[row, seat] < 0 and (had or newcomers):
                        pair[row, seat], mate[row, seat] = pairs[row, rank], other - row
                        stayed[row, seat], mates[row, rank] = had, -1
                        break
        for seat in range(1, LABELS):
            holders[own, seat] = subject[row + mate[row, seat]] if pair[row, seat] >= 0 else -1
