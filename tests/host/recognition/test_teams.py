import itertools

import numpy as np
import pytest

from host.recognition.decoding import Hysteresis
from host.recognition.teams import link, team_confidence
from host.training.fit_chains import fit_steadiness


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in labels}


def average_linkage(rows, chances, threshold):
    def between(teams):
        known = [p for pair, p in chances.items() if pair & teams[0] and pair & teams[1]]
        return np.mean(known) if known else -1

    teams = {frozenset([row]) for row in range(rows)}
    while len(teams) > 1:
        best = max(itertools.combinations(teams, 2), key=between)
        if between(best) <= threshold:
            break
        teams = teams - set(best) | {best[0] | best[1]}
    return teams


@pytest.mark.parametrize("seed", range(30))
def test_linking_matches_greedy_average_linkage(seed):
    random = np.random.default_rng(seed)
    a, b = np.nonzero(np.triu(random.random((12, 12)) < random.random(), 1))
    together = random.random(len(a))
    chances = {frozenset(pair): p for *pair, p in zip(a, b, together, strict=True)}
    assert partition(link(12, a, b, together, 0.45)) == average_linkage(12, chances, 0.45)


def test_equal_chances_end_in_one_team():
    a, b = np.triu_indices(9, 1)
    assert len(set(link(9, a, b, np.ones(len(a)), 0.5))) == 1


def test_confidence_is_of_the_teammates_or_of_being_alone():
    a, b, together = np.array([0, 0, 1]), np.array([1, 2, 2]), np.array([0.9, 0.3, 0.1])
    assert team_confidence(np.array([0, 0, 2]), a, b, together) == pytest.approx([0.9, 0.9, 0.7])


def test_a_fitted_steadiness_removes_flicker_and_keeps_real_changes():
    truth = np.repeat([0, 1, 0], 100)
    chance = np.clip(0.3 + 0.4 * truth + np.random.default_rng(0).normal(0, 0.11, 300), 0.01, 0.99)
    weights, fresh = np.transpose([1 - chance, chance]), np.arange(300) == 0
    labels = Hysteresis(fit_steadiness(weights, fresh, truth)).choose(0 * truth, fresh, weights)
    assert np.count_nonzero(np.diff(weights.argmax(axis=1))) > 10
    assert np.count_nonzero(np.diff(labels)) == 2
