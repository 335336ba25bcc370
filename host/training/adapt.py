"""Adapting a trained stage to a few new labels.

Its scorers and chains stay as they are, and new scorers learn a correction to their scores. The
correction is scaled down by as much as held-out rows ask, so few labels can do little harm.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from host.arrays import Floats
from host.chain.decoder import Filter
from host.recognition.classifier import Classifier
from host.recognition.decoding import Chains
from host.training.fit_stage import Dataset, cross_fit
from host.training.recipes import Recipe

_NEW_LABEL = -3.0  # the score of a label that the stage has never seen, against its others' mean


def adapt_classifier(
    base: Classifier,
    dataset: Dataset,
    label_count: int,
    recipe: Recipe,
    progress: Callable[[float], None],
) -> tuple[Classifier, Floats]:
    """As `fit_classifier`, on a dataset read with the base's inputs. New labels come last."""
    base = _widened(base, label_count)
    scores, known = base.scores(dataset.values), dataset.labels >= 0
    if known.any():

        def best_factor(fixed: Floats, scaled: Floats, least: float, most: float) -> float:
            factors = np.linspace(least, most, 21)
            fixed, scaled, truth = fixed[known], scaled[known], dataset.labels[known]
            totals = (fixed + factor * scaled for factor in factors)
            losses = [
                np.logaddexp.reduce(s, 1).sum() - s[np.arange(len(s)), truth].sum() for s in totals
            ]
            return float(factors[np.argmin(losses)])

        # A filter adds scores up over time, so they are weaker than the logits of one row.
        sharpness = best_factor(0 * scores, scores, 0.5, 5.5)
        logits = sharpness * scores
        scorers, unseen, _ = cross_fit(dataset, label_count, recipe, progress, logits)
        weight = best_factor(logits, unseen, 0, 1) / sharpness
        zero = np.zeros(label_count)
        added = [scorer.rescaled(weight / len(scorers), zero) for scorer in scorers if weight]
        base, scores = replace(base, scorers=(*base.scorers, *added)), scores + weight * unseen
    else:
        progress(1)
    live = Filter(base.chains.transition, base.chains.start)
    return base, live.step(dataset.slots, dataset.fresh, scores)


def _widened(base: Classifier, count: int) -> Classifier:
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
