"""The forward and backward passes of dense chains, on which filtering and training are built.

Rows of many chains may be interleaved: `chain` is each row's slot, and `fresh` marks the rows at
which a slot starts a new chain.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Flags, Floats, Ints
from host.compiled import kernel
from host.errors import InputError

# The passes multiply probabilities, which is exact for any scores as long as no transition is
# further than this below the best one: whatever then underflows could never have recovered.
STEEPEST = 250.0

Width = tuple[int, ...] | Ints


def width(labels: int) -> Width:
    """Something of that length. A tuple's length is in its type, so loops over it are unrolled."""
    return (0,) * labels if labels <= 64 else np.zeros(labels, np.int64)


def potentials(logs: ArrayLike) -> Floats:
    """Log transitions or starts as factors, of which the largest is 1."""
    logs = np.ascontiguousarray(logs, np.float64)
    return np.exp(np.maximum(logs - logs.max(), -STEEPEST))


def evidence(scores: ArrayLike) -> tuple[Floats, Floats]:
    """Log scores as factors of which each row's largest is 1, and the log of what was taken out."""
    scores = np.ascontiguousarray(scores, np.float64)
    factors, peaks = np.empty_like(scores), np.empty(len(scores))
    bad = _lower(scores, factors, peaks, width(scores.shape[1]))
    if bad >= 0:
        raise InputError(f"row {bad} of the scores holds NaN or +inf, or nothing but -inf")
    return np.exp(factors, out=factors), peaks


class Forward(NamedTuple):
    """The outcome of a forward pass, a row for each row."""

    filtered: Floats  # p(y_t | x_1..t)
    predicted: Floats  # the same before x_t, not normalised
    totals: Floats  # what `filtered` was divided by


def forward(
    chain: Ints, fresh: Flags, factors: Floats, transition: Floats, start: Floats, state: Floats
) -> Forward:
    """Filter rows, from and to each slot's prediction in `state`. `factors` is overwritten."""
    passed = Forward(factors, np.empty_like(factors), np.empty(len(factors)))
    _forward(chain, fresh, transition, start, state, *passed, width(len(start)))
    return passed


def backward(chain: Ints, fresh: Flags, passed: Forward, transition: Floats, mass: Floats) -> None:
    """Hand each row's `mass` back to the row before it, by p(y_t-1 | y_t, x_1..t-1).

    From the filtered probabilities of each chain's last row, this makes marginals. From the
    derivatives of a loss by each row's own logits, it makes those by the scores. Either way
    `passed.predicted` becomes mass over prediction, and 0 at fresh rows.
    """
    owed = np.zeros((chain.max(initial=0) + 1, len(transition)))
    reverse = np.ascontiguousarray(transition.T)
    _backward(chain, fresh, reverse, owed, *passed[:2], mass, width(len(transition)))


@kernel
def _lower(scores: Floats, lowered: Floats, peaks: Floats, labels: Width) -> int:
    for t in range(len(scores)):
        peak, total = scores[t, 0], 0.0
        for j in range(len(labels)):
            peak = max(peak, scores[t, j])
        for j in range(len(labels)):
            lowered[t, j] = scores[t, j] - peak
            total += lowered[t, j]
        if np.isnan(total):
            return t
        peaks[t] = peak
    return -1


@kernel
def _forward(
    chain: Ints,
    fresh: Flags,
    transition: Floats,
    start: Floats,
    state: Floats,
    filtered: Floats,
    predicted: Floats,
    totals: Floats,
    labels: Width,
) -> None:
    for t in range(len(chain)):
        slot, total = chain[t], 0.0
        for j in range(len(labels)):
            predicted[t, j] = start[j] if fresh[t] else state[slot, j]
            filtered[t, j] *= predicted[t, j]
            total += filtered[t, j]
        totals[t] = total
        for j in range(len(labels)):
            filtered[t, j] /= total
            state[slot, j] = 0.0
        for i in range(len(labels)):
            share = filtered[t, i]
            for j in range(len(labels)):
                state[slot, j] += share * transition[i, j]


@kernel
def _backward(
    chain: Ints,
    fresh: Flags,
    reverse: Floats,
    owed: Floats,
    filtered: Floats,
    predicted: Floats,
    mass: Floats,
    labels: Width,
) -> None:
    for t in range(len(chain) - 1, -1, -1):
        slot = chain[t]
        for j in range(len(labels)):
            mass[t, j] += filtered[t, j] * owed[slot, j]
            predicted[t, j] = 0.0 if fresh[t] else mass[t, j] / predicted[t, j]
            owed[slot, j] = 0.0
        for j in range(len(labels)):
            share = predicted[t, j]
            for i in range(len(labels)):
                owed[slot, i] += share * reverse[j, i]
