"""The shipped model for GPS, on tracks that were made another way than those it learned from."""

import math
from dataclasses import replace

import numpy as np
import pytest

from firmware_sim.exercises.days import random_day
from firmware_sim.exercises.trackers import report
from host.formats import read_recording
from host.pipeline import recognise
from host.recognition.model import load
from host.recognition.options import Options
from host.training.metrics import score
from tests.support.gps import moments, split, team_figures, tracks

FIELD = load("field")


def walker(beside=0.0, speed=1.3):
    return lambda t: speed * t + 1j * beside


def teams_after(recording, seconds):
    """The sets of names that share an id from some time on."""
    team, later = recognise(recording, FIELD).labels["team"].text(), recording.t >= seconds
    names = recording.subject.text()
    return sorted(sorted(set(names[later & (team == one)])) for one in set(team[later]))


def share(recording, activity, after=0):
    said = recognise(recording, FIELD).labels["activity"].text()
    return np.mean(said[recording.t >= after] == activity)


@pytest.mark.parametrize("every", [1, 30, 300, 600, {"a": 1, "b": 120, "c": 600, "d": 15}])
def test_companions_are_one_team_at_any_rate(every):
    paths = {"a": walker(0), "b": walker(4), "c": walker(500), "d": walker(505)}
    assert teams_after(tracks(paths, every, 3600), 1300) == [["a", "b"], ["c", "d"]]


def test_two_in_one_car_stay_one_team_as_it_starts_and_stops():
    def car(t):
        return 15 * np.clip(t - 300, 0, 300)

    assert teams_after(tracks({"a": car, "b": car}, 30, 900, seed=1), 60) == [["a", "b"]]


def test_a_clock_that_is_half_a_minute_out_parts_nobody():
    paths = {"a": walker(), "b": lambda t: walker(3)(t - 30)}
    assert teams_after(tracks(paths, 10), 300) == [["a", "b"]]


@pytest.mark.parametrize(("far", "accuracy"), [(1500, 2200), (5e6, 5), (300, 5)])
def test_wild_and_coarse_fixes_change_no_label(far, accuracy):
    recording = tracks({"a": walker(), "b": walker(4)}, 10)
    own = np.flatnonzero(recording.subject.codes == 1)
    bad = own[np.arange(len(own)) % 30 >= (27 if accuracy > 100 else 29)]
    stated, y = np.full(len(recording), 5.0), recording.y.copy()
    stated[bad], y[bad] = accuracy, far
    recording = replace(recording, y=y, measures={"accuracy": stated})
    assert teams_after(recording, 60) == [["a", "b"]]
    assert share(recording, "travel", 60) == 1


@pytest.mark.parametrize("every", [1, 5, 30, 120])
def test_a_split_is_seen_within_two_minutes_and_two_fixes(every):
    recording = split(every)
    assert teams_after(recording[recording.t < 900], 300) == [["ann", "bob", "cat", "dan"]]
    assert teams_after(recording, 900 + 120 + 2 * every) == [["ann", "bob"], ["cat", "dan"]]


def test_a_team_that_stops_beside_another_stays_apart_from_it():
    def path(way, arrives, place):
        return lambda t: way * 1.3 * (np.minimum(t - arrives, 0) + np.maximum(t - 1800, 0)) + place

    paths = {"a": path(1, 1200, 0), "b": path(1, 1200, 4j)}
    paths |= {"c": path(-1, 1500, 12), "d": path(-1, 1500, 12 + 4j)}
    assert teams_after(tracks(paths, 15, 2400), 200) == [["a", "b"], ["c", "d"]]


def test_sweep_means_a_line_abreast_or_lanes_and_not_slowness():
    def lanes(t):
        lane, along = np.divmod(0.8 * t, 170)
        return np.where(lane % 2, 150 - np.minimum(along, 150), np.minimum(along, 150)) + 1j * (
            20 * lane + np.maximum(along - 150, 0)
        )

    line = {str(n): walker(20 * n, 0.5) for n in range(5)}
    file = {str(n): lambda t, n=n: 0.5 * t - 5 * n + 0j for n in range(5)}
    assert share(tracks(line), "sweep", 300) > 0.95
    assert share(tracks({"a": lanes}, 10), "sweep", 600) > 0.8
    assert share(tracks(file), "sweep") < 0.05
    assert share(tracks({"a": walker(0, 0.8), "b": walker(4, 0.8)}, error=1), "sweep") < 0.05
    assert share(tracks({"a": walker(0, 0.5)}), "sweep") < 0.03


def figures(recordings, options):
    labellings = [recognise(one, FIELD, options=options) for one in recordings]
    teams = [team_figures(moments(one)) for one in labellings]
    activities = [score(one) for one in labellings if "activity" in one.recording.labels]
    return np.array(
        [
            np.mean([one["pair F1"] for one in teams]),
            np.mean([one["activity_accuracy"] for one in activities]),
            np.mean([one["activity_changes_a_minute"] for one in activities]),
        ]
    )


@pytest.mark.parametrize("decoder", ["window", "viterbi"])
def test_no_lag_is_worse_than_none_and_the_models_own_is_better(decoder):
    days = [report(random_day(n, 3600, 12), n, every) for n, every in enumerate((10, 30, 30, 60))]
    recordings = [*days, split(5), split(30)]
    live = figures(recordings, Options())
    for lag in (1, 20, 600, math.inf):
        assert (figures(recordings, Options(lag, decoder))[:2] >= live[:2] - 0.01).all()
    teams, activity, changes = figures(recordings, Options(FIELD.lag, decoder)) - live
    assert teams > 0 and activity > 0 and changes < 0


@pytest.mark.parametrize(
    ("name", "least"), [("march-60s", 0.965), ("phones-2", 0.97), ("phones-transit", 0.8)]
)
def test_real_recordings(shared, name, least):
    recording = read_recording(shared / "data" / "gps" / f"{name}.csv.gz", labels=True)
    found = team_figures(moments(recognise(recording, FIELD)))
    assert found["pair F1"] >= least and found["flips"] <= 3
    assert share(recording, "sweep") <= 0.03


def test_one_who_changes_teams_between_two_fixes_does_not_join_them():
    paths = {"a": walker(0), "b": walker(4), "d": walker(3000), "e": walker(3004)}
    paths["c"] = lambda t: 1.3 * t + 1j * np.where(t < 9000, 8, 3008)
    recording = tracks(paths, 900, 18_000)
    seen = moments(recognise(recording, FIELD))
    keys = seen.recording.milliseconds * 100 + seen.labels["team"].codes
    names = seen.recording.subject.text()
    assert not set(keys[np.isin(names, ["a", "b"])]) & set(keys[np.isin(names, ["d", "e"])])
