import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from host.errors import InputError
from host.formats import read_recording
from host.pipeline import recognise
from host.recognition.model import load
from host.recording import Landmark
from host.training.metrics import pair_f1

FORMAT_1 = Path(__file__).parent / "format1"


def test_a_saved_model_gives_the_same_labels(model, recording, places, tmp_path):
    model.save(tmp_path / "m.json")
    before, after = (recognise(recording, m, places) for m in (model, load(tmp_path / "m.json")))
    for column in model.columns:
        assert before.confidence[column].tolist() == after.confidence[column].tolist()


def test_a_format_1_file_keeps_its_predictions():
    """Never remake these files: they stand for what users have stored."""
    expected = read_recording(FORMAT_1 / "labelled.csv.gz", labels=True)
    landmarks = {"camp": Landmark(0, 0)}
    model = load(FORMAT_1 / "model.json")
    labels = recognise(expected, model, landmarks).labels
    assert np.mean(labels["activity"].text() == expected.labels["activity"].text()) > 0.999
    # The teams at each tick are the same, though their ids are now drawn another way.
    tick = (expected.milliseconds - expected.milliseconds.min()) // model.sensing.tick
    teams = [tick * 1000 + one["team"].codes for one in (labels, expected.labels)]
    assert pair_f1(*teams) > 0.999
    assert list(labels) == ["team", "activity"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2].encode(), "damaged"),
        (lambda text: text.replace("AAA", "AAB", 1).encode(), "checksum"),
        (
            lambda text: json.dumps(json.loads(text) | {"format": 99}).encode(),
            "format 99.*format 2",
        ),
        (lambda _: pickle.dumps(Trap()), "not a teamcue model"),
        (lambda _: b"[" * 100_000, "not a teamcue model"),
        (lambda _: b"[]", "not a teamcue model"),
        (lambda _: b"", "not a teamcue model"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, spoil, message):
    path = tmp_path / "bad.json"
    load("walkers").save(path)
    path.write_bytes(spoil(path.read_text()))
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        load(path)
