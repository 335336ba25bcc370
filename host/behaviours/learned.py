"""The HMMs that a model has learned. They observe the scores of its behaviour stage."""

from typing import Any, cast

import numpy as np

from host.arrays import Floats, Ints
from host.behaviours.definitions import Kind
from host.behaviours.lanes import NOBODY, Sightings
from host.behaviours.tables import Table, chain_table
from host.cues.scene import Observer
from host.recognition.classifier import Classifier
from host.recognition.model import Model
from host.recognition.stages import STAGES, StageInputs
from host.recording import Landmarks
from host.ticks import Poses, Roster
from host.training.behaviours import state_names

_SHARPNESS = 1.5


class Fitted:
    state = ("observer", "trails")

    def __init__(self, model: Model, learned: dict[str, Any], landmarks: Landmarks) -> None:
        self.learned, self.custom = learned, model.custom
        self.stage = cast(Classifier, model.stages["behaviour"])
        self.trails = self.stage.inputs.trails()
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
        cues = STAGES["behaviour"].cues(StageInputs(scene, self.custom, (), self.learned))
        inputs = self.stage.inputs.read(cues, self.trails, subject, scene.tick)
        scores = self.stage.scores(inputs.values)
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
