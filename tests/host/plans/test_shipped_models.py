"""Plans on plain tracks, through the shipped models and the real command."""

import json

import numpy as np
import pandas as pd
import pytest

from host.formats import read_recording
from host.formats.projection import to_degrees
from host.pipeline import Playback
from host.recognition.options import Options

PLAN = """
[[task]]
name = "assemble"
at = "base"
within = 30
size = [3, 4]
lasts = 60

[[task]]
name = "search"
at = "field"
within = 40
size = [2, 4]
lasts = 60
after = ["assemble"]
deadline = 450
"""
PLACES = {"base": [0, 0], "field": [250, 0]}
ON_TRACK = {0: -80, 60: 0, 140: 0, 340: 250}
CASES = {
    "on track": (3, ON_TRACK, [], ["assemble", "search"]),
    "late": (3, {0: 0, 300: 0, 500: 250}, ["at_risk", "late"], ["assemble", "search"]),
    "too few": (2, {0: 0}, ["size", "at_risk", "late"], []),
    "too many": (6, {0: 0}, ["size", "at_risk", "late"], []),
    "early": (3, {0: 320, 30: 250, 90: 250, 290: 0}, ["order", "at_risk", "late"], ["assemble"]),
}


def tracks(count, way, spacing=2, interval=1):
    t = np.arange(0, 600, interval)
    x = np.interp(t, list(way), list(way.values()))
    return pd.concat(
        pd.DataFrame({"t": t, "subject": f"p{n}", "x": x, "y": spacing * (n - (count - 1) / 2)})
        for n in range(count)
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("model", "spacing", "interval"), [("walkers", 1, 0.5), ("walkers", 11, 5), ("field", 8, 2)]
)
def test_place_size_and_duration_need_no_training(tmp_path, case, model, spacing, interval):
    count, way, causes, done = CASES[case]
    (tmp_path / "plan.toml").write_text(PLAN)
    recording = read_recording(tracks(count, way, spacing, interval))
    session = Playback.of(recording, model, PLACES, plan=tmp_path / "plan.toml")
    _, events = session.recognise(Options())
    assert [e.details["cause"] for e in events if e.kind == "deviation"] == causes
    assert [e.details["task"] for e in events if e.kind == "task_done"] == done


def test_the_command_follows_a_plan_in_degrees_with_an_area(teamcue, tmp_path):
    def lon_lat(x, y):
        return to_degrees(x, y, (46.5, 8.0))[::-1]

    def feature(name, kind, coordinates):
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}

    table = tracks(3, ON_TRACK)
    table["lon"], table["lat"] = lon_lat(table.pop("x").to_numpy(), table.pop("y").to_numpy())
    table.assign(t=table.t + 1.8e9).to_csv(tmp_path / "tracks.csv", index=False)
    ring = [lon_lat(x, y) for x, y in ((200, -50), (300, -50), (300, 50), (200, 50), (200, -50))]
    features = [feature("base", "Point", lon_lat(0, 0)), feature("field", "Polygon", [ring])]
    (tmp_path / "places.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    (tmp_path / "plan.toml").write_text(PLAN.replace("within = 40", ""))

    options = "--landmarks places.geojson --plan plan.toml --events events.jsonl --out labels.csv"
    teamcue("recognise", "tracks.csv", *options.split(), cwd=tmp_path)
    events = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    done = {event["task"]: event["t"] - 1.8e9 for event in events if event["kind"] == "task_done"}
    assert done == pytest.approx({"assemble": 98, "search": 360}, abs=3)


@pytest.mark.parametrize("has_plan", [False, True])
@pytest.mark.parametrize("wrong", [0, 4e9])
def test_a_row_with_a_wrong_date_starts_nothing_and_raises_nothing(tmp_path, has_plan, wrong):
    (tmp_path / "plan.toml").write_text(PLAN)
    table = tracks(3, ON_TRACK)
    table = pd.concat([table[:1].assign(t=wrong), table.assign(t=table.t + 1.8e9)])
    plan = tmp_path / "plan.toml" if has_plan else None
    events = Playback.of(read_recording(table), "field", PLACES, plan=plan).recognise()[1]
    assert [e.t for e in events if e.kind == "plan_started"] == [1.8e9] * has_plan
    assert [e for e in events if e.kind == "deviation"] == []
