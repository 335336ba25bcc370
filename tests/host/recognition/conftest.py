from dataclasses import replace

import numpy as np
import pytest

from firmware_sim.exercises import degrade, random_exercise
from host.recording import Coded, Landmark
from host.training.train import train


def exercise(seed):
    """Staggered fixes, comings and goings, two squads, and a first subject to be the object."""
    recording = degrade(random_exercise(seed, 300, 16), seed, 0.5, (1, 3), loss=0.1)
    who, names = recording.subject
    away = (recording.t // 40 + who) % 7 == 0
    squads = tuple("ab"[index >= 13] for index in range(len(names)))
    heading = np.random.default_rng(seed).uniform(0, 360, len(recording))
    named = Coded(who, ("kit", *(f"w{index}" for index in range(1, len(names)))))
    return replace(recording, subject=named, squads=squads, heading=heading)[~away]


@pytest.fixture(scope="session")
def places():
    return {"a_base": Landmark(0, 80), "b_base": Landmark(30, -60), "well": Landmark(9, 4)}


@pytest.fixture(scope="session")
def model(places):
    return train([exercise(seed) for seed in (1, 2, 3)], [places] * 3, ["kit"])


@pytest.fixture(scope="session")
def recording():
    return exercise(4)
