"""Training a network by Adam."""

from itertools import pairwise

import numpy as np

from host.arrays import Floats, Ints, Singles
from host.compiled import kernel
from host.recognition.network import Network
from host.training.recipes import Recipe

_IDLE = 0.002  # a unit that sways the next layer less than this is removed
_BATCH = 256
_DECAY = 0.1


def fit_network(
    inputs: Singles,
    labels: Ints,
    rows: Ints,
    label_count: int,
    recipe: Recipe,
    seed: int = 0,
    base: Floats | None = None,
) -> Network:
    """Minimise cross-entropy on the given rows. Its scores are to be added to `base`, if given."""
    random = np.random.default_rng(seed)
    sample = inputs[random.choice(rows, 8192)]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    # A cue that never varied says nothing, and must not be heeded when one day it does.
    scale = ((spread > 1e-5) / np.maximum(spread, 0.05)).astype(np.float32)
    kept = random.random((16 * _BATCH, len(scale))) >= recipe.dropout
    masks = (kept * scale / (1 - recipe.dropout)).astype(np.float32)

    sizes = (len(scale), *recipe.hidden, label_count)
    adam = np.zeros((4, sum((before + 1) * after for before, after in pairwise(sizes))), np.float32)
    network = _layers(adam[0], sizes)
    for weights in network.weights:
        weights[:] = random.normal(0, len(weights) ** -0.5, weights.shape)

    steps = int(np.clip(recipe.epochs * len(rows) / _BATCH, recipe.least_steps, recipe.most_steps))
    counts = np.bincount(labels[rows], minlength=label_count) + 0.5
    drawn = np.minimum(recipe.thinning * counts.max() / counts, 1)
    batches = _draw(rows, drawn[labels[rows]], steps * _BATCH, random).reshape(steps, _BATCH)
    shifts = random.integers(len(masks) - _BATCH, size=steps)
    step = np.arange(1, steps + 1)
    rates = recipe.rate * np.minimum(step / 50, 1 - step / (steps + 1))
    offsets = np.zeros((0, label_count), np.float32)
    if base is not None:
        offsets, network.weights[-1][:] = (base + np.log(drawn)).astype(np.float32), 0
    schedule = batches, shifts, rates, np.array(sizes), float(recipe.sparsity)
    _descend(inputs, labels, offsets, centre, masks, *schedule, adam)

    if base is None:
        network.biases[-1][:] -= np.log(drawn)
    network = _pruned(network, (sample - centre) * scale)
    entry = network.weights[0] * scale[:, None]
    return Network(
        (entry, *network.weights[1:]), (network.biases[0] - centre @ entry, *network.biases[1:])
    )


def _draw(rows: Ints, weights: Floats, count: int, random: np.random.Generator) -> Ints:
    """Rows in a random order, each about as often as its weight says."""
    times = weights * (count / weights.sum())
    ends = np.floor(np.cumsum(times) + random.random()).astype(np.int64)
    return np.resize(random.permutation(np.repeat(rows, np.diff(ends, prepend=0))), count)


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


@kernel
def _descend(
    inputs: Singles,
    labels: Ints,
    offsets: Singles,
    centre: Singles,
    masks: Singles,
    batches: Ints,
    shifts: Ints,
    rates: Floats,
    sizes: Ints,
    sparsity: float,
    adam: Singles,
) -> None:
    """Steps of Adam. Its rows are the parameters, their gradient, and the gradient's moments."""
    values, gradient, first, second = adam[0], adam[1], adam[2], adam[3]
    examples = np.empty((batches.shape[1], len(centre)), np.float32)
    for step in range(len(batches)):
        for index, row in enumerate(batches[step]):
            source, mask, example = inputs[row], masks[shifts[step] + index], examples[index]
            for cue in range(len(centre)):
                example[cue] = (source[cue] - centre[cue]) * mask[cue]
        batch = batches[step]
        offset = offsets[batch] if len(offsets) else np.zeros((len(batch), sizes[-1]), np.float32)
        backpropagate(values, sizes, examples, labels[batch], offset, gradient)
        rate, penalty = np.float32(rates[step]), np.float32(sparsity)
        for k in range(sizes[0] * sizes[1]):
            gradient[k] += penalty if values[k] > 0 else -penalty
        for k in range(len(values)):
            slope = gradient[k] + np.float32(1e-12)  # keeps dead units out of subnormal numbers
            first[k] += np.float32(0.1) * (slope - first[k])
            second[k] += np.float32(0.01) * (slope * slope - second[k])
            change = first[k] / (np.sqrt(second[k]) + np.float32(1e-6))
            values[k] -= rate * (change + np.float32(_DECAY) * values[k])


@kernel
def backpropagate(
    values: Singles,
    sizes: Ints,
    examples: Singles,
    labels: Ints,
    offsets: Singles,
    gradient: Singles,
) -> None:
    """The gradient of the mean cross-entropy. Parameters are laid out as `_layers` says."""
    layers, end = [examples], 0
    for depth in range(1, len(sizes)):
        begin, end = end, end + (sizes[depth - 1] + 1) * sizes[depth]
        table = values[begin:end].reshape((-1, sizes[depth]))
        layers.append(layers[-1] @ table[:-1])
        _activate(layers[-1], table[-1], np.float32(0 if depth < len(sizes) - 1 else -np.inf))

    error = layers.pop() + offsets
    for index, row in enumerate(error):
        highest, total = row.max(), np.float32(0)
        for label in range(len(row)):
            row[label] = np.exp(max(row[label] - highest, np.float32(-30)))
            total += row[label]
        for label in range(len(row)):
            row[label] = (row[label] / total - (label == labels[index])) / len(error)

    for depth in range(len(sizes) - 1, 0, -1):
        begin, below = end - (sizes[depth - 1] + 1) * sizes[depth], layers.pop()
        table = gradient[begin:end].reshape((-1, sizes[depth]))
        np.dot(below.T, error, table[:-1])
        np.dot(np.ones(len(error), np.float32), error, table[-1])
        if depth > 1:
            error = error @ values[begin:end].reshape((-1, sizes[depth]))[:-1].T
            _mask(error.reshape(-1), below.reshape(-1))
        end = begin


@kernel
def _activate(layer: Singles, bias: Singles, floor: np.float32) -> None:
    for row in range(len(layer)):
        for unit in range(len(bias)):
            total = layer[row, unit] + bias[unit]
            layer[row, unit] = total if total > floor else floor


@kernel
def _mask(error: Singles, outputs: Singles) -> None:
    for k in range(len(error)):
        error[k] *= np.float32(outputs[k] > 0)
