"""Training a network by Adam."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from host.arrays import Ints, Singles
from host.recognition.network import Network
from host.training.recipes import Recipe

_IDLE = 0.002  # a unit that sways the next layer less than this is removed
_BATCH = 256
_RATE = 0.004
_DECAY = 0.1


def fit_network(
    inputs: Singles,
    labels: Ints,
    rows: Ints,
    label_count: int,
    recipe: Recipe,
    advance: Callable[[float], None],
    seed: int = 0,
) -> Network:
    """Minimise cross-entropy on the given rows. `advance` is told each share of the work done."""
    random = np.random.default_rng(seed)
    sample = inputs[random.choice(rows, 8192)]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    # A cue that never varied says nothing, and must not be heeded when one day it does.
    scale = ((spread > 1e-5) / np.maximum(spread, 0.05)).astype(np.float32)
    kept = random.random((16 * _BATCH, len(scale))) >= recipe.dropout
    masks = (kept * scale / (1 - recipe.dropout)).astype(np.float32)

    sizes = (len(scale), *recipe.hidden, label_count)
    count = sum((before + 1) * after for before, after in pairwise(sizes))
    values, gradient, first, second = np.zeros((4, count), np.float32)
    network, gradients = _layers(values, sizes), _layers(gradient, sizes)
    for weights in network.weights:
        weights[:] = random.normal(0, len(weights) ** -0.5, weights.shape)

    steps = int(np.clip(recipe.epochs * len(rows) / _BATCH, recipe.least_steps, recipe.most_steps))
    counts = np.bincount(labels[rows], minlength=label_count) + 0.5
    drawn = np.minimum(recipe.thinning * counts.max() / counts, 1)
    weight = drawn[labels[rows]]
    batches = random.choice(rows, (steps, _BATCH), p=weight / weight.sum())
    for step in range(1, steps + 1):
        batch = batches[step - 1]
        shift = random.integers(len(masks) - _BATCH)
        examples = inputs[batch]
        examples -= centre
        examples *= masks[shift : shift + _BATCH]
        _backpropagate(network, examples, labels[batch], gradients)
        gradients.weights[0][:] += recipe.sparsity * np.sign(network.weights[0])
        gradient += np.float32(1e-12)  # keeps the moments of dead units out of subnormal numbers
        first += 0.1 * (gradient - first)
        second += 0.01 * (gradient * gradient - second)
        rate = _RATE * min(step / 50, 1 - step / (steps + 1))
        values -= rate * (first / (np.sqrt(second) + 1e-6) + _DECAY * values)
        advance(1 / steps)

    network.biases[-1][:] -= np.log(drawn)
    network = _pruned(network, (sample - centre) * scale)
    entry = network.weights[0] * scale[:, None]
    return Network(
        (entry, *network.weights[1:]), (network.biases[0] - centre @ entry, *network.biases[1:])
    )


def _pruned(network: Network, layer: Singles) -> Network:
    """Without the units that the penalty has silenced on a sample, which are often half."""
    weights, biases = list(network.weights), list(network.biases)
    for depth in range(len(weights) - 1):
        layer = np.maximum(layer @ weights[depth] + biases[depth], 0)
        sway = np.ptp(layer, axis=0) * np.abs(weights[depth + 1]).max(axis=1)
        keep = sway >= min(_IDLE, sway.max())
        biases[depth + 1] = biases[depth + 1] + (layer.mean(axis=0) * ~keep) @ weights[depth + 1]
        weights[depth], biases[depth] = weights[depth][:, keep], biases[depth][keep]
        weights[depth + 1], layer = weights[depth + 1][keep], layer[:, keep]
    return Network(tuple(weights), tuple(biases))


def _layers(flat: Singles, sizes: tuple[int, ...]) -> Network:
    """A network whose arrays are views of one vector."""
    shapes = [(before + 1, after) for before, after in pairwise(sizes)]
    parts = np.split(flat, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return Network(tuple(layer[:-1] for layer in layers), tuple(layer[-1] for layer in layers))


def _backpropagate(network: Network, examples: Singles, labels: Ints, gradients: Network) -> None:
    layers = [examples]
    for weights, bias in zip(network.weights[:-1], network.biases, strict=False):
        layers.append(np.maximum(layers[-1] @ weights + bias, 0))
    scores = layers[-1] @ network.weights[-1] + network.biases[-1]
    error = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    error /= error.sum(axis=1, keepdims=True)
    error[np.arange(len(labels)), labels] -= 1
    error /= len(labels)
    for index in reversed(range(len(layers))):
        np.matmul(layers[index].T, error, out=gradients.weights[index])
        error.sum(axis=0, out=gradients.biases[index])
        if index:
            error = (error @ network.weights[index].T) * (layers[index] > 0)
