"""Forward-backward in logarithms: slow, but exact for forbidden and very steep transitions."""

from itertools import pairwise

import numpy as np

from host.arrays import Floats, Ints
from host.errors import InputError

_add = np.logaddexp.reduce


class LogRun:
    def __init__(self, scores: Floats, offsets: Ints, transition: Floats, start: Floats) -> None:
        past, future = scores.copy(), np.zeros_like(scores)
        firsts = np.unique(offsets)
        past[firsts[:-1]] += start
        for first, end in pairwise(firsts):
            for t in range(first + 1, end):
                past[t] += _add(past[t - 1, :, None] + transition, 0)
            for t in range(end - 1, first, -1):
                future[t - 1] = _add(transition + scores[t] + future[t], 1)
        self.joint, self.totals = past + future, _add(past[firsts[1:] - 1], 1)
        if (self.totals == -np.inf).any():
            raise InputError("no sequence of labels is possible")

    def log_partition(self) -> float:
        return float(self.totals.sum())

    def marginals(self) -> Floats:
        return np.asarray(np.exp(self.joint - _add(self.joint, 1, keepdims=True)))
