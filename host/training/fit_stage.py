"""Fitting one classifier: its scales, its scorers, and its chains.

The chains, and all later stages, learn from scores given for stretches of time that the scorers
had not seen. So confidences hold on new recordings, and no stage leans on a leaked label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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

_FOLDS = 3
# The fold of each stretch of time. It reads the same backwards, so that a recording and its
# reversal share their folds.
_STRETCHES = np.array([0, 1, 2, 0, 1, 2, 2, 1, 0, 2, 1, 0])
_AMPLE = 5000  # labelled rows, from which a network and trees score together
_CHAIN_ROWS = 300_000
_IMPORTANCE_ROWS = 1000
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
    def of(cls, examples: Sequence[Examples], horizons: tuple[int, ...]) -> "Dataset":
        knots = {
            name: learn_knots(np.concatenate([part.cues[name] for part in examples]))
            for name in examples[0].cues
        }
        # A cue that never varies, such as facing where there is none, is left out.
        names = tuple(name for name, row in knots.items() if row[0] < row[-1]) or tuple(knots)[:1]
        inputs = Inputs(names, np.array([knots[name] for name in names]), horizons)
        read = [
            inputs.read(part.cues, inputs.trails(), part.slots, part.ticks) for part in examples
        ]
        return cls(
            inputs,
            values=np.concatenate([part.values for part in read]),
            slots=np.concatenate([part.slots for part in examples]),
            fresh=np.concatenate([part.fresh for part in read]),
            labels=np.concatenate([part.labels for part in examples]),
        )


def fit_classifier(
    dataset: Dataset, label_count: int, recipe: Recipe, advance: Callable[[float], None]
) -> tuple[Classifier, Floats]:
    """A classifier, and its live probabilities for the dataset's rows as if they were new."""
    known = dataset.labels >= 0

    def fit_scorers(rows: Flags, seed: int) -> list[Scorer]:
        rows = rows if rows.any() else known
        examples = dataset.values, dataset.labels, np.flatnonzero(rows), label_count
        if recipe.trees_if_scant and known.sum() < _AMPLE:
            advance(1 / (_FOLDS + 1))
            return [fit_forest(*examples, recipe.trees, seed)]
        fitting = suited(recipe, dataset, rows)
        network = fit_network(*examples, fitting, lambda share: advance(share / (_FOLDS + 1)), seed)
        if recipe.trees and known.sum() >= _AMPLE:
            return [network, fit_forest(*examples, recipe.trees, seed)]
        return [network]

    fold = _STRETCHES[np.maximum(np.cumsum(known) - 1, 0) * len(_STRETCHES) // known.sum()]
    unseen, importance = np.empty((len(known), label_count)), np.zeros(len(dataset.inputs.cues))
    for index in range(_FOLDS):
        scorers = fit_scorers(known & (fold != index), index + 1)
        unseen[fold == index] = _opinion(scorers, dataset.values[fold == index])
        importance += (
            _importance(scorers, dataset, np.flatnonzero(known & (fold == index))) / _FOLDS
        )

    rows, offsets = _pieces(dataset, _CHAIN_ROWS)
    counts = np.bincount(dataset.labels[known], minlength=label_count)
    preference = np.maximum(counts / counts.sum(), 0.003) ** -recipe.fairness
    trust, bias, chains = fit_chains(unseen[rows], offsets, dataset.labels[rows], preference)
    live = Filter(chains.transition, chains.start)
    beliefs = live.step(dataset.slots, dataset.fresh, trust * unseen + bias)

    scorers = fit_scorers(known, 0)
    rescaled = (scorer.rescaled(trust / len(scorers), bias / len(scorers)) for scorer in scorers)
    return Classifier(dataset.inputs, tuple(rescaled), chains, importance), beliefs


def _opinion(scorers: Sequence[Scorer], values: Singles) -> Floats:
    return np.asarray(np.mean([scorer.scores(values) for scorer in scorers], axis=0), np.float64)


def suited(recipe: Recipe, dataset: Dataset, rows: Flags) -> Recipe:
    """Rows of one episode are nearly copies, so it is episodes that say how much can be learned."""
    order = np.argsort(dataset.slots, kind="stable")
    labels = dataset.labels[order]
    starts = dataset.fresh[order] | (np.diff(labels, prepend=-1) != 0)
    commonest = np.bincount(labels[labels >= 0]).argmax()
    episodes = np.count_nonzero(starts & rows[order] & (labels != commonest))
    return replace(recipe, sparsity=recipe.sparsity / float(episodes + 30) ** 0.5)


def _pieces(dataset: Dataset, most: int) -> tuple[Ints, Ints]:
    """The rows of a sample of pieces of the chains, end to end, and the pieces' offsets."""
    order = np.argsort(dataset.slots, kind="stable")
    piece = np.cumsum(dataset.fresh[order] | (np.arange(len(order)) % _PIECE == 0)) - 1
    sizes, taught = np.bincount(piece), np.bincount(piece, dataset.labels[order] >= 0) > 0
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(taught))
    chosen = np.sort(shuffled[np.cumsum(sizes[shuffled]) <= most])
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
        scores = _opinion(scorers, shuffled)
        return float((np.logaddexp.reduce(scores, axis=1) - scores[cells]).mean())

    return np.subtract([loss(cue) for cue in range(count)], loss(None))
