"""The fixed order of recognition, and which cues each stage is given.

A first guess at the activity helps to find teams that spread out, and the teams then sharpen the
activity; where they do not, the guess is the activity. A stage sees only the live output of
earlier stages, in training too.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Floats, Singles
from host.cues.objects import behaviour_cues
from host.cues.pairs import company_cues, pair_cues
from host.cues.scene import Cues, Scene
from host.cues.subjects import subject_cues
from host.errors import InputError

CustomCues = Mapping[str, Callable[[Scene], ArrayLike]]
COLUMN_OF = {"guess": "activity", "team": "team", "activity": "activity", "behaviour": "behaviour"}


def stages_for(columns: Sequence[str]) -> list[str]:
    stages = [stage for stage in COLUMN_OF if stage in columns]
    return ["guess", *stages] if "team" in columns and "activity" in columns else stages


class StageInputs:
    """What is known of one scene: its cues, and the beliefs of the stages so far."""

    def __init__(self, scene: Scene, custom: CustomCues, stretch: float = 1.0) -> None:
        self.scene, self.stretch = scene, stretch
        self.custom = {name: _checked(name, cue(scene), len(scene)) for name, cue in custom.items()}
        self.own = subject_cues(scene) | self.custom
        self.beliefs: dict[str, Floats] = {}

    def cues(
        self, stage: str, activities: Sequence[str], behaviours: Mapping[str, Any] | None
    ) -> Cues:
        """Ask once for each stage, in order. `behaviours` is what a model has learned of those."""
        if stage == "behaviour" and behaviours:
            return self.own | behaviour_cues(self.scene, behaviours["habits"])
        guess: Cues = {}
        if (first := self.beliefs.get("guess", self.beliefs.get("activity"))) is not None:
            chances = np.ascontiguousarray(first.T, np.float32)
            guess = {f"seems to {name}": row for name, row in zip(activities, chances, strict=True)}
        if stage == "team":
            cues = pair_cues(self.scene, guess | self.custom, self.stretch)
            if guess:
                a, b = self.scene.pairs.a, self.scene.pairs.b
                cues["same activity"] = np.sum([row[a] * row[b] for row in guess.values()], axis=0)
            return cues
        if stage == "activity" and guess:
            together = self.beliefs["team"][:, 1].astype(np.float32)
            return self.own | guess | company_cues(self.scene, together, guess, self.stretch)
        return self.own


def _checked(name: str, values: ArrayLike, rows: int) -> Singles:
    cue = np.asarray(values, np.float32)
    if cue.shape != (rows,) or not np.isfinite(cue).all():
        raise InputError(f"the cue '{name}' must give one finite number for each row of a scene")
    return cue
