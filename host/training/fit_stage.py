"""Fitting one classifier: its scales, its scorers, and its chains.

The chains, and all later stages, learn from scores given for stretches of time that the scorers
had not seen. So confidences hold on new recordings, and no stage leans on a leaked label.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles
from host.chain.decoder import Filter
from host.cues.scales import learn_knots
from host.cues.scene import Cues
from host.recognition.classifier import Classifier, Inputs, Scorer
from host.training.fit_chains import fit_chains
from host.training.fit_forest import fit_forest
from host.training.fit_network import fit_network
from host.training.recipes import Recipe

_STRETCHES = 12  # of time, dealt to the folds in turn
_AMPLE = 5000  # labelled rows, from which a network and trees score together
_VAST = 50_000  # labelled rows, from which half of them stand for the whole
_CHAIN_ROWS = 120_000
_KNOT_ROWS = 20_000
_TYPICAL_ROWS = 2000
_IMPORTANCE_ROWS = 500
_PIECE = 2048


class Examples(NamedTuple):
    """The rows of one recording, in tick order. A label of -1 is unknown."""

    cues: Cues
    slots: Ints
    ticks: Ints
    labels: Ints


@dataclass(frozen=True)
class Dataset:
    """The rows of all recordings, as a network sees them."""

    inputs: Inputs
    values: Singles
    slots: Ints
    fresh: Flags
    labels: Ints

    @classmethod
    def of(
        cls, examples: Sequence[Examples], horizons: tuple[int, ...], base: Inputs | None = None
    ) -> "Dataset":
        """The cues of a `base` come first, on its scales."""
        knots = dict(zip(base.cues, base.knots, strict=True)) if base else {}
        for name in examples[0].cues:
            if name not in knots:
                knots[name] = learn_knots(_sample(np.concatenate([p.cues[name] for p in examples])))
        inputs = Inputs.of(knots, horizons)
        read = [
            inputs.read(part.cues, inputs.trails(), part.slots, part.ticks) for part in examples
        ]
        return cls(
            inputs,
            values=np.concatenate([part.values for part in read]) if read[1:] else read[0].values,
            slots=np.concatenate([part.slots for part in examples]),
            fresh=np.concatenate([part.fresh for part in read]),
            labels=np.concatenate([part.labels for part in examples]),
        )


def _sample(values: Singles) -> Singles:
    """Enough of a cue's values for its quantiles, with its extremes, which may be rare events."""
    step = len(values) // _KNOT_ROWS | 1
    return np.append(values[::step], [values.min(), values.max()]) if step > 1 else values


def fit_classifier(
    dataset: Dataset, label_count: int, recipe: Recipe, progress: Callable[[float], None]
) -> tuple[Classifier, Floats]:
    """A classifier, and its live probabilities for the dataset's rows as if they were new."""
    known = dataset.labels >= 0
    scorers, unseen, importance = cross_fit(dataset, label_count, recipe, progress)
    rows, offsets = pieces(dataset)
    counts = np.bincount(dataset.labels[known], minlength=label_count)
    preference = np.maximum(counts / counts.sum(), 0.003) ** -recipe.fairness
    trust, bias, chains = fit_chains(
        unseen[rows], offsets, dataset.labels[rows], preference, recipe.tolerance
    )
    live = Filter(chains.transition, chains.start)
    beliefs = live.step(dataset.slots, dataset.fresh, trust * unseen + bias)
    rescaled = (scorer.rescaled(trust / len(scorers), bias / len(scorers)) for scorer in scorers)
    typical = typical_inputs(dataset, label_count)
    return Classifier(dataset.inputs, tuple(rescaled), chains, importance, typical=typical), beliefs


def typical_inputs(dataset: Dataset, label_count: int) -> Singles:
    """As [label, mean and spread, input]."""
    typical = np.zeros((label_count, 2, dataset.inputs.width), np.float32)
    for label in np.unique(dataset.labels[dataset.labels >= 0]):
        rows = np.flatnonzero(dataset.labels == label)
        sample = dataset.values[rows[:: len(rows) // _TYPICAL_ROWS + 1]]
        typical[label] = sample.mean(axis=0), sample.std(axis=0)
    return typical


def cross_fit(
    dataset: Dataset,
    label_count: int,
    recipe: Recipe,
    progress: Callable[[float], None],
    base: Floats | None = None,
) -> tuple[list[Scorer], Floats, Floats]:
    """Scorers of all rows; for each row, the mean score of others that had not seen it; and the
    importance of each cue. With `base` scores, the scorers learn what to add to those."""
    known = dataset.labels >= 0
    folds, fold = folds_of(known)
    examples = dataset.values, dataset.labels

    def start(rows: Flags, seed: int) -> list[Future[Any]]:
        rows = rows if rows.any() else known
        given = *examples, np.flatnonzero(rows), label_count
        scant = known.sum() < _AMPLE
        fits: list[Future[Any]] = []
        if recipe.trees and (recipe.trees_if_scant or not scant):
            trees = max(round(recipe.trees * rows.sum() / known.sum()), recipe.trees // 2)
            fits.append(pool.submit(fit_forest, *given, trees, seed, base))
        if not (recipe.trees_if_scant and scant):
            fits.append(pool.submit(fit_network, *given, suited(recipe, dataset, rows), seed, base))
        return fits

    def test(index: int) -> Floats:
        scorers = [fit.result() for fit in of_folds[index]]
        for rows in np.array_split(np.flatnonzero(fold == index), 1 + len(fold) // _PIECE):
            unseen[rows] = _mean_scores(scorers, dataset.values[rows])
        return _importance(scorers, dataset, np.flatnonzero(known & (fold == index)))

    unseen = np.empty((len(known), label_count))
    pool = ThreadPoolExecutor(os.cpu_count())  # the kernels release the GIL
    try:
        of_all = start(known, 0)
        of_folds = [start(known & (fold != index), index + 1) for index in range(folds)]
        tests = [pool.submit(test, index) for index in range(folds)]
        jobs = [*of_all, *chain.from_iterable(of_folds)]
        for _ in as_completed(jobs):
            progress(1 / len(jobs))
        importance = np.mean([one.result() for one in tests], axis=0)
        return [fit.result() for fit in of_all], unseen, importance
    finally:
        pool.shutdown(cancel_futures=True)


def folds_of(known: Flags) -> tuple[int, Ints]:
    """How many there are, and that of each row.

    They read the same backwards, so that a recording and its reversal share their folds.
    """
    count = 2 if known.sum() >= _VAST else 3
    stretch = np.maximum(np.cumsum(known) - 1, 0) * _STRETCHES // known.sum()
    return count, np.minimum(stretch, _STRETCHES - 1 - stretch) % count


def _mean_scores(scorers: Sequence[Scorer], values: Singles) -> Floats:
    return np.asarray(np.mean([scorer.scores(values) for scorer in scorers], axis=0), np.float64)


def suited(recipe: Recipe, dataset: Dataset, rows: Flags) -> Recipe:
    """Rows of one episode are nearly copies, so it is episodes that say how much can be learned."""
    order = np.argsort(dataset.slots, kind="stable")
    labels = dataset.labels[order]
    starts = dataset.fresh[order] | (np.diff(labels, prepend=-1) != 0)
    commonest = np.bincount(labels[labels >= 0]).argmax()
    episodes = np.count_nonzero(starts & rows[order] & (labels != commonest))
    return replace(recipe, sparsity=recipe.sparsity / float(episodes + 30) ** 0.5)


def pieces(dataset: Dataset) -> tuple[Ints, Ints]:
    """The rows of a sample of pieces of the chains, end to end, and the pieces' offsets."""
    order = np.argsort(dataset.slots, kind="stable")
    piece = np.cumsum(dataset.fresh[order] | (np.arange(len(order)) % _PIECE == 0)) - 1
    sizes, taught = np.bincount(piece), np.bincount(piece, dataset.labels[order] >= 0) > 0
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(taught))
    chosen = np.sort(shuffled[np.cumsum(sizes[shuffled]) <= _CHAIN_ROWS])
    return order[np.isin(piece, chosen)], np.cumsum([0, *sizes[chosen]])


def _importance(scorers: Sequence[Scorer], dataset: Dataset, rows: Ints) -> Floats:
    """How much the cross-entropy rises when each cue, with its means, comes from another row."""
    count = len(dataset.inputs.cues)
    if len(rows) == 0:
        return np.zeros(count)
    rows = np.random.default_rng(0).choice(rows, _IMPORTANCE_ROWS)
    values, cells = dataset.values[rows], (np.arange(len(rows)), dataset.labels[rows])

    def loss(cue: int | None) -> float:
        shuffled = values.copy()
        if cue is not None:
            shuffled[1:, cue:-1:count] = values[:-1, cue:-1:count]
        scores = _mean_scores(scorers, shuffled)
        return float((np.logaddexp.reduce(scores, axis=1) - scores[cells]).mean())

    return np.subtract([loss(cue) for cue in range(count)], loss(None))
