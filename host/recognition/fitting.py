"""Fitting one classifier: its scales, its network, and the two heads of its chain.

The heads, and all later stages, learn from scores that networks gave for stretches of time that
they had not seen. So confidences hold on new recordings, and no stage leans on a leaked label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles
from host.chain.bank import Filter
from host.chain.training import Fitted, fit
from host.cues.scales import learn_knots
from host.cues.scene import Cues
from host.recognition.classifier import Classifier, Inputs
from host.recognition.network import Network, Recipe, fit_network

_FOLDS = 2
_STRETCHES = 8
_HEAD_ROWS = 100_000
_HEAD_PIECE = 512


class Examples(NamedTuple):
    """The rows of one recording, in tick order. A label of -1 is unknown."""

    cues: Cues
    slots: Ints
    ticks: Ints
    labels: Ints


@dataclass(frozen=True)
class Lesson:
    """The rows of all recordings, as a network sees them."""

    inputs: Inputs
    values: Singles
    slots: Ints
    fresh: Flags
    labels: Ints

    @classmethod
    def of(cls, examples: Sequence[Examples], horizons: tuple[int, ...]) -> "Lesson":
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
    lesson: Lesson, label_count: int, recipe: Recipe, advance: Callable[[float], None]
) -> tuple[Classifier, Floats]:
    """A classifier, and its live probabilities for the lesson's rows as if they were new."""

    def network(rows: Flags, seed: int) -> Network:
        chosen = np.flatnonzero(rows if rows.any() else known)
        step = lambda share: advance(share / (_FOLDS + 1))  # noqa: E731
        return fit_network(lesson.values, lesson.labels, chosen, label_count, recipe, step, seed)

    known = lesson.labels >= 0
    fold = np.maximum(np.cumsum(known) - 1, 0) * _STRETCHES // known.sum() % _FOLDS
    unseen = np.empty((len(known), label_count))
    for index in range(_FOLDS):
        scores = network(known & (fold != index), index + 1).scores(lesson.values)
        unseen[fold == index] = scores[fold == index]

    centring = np.eye(label_count) - 1 / label_count
    unseen = unseen @ centring
    heads = _fit_heads(unseen, lesson)
    final = network(known, 0)
    mix = centring @ np.hstack([head.weights for head in heads])
    bias = final.biases[-1] @ mix + np.hstack([head.bias for head in heads])
    classifier = Classifier(
        lesson.inputs,
        Network(
            (*final.weights[:-1], (final.weights[-1] @ mix).astype(np.float32)),
            (*final.biases[:-1], bias.astype(np.float32)),
        ),
        transitions=np.array([head.transition for head in heads]),
        starts=np.array([head.start for head in heads]),
        preference=np.full(label_count, 1 / label_count),
    )
    weights, bias, transition, start = heads[0]
    beliefs = Filter(transition, start).step(lesson.slots, lesson.fresh, unseen @ weights + bias)
    return classifier, beliefs


def _fit_heads(scores: Floats, lesson: Lesson) -> list[Fitted]:
    """Fit on pieces of the chains, a sample of them if there are many."""
    order = np.argsort(lesson.slots, kind="stable")
    piece = np.cumsum(lesson.fresh[order] | (np.arange(len(order)) % _HEAD_PIECE == 0)) - 1
    sizes, taught = np.bincount(piece), np.bincount(piece, lesson.labels[order] >= 0) > 0
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(taught))
    chosen = np.sort(shuffled[np.cumsum(sizes[shuffled]) <= _HEAD_ROWS])
    rows, offsets = order[np.isin(piece, chosen)], np.cumsum([0, *sizes[chosen]])
    count = scores.shape[1]
    return [
        fit(scores[rows], offsets, lesson.labels[rows], count, 0.3, objective, iterations=80)
        for objective in ("live", "joint")
    ]
