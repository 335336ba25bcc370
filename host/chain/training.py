"""Fitting a chain whose scores are linear in its features, by L-BFGS."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from host.arrays import Floats, Ints
from host.chain.losses import joint_loss, live_loss

Progress = Callable[[int, int], object]  # told the iterations done, and the most there will be


class Fitted(NamedTuple):
    """The scores of a row are `features @ weights + bias`."""

    weights: Floats
    bias: Floats
    transition: Floats
    start: Floats


def fit(
    features: Floats,
    offsets: Ints,
    labels: Ints,
    n_labels: int,
    l2: float = 1.0,
    objective: Literal["joint", "live"] = "joint",
    progress: Progress | None = None,
    iterations: int = 200,
) -> Fitted:
    """Minimise the loss plus `l2` times the sum of the squares of all parameters."""
    loss_of = {"joint": joint_loss, "live": live_loss}[objective]

    def unpack(flat: Floats) -> Fitted:
        table = flat.reshape(-1, n_labels)
        weights, transition = table[: -n_labels - 2], table[-n_labels - 1 : -1]
        return Fitted(weights, table[-n_labels - 2], transition, table[-1])

    def evaluate(flat: Floats) -> tuple[float, Floats]:
        weights, bias, transition, start = unpack(flat)
        loss = loss_of(features @ weights + bias, offsets, transition, start, labels)
        slopes = features.T @ loss.scores, loss.scores.sum(0), loss.transition, loss.start
        return loss.value, np.vstack(slopes).ravel()

    size = (features.shape[1] + n_labels + 2) * n_labels
    return unpack(minimise(evaluate, np.zeros(size), l2, iterations, progress))


def minimise(
    evaluate: Callable[[Floats], tuple[float, Floats]],
    first: Floats,
    l2: float,
    iterations: int,
    progress: Progress | None = None,
) -> Floats:
    """L-BFGS with an L2 penalty. `evaluate` gives a loss and its gradient."""
    from scipy.optimize import minimize

    def penalised(flat: Floats) -> tuple[float, Floats]:
        value, gradient = evaluate(flat)
        return value + l2 * float(flat @ flat), gradient + 2 * l2 * flat

    done = iter(range(1, iterations + 1))
    result = minimize(
        penalised,
        first,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": iterations},
        callback=(lambda _: progress(next(done), iterations)) if progress else None,
    )
    return np.asarray(result.x)
