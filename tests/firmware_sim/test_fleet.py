import json
from dataclasses import replace

import numpy as np
import pytest

from edge.reporter import Settings
from firmware_sim.boards import find_board
from firmware_sim.bundle import Configuration
from firmware_sim.exercises import degrade, random_exercise
from firmware_sim.fleet import Fleet, Weather, simulate_fleet
from firmware_sim.handheld import check_host
from host.recognition.model import load

FIXES = np.array([[1000 * t + s, s, 10 * t, s, -1] for t in range(300) for s in range(5)])


def play(weather):
    fleet = Fleet(Settings(750, 8000, 3500, 500), weather)
    arrivals = fleet.play(FIXES)
    return fleet.tally, sorted(arrivals[:, [2, 1, 3, 4]].tolist())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("delay", "duplicates"), [(0, 0), (0.8, 0.3)])
def test_every_frame_arrives_once_through_loss_and_an_outage(seed, delay, duplicates):
    tally, arrived = play(Weather(0.3, delay, duplicates, outage=60, seed=seed))
    assert arrived == FIXES[:, :4].tolist()
    assert (tally.delivered, tally.repeated, tally.thinned) == (len(FIXES), 0, 0)


def test_what_a_longer_outage_loses_is_counted():
    tally, _ = play(Weather(outage=180))
    assert tally.thinned == len(FIXES) - tally.delivered > 0


def test_reboots_lose_only_what_waited_and_repeat_nothing():
    tally, arrived = play(Weather(0.3, 0.2, 0.3, reboots=10))
    assert 0.9 * len(FIXES) < tally.delivered < len(FIXES)
    assert len(arrived) == tally.delivered
    assert {*map(tuple, arrived)} < {*map(tuple, FIXES[:, :4].tolist())}


def test_a_perfect_link_costs_nothing_and_an_outage_does():
    model = load("field")
    exercise = degrade(random_exercise(1, seconds=120, walkers=8), 1, intervals=(1, 3))
    devices = Configuration(find_board("pico-w"), model.sensing, None)
    outcome = simulate_fleet(exercise, model, devices, Weather())
    assert outcome.achieved == outcome.perfect
    assert outcome.tally.late == 0
    outcome = simulate_fleet(replace(exercise, labels={}), model, devices, Weather(outage=70))
    assert outcome.achieved["pair_f1"] < outcome.perfect["pair_f1"] == 1
    assert outcome.tally.late > 100


def test_the_command_plays_its_own_exercise(teamcue):
    outcome = json.loads(teamcue("simulate", "fleet", "--tolerance", 5, "--json").stdout)
    assert outcome["tally"]["delivered"] == outcome["tally"]["frames"] < outcome["tally"]["fixes"]


def test_a_handheld_fails_the_budget_that_it_breaks():
    model = load("field")
    assert list(check_host(model, 30, memory_mb=10, slowdown=1e-3).broken) == ["memory"]
    assert list(check_host(model, 3, memory_mb=1e6, slowdown=1e6).broken) == ["time"]
