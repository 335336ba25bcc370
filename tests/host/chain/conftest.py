import itertools

import numpy as np
import pytest
from scipy.special import logsumexp


class Enumeration:
    """Every path of a short chain. `transition` is one matrix, or one for each row."""

    def __init__(self, scores, transition, start):
        count, size = scores.shape
        steps = np.arange(count)
        transition = np.broadcast_to(transition, (count, size, size))
        self.paths = paths = np.array(list(itertools.product(range(size), repeat=count)))
        self.scores = start[paths[:, 0]] + scores[steps, paths].sum(1)
        self.scores += transition[steps[1:], paths[:, :-1], paths[:, 1:]].sum(1)
        self.log_partition = logsumexp(self.scores)
        self.best = paths[self.scores.argmax()]
        shares = np.exp(self.scores - self.log_partition)
        self.marginals = np.einsum("p,ptl->tl", shares, np.eye(size)[paths])

    def loss(self, allowed):
        """-log of the probability that every row takes one of its allowed labels."""
        fits = allowed[np.arange(len(allowed)), self.paths].all(1)
        return self.log_partition - logsumexp(self.scores[fits])


@pytest.fixture(scope="session")
def enumerated():
    return Enumeration
