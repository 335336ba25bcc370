"""What each part of a model of precise tracks adds: it is left out, and the model trained anew.

python -m benchmarks.parts [../shared/data]

It uses the first two matches of each map, which the table of accuracy does not test.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import read
from benchmarks.timing import table
from host.formats import read_landmarks
from host.pipeline import recognise
from host.recognition.stages import STAGES
from host.training.metrics import score
from host.training.recipes import RECIPES
from host.training.train import train

FIGURES = "pair_f1", "activity_accuracy", "activity_macro_f1"
CUES = {
    "own motion": ("activity", "^[^:]*$"),
    "landmarks": ("activity", "^(?!flag).*:"),
    "the object's place": ("activity", "^flag: (?!held|side|last|since (c|h|s|o|j)|rank then)"),
    "possession": ("activity", "^flag: (held|side|last|since (c|h|s|o|j)|rank then)"),
    "a pair's nearness": ("team", "^(distance|share|rank|offset|drifting|velocity: diff)"),
    "a pair's like motion": ("team", "^(velocity|accel|same course|following|fac|progress)"),
    "a pair's activities": ("team", "^(seems|same activity)"),
}


def without_cues(name: str, pattern: str) -> AbstractContextManager:
    stage = STAGES[name]

    def cues(inputs):
        return {k: v for k, v in stage.cues(inputs).items() if not re.search(pattern, k)}

    return patch.dict(STAGES, {name: replace(stage, cues=cues)})


def variants() -> Iterator[tuple[str, AbstractContextManager]]:
    yield "nothing", nullcontext()
    yield "the trees", patch.dict(RECIPES, activity=replace(RECIPES["activity"], trees=0))
    for name, cues in CUES.items():
        yield f"cues of {name}", without_cues(*cues)


def rows(folder: Path) -> Iterator[list[str]]:
    maps = [
        (read(folder / f"{name}-1"), read(folder / f"{name}-2"), read_landmarks(places, None))
        for name in ("hydronex", "ps37ctf2")
        for places in [folder / f"{name}.landmarks.json"]
    ]
    for name, variant in variants():
        with variant:
            scores = [score(recognise(b, train([a], [at], ["flag"]), at)) for a, b, at in maps]
        yield [name, *(f"{np.mean([s[figure] for s in scores]):.3f}" for figure in FIGURES)]


if __name__ == "__main__":
    header = ["Left out", "Pair F1", "Accuracy", "Macro F1"]
    data = Path(sys.argv[1] if sys.argv[1:] else "../shared/data")
    table("OpenArena, the mean of two maps", header, rows(data / "openarena"))
