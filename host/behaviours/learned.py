"""The HMMs that a model has learned. They observe the scores of its behaviour stage."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from host.arrays import Floats, Ints
from host.arrays import Table as Columns
from host.behaviours.banks import NOBODY, Sightings
from host.behaviours.definitions import Kind
from host.behaviours.tables import Table, chain_table
from host.recognition.model import Model
from host.ticks import Roster
from host.watching import Block

_SHARPNESS = 1.5


@dataclass(frozen=True)
class Scored(Columns):
    time: Ints
    subject: Ints
    scores: Floats


class Learned:
    """If a model has sentences for some of its behaviours, only those are told."""

    state = ()

    def __init__(self, model: Model, learned: dict[str, Any]) -> None:
        names, tick = model.names["behaviour"], model.sensing.tick / 1000
        self.sentences = learned.get("sentences", {})
        self.told = [n for n, name in enumerate(names) if name in (self.sentences or names)]
        self.weights, self.label_count = learned["weights"][self.told], len(names)
        self.tables = [_table(names[n], learned["transitions"][n], tick) for n in self.told]

    def rows(self, block: Block) -> Scored:
        ticks = block.ticks
        is_subject = ticks.labels["behaviour"] >= 0
        scores = block.scores.get("behaviour", np.empty((0, self.label_count)))
        return Scored(ticks.time[is_subject], ticks.subject[is_subject], scores)

    def sight(self, times: Ints, rows: Scored, roster: Roster) -> list[Sightings]:
        belief = np.exp(rows.scores - rows.scores.max(axis=1, keepdims=True)).T
        belief = belief[self.told] / belief.sum(axis=0)
        odds = ((belief + 1e-4) / (1 - belief + 1e-4)) ** _SHARPNESS
        odds *= self.weights[:, None]
        nobody = np.full(len(rows), NOBODY)
        return [
            Sightings(rows.time, rows.subject, nobody, np.where(table["doing"], row, 1.0))
            for table, row in zip(self.tables, odds, strict=True)
        ]

    def describe(self, table: Table, kind: str, squad: str) -> tuple[str | None, dict[str, Any]]:
        words = self.sentences.get(table["name"], {})
        return words.get(kind), {"object": words["object"]} if words else {}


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


def state_names(stages: int) -> list[str]:
    return ["ready", *(f"stage {n + 1}" for n in range(stages)), "done", "again", "stopped"]
