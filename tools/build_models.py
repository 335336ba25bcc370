"""Rebuild the shipped models.

python -m tools.build_models field
python -m tools.build_models walkers ../shared/data/pedestrians/*.csv.gz
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from firmware_sim.exercises import Style, degrade, random_exercise
from host.cli.recognition import progress
from host.cues.sensing import Sensing
from host.formats import read_recording
from host.recognition.model import Model
from host.recording import Recording
from host.training.train import train

MODELS = Path(__file__).parents[1] / "host" / "models"

GPS = Sensing(0.1, tick=1000, span=1500, window=15_000, gap=45_000, top_speed=400, patience=20_000)
# Seeds from here on are for training alone: tests and benchmarks use smaller ones.
FIRST_SEED = 10_000
EXERCISES = 240
ERRORS = (3.0, 0.2, 3.0, 1.5, 5.0, 3.0, 0.8)
INTERVALS = (
    (1, 10),
    (1, 1),
    (1, 3),
    (4, 12),
    (1, 10),
    (1, 2),
    (1, 10),
    (8, 30),
    (2, 6),
    (1, 1),
    (1, 10),
)
STYLES = (
    Style(),
    Style(sizes=(1, 4)),
    Style(room=(200, 600)),
    Style(sizes=(2, 6), travel_spacing=(1, 6), sweep_spacing=(4, 20)),
    Style(wobble=(0.01, 0.3), winding=(0.01, 2), dawdles=(0.01, 1), travel_speed=(0.8, 3.0)),
    Style(travel_speed=(0.6, 1.5), sweep_speed=(0.6, 1.5), lanes=(2, 6)),
)


def field(exercises: int = EXERCISES) -> Model:
    recordings = [
        degrade(
            random_exercise(FIRST_SEED + n, 720, 4 + n % 13, STYLES[n % len(STYLES)]),
            FIRST_SEED + n,
            ERRORS[n % len(ERRORS)],
            INTERVALS[n % len(INTERVALS)],
            loss=0.2 * (n % 3 == 0),
        )
        for n in range(exercises)
    ]
    with progress("Training field") as advance:
        model = train(recordings, sensing=GPS, advance=advance)
    return replace(model, about="For GPS tracks of people on foot. Trained on simulation alone.")


def walkers(scenes: list[Recording]) -> Model:
    """Each scene is also seen through a rougher sensor, since the originals are smoothed."""
    random = np.random.default_rng(0)

    def rough(scene: Recording) -> Recording:
        noise = random.normal(0, 0.04, (2, len(scene)))
        shaken = replace(scene, x=scene.x + noise[0], y=scene.y + noise[1])
        return shaken[random.random(len(scene)) < 0.8]

    lessons = [version for scene in scenes for version in (scene, rough(scene))]
    with progress("Training walkers") as advance:
        model = train(lessons, sensing=Sensing.learn(scenes), advance=advance)
    about = (
        "For precise tracks of people. Trained on the ETH (Pellegrini, Ess, Schindler and "
        "Van Gool, 2009) and UCY (Lerner, Chrysanthou and Lischinski, 2007) pedestrians, with "
        "their group labels, as gathered by OpenTraj (Amirian and others, 2020)."
    )
    return replace(model, about=about)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["field"]:
            field().save(MODELS / "field.json")
        case ["walkers", *files] if files:
            scenes = [read_recording(file, labels=True) for file in files]
            walkers(scenes).save(MODELS / "walkers.json")
        case _:
            sys.exit(__doc__)
