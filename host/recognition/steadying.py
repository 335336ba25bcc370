"""Labels that do not flicker: one is kept until another is likelier by a fitted factor."""

import numpy as np

from host.arrays import Flags, Floats, Ints, grown
from host.compiled import kernel

_FACTORS = (1.0, 1.3, 1.7, 2.3, 3.0, 4.5, 7.0)
_CHANGES = 1.1  # as a share of the truth's, few enough
_ERRORS = 1.15  # as a share of the fewest, what steadiness may cost


class Hysteresis:
    state = ("held",)

    def __init__(self, factor: float) -> None:
        self.factor = factor
        self.held = np.zeros(0, np.int64)

    def choose(self, slots: Ints, fresh: Flags, weights: Floats) -> Ints:
        self.held = grown(self.held, int(slots.max(initial=-1)) + 1)
        labels = np.empty(len(slots), np.int64)
        _choose(slots, fresh, weights, self.factor, self.held, labels)
        return labels


def fit_steadiness(weights: Floats, fresh: Flags, truth: Ints) -> float:
    """The least factor that changes labels as seldom as the truth. Rows are chains end to end."""
    known = truth >= 0
    steps = (known & ~fresh)[1:] & known[:-1]
    fewest, chosen = np.inf, _FACTORS[0]
    for factor in _FACTORS:
        labels = Hysteresis(factor).choose(np.zeros_like(truth), fresh, weights)
        errors = (labels != truth)[known].sum()
        fewest = min(fewest, errors)
        if errors > _ERRORS * fewest:
            break
        chosen = factor
        if np.count_nonzero(np.diff(labels)[steps]) <= _CHANGES * np.count_nonzero(
            np.diff(truth)[steps]
        ):
            break
    return chosen


@kernel
def _choose(
    slots: Ints, fresh: Flags, weights: Floats, factor: float, held: Ints, labels: Ints
) -> None:
    for row in range(len(slots)):
        best, last = 0, held[slots[row]]
        for label in range(weights.shape[1]):
            if weights[row, label] > weights[row, best]:
                best = label
        if not fresh[row] and weights[row, last] * factor >= weights[row, best]:
            best = last
        labels[row] = held[slots[row]] = best
