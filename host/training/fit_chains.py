"""Fitting a stage's chains to scores for rows that its scorers had not seen.

Rows are chains end to end, which start at `offsets`. A label of -1 is unknown.
"""

import numpy as np

from host.arrays import Flags, Floats, Ints
from host.chain.decoder import Filter, Hindsight
from host.chain.fit import minimise
from host.chain.losses import first_rows, live_loss
from host.recognition.decoding import Chains, Hysteresis, Innovation

_L2 = np.array([3.0])
_FACTORS = (1.0, 1.3, 1.7, 2.3, 3.0, 4.5, 7.0)  # of steadiness
_CHANGES = 1.1  # as a share of the truth's, few enough
_LOOSENINGS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95)


def fit_chains(
    scores: Floats, offsets: Ints, labels: Ints, preference: Floats, tolerance: float
) -> tuple[float, Floats, Chains]:
    """A factor and a bias for the scores, and the chains that then suit them."""
    trust, bias, transition, start = _fit_filter(scores, offsets, labels)
    fresh = first_rows(offsets)
    beliefs = Filter(transition, start).step(np.zeros_like(labels), fresh, trust * scores + bias)
    steadiness = fit_steadiness(beliefs * preference, fresh, labels, tolerance)
    changes, shares = _fit_settling(beliefs, fresh, labels, steadiness)
    return trust, bias, Chains(transition, start, changes, shares, preference, steadiness)


def _fit_filter(
    scores: Floats, offsets: Ints, labels: Ints
) -> tuple[float, Floats, Floats, Floats]:
    """How far to trust the scores and, for each label, a bias, a gain for staying and a start.

    A freer chain would fit quirks of the folds' scorers, which the final ones do not share.
    """

    def parts(table: Floats) -> tuple[float, Floats, Floats, Floats]:
        bias, staying, start = table[1:].reshape(3, -1)
        return 1 + float(table[0, 0]), bias, np.diag(staying), start

    def evaluate(table: Floats) -> tuple[float, Floats]:
        trust, bias, transition, start = parts(table)
        loss = live_loss(trust * scores + bias, offsets, transition, start, labels)
        gradients = loss.scores.sum(axis=0), np.diag(loss.transition), loss.start
        return loss.value, np.hstack([np.vdot(loss.scores, scores), *gradients])[:, None]

    counts = np.bincount(labels[labels >= 0], minlength=scores.shape[1])
    curvature = np.diag(0.2 * np.hstack([counts.sum(), counts, counts, counts * 0 + len(offsets)]))
    return parts(minimise(evaluate, curvature, _L2, iterations=60))


def fit_steadiness(weights: Floats, fresh: Flags, truth: Ints, tolerance: float = 0.15) -> float:
    """The least factor that changes labels as seldom as the truth, at a tolerable cost."""
    known = truth >= 0
    steps = (known & ~fresh)[1:] & known[:-1]
    true_changes = np.count_nonzero(np.diff(truth)[steps])
    fewest, chosen = np.inf, _FACTORS[0]
    for factor in _FACTORS:
        labels = Hysteresis(factor).choose(np.zeros_like(truth), fresh, weights)
        errors = (labels != truth)[known].sum()
        fewest = min(fewest, errors)
        if errors > (1 + tolerance) * fewest:
            break
        chosen = factor
        if np.count_nonzero(np.diff(labels)[steps]) <= _CHANGES * true_changes:
            break
    return chosen


def _fit_settling(
    beliefs: Floats, fresh: Flags, truth: Ints, steadiness: float
) -> tuple[Floats, Floats]:
    """The truth's own transitions and shares, loosened because the live beliefs are not exact.

    It is the loosening with the fewest errors in hindsight, where a change counts as half of one.
    """
    count, known = beliefs.shape[1], np.flatnonzero(truth >= 0)
    shares = np.bincount(truth[known], minlength=count).astype(np.float64) + 0.5
    shares /= shares.sum()
    steps = known[~fresh[known] & (truth[known - 1] >= 0)]
    moves = np.tile(shares, (count, 1))
    np.add.at(moves, (truth[steps - 1], truth[steps]), 1)
    moves /= moves.sum(axis=1, keepdims=True)
    slots = np.zeros_like(truth)

    def faults(changes: Floats) -> int:
        decoder = Hindsight(np.log(changes), np.log(shares))
        scores = Innovation(changes, shares).step(slots, fresh, beliefs)
        decoder.push(slots, np.arange(len(slots)), fresh, scores)
        labels = Hysteresis(steadiness).choose(slots, fresh, decoder.pull(None).probabilities)
        return int((labels != truth)[known].sum() + (labels[steps] != labels[steps - 1]).sum() // 2)

    choices = [(1 - share) * moves + share * shares for share in _LOOSENINGS]
    return min(choices, key=faults), shares
