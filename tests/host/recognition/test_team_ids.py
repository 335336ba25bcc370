import numpy as np
import pytest

from host.recognition.team_ids import CallNumbers, TeamIds
from host.ticks import PARTY


def name(ids, *teams, parties=(), live=None):
    """The id shown for each team at one tick, given the members of each team and of each party."""
    subject = np.concatenate(teams)
    firsts = np.cumsum([0, *map(len, teams)])[:-1]
    party = np.full(len(subject), -1)
    for index, members in enumerate(parties):
        party[np.isin(subject, members)] = index
    group = np.repeat(firsts, [len(team) for team in teams])
    live = None if live is None else np.array(live)[subject]
    shown = ids.name(subject * 0, subject, group, party, live)[0]
    assert (shown == shown[group]).all()
    return shown[firsts].tolist()


def test_ids_last_through_joining_leaving_and_splitting():
    ids = TeamIds()
    assert name(ids, [1, 2, 3], [0], [4, 5]) == [1, 0, 4]
    assert name(ids, [0, 1, 2, 3], [4, 5]) == [1, 4]
    assert name(ids, [0, 2, 3], [1], [4, 5]) == [1, 0, 4]  # its founder has left
    assert name(ids, [0, 2, 3, 4, 5], [1]) == [1, 0]
    assert name(ids, [0, 2, 3], [1], [4, 5]) == [1, 0, 4]
    assert name(ids, [2, 3]) == [1]


@pytest.mark.parametrize("seed", range(10))
def test_ids_are_distinct_and_owe_nothing_to_strangers(seed):
    random, alone, among = np.random.default_rng(seed), TeamIds(), TeamIds()

    def grouping(subjects):
        here = random.permutation(subjects)[: random.integers(4, 9)]
        return np.split(here, np.unique(random.integers(1, len(here), 3)))

    for _ in range(100):
        ours, theirs = grouping(np.arange(0, 16, 2)), grouping(np.arange(1, 16, 2))
        both = name(among, *theirs, *ours)
        assert len(set(both)) == len(both) and max(both) < 16
        assert both[len(theirs) :] == name(alone, *ours)


def test_a_team_that_is_mostly_one_party_and_has_most_of_it_takes_its_name():
    ids, parties = TeamIds(), ([0, 1, 2, 3], [4, 5, 6, 7])
    assert name(ids, [0, 1, 2, 8], [3], [4, 5], [6, 7], parties=parties) == [PARTY, 3, 4, 6]
    assert name(ids, [0, 1], [2, 3], [4, 5, 6, 7], parties=parties) == [PARTY, 3, PARTY + 1]
    assert name(ids, [0, 1, 2, 3, 4, 5, 6, 7], parties=parties) == [4]


def test_settled_teams_take_the_ids_of_the_live_ones():
    ids = TeamIds()
    assert name(ids, [0, 1], [2, 3], live=[3, 3, 0, 0]) == [3, 0]
    assert name(ids, [0, 1], [2, 3], live=[3, 3, 3, 3]) == [3, 0]


def test_call_numbers_are_distinct_and_short():
    calls = CallNumbers()
    for subject in (*range(3000), 5):
        calls.draw(subject, f"walker {subject}")
    numbers = calls.numbers[:3000]
    assert len(set(numbers)) == 3000 and numbers[:100].max() < 999 and numbers.max() < 10**6
