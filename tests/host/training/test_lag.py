"""A lag only ever helps, with either decoder. `field` has its own such test."""

import math

import numpy as np
import pytest

import host
from host.formats import read_landmarks, read_recording
from host.pipeline import recognise
from host.training.metrics import score


def check(model, recordings, landmarks, accuracies):
    changes = [f"{column}_changes_a_minute" for column in model.columns]

    def figures(*options):
        labellings = (recognise(r, model, landmarks, host.Options(*options)) for r in recordings)
        scores = [score(labelling) for labelling in labellings]
        return [
            np.mean([[s[name] for name in names] for s in scores], 0)
            for names in (accuracies, changes)
        ]

    live, live_changes = figures()
    tick = model.sensing.tick / 1000
    for decoder in ("window", "viterbi"):
        for lag in (tick, 12 * tick, math.inf):
            assert (figures(lag, decoder)[0] > live - 0.01).all(), (decoder, lag)
    settled, settled_changes = figures(model.lag, "viterbi")
    assert (settled > live).all() and (settled_changes < live_changes).all()
    return live


def test_walkers(shared):
    paths = sorted((shared / "data" / "pedestrians").glob("*.csv.gz"))
    scenes = [read_recording(path, labels=True) for path in paths]
    check(host.load("walkers"), scenes, {}, ["pair_f1", "group_mitre_f1"])


def test_a_model_of_one_match(shared):
    folder = shared / "data" / "openarena"
    places = folder / "hydronex.landmarks.json"
    model = host.train(folder / "hydronex-1.csv.gz", places, ["flag"])
    match = read_recording(folder / "hydronex-2.csv.gz", labels=True)
    match = match[match.t < match.t.min() + 900]
    live = check(model, [match], read_landmarks(places, None), ["pair_f1", "activity_accuracy"])
    assert live == pytest.approx([0.93, 0.88], abs=0.02)
