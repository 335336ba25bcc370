import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import typer

import host
from host.cli import GROUPS, app


def strolls(seed=0, seconds=120):
    """A couple and a loner who pass each other, and all rest in turns."""
    random, t = np.random.default_rng(seed), np.arange(0, seconds, 0.5)
    moving = t // 10 % 2 == 0
    way = np.cumsum(moving * 0.6)
    tracks = {"007": (way, 0, "couple"), "b": (way, 0.7, "couple"), "c": (40 - way, 6, "loner")}
    parts = [
        pd.DataFrame(
            {"t": t, "subject": name, "x": x + random.normal(0, 0.02, len(t)), "y": y, "team": team}
        ).assign(activity=np.where(moving, "walk", "rest"))
        for name, (x, y, team) in tracks.items()
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def tracks(tmp_path):
    strolls().to_csv(tmp_path / "tracks.csv", index=False)
    return tmp_path / "tracks.csv"


def test_train_and_recognise_agree_with_python(teamcue, tracks, tmp_path):
    model, out = tmp_path / "model.json", tmp_path / "labels.csv"
    teamcue("train", tracks, "--out", model)
    teamcue("recognise", tracks, "--model", model, "--out", out)
    labels, truth = pd.read_csv(out, dtype={"subject": str}), strolls()
    assert list(labels)[:4] == ["t", "subject", "team", "activity"]
    assert labels[["t", "subject"]].equals(truth[["t", "subject"]])
    assert (labels["activity"] == truth["activity"]).mean() > 0.95
    teams = labels.pivot(index="t", columns="subject", values="team")
    assert ((teams["007"] == teams["b"]) & (teams["b"] != teams["c"])).mean() > 0.95
    for frame in (truth, pl.DataFrame(truth.to_dict("list"))):
        assert host.recognise(frame, host.load(model))["team"].tolist() == labels["team"].tolist()


def test_the_default_model_is_named(teamcue, tracks, tmp_path):
    assert "walkers" in teamcue("recognise", tracks, "--out", tmp_path / "labels.csv").stderr


def test_evaluate_shows_baselines_confusion_cues_and_a_plot(teamcue, tracks, tmp_path):
    options = "--json", "--folds", 2, "--plot", tmp_path / "plot.png"
    figures = json.loads(teamcue("evaluate", tracks, *options).stdout)
    assert figures["split"] == "2 folds by time"
    assert figures["baselines"]["whole squad"]["pair_f1"] == 0.5
    assert figures["baselines"]["commonest label"]["activity_accuracy"] == 0.5
    assert figures["scores"]["activity_accuracy"] > 0.9
    assert sum(figures["confusion"]["activity"]["walk"].values()) == 360
    assert max(figures["cues"]["activity"].values()) > 0
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--lag", "-1"], "lag must be"),
        (["--lag", "nan"], "lag must be"),
        (["--lag", "1", "--hindsight"], "not both"),
        (["--lag", "1", "--window", "4"], "more lag"),
        (["--model", "absent.json"], "no such model"),
        (["--object", "ball"], "'ball'"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(teamcue, tracks, tmp_path, options, cause):
    out = tmp_path / "labels.csv"
    assert cause in teamcue("recognise", tracks, "--out", out, *options, status=2).stderr
    assert not out.exists()


def test_a_model_asks_for_its_landmarks_and_custom_cues(tmp_path):
    cues = {"north": lambda scene: scene.position[1]}
    frame = strolls(seconds=30).drop(columns="team")
    host.train([frame], {"camp": [0, 0]}, cues=cues).save(tmp_path / "model.json")
    with pytest.raises(host.InputError, match="north"):
        host.load(tmp_path / "model.json")
    model = host.load(tmp_path / "model.json", cues)
    with pytest.raises(host.InputError, match="'camp'"):
        host.recognise(frame, model)
    assert len(host.recognise(frame, model, landmarks={"camp": [0, 0]})) == len(frame)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(activity="walk", team="all"),
        lambda frame: frame[frame["t"] == 0],
        lambda frame: frame.assign(activity=frame["activity"].where(frame["t"].between(5, 12), "")),
    ],
    ids=["one label", "one tick", "few labels"],
)
def test_thin_lessons_give_known_labels_and_finite_confidences(change):
    frame = change(strolls(seconds=30))
    model = host.train(frame)
    for options in ({}, {"hindsight": True}):
        labels = host.recognise(strolls(1, 30), model, **options)
        assert set(labels["activity"]) <= set(frame["activity"]) - {""}
        assert labels.filter(like="confidence").stack().between(0, 1).all()


def test_nothing_to_learn_is_an_error():
    with pytest.raises(host.InputError, match="nothing to learn"):
        host.train(strolls().drop(columns=["team", "activity"]))


def test_the_help_lists_every_command_once():
    assert sorted(" ".join(GROUPS.values()).split()) == sorted(typer.main.get_command(app).commands)


def test_an_analyst_gets_groups_pairs_and_positions(teamcue, tmp_path):
    rows = [
        f"{t * 0.4:.1f},{name},{t * 0.5},{y}"
        for t in range(50)
        for name, y in zip("abc", (0, 0.7, 40), strict=True)
    ]
    (tmp_path / "in.csv").write_text("\n".join(["t,subject,x,y", *rows]))
    outputs = [word for name in ("out", "groups", "pairs") for word in (f"--{name}", f"{name}.csv")]
    teamcue("recognise", "in.csv", *outputs, "--positions", "--hindsight", cwd=tmp_path)
    labels, groups, pairs = (pd.read_csv(tmp_path / name) for name in outputs[1::2])
    assert labels.y.tolist() == [0, 0.7, 40] * 50
    assert len(groups) == 1 and pairs[["a", "b"]].values.tolist() == [["a", "b"]]
    assert pairs.equals(host.analyse(tmp_path / "in.csv", hindsight=True).pairs())
