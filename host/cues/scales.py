"""Cues on a common scale from 0 to 1, learned from data, so that nobody sets thresholds."""

import numpy as np

from host.arrays import Singles
from host.compiled import kernel

_QUANTILES = (0.002, 0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97, 0.998)


def learn_knots(values: Singles) -> Singles:
    """The values of one cue between which its score rises in equal steps."""
    if len(values) == 0:
        return np.zeros(len(_QUANTILES), np.float32)
    # Rounding joins knots that only the noise of arithmetic keeps apart.
    knots = np.quantile(values, _QUANTILES).round(3)
    if knots[0] == knots[-1]:  # a rare event, if anything
        knots[0], knots[-1] = values.min().round(3), values.max().round(3)
    return knots.astype(np.float32)


def scaled(cues: list[Singles], knots: Singles) -> Singles:
    """Scores as [cue, row], given knots as [cue, knot]."""
    scores = np.array(cues, np.float32)
    _scale(scores, knots, np.empty(scores.shape[1], np.float32))
    return scores


@kernel
def _scale(cues: Singles, knots: Singles, total: Singles) -> None:
    zero, one = np.float32(0), np.float32(1)
    for cue in range(len(cues)):
        values, steps = cues[cue], zero
        for row in range(len(values)):
            total[row] = zero
        for knot in range(knots.shape[1] - 1):
            low, high = knots[cue, knot], knots[cue, knot + 1]
            if high > low:
                steps += one
                slope = one / (high - low)
                for row in range(len(values)):
                    rise = (values[row] - low) * slope
                    rise = rise if rise > zero else zero
                    total[row] += rise if rise < one else one
        share = one / max(steps, one)
        for row in range(len(values)):
            values[row] = total[row] * share
