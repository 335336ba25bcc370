"""The paper's window update (its equation 9) in NumPy, for all subjects at once.

The oldest factor is divided out by solving a linear system. An ill-conditioned factor is first
repaired through its SVD, and a product with a negative entry is recomputed: a reset. A window opens
with its first row's own scores, as teamcue's does, so that the results can be compared.
"""

from functools import reduce

import numpy as np

from host.arrays import Floats

WORST_CONDITION = 1e10


def window_marginals(scores: Floats, half_width: int) -> tuple[Floats, float]:
    """Marginals of the ticks that have a whole window, and the share of steps that were reset.

    The scores are diagonal plus rank one: [ticks, subjects, 2, labels].
    """
    factors = [_dense(tick) for tick in scores[1 : 2 * half_width + 1]]
    past, future = _product(factors[:half_width]), _product(factors[half_width:])
    own = np.exp(scores[:, :, :1] - scores[:, :, :1].max(-1, keepdims=True))
    marginals, resets = [(own[0] @ past)[:, 0] * future.sum(2)], 0
    for opening, tick in zip(own[1:], scores[2 * half_width + 1 :], strict=False):
        oldest, factors = factors[0], [*factors[1:], _dense(tick)]
        centre = factors[half_width - 1]
        past = _scaled(np.linalg.solve(_repaired(oldest), past @ centre))
        future = _scaled(np.linalg.solve(_repaired(centre), future @ factors[-1]))
        broken = np.flatnonzero(~((past >= 0) & (future >= 0)).all((1, 2)))
        if len(broken):
            resets += len(broken)
            past[broken] = _product([factor[broken] for factor in factors[:half_width]])
            future[broken] = _product([factor[broken] for factor in factors[half_width:]])
        marginals.append((opening @ past)[:, 0] * future.sum(2))
    joint = np.array(marginals)
    return joint / joint.sum(-1, keepdims=True), resets / joint[1:, :, 0].size


def _dense(scores: Floats) -> Floats:
    own = np.exp(scores[:, 0] - scores[:, 0].max(1, keepdims=True))
    factors = np.repeat(own[:, None], own.shape[1], 1)
    np.einsum("sii->si", factors)[:] *= np.exp(scores[:, 1])
    return factors


def _repaired(factors: Floats) -> Floats:
    """Factors whose vanishing singular values are set to 1. Only suspects pay for an SVD."""
    labels = np.arange(factors.shape[1])
    diagonal = factors[:, labels, labels]
    excess = np.abs(diagonal - factors[:, labels - 1, labels])
    suspects = np.flatnonzero(excess.min(1) * WORST_CONDITION < diagonal.max(1))
    if len(suspects):
        left, values, right = np.linalg.svd(factors[suspects])
        values[values * WORST_CONDITION < values[:, :1]] = 1
        factors = factors.copy()
        factors[suspects] = left * values[:, None] @ right
    return factors


def _product(factors: list[Floats]) -> Floats:
    return reduce(lambda left, right: _scaled(left @ right), factors[1:], _scaled(factors[0]))


def _scaled(matrices: Floats) -> Floats:
    return matrices / np.abs(matrices).max((1, 2), keepdims=True)
