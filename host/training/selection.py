"""Whether cues of a pair beyond its nearness carry over from one recording to another.

Rich cues learn the habits of a place, such as that people who stand side by side are strangers
at a tram stop. Given several recordings, they are kept only if they clearly help in each one that
is held out.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from host.training.fit_network import fit_network
from host.training.fit_stage import Dataset, Examples, suited
from host.training.recipes import Recipe

_NEARNESS = ("distance", "share of nearest", "velocity: difference", "drifting apart")
_LEAST_RECORDINGS = 3
_MOST_FOLDS = 5
_STEPS = 1200
_CLEARLY = 0.85  # of the errors of the plain cues


def select(examples: Sequence[Examples], recipe: Recipe) -> Dataset:
    """The dataset of all cues, or of those of nearness alone."""
    rich = Dataset.of(examples, recipe.horizons)
    if len(examples) < _LEAST_RECORDINGS:
        return rich
    names = [name for name in examples[0].cues if name.startswith(_NEARNESS)]
    parts = [part._replace(cues={name: part.cues[name] for name in names}) for part in examples]
    plain = Dataset.of(parts, recipe.horizons)

    known = rich.labels >= 0
    quick = replace(suited(recipe, rich, known), most_steps=_STEPS)
    groups = np.arange(len(parts)) * min(len(parts), _MOST_FOLDS) // len(parts)
    fold = np.repeat(groups, [len(part.labels) for part in parts])
    for held in np.unique(fold[known]):
        seen, unseen = (np.flatnonzero(known & rows) for rows in (fold != held, fold == held))
        if len(seen) == 0:
            break
        errors = []
        for dataset in (rich, plain):
            network = fit_network(dataset.values, dataset.labels, seen, 2, quick)
            guesses = network.scores(dataset.values[unseen]).argmax(axis=1)
            errors.append(np.count_nonzero(guesses != dataset.labels[unseen]))
        if errors[0] > _CLEARLY * errors[1]:
            return plain
    return rich
