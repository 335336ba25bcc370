import json
from dataclasses import replace

import numpy as np
import pytest

from firmware_sim.boards import LINKS, find_board
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.exercises import degrade, random_exercise
from firmware_sim.fleet.channel import HOST, Channel, Conditions
from firmware_sim.fleet.outcome import duties, simulate_fleet
from firmware_sim.fleet.simulation import Fleet
from firmware_sim.handheld import check_host
from host.cues.sensing import Sensing
from host.positions import Positions
from host.recognition.model import load

WIFI = Configuration(find_board("pico-w"), Sensing(1, 1000, 750, 8000, 3500, 500, 2000), None)
LORA = replace(WIFI, board=WIFI.board.on("lora"))
FIXES = np.array([[1000 * t + s, s, 10 * t, s] for t in range(300) for s in range(5)])


def play(conditions):
    fleet = Fleet(WIFI, conditions)
    _, got = fleet.play(Positions.of(FIXES[:, 1], FIXES[:, 0], FIXES[:, 2], FIXES[:, 3]))
    return fleet.tally, sorted(np.column_stack([got.time, got.subject, got.x, got.y]).tolist())


def share(boards, minutes, configuration=LORA, **conditions):
    """Receivers that all speak at the same moments, as real ones do."""
    time, subject = np.mgrid[0 : minutes * 60_000 : 10_000, :boards].reshape(2, -1)
    fleet = Fleet(configuration, Conditions(**conditions))
    return fleet, *fleet.play(Positions.of(subject, time, time / 500, 9000, accuracy=5, speed=2))


def test_lora_airtime_is_no_less_than_the_formula_and_close_to_it():
    for size in range(20, 181):
        symbols = 8 + 12.25 + 5 * -(-(8 * (size + 2) + 16) // 28)
        assert 0 <= LINKS["lora"].airtime_ms(size) - symbols * 1.024 < 8


@pytest.mark.parametrize(
    ("other", "start", "heard"), [(1, 80, 0), (HOST, 80, 0), (1, 100, 2), (0, 0, 2)]
)
def test_packets_of_two_radios_that_overlap_are_both_lost(other, start, heard):
    channel, arrived = Channel(LINKS["lora"], Conditions()), []
    channel.carry(0, 40, lambda: arrived.append(1))  # for 91 ms
    channel.pass_time(start)
    channel.carry(other, 40, lambda: arrived.append(1))
    channel.pass_time(1000)
    assert (len(arrived), channel.collisions) == (heard, 2 - heard)


def test_sixty_boards_take_turns_within_their_duty_cycles():
    fleet, *_ = share(60, 15)
    assert fleet.tally.timely == fleet.tally.frames >= 60 * 15
    assert fleet.tally.collisions < 10
    board, host = duties(fleet)
    assert board < 0.01 and 0.07 < host < 0.1


def test_an_sos_gets_through_a_full_channel():
    tally = share(60, 30, sos=100)[0].tally
    assert tally.timely_sos >= 0.99 * tally.sos > 90
    assert tally.delivered == tally.frames


def test_after_an_outage_each_boards_present_position_comes_in_its_next_turn():
    fleet, arrived, frames = share(60, 36, outage=600)
    back = fleet.channel.outage.stop
    is_fresh = (arrived > back) & (arrived < back + 62_000) & (arrived - frames.time < 12_000)
    assert len(set(frames.subject[is_fresh])) == 60
    assert fleet.tally.delivered == fleet.tally.frames
    assert duties(fleet)[0] < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_boards_with_no_gps_time_back_off_until_they_fit(seed):
    tally = share(10, 20, replace(LORA, every=20), gps_time=False, seed=seed)[0].tally
    assert tally.timely >= 0.99 * tally.frames
    assert 0 < tally.collisions < 0.1 * tally.datagrams


def test_neither_end_passes_its_duty_cycle_however_much_is_asked():
    link = LINKS["lora"].model_copy(update={"duty": 0.01})
    board = LORA.board.model_copy(update={"link": link})
    fleet, *_ = share(3, 60, replace(LORA, board=board, every=3))
    assert all(0.009 < duty <= 0.01 for duty in duties(fleet))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("delay", "duplicates"), [(0, 0), (0.8, 0.3)])
def test_every_frame_arrives_once_through_loss_and_an_outage(seed, delay, duplicates):
    tally, arrived = play(Conditions(0.3, delay, duplicates, outage=60, seed=seed))
    assert arrived == FIXES.tolist()
    assert (tally.delivered, tally.repeated, tally.thinned) == (len(FIXES), 0, 0)


def test_what_a_longer_outage_loses_is_counted():
    tally, _ = play(Conditions(outage=180))
    assert tally.thinned == len(FIXES) - tally.delivered > 0


def test_reboots_lose_only_what_waited_and_repeat_nothing():
    tally, arrived = play(Conditions(0.3, 0.2, 0.3, reboots=10))
    assert 0.9 * len(FIXES) < tally.delivered < len(FIXES)
    assert len(arrived) == tally.delivered
    assert {*map(tuple, arrived)} < {*map(tuple, FIXES.tolist())}


def test_a_perfect_link_costs_nothing_and_an_outage_does():
    model = load("field")
    exercise = degrade(random_exercise(1, seconds=120, walkers=8), 1, intervals=(1, 3))
    devices = Configuration(find_board("pico-w"), model.sensing, None)
    outcome = simulate_fleet(exercise, model, devices, Conditions())
    assert outcome.achieved == outcome.perfect
    assert outcome.tally.late == 0
    outcome = simulate_fleet(replace(exercise, labels={}), model, devices, Conditions(outage=70))
    assert outcome.achieved["pair_f1"] < outcome.perfect["pair_f1"] == 1
    assert outcome.tally.late > 100


def test_the_command_plays_its_own_exercise(teamcue):
    outcome = json.loads(teamcue("simulate", "fleet", "--tolerance", 5, "--json").stdout)
    assert outcome["tally"]["delivered"] == outcome["tally"]["frames"] < outcome["tally"]["fixes"]


def test_a_fleet_that_does_not_fit_its_channel_fails(teamcue):
    result = teamcue(
        "simulate", "fleet", "--link=lora", "--every=5", "--boards=8", "--json", status=1
    )
    assert "every 8 s or more" in result.stderr
    outcome = json.loads(result.stdout)
    assert outcome["tally"]["collisions"] > 0 < outcome["board_duty"] < 0.1 > outcome["host_duty"]


def test_a_handheld_fails_the_budget_that_it_breaks():
    model = load("field")
    assert list(check_host(model, 30, memory_mb=10, slowdown=1e-3).broken) == ["memory"]
    assert list(check_host(model, 3, memory_mb=1e6, slowdown=1e6).broken) == ["time"]
