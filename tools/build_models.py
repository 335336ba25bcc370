"""Rebuild the shipped models of precise tracks. `tools.field` rebuilds the one for GPS.

python -m tools.build_models walkers ../shared/data/pedestrians/*.csv.gz
python -m tools.build_models soccer ../shared/data/soccer/match-?.csv.gz
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from host.behaviours.definitions import load
from host.cli.recognition import progress
from host.cues.sensing import Sensing
from host.formats import read_recording
from host.recognition.model import Model
from host.recording import Landmark, Recording
from host.training.train import train

MODELS = Path(__file__).parents[1] / "host" / "models"
GOALS = {"left_goal": (-52.5, 0.0), "right_goal": (52.5, 0.0)}  # of the simulator's pitch


def walkers(scenes: list[Recording]) -> Model:
    """Each scene is also seen through a rougher sensor, since the originals are smoothed."""
    random = np.random.default_rng(0)

    def rough(scene: Recording) -> Recording:
        noise = random.normal(0, 0.04, (2, len(scene)))
        shaken = replace(scene, x=scene.x + noise[0], y=scene.y + noise[1])
        return shaken[random.random(len(scene)) < 0.8]

    versions = [version for scene in scenes for version in (scene, rough(scene))]
    with progress("Training walkers") as advance:
        model = train(versions, sensing=Sensing.learn(scenes), progress=advance)
    about = (
        "For precise tracks of people. Trained on the ETH (Pellegrini, Ess, Schindler and "
        "Van Gool, 2009) and UCY (Lerner, Chrysanthou and Lischinski, 2007) pedestrians, with "
        "their group labels, as gathered by OpenTraj (Amirian and others, 2020)."
    )
    return replace(model, lag=2.0, about=about)


def soccer(matches: list[Recording]) -> Model:
    goals = {name: Landmark(*point) for name, point in GOALS.items()}
    with progress("Training soccer") as advance:
        model = train(matches, [goals] * len(matches), ["ball"], progress=advance)
    about = (
        "For RoboCup 2D. Trained on matches between HELIOS base agents (H. Akiyama, H. Shimora "
        "and others) in the RoboCup Soccer Simulator, labelled by the agents' own state."
    )
    words = {"object", "started", "completed", "abandoned"}
    sentences = {
        name: one.model_dump(include=words) for name, one in load("soccer").behaviours.items()
    }
    behaviours = model.behaviours | {"sentences": sentences}
    return replace(model, behaviours=behaviours, landmarks=GOALS, lag=0.3, about=about)


if __name__ == "__main__":
    builders = {"walkers": walkers, "soccer": soccer}
    if len(sys.argv) < 3 or sys.argv[1] not in builders:
        sys.exit(__doc__)
    name, *files = sys.argv[1:]
    builders[name]([read_recording(file, labels=True) for file in files]).save(
        MODELS / f"{name}.json"
    )
