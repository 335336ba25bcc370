from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from host.chain.losses import joint_loss, live_loss

OFFSETS = np.array([0, 4, 4, 5, 10])


def problem(seed, size, scale, unknown):
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random(10) < unknown, -1, rng.integers(size, size=10))
    transition, start = rng.uniform(-1, 1, (size, size)), rng.uniform(-1, 1, size)
    steep = min(scale, 100)
    return rng.normal(size=(10, size)) * scale, transition * steep, start * steep, labels


def allowed(labels, size):
    return (labels[:, None] == np.arange(size)) | (labels[:, None] < 0)


@pytest.mark.parametrize("unknown", [0, 0.4, 1])
@pytest.mark.parametrize("scale", [1e-9, 2, 1000])
@pytest.mark.parametrize("size", [1, 3])
def test_losses_equal_enumeration(enumerated, size, scale, unknown):
    scores, transition, start, labels = problem(0, size, scale, unknown)
    joint = live = 0
    for low, high in pairwise(OFFSETS):
        for end in range(low + 1, high + 1):
            paths = enumerated(scores[low:end], transition, start)
            mask = allowed(labels[low:end], size)
            joint += paths.loss(mask) * (end == high)
            mask[:-1] = True
            live += paths.loss(mask)
    arguments = scores, OFFSETS, transition, start, labels
    assert joint_loss(*arguments).value == pytest.approx(joint, abs=1e-8)
    assert live_loss(*arguments).value == pytest.approx(live, abs=1e-8)


@pytest.mark.parametrize("loss", [joint_loss, live_loss])
@pytest.mark.parametrize("unknown", [0, 0.4])
@pytest.mark.parametrize("scale", [2, 300])
def test_gradients_equal_finite_differences(loss, scale, unknown):
    scores, transition, start, labels = problem(1, 3, scale, unknown)

    def at(flat):
        table = flat.reshape(-1, 3)
        return loss(table[:10], OFFSETS, table[10:13], table[13], labels)

    flat = np.vstack([scores, transition, start]).ravel()
    numeric = approx_fprime(flat, lambda point: at(point).value, 1e-6)
    np.testing.assert_allclose(np.vstack(at(flat)[1:]).ravel(), numeric, atol=1e-4)
