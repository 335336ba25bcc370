import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from firmware_sim.exercises.days import random_day
from firmware_sim.exercises.trackers import report
from host.cues.fix_scene import FixObserver
from host.cues.fix_seats import SEATS
from host.formats import read_recording
from host.pipeline import Playback, Setup, build_engine, enrol_all, recognise
from host.positions import Positions
from host.recognition.engine import Engine
from host.recognition.model import load
from host.recognition.options import Options
from host.recording import Coded, Landmark
from host.ticks import Ticks, team_name
from host.training.metrics import score
from host.training.train import train
from host.watching import Entry
from tests.support.gps import moments, split, tracks

FIELD = load("field")
MODES = [Options(), Options(lag=45), Options(window=40), Options(60, "viterbi"), Options(math.inf)]


@pytest.fixture(scope="module")
def day():
    """More people than anyone has seats for, at several rates, some in step and some not."""
    fixes = report(random_day(8, 2400, 22), 3)
    return replace(fixes, t=fixes.t + fixes.subject.codes % 3 * 0.137)


def play(recording, options, entries=(), blocks=1, restart=False):
    """The settled ticks, the live ones, the events, and the engine."""
    engine = build_engine(Setup(FIELD), options)
    positions = recording[np.argsort(recording.t, kind="stable")].positions(
        enrol_all(recording, engine.enrol)
    )
    engine.add_entries(entries)
    settled, live, events = [], [], []
    for index, rows in enumerate([*np.array_split(np.arange(len(positions)), blocks), None]):
        if rows is not None:
            engine.add(positions[rows])
        output = engine.finish() if rows is None else engine.advance(positions.time[rows[-1]] - 1)
        settled.append(output.ticks)
        live.append(engine.live)
        events += output.events
        if restart and index % 17 == 3:
            saved, engine = engine.save(), build_engine(Setup(FIELD), options)
            engine.restore(saved)
    return Ticks.join(settled), Ticks.join(live), events, engine


def columns(ticks):
    labels = *ticks.labels.values(), *ticks.confidence.values()
    return [one.tolist() for one in (ticks.time, ticks.subject, ticks.x, ticks.forced, *labels)]


def plan(time, **parties):
    return Entry(time, "plan", None, {"parties": parties})


@pytest.mark.parametrize("options", MODES)
def test_blocks_and_restarts_change_no_bit(day, options):
    entries = [plan(600_000, alpha=list(day.subject.names[:4]))]
    whole, parts = play(day, options, entries), play(day, options, entries, 120, restart=True)
    assert columns(whole[0]) == columns(parts[0]) and columns(whole[1]) == columns(parts[1])
    assert whole[2] == parts[2] and any(event.kind == "team" for event in whole[2])


@pytest.mark.parametrize("options", MODES[:-1])
def test_no_label_depends_on_a_fix_past_the_lag(day, options):
    whole = recognise(day, FIELD, options=options)
    for cut in (100, 777, 1900):
        short = recognise(day[day.t <= cut], FIELD, options=options)
        old = short.recording.t <= cut - (options.window or options.lag)
        for column, labels in short.labels.items():
            assert (labels.text() == whole.labels[column].text()[day.t <= cut])[old].all()


def test_shifting_the_clock_changes_no_bit(day):
    one, other = (recognise(replace(day, t=day.t + s), FIELD) for s in (0, 1.8e9 + 0.25))
    assert all((one.confidence[c] == other.confidence[c]).all() for c in FIELD.columns)


def test_rows_follow_fixes_and_changes_of_team(day):
    ticks = play(day, Options())[0]
    is_fix = np.isin(ticks.time, day.milliseconds) & (ticks.age == 0)
    assert len(day) <= len(ticks) < 1.1 * len(day) and is_fix.mean() > 0.85
    assert (np.diff(ticks.time * 100 + ticks.subject) > 0).all()


def test_a_tracker_that_reports_every_ten_minutes_is_always_present():
    ticks = play(tracks({"a": lambda t: t + 0j}, 600, 3600), Options())[0]
    time = np.arange(ticks.time[0], ticks.time[-1], 1000)
    assert len(ticks) == 6 and (ticks.standing(time * 0, time) >= 0).all()


def test_a_doubted_fix_keeps_the_last_place_and_its_age():
    engine = Engine(FIELD)
    engine.add_fixes(engine.enrol("a"), [0, 10_000, 20_000], [0, 10, 900], 0, accuracy=[5, 5, 900])
    ticks = engine.finish().ticks
    assert (ticks.x[-1], ticks.age[-1], ticks.accuracy[-1]) == (10, 10, 5)


def test_a_fix_whose_time_has_closed_is_told_next():
    engine = Engine(FIELD)
    engine.advance(5000)
    assert not engine.add_fixes(engine.enrol("a"), 3000, 0, 0).any()
    ticks = engine.finish().ticks
    assert (ticks.time.tolist(), ticks.age.tolist()) == ([5001], [2.001])


def test_teams_never_span_squads_and_objects_get_no_labels():
    recording = replace(split(10), squads=("red", "blue", "red", "red"))
    engine = Playback(recording, Setup(FIELD), (recording.subject.names[3],)).engine()
    ticks = Ticks.join([out.ticks for out in Playback(recording, Setup(FIELD)).play(engine)])
    is_object = np.array(engine.roster.is_object)[ticks.subject]
    assert is_object.any() and ((ticks.labels["activity"] < 0) == is_object).all()
    squads = np.array(engine.roster.squads)[ticks.subject]
    teams = [set(ticks.labels["team"][squads == squad]) for squad in ("red", "blue")]
    assert not teams[0] & teams[1]


def test_a_team_takes_its_partys_name_from_when_the_plan_comes():
    entries = [plan(400_000, alpha=["ann", "bob", "cat"]), plan(1_500_000)]
    for ticks in (result := play(split(10), Options(60, "viterbi"), entries))[:2]:
        own = ticks[ticks.subject == result[3].roster.numbers["ann"]]
        rows = np.searchsorted(own.time, [390_000, 430_000, 1_490_000, 1_530_000])
        before, *named, after = (team_name(n, ["alpha"]) for n in own.labels["team"][rows])
        assert named == ["alpha", "alpha"] and before[0] == after[0] == "T"


def test_settled_teams_have_the_ids_of_the_live_ones(day):
    settled, live = play(day, Options(FIELD.lag, "viterbi"))[:2]
    same = (
        settled.labels["team"] == live.labels["team"][live.standing(settled.subject, settled.time)]
    )
    assert same.mean() > 0.9


def test_erasing_a_team_renumbers_no_other():
    paths = {str(n): lambda t, n=n: 1.3 * t + 4j * n + 1000j * (n // 3) for n in range(9)}
    whole = tracks(paths)
    kept = whole.y > 500
    fixes = {"t": whole.t, "subject": whole.subject.text(), "x": whole.x, "y": whole.y}
    part = read_recording(pd.DataFrame(fixes)[kept])
    before, after = (recognise(one, FIELD).labels["team"].text() for one in (whole, part))
    assert before[kept].tolist() == after.tolist() and len(set(after[-20:])) == 2


@pytest.mark.parametrize("seed", range(3))
def test_seats_go_to_the_nearest(seed):
    x, y = np.random.default_rng(seed).uniform(0, 600, (2, 300))
    subject, time = np.tile(np.arange(300), 3), np.repeat([0, 10_000, 20_000], 300)
    positions = Positions.of(subject, time, x[subject], y[subject])
    mates = FixObserver(FIELD.sensing).observe(positions, subject * 0 + 1, subject * 0).mates[-300:]
    gaps = np.hypot(x - x[:, None], y - y[:, None]) + np.diag(np.full(300, np.inf))
    worst = np.take_along_axis(gaps, mates, 1).max(axis=1)
    np.put_along_axis(gaps, mates, np.inf, 1)
    assert mates.shape[1] == SEATS and (gaps.min(axis=1) >= 0.8 * worst - 1).all()


def test_training_on_sparse_fixes_works_fix_by_fix(tmp_path):
    days = [report(random_day(seed, 3600, 12), seed, 30) for seed in range(7)]
    train(days[1:]).save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    figures = score(moments(recognise(days[0], model)))
    assert model.sensing.sample and figures["pair_f1"] > 0.85 and figures["activity_accuracy"] > 0.7


def test_a_model_of_sparse_fixes_learns_from_landmarks():
    def day(seed, camp):
        fixes = report(random_day(seed, 3600, 8), seed, 30)
        near = np.hypot(fixes.x - camp.x, fixes.y - camp.y) < 400
        return replace(fixes, labels={"activity": Coded(near * 1, ("away", "near"))})

    camps = [Landmark(30.0 * seed, -200) for seed in range(9)]
    days, places = [day(*one) for one in enumerate(camps)], [{"camp": camp} for camp in camps]
    model = train(days[1:], places[1:])
    assert model.sensing.sample and 0.1 < days[0].labels["activity"].codes.mean() < 0.9
    assert score(recognise(days[0], model, places[0]))["activity_accuracy"] > 0.9
