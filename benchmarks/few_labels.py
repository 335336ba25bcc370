"""Accuracy against labelled minutes, on a place that the starting model never saw.

python -m benchmarks.few_labels [../shared/data]
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import SCENES, read
from benchmarks.timing import table
from host.formats import read_landmarks
from host.pipeline import recognise
from host.recognition.model import Model
from host.recording import Recording
from host.training.evaluate import stretches
from host.training.metrics import score
from host.training.train import train

Curve = dict[str, list[np.ndarray]]


def curve(
    base: Model, labelled: Recording, minutes: tuple[float, ...], test: Callable, *given: object
) -> Curve:
    """Models of the first minutes of a recording."""
    parts = [labelled[labelled.t < labelled.t.min() + 60 * length] for length in minutes]
    return {
        "adapted": [test(train([part], *given, base=base)) for part in parts],
        "from nothing": [test(train([part], *given)) for part in parts],
        "not adapted": [test(base)] * len(parts),
    }


def rows(found: Curve) -> Iterator[list[str]]:
    for method, points in found.items():
        yield [method, *("; ".join(f"{x:.3f}" for x in point) for point in points)]


def arena(data: Path, minutes: tuple[float, ...] = (1, 2, 5, 10, 30)) -> None:
    folder, maps = data / "openarena", ("hydronex", "ps37ctf2", "ps9ctf")
    *known, new = (read_landmarks(folder / f"{name}.landmarks.json", None) for name in maps)
    base = train([read(folder / f"{name}-1") for name in maps[:2]], known, ["flag"])
    match = read(folder / "ps9ctf-1")

    def test(model: Model) -> np.ndarray:
        figures = score(recognise(match, model, new))
        return np.array([figures["pair_f1"], figures["activity_accuracy"]])

    found = curve(base, read(folder / "ps9ctf-2"), minutes, test, [new], ["flag"])
    table("A new map: pair F1; activity accuracy", ["Minutes", *map(str, minutes)], rows(found))


def pedestrians(data: Path, minutes: tuple[float, ...] = (1, 2, 5)) -> None:
    """Labels are from a scene's first half, which in three scenes is under five minutes."""
    scenes, curves = [read(data / "pedestrians" / name) for name in SCENES], []
    for scene in scenes:
        first, second = stretches(scene, 2)

        def test(model: Model, second: Recording = second) -> np.ndarray:
            return np.array([score(recognise(second, model))["group_mitre_f1"]])

        base = train([other for other in scenes if other is not scene])
        curves.append(curve(base, first, minutes, test))
    means = {method: list(np.mean([c[method] for c in curves], axis=0)) for method in curves[0]}
    table("A new scene: mean Group-MITRE F1", ["Minutes", *map(str, minutes)], rows(means))


if __name__ == "__main__":
    for benchmark in (arena, pedestrians):
        benchmark(Path(sys.argv[1] if sys.argv[1:] else "../shared/data"))
