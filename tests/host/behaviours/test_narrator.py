from dataclasses import replace

import numpy as np
import pytest

from host import snapshot
from host.arrays import run_starts
from host.behaviours import plots
from host.behaviours.adapting import goals
from host.behaviours.definitions import load
from host.recording import Landmark
from tests.support.narration import in_pieces, narrating, narrator_of


def with_setup(playback, **changes):
    return replace(playback, setup=replace(playback.setup, **changes))


def soccer(frame, field=12):
    return with_setup(narrating(frame, objects=["ball"], field=field), landmarks=goals(field, ""))


def told(events, kind="completed"):
    return [event.text for event in events if event.kind == kind]


def likeliest_kinds(playback, behaviour):
    """What the instance that lived longest before the first event made of it."""
    traced = plots.trace(playback, playback.narrate(behaviour=behaviour)[0])
    _, belief = next(plots.lives(traced))
    kinds = np.array(traced.table["kinds"])[belief.argmax(axis=1)]
    return kinds[run_starts(kinds)[:-1]].tolist()


@pytest.mark.parametrize("behaviour", ["go_to_ball", "go_behind_ball"])
def test_an_aborted_run_is_accepted_and_then_rejected(script, behaviour):
    robot = {0: 2.5, 2: 0.4 + 0.1j, 2.4: 0.25j, 2.8: -0.15 + 0.05j, 3.3: -0.15, 5: -1 - 2j}
    playback = soccer(script({"robot": robot, "ball": {0: 0, 5: 0}}))
    assert likeliest_kinds(playback, behaviour) == ["initial", "intermediate", "accept", "reject"]
    assert [e.kind for e in playback.narrate(behaviour=behaviour)] == ["started", "completed"]


@pytest.mark.parametrize("rate", [5, 10, 30, 100])
@pytest.mark.parametrize("field", [12, 105])
def test_two_runs_in_a_row_give_exactly_two_events(script, two_runs, rate, field):
    frame = script(two_runs, rate)
    frame[["x", "y"]] *= field / 12
    events = soccer(frame, field).narrate(behaviour="go_behind_ball")
    assert [event.kind for event in events] == ["started", "completed"] * 2
    assert [event.t for event in events[1::2]] == pytest.approx([2.7, 9.7], abs=0.4)


@pytest.mark.parametrize("rate", [5, 10, 30])
@pytest.mark.parametrize("speed", [0.1, 0.3, 1, 2, 3.5])
def test_a_straight_run_reaches_the_ball_at_any_pace(script, speed, rate):
    end = 1 + 3.9 / speed
    robot = {0: -4, 1: -4, end: -0.1, end + 1: -0.1}
    frame = script({"robot": robot, "ball": {0: 0, end + 1: 0}}, rate, noise=0.001)
    started, completed = soccer(frame).narrate()
    assert (started.kind, completed.text) == ("started", "robot reaches the ball")
    assert -0.1 / speed - 0.1 <= completed.t - end <= 0.5


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize("speed", [1, 2, 4])
def test_cutting_off_a_pass_intercepts(script, speed, rate):
    robot, ball = {0: 2j, 1: 2j, 3: 0.1j, 4: 0.1j}, {0: -3 * speed, 3: 0, 4: 0}
    events = soccer(script({"robot": robot, "ball": ball}, rate)).narrate(None, "intercept_ball")
    assert [event.kind for event in events] == ["started", "completed"]


def test_turning_back_abandons_and_a_start_forecasts(script):
    playback = soccer(script({"robot": {0: 3, 2.4: 0.6, 4: 3}, "ball": {0: 0, 4: 0}}))
    started, abandoned = playback.narrate()
    assert (started.text, abandoned.kind) == ("robot goes for the ball", "abandoned")
    assert started.t < 2.4 < abandoned.t
    assert 0.5 < started.details["probability"] < 1 and started.details["expected_in"] > 0.3


def test_the_forecast_firms_up_on_the_way(script):
    playback = soccer(script({"robot": {0: 3, 2.4: 0.35, 3: 0.3}, "ball": {0: 0, 3: 0}}))
    engine = playback.engine()
    (started,) = [event for output in playback.play(engine) for event in output.events]
    (now,) = narrator_of(engine).forecasts(engine.roster)
    assert now["probability"] > started.details["probability"]
    assert now["expected_in"] < started.details["expected_in"]


@pytest.mark.parametrize(
    "ball", [{0: 0.1, 9: 0.1}, {0: 3, 4: 3, 4.03: 0.1, 9: 0.1}], ids=["always", "placed"]
)
def test_merely_being_at_the_ball_is_no_event(script, ball):
    assert soccer(script({"robot": {0: 0, 9: 0}, "ball": ball})).narrate() == []


def test_a_long_stay_at_the_ball_is_one_completion(script):
    playback = soccer(script({"robot": {0: 3, 3: 0.1, 60: 0.1}, "ball": {0: 0, 60: 0}}))
    assert told(playback.narrate()) == ["robot reaches the ball"]


def test_a_subject_who_vanishes_abandons_at_once(script):
    playback = soccer(script({"robot": {0: 3, 2.4: 0.6}, "ball": {0: 0, 9: 0}}))
    _, abandoned = playback.narrate()
    assert abandoned.kind == "abandoned" and abandoned.t < 3


PEOPLE = {
    "ann comes up to bob": {"ann": {0: 10, 7: 1, 12: 1}, "bob": {0: 0, 12: 0}},
    "ann follows bob": {"ann": {0: 0, 60: 80}, "bob": {0: 3, 60: 83}},
    "ann meets bob, bob meets ann": {
        "ann": {0: 9, 7: 0.5, 12: 0.5},
        "bob": {0: -9, 7: -0.5, 12: -0.5},
    },
    "ann leaves camp": {"ann": {0: 100, 30: 140}, "bob": {0: 60, 30: 60}},
    "": {"ann": {0: 9, 14: -9}, "bob": {0: -9 + 0.7j, 14: 9 + 0.7j}},
}


@pytest.mark.parametrize(
    ("rate", "noise"), [(1, 0.02), (1, 0.1), (2.5, 0.2), (10, 0.02), (10, 0.3)]
)
@pytest.mark.parametrize("story", PEOPLE)
def test_people(script, story, rate, noise):
    camp = Landmark(100, 0, ((90, -10), (110, -10), (110, 10), (90, 10)))
    playback = narrating(script(PEOPLE[story], rate, noise))
    assert ", ".join(told(with_setup(playback, landmarks={"camp": camp}).narrate())) == story


@pytest.mark.parametrize("name", ["soccer", "people"])
def test_blocks_and_restarts_change_nothing(script, name):
    random = np.random.default_rng(3)
    side, pace = (0.8, 1) if name == "soccer" else (6, 4)

    def wander(start):
        places = (random.uniform(-side, side, (8, 2)) @ [1, 1j]).repeat(2)
        return dict(zip(start + np.arange(16) * pace, places, strict=True))

    tracks = {f"s{n}": wander(random.uniform(0, 4)) for n in range(8)} | {"ball": wander(0)}
    frame = script(tracks, rate=10 / pace)
    frame = frame[~frame.t.between(8 * pace, 10 * pace)]
    playback = with_setup(soccer(frame), behaviours=load(name))
    whole = playback.narrate()
    assert len({event.kind for event in whole}) == 3

    cuts = np.cumsum(random.integers(1, 700 * pace, 40))
    events = [event for event in in_pieces(playback, cuts) if "behaviour" in event.details]
    assert events == whole


def test_memory_holds_only_those_in_sight(script):
    tracks = {f"s{n}": {n: 0, n + 3: 4} for n in range(60)}
    playback = narrating(script(tracks, rate=5))
    engine = playback.engine()
    list(playback.play(engine))
    narrator = narrator_of(engine)
    assert len(snapshot.save([narrator.banks, narrator.source.smoother])) < 10_000
