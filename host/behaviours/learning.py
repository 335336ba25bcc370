"""Behaviour HMMs fitted to labels. They observe the CRF's scores; episodes give the transitions.

An execution passes through one stage a tick for its first second and then stays in the last.
One that stops sooner is abandoned; any other completes when it ends.
"""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from host.arrays import Floats, Ints
from host.behaviours.cues import behaviour_cues
from host.behaviours.definitions import Kind
from host.behaviours.lanes import NOBODY, Sightings
from host.behaviours.tables import Table, chain_table
from host.cues.scene import Observer
from host.recognition.classifier import Classifier
from host.recognition.fitting import Lesson
from host.recognition.stages import Evidence
from host.recording import Landmarks
from host.ticks import Poses, Roster

if TYPE_CHECKING:
    from host.recognition.model import Model

log = logging.getLogger(__name__)

SHORTEST = 1000  # milliseconds that an execution must last to complete
# The scorers see recent history, so their odds hold most of what the label's rarity would say.
_RARITY = 0.15
_SHARPNESS = 1.5
_LINGER = 0.93  # the chance of staying in the accept state for another tick


def fit_behaviours(lesson: Lesson, names: Sequence[str], tick: int) -> dict[str, Any]:
    """One HMM for each label of a lesson, as arrays and plain data."""
    known = int(np.count_nonzero(lesson.labels >= 0))
    order = np.argsort(lesson.slots, kind="stable")
    labels = lesson.labels[order]
    starts = np.flatnonzero(lesson.fresh[order] | (np.diff(labels, prepend=-2) != 0))
    lengths = np.diff(starts, append=len(labels))

    stages = max(round(SHORTEST / tick), 2)
    transitions, weights = [], []
    for label, name in enumerate(names):
        episodes = lengths[labels[starts] == label]
        transition, unused = fit_chain(episodes, known, stages)
        if unused:
            log.warning("No '%s' lasted long enough to use the states %s.", name, ", ".join(unused))
        transitions.append(transition)
        # Without the first factor, a behaviour that seldom ends would talk over a real break.
        share = (episodes.sum() + 0.5) / (known + 1)
        weights.append(transition[stages, stages + 1] * stages / share**_RARITY)
    return {"transitions": np.array(transitions), "weights": np.array(weights)}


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


def state_names(stages: int) -> list[str]:
    return ["ready", *(f"stage {n + 1}" for n in range(stages)), "done", "again", "stopped"]


class Fitted:
    """What a model's own behaviours observe: the scores of its behaviour stage."""

    kept = ("observer",)

    def __init__(self, model: "Model", learned: dict[str, Any], landmarks: Landmarks) -> None:
        self.learned, self.custom = learned, model.custom
        self.stage = cast(Classifier, model.stages["behaviour"])
        self.observer = Observer(model.sensing.tick, model.roles, model.objects, landmarks)
        self.tables = [
            _table(name, transition, model.sensing.tick / 1000)
            for name, transition in zip(
                model.names["behaviour"], self.learned["transitions"], strict=True
            )
        ]

    def sight(self, times: Ints, poses: Poses, roster: Roster) -> list[Sightings]:
        for new in range(len(self.observer.roster), len(roster)):
            self.observer.enrol(roster.names[new], roster.squads[new], roster.is_object[new])
        scene = self.observer.observe(poses, pair_up=False)
        time, subject = scene.poses.time, scene.poses.subject
        cues = Evidence(scene, self.custom).own | behaviour_cues(scene, self.learned["habits"])
        inputs = self.stage.inputs
        scores = self.stage.scores(inputs.read(cues, inputs.trails(), subject, scene.tick).values)
        belief = np.exp(scores - scores.max(axis=1, keepdims=True)).T
        belief /= belief.sum(axis=0)
        odds = ((belief + 1e-4) / (1 - belief + 1e-4)) ** _SHARPNESS
        odds *= self.learned["weights"][:, None]
        nobody = np.full(len(time), NOBODY)
        return [
            Sightings(time, subject, nobody, np.where(table["doing"], row, 1.0))
            for table, row in zip(self.tables, odds, strict=True)
        ]

    def describe(self, table: Table, kind: str, squad: str) -> tuple[str | None, dict[str, Any]]:
        return None, {}


def _table(name: str, transition: Floats, tick: float) -> Table:
    stages = len(transition) - 4
    early = 1 + stages // 4  # so that a flicker of a tick or two is not told as a start
    kinds: list[Kind] = ["initial"] * early
    kinds += ["intermediate"] * (stages + 1 - early)
    kinds += ["accept", "reject", "reject"]
    return chain_table(kinds, np.eye(len(kinds))[0], transition, tick) | {
        "name": name,
        "states": state_names(stages),
        "doing": np.array([False, *[True] * stages, False, True, False])[:, None],
        "every": max(stages // 5, 1),
        "slots": 16,
        "reach": [0.5, 0.5],
        "reject": 0.9,
    }
