"""The transitions of an HMM for each labelled behaviour, from the lengths of its episodes.

An execution passes through one stage a tick for its first second and then stays in the last.
One that stops sooner is abandoned; any other completes when it ends.
"""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from host.arrays import Floats, Ints
from host.behaviours.learned import state_names
from host.training.fit_stage import Dataset

log = logging.getLogger(__name__)

SHORTEST = 1000  # milliseconds that an execution must last to complete
# The scorers see recent history, so their odds hold most of what the label's rarity would say.
_RARITY = 0.15
_LINGER = 0.93  # the chance of staying in the accept state for another tick


def fit_behaviours(
    dataset: Dataset, names: Sequence[str], tick: int, learned: dict[str, Any]
) -> dict[str, Any]:
    """What is `learned` so far, with an HMM for each label that has none yet."""
    known = int(np.count_nonzero(dataset.labels >= 0))
    order = np.argsort(dataset.slots, kind="stable")
    labels = dataset.labels[order]
    starts = np.flatnonzero(dataset.fresh[order] | (np.diff(labels, prepend=-2) != 0))
    lengths = np.diff(starts, append=len(labels))

    stages = max(round(SHORTEST / tick), 2)
    transitions, weights = (list(learned.get(key, ())) for key in ("transitions", "weights"))
    for label, name in list(enumerate(names))[len(weights) :]:
        episodes = lengths[labels[starts] == label]
        transition, unused = fit_chain(episodes, known, stages)
        if unused:
            log.warning("No '%s' lasted long enough to use the states %s.", name, ", ".join(unused))
        transitions.append(transition)
        # Without the first factor, a behaviour that seldom ends would talk over a real break.
        share = (episodes.sum() + 0.5) / (known + 1)
        weights.append(transition[stages, stages + 1] * stages / share**_RARITY)
    return learned | {"transitions": np.array(transitions), "weights": np.array(weights)}


def fit_chain(lengths: Ints, rows: int, stages: int) -> tuple[Floats, list[str]]:
    """Transitions from the lengths of a label's episodes, and the states that none visited.

    Half a count goes to every possible move, so an unvisited state still has a proper row.
    """
    names = state_names(stages)
    done, again, stopped = stages + 1, stages + 2, stages + 3
    reached = (lengths[:, None] >= np.arange(1, stages + 1)).sum(axis=0)
    counts = np.zeros((len(names), len(names)))
    for stage in range(1, stages):
        counts[stage, stage + 1] = reached[stage] + 0.5
        counts[stage, stopped] = reached[stage - 1] - reached[stage] + 0.5
    counts[stages, stages] = np.maximum(lengths - stages, 0).sum() + 0.5
    counts[stages, done] = reached[-1] + 0.5
    entry = 0.5 ** (1 - _RARITY) * ((len(lengths) + 0.5) / (rows + 1)) ** _RARITY
    counts[0, :2] = 1 - entry, entry
    counts[done, done:] = _LINGER, entry * (1 - _LINGER), 1 - _LINGER
    counts[again, again] = counts[stopped, stopped] = 1
    unused = [names[state] for state, seen in enumerate([*reached, reached[-1]], 1) if not seen]
    return counts / counts.sum(axis=1, keepdims=True), unused
