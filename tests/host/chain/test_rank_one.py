import numpy as np
import pytest
from scipy.optimize import approx_fprime

from host.chain import RankOneChain, rank_one

cases = pytest.mark.parametrize(("size", "scale"), [(1, 1), (3, 1e-9), (3, 1), (3, 60), (3, 1000)])


def random_scores(seed, size, scale, count=7):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(count, 2, size)) * scale
    scores[:, 1] = scores[:, 1].clip(-125, 125)
    scores[:, 0, 1:][rng.random((count, size - 1)) < 0.15] = -np.inf
    return scores


@pytest.fixture
def paths(enumerated):
    def of(scores):
        size = scores.shape[2]
        return enumerated(scores[:, 0], scores[:, 1, None] * np.eye(size), np.zeros(size))

    return of


@cases
def test_whole_sequences_equal_enumeration(paths, size, scale):
    chain = RankOneChain(size)
    for seed in range(20):
        scores = random_scores(seed, size, scale)
        expected = paths(scores)
        np.testing.assert_allclose(chain.marginals(scores), expected.marginals, atol=1e-10)
        np.testing.assert_array_equal(chain.viterbi(scores), expected.best)


@cases
@pytest.mark.parametrize("ahead", [0, 1, 3])
@pytest.mark.parametrize("kind", ["window", "fixed_lag"])
def test_streams_equal_enumeration(paths, kind, ahead, size, scale):
    scores, stream = random_scores(ahead, size, scale), getattr(RankOneChain(size), kind)(ahead)
    found = np.vstack([part.probabilities for part in [*map(stream.push, scores), stream.finish()]])
    for t in range(len(scores)):
        low = max(t - ahead, 0) if kind == "window" else 0
        expected = paths(scores[low : t + ahead + 1]).marginals[t - low]
        np.testing.assert_allclose(found[t], expected, atol=1e-10)


def test_any_allowed_label_is_right(paths):
    scores, offsets = random_scores(0, 3, 1), np.array([0, 4, 7])
    allowed = np.random.default_rng(0).random((7, 3)) < 0.5
    allowed[:, 0] |= ~(allowed & np.isfinite(scores[:, 0])).any(1)
    value, gradient = rank_one.loss(scores, offsets, allowed)
    parts = slice(4), slice(4, 7)
    assert value == pytest.approx(sum(paths(scores[part]).loss(allowed[part]) for part in parts))

    def nudged(nudge):
        return rank_one.loss(scores + nudge.reshape(scores.shape), offsets, allowed)[0]

    numeric = approx_fprime(np.zeros(scores.size), nudged, 1e-6)
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-5)
