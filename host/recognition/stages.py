"""The stages of recognition, in their order, and which cues each is given.

A subject's own activity helps to find teams that spread out, and the teams then sharpen the
activity. A stage sees only the live output of earlier stages, in training too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Floats, Singles
from host.cues.objects import behaviour_cues
from host.cues.pairs import company_cues, nearness_cues, pair_cues
from host.cues.scene import Cues, Scene
from host.cues.subjects import subject_cues
from host.errors import InputError

CustomCues = Mapping[str, Callable[[Scene], ArrayLike]]


class StageInputs:
    """What is known of one scene: its cues, and the beliefs of the stages so far."""

    def __init__(
        self,
        scene: Scene,
        custom: CustomCues,
        activities: Sequence[str] = (),
        behaviours: Mapping[str, Any] | None = None,
        stretch: float = 1.0,
        pair_cues: Sequence[str] = (),
    ) -> None:
        self.scene, self.activities, self.behaviours = scene, activities, behaviours
        self.stretch = stretch  # of the gaps between subjects, to suit the model's spacing
        self.pair_cues = pair_cues  # those that will be read, if that is known
        self.custom = {name: _checked(name, cue(scene), len(scene)) for name, cue in custom.items()}
        self.beliefs: dict[str, Floats] = {}  # by stage

    @cached_property
    def own(self) -> Cues:
        return subject_cues(self.scene) | self.custom

    @property
    def apparent_activity(self) -> Cues:
        """The first stage's probabilities, as cues."""
        if "activity" not in self.beliefs:
            return {}
        rows = np.ascontiguousarray(self.beliefs["activity"].T, np.float32)
        return {f"seems to {name}": row for name, row in zip(self.activities, rows, strict=True)}


@dataclass(frozen=True)
class Stage:
    column: str  # the label that it gives, unless a later stage gives it too
    cues: Callable[[StageInputs], Cues]  # to be called once for each scene
    of_pairs: bool = False  # its rows are the scene's pairs, and not its subjects
    needs: tuple[str, ...] = ()  # other columns that must have labels


def _team_cues(inputs: StageInputs) -> Cues:
    activity, pairs = inputs.apparent_activity, inputs.scene.pairs
    cues = nearness_cues(inputs.scene, inputs.stretch)
    if inputs.pair_cues and cues.keys() >= set(inputs.pair_cues):
        return cues
    cues |= pair_cues(inputs.scene, activity | inputs.custom, inputs.stretch)
    if activity:
        cues["same activity"] = np.sum([p[pairs.a] * p[pairs.b] for p in activity.values()], axis=0)
    return cues


def _activity_in_team_cues(inputs: StageInputs) -> Cues:
    activity, together = inputs.apparent_activity, inputs.beliefs["team"][:, 1].astype(np.float32)
    return inputs.own | activity | company_cues(inputs.scene, together, activity, inputs.stretch)


def _behaviour_cues(inputs: StageInputs) -> Cues:
    learned = inputs.behaviours
    return inputs.own | (behaviour_cues(inputs.scene, learned["habits"]) if learned else {})


STAGES = {
    "activity": Stage("activity", lambda inputs: inputs.own),
    "team": Stage("team", _team_cues, of_pairs=True),
    "activity in team": Stage("activity", _activity_in_team_cues, needs=("team",)),
    "behaviour": Stage("behaviour", _behaviour_cues),
}


def _checked(name: str, values: ArrayLike, rows: int) -> Singles:
    cue = np.asarray(values, np.float32)
    if cue.shape != (rows,) or not np.isfinite(cue).all():
        raise InputError(f"the cue '{name}' must give one finite number for each row of a scene")
    return cue
