import json

import pytest

from host.errors import InputError
from tests.support.narration import narrating


@pytest.fixture
def chase(script, tmp_path):
    robot, ball = {0: -4, 2: 2.9, 4: 2.9, 6: 6}, {0: 3, 6: 3}
    script({"$x^$": robot, "ball": ball}, rate=10).to_csv(tmp_path / "run.csv", index=False)
    return tmp_path / "run.csv"


def test_narrate_needs_no_option_and_plots(teamcue, chase, tmp_path):
    result = teamcue("narrate", chase, "--plot", tmp_path / "a.svg")
    assert [line.split(maxsplit=1)[1] for line in result.stdout.splitlines()] == [
        "$x^$ goes for the ball",
        "$x^$ reaches the ball",
    ]
    assert "Guessed the goals" in result.stderr
    assert "Life spans" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("model", ["walkers", "field"])
def test_recognise_tells_what_narrate_does_with_any_model(teamcue, chase, tmp_path, model):
    out = "--out", tmp_path / "l.csv", "--events", tmp_path / "e.jsonl"
    teamcue("recognise", chase, "--behaviours", "soccer", "--model", model, "--lag", 1, *out)
    events = [json.loads(line) for line in (tmp_path / "e.jsonl").read_text().splitlines()]
    told = [json.loads(line) for line in teamcue("narrate", chase, "--json").stdout.splitlines()]
    assert told == [event for event in events if "behaviour" in event]
    assert told[-1]["text"] == "$x^$ reaches the ball"


def test_another_object_stands_in_for_the_ball(script):
    table = script({"a": {0: -4, 2: 2.9, 3: 2.9}, "puck": {0: 3, 3: 3}})
    assert narrating(table, objects=["puck"]).narrate()[-1].text == "a reaches the puck"
    with pytest.raises(InputError, match=r"no subject 'ball'.*--object"):
        narrating(table, behaviours="soccer")
    with pytest.raises(InputError, match="'pick'"):
        narrating(table, objects=["pick"])


@pytest.mark.parametrize("tracks", [{"ball": {0: 1}}, {"a": {0: 1}}, {"a": {0: 1}, "ball": {0: 1}}])
def test_next_to_nothing_tells_nothing(script, tracks):
    assert narrating(script(tracks, noise=0)).narrate() == []


@pytest.mark.parametrize("field", [0, -1, float("nan"), float("inf")])
def test_an_impossible_field_is_refused(chase, field):
    with pytest.raises(InputError, match="positive number of metres"):
        narrating(chase, field=field)


def test_real_robots(shared):
    path = shared / "data/robocup/ssl_2018-06-18_tigers-mannheim_robodragons.csv.gz"
    playback = narrating(path)
    assert playback.setup.behaviours.field == pytest.approx(12, abs=0.5)
    told = {(int(event.t), event.text) for event in playback.narrate()}
    assert told >= {
        (110, "blue10 intercepts the ball"),
        (104, "yellow4 gets behind the ball"),
        (108, "blue7 reaches the ball"),
        (151, "blue10 lines up between the ball and the goal"),
    }
