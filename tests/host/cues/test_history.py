import itertools

import numpy as np
import pytest

from host.cues.neighbours import NEIGHBOURS, Neighbours
from host.cues.past import LONG_AGO, Past
from host.cues.places import locate, require, shared_roles
from host.cues.scales import learn_knots, scaled
from host.cues.subjects import rank
from host.cues.trailing_means import MEMORY, TrailingMeans
from host.errors import InputError
from host.recording import Landmark


@pytest.mark.parametrize("rows", [30, 60, 80, 200, 800])
def test_pairs_are_the_nearest_of_each_group(rows):
    random = np.random.default_rng(rows)
    group = np.sort(random.choice(3, rows, p=[0.2, 0.75, 0.05]))
    x, y = random.normal(size=(2, rows))
    pairs = Neighbours().pairs(np.arange(rows), 0 * group, group, x, y)
    distance = np.hypot(x - x[:, None], y - y[:, None])
    distance[(group != group[:, None]) | np.eye(rows, dtype=bool)] = np.inf
    place = np.minimum(distance.argsort(axis=1).argsort(axis=1), NEIGHBOURS)
    expected = [
        (a, b)
        for a, b in itertools.combinations(range(rows), 2)
        if group[a] == group[b] and min(place[a, b], place[b, a]) < NEIGHBOURS
    ]
    assert sorted(map(tuple, np.sort([pairs.a, pairs.b], axis=0).T)) == expected
    assert (pairs.rank_a == place[pairs.a, pairs.b]).all()
    assert (pairs.rank_b == place[pairs.b, pairs.a]).all()


@pytest.mark.parametrize("rows", [60, 600])
def test_those_who_share_a_spot_pair_with_each_other_and_not_themselves(rows):
    x, zeros = np.arange(rows) // 20 * 1.0, np.zeros(rows, np.int64)
    pairs = Neighbours().pairs(np.arange(rows), zeros, zeros, x, x)
    assert (pairs.a != pairs.b).all() and (x[pairs.a] == x[pairs.b]).all()
    assert len(set(pairs.slot)) == len(pairs.slot)
    assert np.bincount(np.concatenate([pairs.a, pairs.b])).min() >= NEIGHBOURS


def test_a_pair_keeps_its_slot_and_forgotten_slots_are_used_again():
    neighbours, zeros = Neighbours(), np.zeros(3, np.int64)
    lasting = set()
    for tick in range(10 * MEMORY):
        subjects = np.array([0, 1, 2 + tick])
        pairs = neighbours.pairs(subjects, zeros + tick, zeros, np.arange(3.0), np.zeros(3))
        lasting |= set(pairs.slot[pairs.a + pairs.b == 1])
        assert len(set(pairs.slot)) == 3
    assert len(lasting) == 1
    assert len(neighbours.seen) < 4 * MEMORY


def test_trails_are_plain_means_at_first_and_start_afresh_after_an_absence():
    values = np.array([[2, 4, 6, 12, 7]], np.float32)
    ticks = np.array([0, 1, 2, 3, 4 + MEMORY])
    trailed = TrailingMeans(1, (3,)).step(values, 0 * ticks, ticks)
    np.testing.assert_allclose(trailed.values[:, 1], [2, 3, 4, 4 + 8 / 3, 7], rtol=1e-6)
    assert trailed.fresh.tolist() == [True, False, False, False, True]


@pytest.mark.parametrize("blocks", [1, 7, 60])
def test_the_past_is_the_same_in_any_blocks(blocks):
    random = np.random.default_rng(1)
    subject, ticks = random.integers(0, 3, 60), np.arange(60)
    values, when = random.random(60, np.float32), random.random(60) < 0.2
    latest, found = {}, []
    for rows in np.array_split(ticks, blocks):
        past = Past(latest, subject[rows], ticks[rows])
        held, before = past.held("h", values[rows], when[rows]), past.before("b", values[rows])
        found += np.transpose([held, before, past.since("s", when[rows])]).tolist()
    for row in ticks:
        own = np.flatnonzero(subject[: row + 1] == subject[row])
        hits = own[when[own]]
        assert found[row] == [
            values[hits[-1]] if len(hits) else 0,
            values[own[-2]] if len(own) > 1 else 0,
            row - hits[-1] if len(hits) else LONG_AGO,
        ]


def test_rank_counts_lower_values_in_the_group():
    random = np.random.default_rng(2)
    group, values = random.integers(0, 4, 50), random.integers(-3, 4, 50).astype(np.float32) * -1
    expected = [np.mean(values[group == g] < v) for g, v in zip(group, values, strict=True)]
    np.testing.assert_allclose(rank(values, group), expected, rtol=1e-6)


def test_scales_rise_from_zero_to_one_and_stop_there():
    knots = learn_knots(np.random.default_rng(3).exponential(size=1000).astype(np.float32))
    probes = np.linspace(-5, 50, 500, dtype=np.float32)
    expected = np.interp(probes, knots, np.linspace(0, 1, len(knots)))
    np.testing.assert_allclose(scaled([probes], knots[None])[0], expected, atol=1e-5)


def test_roles_carry_over_to_other_squads_and_missing_landmarks_are_named():
    site = {"red_base": Landmark(0, 1), "blue_base": Landmark(0, 2), "well": Landmark(0, 3)}
    other = {"a_base": Landmark(5, 0), "b_base": Landmark(6, 0), "well": Landmark(7, 0)}
    roles = shared_roles([(site | {"hut": Landmark(9, 9)}, ["red", "blue"]), (other, "ab")])
    assert roles == ("<other>_base", "<own>_base", "well")
    assert locate(roles, other, "b")[:, 0].tolist() == [5, 6, 7]
    with pytest.raises(InputError, match="'green_base'"):
        locate(roles, site, "green")
    with pytest.raises(InputError, match="each subject's squad"):
        locate(roles, site, "")
    with pytest.raises(InputError, match="<squad>_base"):
        require(roles, {})
