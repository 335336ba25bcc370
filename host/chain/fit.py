"""Fitting a chain whose scores are linear in its features, by L-BFGS."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from host.arrays import Floats, Ints, Singles
from host.chain.losses import joint_loss, live_loss

Progress = Callable[[int, int], object]  # told the iterations done, and the most there will be

# Rough curvatures of the loss for each row. They change the way to the optimum, not the optimum.
_OF_A_SCORE = 0.03
_OF_A_TRANSITION = 0.01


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
    features = np.column_stack([features, np.ones(len(features))])
    count = features.shape[1]

    def evaluate(table: Floats) -> tuple[float, Floats]:
        loss = loss_of(features @ table[:count], offsets, table[count:-1], table[-1], labels)
        return loss.value, np.vstack([features.T @ loss.scores, loss.transition, loss.start])

    rows = [len(features) * _OF_A_TRANSITION] * n_labels + [len(offsets) * _OF_A_SCORE]
    curvature = np.diag([0.0] * count + rows)
    curvature[:count, :count] = curvature_of(features)
    table = minimise(evaluate, curvature, np.full(n_labels, l2), iterations, progress)
    return Fitted(table[: count - 1], table[count - 1], table[count:-1], table[-1])


def curvature_of(features: Floats | Singles) -> Floats:
    precise = np.asarray(features, np.float64)
    return precise.T @ precise * _OF_A_SCORE


def minimise(
    evaluate: Callable[[Floats], tuple[float, Floats]],
    curvature: Floats,
    l2: Floats,
    iterations: int,
    progress: Progress | None = None,
) -> Floats:
    """The table of parameters that minimises a loss plus an L2 penalty for each column.

    `evaluate` gives the loss and its gradient. The search runs in coordinates in which the rough
    `curvature` of a column is even, so features may be on any scale, and as alike as they please.
    """
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    eigenvalues, axes = np.linalg.eigh(curvature)
    steps = np.maximum(eigenvalues[:, None] + 2 * l2, 1e-13 * eigenvalues.max()) ** -0.5

    def table_at(flat: Floats) -> Floats:
        return np.asarray(axes @ (steps * flat.reshape(steps.shape)))

    def penalised(flat: Floats) -> tuple[float, Floats]:
        table = table_at(flat)
        value, gradient = evaluate(table)
        whitened = steps * (axes.T @ (gradient + 2 * l2 * table))
        return value + float((l2 * table**2).sum()), whitened.ravel()

    done = iter(range(1, iterations + 1))
    # NumPy and SciPy each have a pool of BLAS threads, and taking turns they starve each other.
    with threadpool_limits(1):
        result = minimize(
            penalised,
            np.zeros(steps.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": iterations, "ftol": 1e-7},
            callback=(lambda _: progress(next(done), iterations)) if progress else None,
        )
    return table_at(result.x)
