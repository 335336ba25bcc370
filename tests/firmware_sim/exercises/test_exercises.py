import numpy as np
import pytest

from firmware_sim.exercises import ACTIVITIES, Exercise, Gait, Style, degrade, random_exercise


def tracks(recording):
    """Positions as [second, walker]."""
    return (recording.x + 1j * recording.y).reshape(-1, len(recording.subject.names))


@pytest.mark.parametrize("seed", range(10))
def test_walkers_move_like_people(seed):
    recording = random_exercise(seed, seconds=600, walkers=12)
    steps = np.abs(np.diff(tracks(recording), axis=0))
    resting = recording.labels["activity"].text().reshape(600, 12)[1:] == "still"
    assert steps.max() < 6
    assert np.median(steps[~resting]) > 0.3
    assert steps[resting].sum() <= 0.1 * resting.sum()
    assert np.array_equal(recording.x, random_exercise(seed, seconds=600, walkers=12).x)


def test_a_style_bounds_the_parties_and_every_activity_occurs():
    recording = random_exercise(1, walkers=24, style=Style(sizes=(1, 3)))
    teams = recording.labels["team"].codes.reshape(-1, 24)
    assert max(np.bincount(tick).max() for tick in teams) == 3
    assert set(recording.labels["activity"].text()) == set(ACTIVITIES)


def test_a_drill_sweeps_abreast_splits_and_joins():
    exercise = Exercise(0, Gait(0, 0, 0))
    party = exercise.party(list("abcd"), 0j).sweep(100j, spacing=20, speed=1)
    swept = party.clock
    pair = party.split(2).rest(30)
    party.join(pair).gather(radius=2)
    recording = exercise.recording()
    places, teams = tracks(recording), recording.labels["team"].codes.reshape(-1, 4)
    assert places[swept - 1].imag == pytest.approx(100, abs=2)
    assert np.diff(np.sort(places[swept - 1].real)) == pytest.approx(20, abs=5)
    assert [len(set(teams[t])) for t in (swept - 1, swept, -1)] == [1, 2, 1]
    assert np.abs(places[-1] - places[-1].mean()).max() < 3


def test_degrading_gives_the_stated_error_rate_and_loss():
    exercise = Exercise(0, Gait(0, 0, 0))
    exercise.party([f"w{n}" for n in range(30)], 0j, radius=0)
    reported = degrade(exercise.recording(6000), 0, error=4, intervals=(2, 2), loss=0.25)
    assert len(reported) == pytest.approx(30 * 3000 * 0.75, rel=0.02)
    assert np.sqrt(np.mean(reported.x**2)) == pytest.approx(4, rel=0.2)
    assert (np.diff(reported.t) >= 0).all()


def test_degrading_invents_no_fix_in_a_gap():
    whole = random_exercise(0, seconds=300, walkers=3)
    reported = degrade(whole[(whole.t < 100) | (whole.t > 200)], 0, intervals=(1, 2))
    assert not ((reported.t > 103) & (reported.t < 200)).any()
    assert set(degrade(whole, 0, aligned=True).t) <= set(whole.t)
