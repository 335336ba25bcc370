"""Training boosted trees."""

import numpy as np
from numpy.typing import NDArray

from host.arrays import Ints, Singles
from host.compiled import kernel
from host.recognition.forest import DEPTH, Forest

_STEPS = 48  # of the scale; no threshold falls on a knot, where many values lie
_RATE = 0.15
_RIDGE = np.float32(4)
_MOST_OF_A_LABEL = 20_000
_ROWS_A_TREE = 10_000
_CUES_A_LEVEL = 16


def fit_forest(
    inputs: Singles, labels: Ints, rows: Ints, label_count: int, trees: int, seed: int = 0
) -> Forest:
    """Newton boosting of the cross-entropy on the given rows."""
    random = np.random.default_rng(seed)
    # Common labels are thinned, and the scores are corrected for that at the end.
    counts = np.bincount(labels[rows], minlength=label_count) + 0.5
    share = np.minimum(_MOST_OF_A_LABEL / counts, 1)
    rows = rows[random.random(len(rows)) < share[labels[rows]]]
    values, truth = inputs[rows], np.eye(label_count, dtype=np.float32)[:, labels[rows]]
    steps = np.rint(values * _STEPS).clip(0, _STEPS).astype(np.uint8)

    prior = np.log(counts * share).astype(np.float32)
    scores = np.tile(prior, (len(rows), 1))
    grown = []
    for _ in range(trees):
        chosen, derivatives = _sample(scores, truth, random)
        tree = _grow(steps[chosen], derivatives, random)
        scores += tree.scores(values)
        grown.append(tree)
    grown[0].leaves[:] += prior - np.log(share)
    return Forest(*map(np.concatenate, zip(*(vars(tree).values() for tree in grown), strict=True)))


def _sample(scores: Singles, truth: Singles, random: np.random.Generator) -> tuple[Ints, Singles]:
    """Rows that are still in doubt, with their gradients and curvatures as [row, 2 x label]."""
    belief = scores.T.copy()
    belief = np.exp(np.maximum(belief - belief.max(axis=0), -20))
    belief /= belief.sum(axis=0)
    doubt = np.sqrt(np.abs(truth - belief).sum(axis=0)) + 1e-3
    chance = np.minimum(doubt * (_ROWS_A_TREE / doubt.sum()), 1)
    chosen = np.flatnonzero(random.random(len(chance)) < chance)
    belief = belief[:, chosen]
    derivatives = (
        np.concatenate([truth[:, chosen] - belief, belief * (1 - belief)]) / chance[chosen]
    )
    return chosen, np.ascontiguousarray(derivatives.T, np.float32)


def _grow(steps: NDArray[np.uint8], derivatives: Singles, random: np.random.Generator) -> Forest:
    region = np.zeros(len(steps), np.int64)
    cues, cuts = np.zeros((2, DEPTH), np.int64)
    for level in range(DEPTH):
        offered = random.permutation(steps.shape[1])[:_CUES_A_LEVEL]
        gains = np.zeros((len(offered), _STEPS), np.float32)
        sums = np.zeros((len(offered), 1 << level, _STEPS + 1, derivatives.shape[1]), np.float32)
        _add_gains(steps, offered, region, derivatives, sums, gains)
        best, cuts[level] = divmod(int(gains.argmax()), _STEPS)
        cues[level] = offered[best]
        region = 2 * region + (steps[:, cues[level]] > cuts[level])
    gradient, curvature = np.split(
        np.array([np.bincount(region, s, 1 << DEPTH) for s in derivatives.T]), 2
    )
    leaves = _RATE * np.clip(gradient / (curvature + _RIDGE), -4, 4).T
    thresholds = (cuts + 0.5) / _STEPS
    return Forest(
        cues[None], thresholds[None].astype(np.float32), leaves[None].astype(np.float32, "C")
    )


@kernel
def _add_gains(
    steps: NDArray[np.uint8],
    offered: Ints,
    region: Ints,
    derivatives: Singles,
    sums: Singles,
    gains: Singles,
) -> None:
    """What the loss gains if every region is cut at each step of each offered cue."""
    width = derivatives.shape[1]
    labels = width // 2
    for index in range(len(offered)):
        for row in range(len(steps)):
            total = sums[index, region[row], steps[row, offered[index]]]
            for column in range(width):
                total[column] += derivatives[row, column]
        for part in range(sums.shape[1]):
            below = sums[index, part]
            for step in range(_STEPS):
                for column in range(width):
                    below[step + 1, column] += below[step, column]
            for step in range(_STEPS):
                for label in range(labels):
                    slope, curve = below[step, label], below[step, labels + label]
                    rest, rest_curve = below[-1, label] - slope, below[-1, labels + label] - curve
                    gain = slope * slope / (curve + _RIDGE) + rest * rest / (rest_curve + _RIDGE)
                    gains[index, step] += gain
