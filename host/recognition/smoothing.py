"""The chain that revises live probabilities in the light of later ticks.

Cues hold trailing means, so each tick's probabilities repeat much of the last tick's evidence.
This chain is scored by what is new in them. How much of the old to take off, how far to trust
what is left and how sticky labels are, are fitted for the accuracy of each tick in hindsight.
"""

from dataclasses import dataclass

import numpy as np

from host.arrays import Flags, Floats, Ints
from host.chain.decoder import Hindsight

_FLOOR = 1e-5


@dataclass(frozen=True)
class Smoothing:
    transition: Floats  # probabilities, [from, to]
    start: Floats
    trust: float
    discount: float

    @property
    def chain(self) -> tuple[Floats, Floats]:
        return np.log(self.transition), np.log(self.start)

    def scores(self, live: Floats, before: Floats, fresh: Flags) -> Floats:
        """From each row's live probabilities, and those of the row before it in its chain."""
        expected = np.where(
            fresh[:, None], self.start, np.einsum("ri,ij->rj", before, self.transition)
        )
        old = self.discount * np.log(expected + _FLOOR) + (1 - self.discount) * np.log(self.start)
        scores: Floats = self.trust * (np.log(live + _FLOOR) - old)
        return scores


def fit_smoothing(live: Floats, fresh: Flags, labels: Ints) -> Smoothing:
    """Rows are chains end to end. A label of -1 is unknown."""
    from scipy.optimize import minimize

    count, known = live.shape[1], np.flatnonzero(labels >= 0)
    shares = np.bincount(labels[known], minlength=count).astype(np.float64) + 0.5
    shares /= shares.sum()
    steps = known[~fresh[known] & (labels[known - 1] >= 0)]
    moves = np.tile(shares, (count, 1))
    np.add.at(moves, (labels[steps - 1], labels[steps]), 1)
    moves /= moves.sum(axis=1, keepdims=True)
    before, chain = np.roll(live, 1, axis=0), np.zeros(len(live), np.int64)

    def build(settings: Floats) -> Smoothing:
        trust, discount, loosening = 1 / (1 + np.exp(-settings))
        transition = (1 - loosening) * moves + loosening * shares
        return Smoothing(transition, shares, 2 * float(trust), float(discount))

    def loss(settings: Floats) -> float:
        smoothing = build(settings)
        decoder = Hindsight(*smoothing.chain)
        decoder.push(chain, np.arange(len(live)), fresh, smoothing.scores(live, before, fresh))
        right = decoder.pull(None).probabilities[known, labels[known]]
        return float(-np.log(right + _FLOOR).mean())

    simplex = np.array([-0.5, 1.0, -4.0]) + np.vstack([np.zeros(3), np.diag([-1.5, 1.5, 2.0])])
    options = {"maxfev": 50, "initial_simplex": simplex}
    return build(minimize(loss, simplex[0], method="Nelder-Mead", options=options).x)
