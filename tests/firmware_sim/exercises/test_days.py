import numpy as np
import pytest

from firmware_sim.exercises.days import random_day
from firmware_sim.exercises.trackers import report


@pytest.mark.parametrize("seed", range(6))
def test_nobody_in_a_day_outruns_a_car_and_those_at_rest_stay_put(seed):
    day = random_day(seed, 3600, 10)
    steps = np.abs(np.diff((day.x + 1j * day.y).reshape(-1, 10), axis=0))
    resting = day.labels["activity"].text().reshape(-1, 10)[1:] == "still"
    assert steps.max() < 60 and steps[resting].mean() < 0.3 < steps[~resting].mean()
    assert np.array_equal(day.x, random_day(seed, 3600, 10).x)


def test_trackers_report_at_the_rate_and_with_the_error_asked_for():
    day = random_day(0, 3600, 10)
    fixes = report(day, 1, interval=30, error=5)
    true = (day.x + 1j * day.y).reshape(-1, 10)[fixes.t.astype(int), fixes.subject.codes]
    assert np.median(np.diff(fixes.t[fixes.subject.codes == 0])) == pytest.approx(30, abs=3)
    assert 3 < np.median(np.abs(fixes.x + 1j * fixes.y - true)) < 12
