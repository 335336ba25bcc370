"""Training boosted trees, by Newton steps on the cross-entropy."""

import numpy as np
from numpy.typing import NDArray

from host.arrays import Floats, Ints, Singles
from host.chain.passes import exponentiate
from host.chain.simd import Width, filled, larger, load, peak, store, total, width
from host.compiled import kernel, lean_kernel
from host.recognition.forest import DEPTH, Forest

_BINS = 48  # of the scale; no threshold falls on a knot, where many values lie
_TOTAL_RATE = 30  # fewer trees each take a longer step ...
_MOST_RATE = 0.25  # ... up to this
_RIDGE = 4.0
_MOST_OF_A_LABEL = 20_000
_ROWS_A_TREE = 10_000
_CUES_A_LEVEL = 16
Bytes = NDArray[np.uint8]


def fit_forest(
    inputs: Singles,
    labels: Ints,
    rows: Ints,
    label_count: int,
    trees: int,
    seed: int = 0,
    base: Floats | None = None,
) -> Forest:
    """On the given rows. Its scores are to be added to `base`, if given."""
    random = np.random.default_rng(seed)
    # Common labels are thinned, and the scores are corrected for that at the end.
    counts = np.bincount(labels[rows], minlength=label_count) + 0.5
    share = np.minimum(_MOST_OF_A_LABEL / counts, 1)
    rows = rows[random.random(len(rows)) < share[labels[rows]]]
    bins = np.empty((inputs.shape[1], len(rows)), np.uint8)
    _bin(inputs, rows, bins)
    truth, prior = labels[rows], np.log(counts) if base is None else np.zeros(label_count)
    scores = np.tile(prior + np.log(share), (len(rows), 1)) + (0 if base is None else base[rows])
    rate = min(max(_TOTAL_RATE / trees, 0.15), _MOST_RATE)

    cues, cuts = np.zeros((2, trees, DEPTH), np.int64)
    leaves = np.empty((trees, 1 << DEPTH, label_count))
    for tree in range(trees):
        chosen, derivatives = _sample(scores, truth, random)
        regions = np.zeros(len(rows), np.uint8)
        for level in range(DEPTH):
            offered = random.permutation(len(bins))[:_CUES_A_LEVEL]
            gains = np.zeros((len(offered), _BINS))
            sums = np.empty((1 << level, _BINS + 1, 2, label_count))
            sample = chosen, regions[chosen], derivatives
            _add_gains(
                bins, offered, *sample, sums, gains, width(label_count), width(2 * label_count)
            )
            best, cuts[tree, level] = divmod(int(gains.argmax()), _BINS)
            cues[tree, level] = offered[best]
            regions += regions + (bins[offered[best]] > int(cuts[tree, level]))
        leaves[tree] = rate * _newton_steps(regions[chosen], derivatives)
        _add_leaves(scores, regions, leaves[tree], width(label_count))
    leaves[0] += prior
    return Forest(cues, ((cuts + 0.5) / _BINS).astype(np.float32), leaves.astype(np.float32))


def _sample(scores: Floats, truth: Ints, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Rows, drawn by how much they are still in doubt, with their gradients and curvatures."""
    labels = width(scores.shape[1])
    beliefs, doubt = np.empty_like(scores), np.empty(len(scores))
    _softmax(scores, truth, beliefs, doubt, labels)
    chance = np.minimum(doubt * (_ROWS_A_TREE / doubt.sum()), 1)
    chosen = np.flatnonzero(random.random(len(chance), np.float32) < chance)
    derivatives = np.empty((len(chosen), 2, len(labels)))
    _derive(beliefs, truth, chosen, chance, derivatives, labels)
    return chosen, derivatives


def _newton_steps(regions: Bytes, derivatives: Floats) -> Floats:
    """For each region of a tree, and each label."""
    sums = np.zeros((1 << DEPTH, *derivatives.shape[1:]))
    _add_rows(sums, regions, derivatives, width(sums[0].size))
    return np.clip(sums[:, 0] / (sums[:, 1] + _RIDGE), -4, 4)


@lean_kernel
def _bin(inputs: Singles, rows: Ints, bins: Bytes) -> None:
    for first in range(0, len(rows), 64):  # a cache line of each cue at a time
        for cue in range(len(bins)):
            for index in range(first, min(first + 64, len(rows))):
                bins[cue, index] = min(max(inputs[rows[index], cue] * _BINS + 0.5, 0), _BINS)


@kernel
def _softmax(scores: Floats, truth: Ints, beliefs: Floats, doubt: Floats, labels: Width) -> None:
    for row in range(len(scores)):
        own = load(scores, row, labels)
        store(beliefs, row, larger(own - peak(own), -20.0))
    exponentiate(beliefs.reshape(-1))
    for row in range(len(scores)):
        own = load(beliefs, row, labels)
        store(beliefs, row, own * (1 / total(own)))
        doubt[row] = np.sqrt(2 * max(1 - beliefs[row, truth[row]], 0.0)) + 1e-3


@lean_kernel
def _derive(
    beliefs: Floats, truth: Ints, chosen: Ints, chance: Floats, derivatives: Floats, labels: Width
) -> None:
    for index, row in enumerate(chosen):
        belief, weight = load(beliefs, row, labels), 1 / chance[row]
        store(derivatives, 2 * index, belief * -weight)
        store(derivatives, 2 * index + 1, belief * (filled(1.0, labels) - belief) * weight)
        derivatives[index, 0, truth[row]] += weight


@lean_kernel
def _add_gains(
    bins: Bytes,
    offered: Ints,
    chosen: Ints,
    regions: Bytes,
    derivatives: Floats,
    sums: Floats,
    gains: Floats,
    labels: Width,
    both: Width,
) -> None:
    """What the loss gains if every region is cut after each bin of each offered cue."""
    for index, cue in enumerate(offered):
        for cell in range(len(sums) * (_BINS + 1)):
            store(sums, cell, filled(0.0, both))
        for k in range(len(chosen)):
            cell = np.int64(regions[k]) * (_BINS + 1) + bins[cue, np.uint64(chosen[k])]
            store(sums, cell, load(sums, cell, both) + load(derivatives, k, both))
        for first in range(0, len(sums) * (_BINS + 1), _BINS + 1):
            for cell in range(first + 1, first + _BINS + 1):
                store(sums, cell, load(sums, cell, both) + load(sums, cell - 1, both))
            last = 2 * (first + _BINS)
            gradient, curvature = load(sums, last, labels), load(sums, last + 1, labels)
            for cut in range(_BINS):
                low = load(sums, 2 * (first + cut), labels)
                low_curvature = load(sums, 2 * (first + cut) + 1, labels)
                high = gradient - low
                gain = low * low / (low_curvature + _RIDGE)
                gains[index, cut] += total(
                    gain + high * high / (curvature - low_curvature + _RIDGE)
                )


@lean_kernel
def _add_rows(sums: Floats, regions: Bytes, rows: Floats, labels: Width) -> None:
    for row in range(len(regions)):
        region = regions[row]
        store(sums, region, load(sums, region, labels) + load(rows, row, labels))


@lean_kernel
def _add_leaves(scores: Floats, regions: Bytes, leaves: Floats, labels: Width) -> None:
    for row in range(len(regions)):
        store(scores, row, load(scores, row, labels) + load(leaves, regions[row], labels))
