"""Teammates mostly do the same, and their errors differ. So their scores of activity are pooled."""

import math

import numpy as np

from host.arrays import Floats, Ints, Singles, grown
from host.compiled import kernel


class Pooling:
    """A teammate's latest scores count as much as one's own, and fade over `seconds`."""

    state = ("scores", "times")

    def __init__(self, labels: int, seconds: float) -> None:
        self.fade = 1000.0 * seconds
        self.scores: Floats = np.zeros((0, labels))
        self.times: Ints = np.zeros(0, np.int64)

    def step(
        self, subject: Ints, time: Ints, mates: Ints, together: Singles, scores: Floats
    ) -> Floats:
        """For samples in the order of time, with the probability that each seat has a teammate."""
        if not self.fade:
            return scores
        count = int(subject.max(initial=-1)) + 1
        self.scores, self.times = grown(self.scores, count), grown(self.times, count)
        pooled = scores.copy()
        _pool(subject, time, mates, together, self.fade, self.scores, self.times, pooled)
        return pooled


@kernel
def _pool(
    subject: Ints,
    time: Ints,
    mates: Ints,
    together: Singles,
    fade: float,
    latest: Floats,
    times: Ints,
    scores: Floats,
) -> None:
    labels = range(scores.shape[1])
    for row in range(len(subject)):
        times[subject[row]], total = time[row], 1.0
        for label in labels:
            latest[subject[row], label] = scores[row, label]
        for seat in range(mates.shape[1]):
            mate = mates[row, seat]
            if mate >= 0:
                weight = together[row, seat] ** 2 * math.exp((times[mate] - time[row]) / fade)
                total += weight
                for label in labels:
                    scores[row, label] += weight * latest[mate, label]
        for label in labels:
            scores[row, label] /= total
