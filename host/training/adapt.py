"""Adapting a trained stage to a few new labels.

Its scorers and chains stay as they are, and new scorers learn a correction to their scores. The
correction is scaled down by as much as held-out rows ask, so few labels can do little harm.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from host.arrays import Floats, Ints
from host.chain.decoder import Filter
from host.recognition.classifier import Classifier, Inputs
from host.recognition.decoding import Chains
from host.training.fit_stage import Dataset, cross_fit, fit_classifier, typical_inputs
from host.training.recipes import Recipe

_NEW_LABEL = -3.0  # the score of a label that the stage has never seen, against its others' mean


def fit_or_adapt(
    dataset: Dataset,
    label_count: int,
    recipe: Recipe,
    progress: Callable[[float], None],
    base: Classifier | None,
) -> tuple[Classifier, Floats]:
    """As `fit_classifier`. With a base, its cues and its labels come first."""
    if base is None:
        return fit_classifier(dataset, label_count, recipe, progress)
    base = _with_labels(_with_cues(base, dataset.inputs), label_count)
    if (dataset.labels >= 0).any():
        unshown = np.setdiff1d(np.arange(len(base.typical)), dataset.labels)
        rehearsing = _rehearsing(base, dataset, unshown)
        base, scores = _corrected(base, rehearsing, recipe, progress)
        scores = scores[rehearsing.slots >= 0]
        new = typical_inputs(dataset, label_count)[len(base.typical) :]
        base = replace(base, typical=np.array([*base.typical, *new]))
    else:
        scores = base.scores(dataset.values)
        progress(1)
    live = Filter(base.chains.transition, base.chains.start)
    return base, live.step(dataset.slots, dataset.fresh, scores)


def _corrected(
    base: Classifier, dataset: Dataset, recipe: Recipe, progress: Callable[[float], None]
) -> tuple[Classifier, Floats]:
    """With its scores for the dataset's rows, as if they were new."""
    scores, known = base.scores(dataset.values), np.flatnonzero(dataset.labels >= 0)

    def best_factor(fixed: Floats, scaled: Floats, least: float, most: float) -> float:
        def cross_entropy(factor: float) -> float:
            total = fixed[known] + factor * scaled[known]
            right = total[np.arange(len(known)), dataset.labels[known]]
            return float((np.logaddexp.reduce(total, axis=1) - right).sum())

        return float(min(np.linspace(least, most, 21), key=cross_entropy))

    # A filter adds scores up over time, so they are weaker than the logits of one row.
    sharpness = best_factor(0 * scores, scores, 0.5, 5.5)
    logits, count = sharpness * scores, scores.shape[1]
    scorers, unseen, _ = cross_fit(dataset, count, recipe, progress, logits)
    weight = best_factor(logits, unseen, 0, 1) / sharpness
    added = [
        scorer.rescaled(weight / len(scorers), np.zeros(count)) for scorer in scorers if weight
    ]
    return replace(base, scorers=(*base.scorers, *added)), scores + weight * unseen


def _rehearsing(base: Classifier, dataset: Dataset, unshown: Ints) -> Dataset:
    """With made-up rows spread through it for the labels that it lacks, lest they be unlearned."""
    if len(unshown) == 0:
        return dataset
    random, known = np.random.default_rng(0), np.flatnonzero(dataset.labels >= 0)
    each = max(len(known) // 3, 30)
    mean, spread = base.typical[unshown.repeat(each)].transpose(1, 0, 2)
    values = random.normal(mean, spread).clip(0, 1)
    places = random.choice(known, len(values))
    return Dataset(
        dataset.inputs,
        np.insert(dataset.values, places, values, axis=0),
        np.insert(dataset.slots, places, -1),
        np.insert(dataset.fresh, places, False),
        np.insert(dataset.labels, places, unshown.repeat(each)),
    )


def _with_cues(base: Classifier, inputs: Inputs) -> Classifier:
    """The same stage, reading inputs that have further cues after its own."""
    old, count = len(base.inputs.cues), len(inputs.cues)
    if count == old:
        return base
    horizons = np.arange(1 + len(inputs.horizons))[:, None]
    places = np.append(horizons * count + np.arange(old), inputs.width - 1)
    typical = np.full((len(base.typical), 2, inputs.width), 0.5, np.float32)
    typical[:, :, places] = base.typical.reshape(-1, 2, len(places))
    scorers = tuple(scorer.moved(places, inputs.width) for scorer in base.scorers)
    importance = np.pad(base.importance, (0, count - old))
    return replace(base, inputs=inputs, scorers=scorers, importance=importance, typical=typical)


def _with_labels(base: Classifier, count: int) -> Classifier:
    """With room for new labels, which start out unlikely, and last as long as the others do."""
    chains, old = base.chains, len(base.chains.start)
    if count == old:
        return base
    columns = np.hstack([np.eye(old), np.full((old, count - old), 1 / old)])
    bias = np.where(np.arange(count) < old, 0, _NEW_LABEL / len(base.scorers))

    def padded(values: Floats, fill: float) -> Floats:
        return np.pad(values, (0, count - old), constant_values=fill)

    def padded_matrix(matrix: Floats, fill: float) -> Floats:
        wider = padded(matrix, fill)
        wider[range(old, count), range(old, count)] = np.diag(matrix).mean()
        return wider

    changes = padded_matrix(chains.changes, (1 - np.diag(chains.changes).mean()) / old)
    shares = padded(chains.shares, 1 / old)
    wider = Chains(
        padded_matrix(chains.transition, 0),
        padded(chains.start, float(chains.start.mean())),
        changes / changes.sum(axis=1, keepdims=True),
        shares / shares.sum(),
        padded(chains.preference, float(chains.preference.mean())),
        chains.steadiness,
    )
    scorers = tuple(scorer.rescaled(columns, bias) for scorer in base.scorers)
    return replace(base, scorers=scorers, chains=wider)
