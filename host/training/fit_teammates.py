"""Training the team paper's method."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from host.arrays import Floats, Ints, run_starts
from host.chain import rank_one
from host.chain.fit import curvature_of, minimise
from host.cues.neighbours import NEIGHBOURS
from host.cues.scene import Scene
from host.recognition.network import Network
from host.recognition.teammates import LABELS, Seating, Seats, Teammates, live_step
from host.training.fit_stage import Dataset

_MOST_ROWS = 30_000  # to learn from
_PIECE = 256
# Large gains for staying make windows and capped paths cling to their first, poorly informed row.
_L2 = np.array([10.0, 3000.0])
_ITERATIONS = 100


def fit_teammates(
    dataset: Dataset, scenes: Sequence[Scene], progress: Callable[[float], None]
) -> tuple[Teammates, Floats]:
    """The model, and its live beliefs about the dataset's pairs. Any true teammate is right."""
    seatings = [Seating().step(scene) for scene in scenes]
    firsts = np.cumsum([0, *(len(scene.pairs.a) for scene in scenes)])
    seats = Seats.join(seatings)
    shift = np.repeat(firsts[:-1], [len(scene) for scene in scenes])[:, None]
    seats = replace(seats, pair=np.where(seats.pair < 0, -1, seats.pair + shift))
    subjects = np.concatenate([scene.poses.subject for scene in scenes])
    table = _fit(dataset, *_sample(seats, subjects, dataset.labels), progress)
    network = Network((table[:-1].astype(np.float32),), (np.zeros(2, np.float32),))
    parts = np.split(network.scores(dataset.values), firsts[1:-1])
    beliefs = [
        live_step(rank_one.RankOneFilter(LABELS), scene, own, own.scores(part, table[-1])).beliefs
        for scene, own, part in zip(scenes, seatings, parts, strict=True)
    ]
    return Teammates(dataset.inputs, network, table[-1]), np.concatenate(beliefs)


def _sample(seats: Seats, subjects: Ints, together: Ints) -> tuple[Seats, Ints]:
    """Pieces of the subjects' chains that have labels, end to end, and their offsets."""
    order = np.argsort(subjects, kind="stable")
    piece = np.cumsum(seats.fresh[order] | (np.arange(len(order)) % _PIECE == 0)) - 1
    taught = (np.append(together, -1)[seats.pair[order]] >= 0).any(1)
    shuffled = np.random.default_rng(0).permutation(np.unique(piece[taught]))
    chosen = np.isin(piece, shuffled[np.cumsum(np.bincount(piece)[shuffled]) <= _MOST_ROWS])
    return seats[order[chosen]], run_starts(piece[chosen])


def _fit(
    dataset: Dataset, seats: Seats, offsets: Ints, progress: Callable[[float], None]
) -> Floats:
    """A row of two weights for each input, and last those for being alone."""
    taken = seats.pair >= 0
    together = np.where(taken, dataset.labels[seats.pair], 0)
    allowed = together != 0
    allowed[:, 0] = ~(together == 1).any(1)
    used, cells = np.unique(seats.pair[taken], return_inverse=True)
    seats.pair[taken] = cells
    values = dataset.values[used].astype(np.float64)

    def evaluate(table: Floats) -> tuple[float, Floats]:
        loss, gradient = rank_one.loss(
            seats.scores(values @ table[:-1], table[-1]), offsets, allowed
        )
        gradient[:, 1] *= seats.stayed
        of_pairs = np.array([np.bincount(cells, gradient[:, kind][taken]) for kind in range(2)])
        return loss, np.vstack([(of_pairs @ values).T, gradient[:, :, 0].sum(0)])

    # Only differences from being alone count, so that acts as the bias.
    curvature = curvature_of(np.column_stack([values, -np.ones(len(values))])) / NEIGHBOURS
    return minimise(evaluate, curvature, _L2, _ITERATIONS, lambda _, most: progress(1 / most))
