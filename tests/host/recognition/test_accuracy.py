"""Floors under the published figures, and the shipped models on tracks made another way."""

import math

import numpy as np
import pandas as pd
import pytest

import host
from host.formats import read_landmarks, read_recording
from host.pipeline import recognise
from host.recognition.options import Options
from host.training.metrics import score, side_by_side


def parties(seed, spacing, error, intervals):
    """Three parties of three on their own bearings. Each receiver drifts, at its own rate."""
    random, rows = np.random.default_rng(seed), []
    for party in range(3):
        bearing = np.exp(1j * (2.1 * party + random.uniform(0, 1)))
        for member in range(3):
            step = random.uniform(*intervals)
            t = np.arange(random.uniform(0, step), 300, step)
            drift, fade = (
                random.normal(size=(len(t), 2)) @ [error, error * 1j],
                math.exp(-step / 60),
            )
            for n in range(1, len(t)):
                drift[n] = fade * drift[n - 1] + math.sqrt(1 - fade**2) * drift[n]
            place = bearing * (8 * spacing + 1.3 * t + spacing * member * 1j) + drift
            columns = {"t": t.round(3), "x": place.real, "y": place.imag, "team": str(party)}
            rows.append(pd.DataFrame(columns | {"subject": f"{party}-{member}"}))
    return read_recording(pd.concat(rows, ignore_index=True), labels=True)


@pytest.mark.parametrize(
    ("name", "spacing", "error", "intervals", "setting"),
    [
        ("field", 3, 3, (1, 10), None),
        ("field", 15, 3, (1, 10), None),
        ("field", 3, 0, (1, 1), None),
        ("walkers", 0.7, 0.02, (0.1, 1), None),
        ("walkers", 6, 0.02, (0.5, 0.5), 6),
    ],
)
def test_shipped_models_tell_parties_apart(name, spacing, error, intervals, setting):
    recording = parties(0, spacing, error, intervals)
    labelling = recognise(recording, host.load(name), options=Options(spacing=setting))
    assert score(side_by_side(labelling, 10_000))["pair_f1"] > 0.9


def test_a_model_of_two_matches_labels_a_third(shared):
    folder = shared / "data" / "openarena"
    places = folder / "hydronex.landmarks.json"
    model = host.train([folder / f"hydronex-{n}.csv.gz" for n in (1, 2)], places, ["flag"])
    match = read_recording(folder / "hydronex-3.csv.gz", labels=True)
    figures = score(recognise(match, model, read_landmarks(places, None)))
    assert figures["activity_accuracy"] > 0.88
    assert figures["pair_f1"] > 0.92
    assert figures["activity_calibration_error"] < 0.05
    assert figures["activity_changes_a_minute"] < 1.5 * figures["activity_true_changes_a_minute"]
