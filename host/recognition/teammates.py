"""The team paper's method: a CRF points each subject at one teammate, and pairs are merged.

A subject's labels are "alone" and its seats. A neighbour keeps one seat for as long as it is among
the nearest, so the chain's state goes with names. All subjects and seats share one set of weights.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, Table, grown, run_starts
from host.chain import rank_one
from host.chain.decoder import Backlog, Decoder
from host.chain.fit import curvature_of, minimise
from host.chain.viterbi import RankOneViterbi
from host.compiled import kernel
from host.cues.neighbours import NEIGHBOURS
from host.cues.scene import Cues, Scene
from host.cues.trails import MEMORY
from host.recognition.classifier import Inputs, Labels
from host.recognition.network import Network
from host.recognition.options import Options
from host.recognition.teams import link
from host.training.fit_stage import Dataset

_LABELS = 1 + NEIGHBOURS
_MOST_ROWS = 30_000  # to learn from
_PIECE = 256
# Large gains for staying make windows and capped paths cling to their first, poorly informed row.
_L2 = np.array([10.0, 3000.0])
_ITERATIONS = 100


@dataclass(frozen=True)
class Teammates:
    """The network gives two scores for a pair: for pointing along it, and for still doing so."""

    inputs: Inputs
    network: Network
    alone: Floats  # the same two for pointing at nobody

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
        self.holders: Ints = np.empty((0, _LABELS), np.int64)
        self.seen: Ints = np.empty(0, np.int64)

    def step(self, scene: Scene) -> Seats:
        subject, (a, b, rank_a, rank_b) = scene.poses.subject, scene.pairs[:4]
        self.holders = grown(self.holders, subject.max(initial=-1) + 1, -1)
        self.seen = grown(self.seen, len(self.holders), -(2**61))
        # By rank; the last column takes those who are only near from the other side.
        pairs, mates = np.full((2, len(scene), NEIGHBOURS + 1), -1)
        pairs[a, rank_a] = pairs[b, rank_b] = np.arange(len(a))
        mates[a, rank_a], mates[b, rank_b] = b, a
        shape = len(scene), _LABELS
        flags = np.zeros(shape, np.bool_), np.empty(len(scene), np.bool_)
        seats = Seats(np.full(shape, -1), np.zeros(shape, np.int64), *flags)
        _seat(subject, scene.tick, pairs, mates, self.holders, self.seen, *vars(seats).values())
        return seats


class TeammateRun:
    """The running state of the method over one stream."""

    state = ("trails", "seating", "filter", "decoder", "mates")

    def __init__(self, model: Teammates, options: Options, tick: int) -> None:
        self.model, self.trails, self.seating = model, model.inputs.trails(), Seating()
        self.filter = rank_one.RankOneFilter(_LABELS)
        self.mates = Backlog(tick=np.empty(0, np.int64), mate=np.empty((0, _LABELS), np.int64))
        self.by_path = options.decoder == "viterbi"
        marginal = rank_one.RankOneLag if options.window is None else rank_one.RankOneWindow
        kind: Callable[[int, int | None], Decoder] = RankOneViterbi if self.by_path else marginal
        self.decoder = kind(_LABELS, options.ahead(tick))

    def step(self, cues: Cues, scene: Scene) -> Floats:
        """Take a scene, and say at once of each pair whether it is apart or in one team."""
        ticks = scene.tick[scene.pairs.a]
        values = self.model.inputs.read(cues, self.trails, scene.pairs.slot, ticks).values
        seats = self.seating.step(scene)
        scores = seats.scores(self.model.network.scores(values), self.model.alone)
        self.decoder.push(scene.poses.subject, scene.tick, seats.fresh, scores)
        self.mates.append(scene.tick, mate=seats.mate)
        return _live_beliefs(self.filter, scene, seats, scores)

    def pull(self, now: int | None, rows: int) -> Labels:
        decoded, mate = self.decoder.pull(now), self.mates["mate"][:rows]
        self.mates.head += rows
        chances = decoded.probabilities
        team = merge(decoded.label if self.by_path else _choose(chances), chances, mate)
        inside = team[mate + np.arange(rows)[:, None]] == team[:, None]
        inside[:, 0] = np.bincount(team)[team] == 1
        return Labels(team, np.minimum((chances * inside).sum(1), 1), decoded.forced)


def merge(label: Ints, chances: Floats, mate: Ints) -> Ints:
    """Teams from pointers: pairs with a common subject merge, from the likeliest down.

    The order tells only where a subject is surer of being alone than another is of joining it.
    """
    own = np.arange(len(label))
    other, alone = own + mate[own, label], chances[:, 0]
    joins = (label > 0) & ((label[other] > 0) | (1 - alone > alone[other]))
    return link(len(own), own[joins], other[joins], np.ones(joins.sum()), 0.5)


def fit_teammates(
    lesson: Dataset, scenes: Sequence[Scene], advance: Callable[[float], None]
) -> tuple[Teammates, Floats]:
    """The model, and its live beliefs about the lesson's pairs. Any true teammate is right."""
    seatings = [Seating().step(scene) for scene in scenes]
    firsts = np.cumsum([0, *(len(scene.pairs.a) for scene in scenes)])
    seats = Seats.join(seatings)
    shift = np.repeat(firsts[:-1], [len(scene) for scene in scenes])[:, None]
    seats = replace(seats, pair=np.where(seats.pair < 0, -1, seats.pair + shift))
    subjects = np.concatenate([scene.poses.subject for scene in scenes])
    table = _fit(lesson, *_sample(seats, subjects, lesson.labels), advance)
    network = Network((table[:-1].astype(np.float32),), (np.zeros(2, np.float32),))
    parts = np.split(network.scores(lesson.values), firsts[1:-1])
    beliefs = [
        _live_beliefs(rank_one.RankOneFilter(_LABELS), scene, own, own.scores(part, table[-1]))
        for scene, own, part in zip(scenes, seatings, parts, strict=True)
    ]
    return Teammates(lesson.inputs, network, table[-1]), np.concatenate(beliefs)


def _sample(seats: Seats, subjects: Ints, together: Ints) -> tuple[Seats, Ints]:
    """Pieces of the subjects' chains that have labels, end to end, and their offsets."""
    order = np.argsort(subjects, kind="stable")
    piece = np.cumsum(seats.fresh[order] | (np.arange(len(order)) % _PIECE == 0)) - 1
    taught = (np.append(together, -1)[seats.pair[order]] >= 0).any(1)
    shuffled = np.random.default_rng(0).permutation(np.unique(piece[taught]))
    chosen = np.isin(piece, shuffled[np.cumsum(np.bincount(piece)[shuffled]) <= _MOST_ROWS])
    return seats[order[chosen]], run_starts(piece[chosen])


def _fit(lesson: Dataset, seats: Seats, offsets: Ints, advance: Callable[[float], None]) -> Floats:
    """A row of two weights for each input, and last those for being alone."""
    taken = seats.pair >= 0
    together = np.where(taken, lesson.labels[seats.pair], 0)
    allowed = together != 0
    allowed[:, 0] = ~(together == 1).any(1)
    used, cells = np.unique(seats.pair[taken], return_inverse=True)
    seats.pair[taken] = cells
    values = lesson.values[used].astype(np.float64)

    def evaluate(table: Floats) -> tuple[float, Floats]:
        loss, slopes = rank_one.loss(seats.scores(values @ table[:-1], table[-1]), offsets, allowed)
        slopes[:, 1] *= seats.stayed
        of_pairs = np.array([np.bincount(cells, slopes[:, kind][taken]) for kind in range(2)])
        return loss, np.vstack([(of_pairs @ values).T, slopes[:, :, 0].sum(0)])

    # Only differences from being alone count, so that acts as the bias.
    curvature = curvature_of(np.column_stack([values, -np.ones(len(values))])) / NEIGHBOURS
    return minimise(evaluate, curvature, _L2, _ITERATIONS, lambda _, most: advance(1 / most))


def _choose(chances: Floats) -> Ints:
    """The likeliest seat, unless being alone is likelier than all of them together."""
    return np.where(chances[:, 0] >= 0.5, 0, 1 + chances[:, 1:].argmax(1))


def _live_beliefs(
    chain: rank_one.RankOneFilter, scene: Scene, seats: Seats, scores: Floats
) -> Floats:
    chances = chain.step(scene.poses.subject, seats.fresh, scores)
    team = merge(_choose(chances), chances, seats.mate)
    together = team[scene.pairs.a] == team[scene.pairs.b]
    return np.column_stack([~together, together]).astype(np.float64)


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
                for seat in range(1, _LABELS if other >= 0 else 0):
                    had = not fresh[row] and holders[own, seat] == subject[other]
                    if pair[row, seat] < 0 and (had or newcomers):
                        pair[row, seat], mate[row, seat] = pairs[row, rank], other - row
                        stayed[row, seat], mates[row, rank] = had, -1
                        break
        for seat in range(1, _LABELS):
            holders[own, seat] = subject[row + mate[row, seat]] if pair[row, seat] >= 0 else -1
