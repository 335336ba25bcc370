"""Training losses of dense chains, with their gradients.

Sequence k is rows `offsets[k]:offsets[k + 1]`. A label of -1 is unknown, and is summed over.
"""

import operator
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints
from host.chain import passes


class Loss(NamedTuple):
    """A sum over rows, and its derivatives by the log scores, transition and start."""

    value: float
    scores: Floats
    transition: Floats
    start: Floats


def joint_loss(
    scores: Floats, offsets: Ints, transition: Floats, start: Floats, labels: Ints
) -> Loss:
    """-log p(known labels | whole sequences)."""
    free = _log_partition(scores, offsets, transition, start)
    if labels.min(initial=0) >= 0:
        held = _path_score(scores, offsets, transition, start, labels)
    else:
        allowed = (labels[:, None] == np.arange(len(start))) | (labels[:, None] < 0)
        held = _log_partition(np.where(allowed, scores, -np.inf), offsets, transition, start)
    return Loss(*map(operator.sub, free, held))


def live_loss(
    scores: Floats, offsets: Ints, transition: Floats, start: Floats, labels: Ints
) -> Loss:
    """-sum of log p(y_t | x_1..t) over known labels: the loss of what is said with no lag."""
    run = Run(scores, offsets, transition, start)
    rows = np.flatnonzero(labels >= 0)
    cells = rows * len(start) + labels[rows]
    odds = run.passed.totals[rows] / run.passed.predicted.take(cells)
    value = np.log(odds).sum() + (run.peaks[rows] - scores.take(cells)).sum()
    errors = run.passed.filtered.copy()
    errors[labels < 0] = 0
    errors.ravel()[cells] -= 1
    return run.loss(float(value), run.spread(errors))


def first_rows(offsets: Ints) -> Flags:
    fresh = np.zeros(offsets[-1] + 1, np.bool_)
    fresh[offsets] = True
    return fresh[:-1]


class Run:
    """A forward pass over sequences that follow one another. It serves one backward pass."""

    def __init__(self, scores: Floats, offsets: Ints, transition: Floats, start: Floats) -> None:
        factors, self.peaks = passes.evidence(scores)
        self.chain, self.fresh = np.zeros(len(scores), np.int64), first_rows(offsets)
        self.last = offsets[1:][offsets[1:] > offsets[:-1]] - 1
        self.logs = transition, start
        self.transition, start = passes.potentials(transition), passes.potentials(start)
        state = np.empty((1, len(start)))
        self.passed = passes.forward(self.chain, self.fresh, factors, self.transition, start, state)

    def log_partition(self) -> float:
        transition, start = self.logs
        moves = len(self.peaks) - len(self.last)
        lowered = self.peaks.sum() + moves * transition.max() + len(self.last) * start.max()
        return float(np.log(self.passed.totals).sum() + lowered)

    def marginals(self) -> Floats:
        mass = np.zeros(self.passed.filtered.shape)
        mass[self.last] = self.passed.filtered[self.last]
        return self.spread(mass)

    def spread(self, mass: Floats) -> Floats:
        passes.backward(self.chain, self.fresh, self.passed, self.transition, mass)
        return mass

    def loss(self, value: float, mass: Floats) -> Loss:
        """Complete the derivatives, given those by the scores as `spread` left them."""
        pairs = self.passed.filtered[:-1].T @ self.passed.predicted[1:]
        return Loss(value, mass, pairs * self.transition, mass[self.fresh].sum(0))


def _log_partition(scores: Floats, offsets: Ints, transition: Floats, start: Floats) -> Loss:
    run = Run(scores, offsets, transition, start)
    return run.loss(run.log_partition(), run.marginals())


def _path_score(
    scores: Floats, offsets: Ints, transition: Floats, start: Floats, labels: Ints
) -> Loss:
    size, fresh = len(start), first_rows(offsets)
    cells = np.arange(len(labels)) * size + labels
    chosen = np.zeros(scores.shape)
    chosen.ravel()[cells] = 1
    moves = (labels[:-1] * size + labels[1:])[~fresh[1:]]
    value = scores.take(cells).sum() + transition.take(moves).sum() + start[labels[fresh]].sum()
    pairs = np.bincount(moves, minlength=size * size).reshape(size, size)
    return Loss(float(value), chosen, pairs.astype(np.float64), chosen[fresh].sum(0))
