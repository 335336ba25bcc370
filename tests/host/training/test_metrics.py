import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from host.formats import read_recording, write_labels
from host.recording import Coded, Labelling
from host.training.metrics import calibration_error, score, side_by_side


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_the_independent_scorer(shared, tmp_path, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"t": np.repeat(np.arange(40) / 2, 9), "x": 0, "y": 0})
    table["subject"] = np.tile(random.permutation(list("abcdefghi")), 40)
    table["squad"] = np.where(table["subject"] < "e", "red", "blue")
    table["team"] = random.choice(["", "p", "q", "r", "s"], len(table))
    table["activity"] = random.choice(["", "run", "sit", "hop"], len(table))
    table.sample(frac=0.7, random_state=seed).to_csv(tmp_path / "true.csv", index=False)
    recording = read_recording(tmp_path / "true.csv", labels=True)
    guesses = {"team": ("1", "2", "3"), "activity": ("sit", "fly", "run")}
    labelling = Labelling(
        recording,
        {
            name: Coded(random.integers(0, 3, len(recording)), names)
            for name, names in guesses.items()
        },
        dict.fromkeys(guesses, np.ones(len(recording))),
    )
    write_labels(labelling, tmp_path / "guess.csv")
    command = [sys.executable, shared / "score.py", tmp_path / "true.csv", tmp_path / "guess.csv"]
    expected, figures = json.loads(subprocess.check_output(command)), score(labelling)
    del expected["activity_f1"]
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_staggered_fixes_are_scored_side_by_side():
    table = {"t": [0.1, 0.2, 0.6, 0.7], "subject": list("abac"), "x": 0, "y": 0, "team": "one"}
    recording = read_recording(pd.DataFrame(table), labels=True)
    guess = Coded(np.array([0, 0, 0, 1]), ("p", "q"))
    labelling = Labelling(recording, {"team": guess}, {"team": np.ones(4)})
    assert score(side_by_side(labelling, 1000))["pair_f1"] == 0.5


def test_calibration_error_is_the_gap_in_each_bin():
    right = np.array([True, False, True, True])
    assert calibration_error(np.array([0.5, 0.5, 0.8, 0.8]), right) == pytest.approx(0.1)
