"""The forward and backward passes of dense chains, on which filtering and training are built.

Rows of many chains may be interleaved: `chain` is each row's slot, and `fresh` marks the rows at
which a slot starts a new chain.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Flags, Floats, Ints
from host.chain.simd import Width, filled, load, peak, store, total, width
from host.compiled import kernel
from host.errors import InputError

# The passes multiply probabilities, which is exact for any scores as long as no transition is
# further than this below the best one: whatever then underflows could never have recovered.
STEEPEST = 250.0

_LN2, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10  # exact when times a small integer
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_WHOLE = 1.5 * 2**52 + 1023  # adding it rounds a float, and leaves an exponent in the low bits


def potentials(logs: ArrayLike) -> Floats:
    """Log transitions or starts as factors, of which the largest is 1."""
    logs = np.ascontiguousarray(logs, np.float64)
    factors: Floats = np.exp(np.maximum(logs - logs.max(), -STEEPEST))
    return factors


def evidence(scores: ArrayLike) -> tuple[Floats, Floats]:
    """Log scores as factors of which each row's largest is 1, and the log of what was taken out."""
    return lowered_by(_lower, scores)


def lowered_by(
    lower: Callable[[Floats, Floats, Floats, Width], int], scores: ArrayLike
) -> tuple[Floats, Floats]:
    """`lower` takes out each row's peak, and returns the first bad row or -1."""
    scores = np.ascontiguousarray(scores, np.float64)
    factors, peaks = np.empty_like(scores), np.empty(len(scores))
    bad = lower(scores, factors, peaks, width(scores.shape[-1]))
    if bad >= 0:
        raise InputError(f"row {bad} of the scores holds NaN or +inf, or nothing but -inf")
    exponentiate(factors.ravel())
    return factors, peaks


class Forward(NamedTuple):
    """The outcome of a forward pass, a row for each row."""

    filtered: Floats  # p(y_t | x_1..t)
    predicted: Floats  # the same before x_t, not normalised
    totals: Floats  # what `filtered` was divided by


def forward(
    chain: Ints, fresh: Flags, factors: Floats, transition: Floats, start: Floats, state: Floats
) -> Forward:
    """Filter rows, from and to each slot's prediction in `state`. `factors` is overwritten."""
    size = len(start)
    if (factors.shape, transition.shape) != ((len(chain), size), (size, size)):
        raise InputError(f"scores of shape {factors.shape} do not fit a chain of {size} labels")
    passed = Forward(factors, np.empty_like(factors), np.empty(len(factors)))
    _forward(chain, fresh, transition, start, state, *passed, width(size))
    return passed


def backward(chain: Ints, fresh: Flags, passed: Forward, transition: Floats, mass: Floats) -> None:
    """Hand each row's `mass` back to the row before it, by p(y_t-1 | y_t, x_1..t-1).

    From the filtered probabilities of each chain's last row, this makes marginals. From the
    derivatives of a loss by each row's own logits, it makes those by the scores. Either way
    `passed.predicted` becomes mass over prediction, and 0 at fresh rows.
    """
    beta = np.zeros((chain.max(initial=0) + 1, len(transition)))
    reverse = np.ascontiguousarray(transition.T)
    _backward(chain, fresh, reverse, beta, *passed[:2], mass, width(len(transition)))


@kernel
def exponentiate(values: Floats) -> None:
    """exp of values below 709, in place. Unlike the C library's, it runs in SIMD lanes."""
    for k in range(len(values)):
        value = values[k]
        rounded = value * (1 / math.log(2)) + _WHOLE
        twos = rounded - _WHOLE
        rest = value - twos * _LN2 - twos * _LN2_REST
        series = 0.0
        for term in _SERIES:
            series = series * rest + term
        power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
        values[k] = series * power if value > -708 else 0.0


@kernel
def _lower(scores: Floats, lowered: Floats, peaks: Floats, labels: Width) -> int:
    for t in range(len(scores)):
        row = load(scores, t, labels)
        peaks[t] = highest = peak(row)
        store(lowered, t, row - highest)
        if np.isnan(total(row - highest)):
            return t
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
        prior = load(start, 0, labels) if fresh[t] else load(state, chain[t], labels)
        joint = load(filtered, t, labels) * prior
        store(filtered, t, joint)
        following = load(transition, 0, labels) * filtered[t, 0]
        for i in range(1, len(labels)):
            following = following + load(transition, i, labels) * filtered[t, i]
        totals[t] = mass = total(joint)
        store(state, chain[t], following * (1 / mass))
        store(filtered, t, joint * (1 / mass))
        store(predicted, t, prior)


@kernel
def _backward(
    chain: Ints,
    fresh: Flags,
    reverse: Floats,
    beta: Floats,
    filtered: Floats,
    predicted: Floats,
    mass: Floats,
    labels: Width,
) -> None:
    for t in range(len(chain) - 1, -1, -1):
        held = load(mass, t, labels) + load(filtered, t, labels) * load(beta, chain[t], labels)
        store(mass, t, held)
        inverse = filled(0.0 if fresh[t] else 1.0, labels) / load(predicted, t, labels)
        store(predicted, t, held * inverse)
        handed = load(reverse, 0, labels) * predicted[t, 0]
        for j in range(1, len(labels)):
            handed = handed + load(reverse, j, labels) * predicted[t, j]
        store(beta, chain[t], handed)
