import numpy as np
import pytest

from host.cues.gate import DOUBTED, FOLLOWS, RESTARTS, Gate
from host.positions import Positions


def verdicts(x, every=30, **measures):
    return Gate().check(Positions.of(0, np.arange(len(x)) * every * 1000, x, 0, **measures))


def doubted(x, every=30, **measures):
    return np.flatnonzero(verdicts(x, every, **measures) == DOUBTED).tolist()


@pytest.mark.parametrize("every", [1, 30, 600])
def test_a_walk_is_trusted_and_a_wild_fix_in_it_is_not(every):
    walk = 1.4 * every * np.arange(20.0)
    assert doubted(walk, every) == []
    walk[[8, 12, 13]] = 5e6, 5e6, -5e6
    assert doubted(walk, every) == [8, 12, 13]


def test_coarse_fixes_wait_until_they_beat_what_is_known():
    accuracy = np.array([5] * 3 + [600] * 25)
    assert doubted(np.zeros(28), accuracy=accuracy) == list(range(3, 22))
    assert doubted(np.zeros(3), accuracy=[600, 600, 5]) == [0]


def test_a_drive_is_confirmed_by_its_second_fix_or_by_the_receiver():
    drive = np.array([0, 0, 450, 900, 1350, 1350, 1800.0])
    assert doubted(drive) == [2]
    assert doubted(drive, speed=[0, 0, 15, 15, 15, 0, 15]) == []


def test_a_wrong_first_fix_does_not_shut_out_the_right_ones():
    assert verdicts([400, 0, 1, 2], every=1).tolist() == [RESTARTS, DOUBTED, RESTARTS, FOLLOWS]


def test_verdicts_do_not_depend_on_blocks():
    random = np.random.default_rng(0)
    x, accuracy = random.standard_cauchy(300) * 50, random.lognormal(3, 1.5, 300)
    fixes = Positions.of(random.integers(0, 3, 300), np.arange(300) * 3000, x, 0, accuracy=accuracy)
    gate = Gate()
    parts = [gate.check(fixes[start : start + 7]) for start in range(0, 300, 7)]
    assert np.array_equal(np.concatenate(parts), Gate().check(fixes))
