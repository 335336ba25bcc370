import base64
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

from host.errors import InputError
from host.formats import read_recording
from host.pipeline import Playback, recognise
from host.recognition.model import load
from host.recognition.options import Options
from host.recording import Landmark
from host.training.metrics import pair_f1

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"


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


@pytest.mark.parametrize("name", ["ticks", "fixes"])
def test_a_format_2_file_keeps_its_predictions(name):
    """Never remake these either."""
    expected = read_recording(FORMAT_2 / f"{name}.csv.gz", labels=True)
    labels = recognise(expected, load(FORMAT_2 / f"{name}.json")).labels
    assert labels.keys() == expected.labels.keys()
    for column in labels.keys() - {"team"}:
        assert np.mean(labels[column].text() == expected.labels[column].text()) > 0.999
    teams = [expected.milliseconds * 100 + one["team"].codes for one in (labels, expected.labels)]
    assert pair_f1(*(np.unique(one, return_inverse=True)[1] for one in teams)) > 0.999


def spoilt(node):
    """Change one value of a model's JSON at a time, in place, and say where."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if key == "array":
            dtype, shape, data = value
            array = np.frombuffer(base64.b64decode(data), dtype).reshape(shape)
            arrays = (
                np.full_like(array, 10**6),
                np.full_like(array, -1),
                array[:-1],
                array[..., None],
            )
            others = [[dtype, a.shape, base64.b64encode(a.tobytes()).decode()] for a in arrays]
        elif key in ("cues", "sentences") and not isinstance(value, dict):
            others = [value[:-1]]
        elif isinstance(value, dict | list):
            yield from (f"{key}.{place}" for place in spoilt(value))
            others = []
        else:
            others = [0, -1, 10**12, None, "x"]
        for number, other in enumerate(others):
            node[key] = other
            yield f"{key}:{number}"
        node[key] = value


@pytest.mark.parametrize("name", ["ticks", "fixes"])
def test_a_model_with_a_valid_checksum_and_bad_contents_runs_or_is_refused(tmp_path, name):
    content = json.loads((FORMAT_2 / f"{name}.json").read_text())["model"]
    recording = read_recording(FORMAT_2 / f"{name}.csv.gz")
    recording, path, faults = recording[recording.t < 12], tmp_path / "m.json", []
    for place in spoilt(content):
        checksum = zlib.crc32(json.dumps(content).encode())
        path.write_text(json.dumps({"format": 2, "checksum": checksum, "model": content}))
        try:
            model = load(path)
            Playback.of(recording, model).recognise(Options(model.lag, "viterbi"))
        except InputError:
            pass
        except Exception as error:
            faults.append(f"{place}: {error!r:.60}")
    assert not faults, "\n".join(faults)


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
