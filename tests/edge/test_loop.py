"""The deployed loop on stand-ins for its hardware."""

from types import SimpleNamespace

import pytest

from host import wire
from tests.support.hardware import World, endure

BUTTON, BUZZER, LIGHT = 15, 14, "LED"


@pytest.fixture
def world():
    made = World("wifi")
    made.wait(60_000)
    return made


@pytest.mark.parametrize(("link", "boards"), [("wifi", 1), ("lora", 3)])
def test_every_board_is_back_within_two_minutes_of_each_fault(link, boards):
    world = World(link, boards)
    assert max(endure(world, 1, 100_000).values()) <= 120
    assert world.furthest < 1
    assert world.health[0]["resets"] == world.boards[0].boots - 1 > 18


def test_a_failing_look_up_is_seldom_repeated_and_resets_nothing(world):
    (board,) = world.boards
    world.faults |= {"host down", "no name server"}
    world.wait(3_600_000)
    assert 10 < board.look_ups <= 61
    assert board.boots == 1


def test_the_receiver_is_told_to_say_less_and_its_state_reaches_the_host():
    world = World("wifi", has_battery=True)
    world.wait(20_000)
    assert "no GPS fix" in wire.describe_health(world.health[0])
    world.wait(40_000)
    assert not world.boards[0].is_chatty
    assert (world.health[0]["battery"], wire.describe_health(world.health[0])) == (
        50,
        "8 satellites",
    )
    world.boards[0].baud = 1200
    world.wait(20_000)
    assert "baud" in wire.describe_health(world.health[0])
    world.faults.add("receiver unplugged")
    world.wait(20_000)
    assert "wiring" in wire.describe_health(world.health[0])


def hold(world, time):
    world.boards[0].pins[BUTTON].level = 0
    world.wait(time)
    world.boards[0].pins[BUTTON].level = 1


def test_a_held_button_sends_one_sos_and_a_knock_none(world):
    hold(world, 600)
    world.wait(5000)
    assert world.entries == []
    hold(world, 20_000)
    assert [kind for _, kind, _ in world.entries] == ["sos"]
    assert world.boards[0].pins[BUZZER].pulses == 1


def test_an_sos_outlasts_an_outage_and_a_reset(world):
    world.faults.add("host down")
    hold(world, 1500)
    world.wait(100_000)
    world.boards[0].boot()
    world.faults.clear()
    world.wait(30_000)
    world.boards[0].boot()
    world.wait(30_000)
    assert [kind for _, kind, _ in world.entries] == ["sos"]


@pytest.mark.parametrize(
    ("faults", "feedback", "flashes", "beeps"),
    [
        ([], {}, 3, 0),
        ([], {"separated": True}, 3, 2),
        ([], {"recalled": True}, 3, 3),
        (["receiver unplugged"], {}, 2, 0),
        (["host down"], {"separated": True}, 2, 0),
        (["host down", "receiver unplugged"], {}, 1, 0),
    ],
)
def test_the_light_and_the_buzzer_say_how_things_stand(world, faults, feedback, flashes, beeps):
    world.feedback = wire.Feedback(**feedback)
    world.wait(5000)
    world.faults.update(faults)
    world.wait(90_000)
    pins = [world.boards[0].pins[name] for name in (LIGHT, BUZZER)]
    before = [pin.pulses for pin in pins]
    world.wait(10 * 12 * 410)
    assert [round((p.pulses - n) / 10) for p, n in zip(pins, before, strict=True)] == [
        flashes,
        beeps,
    ]


def test_a_modem_sleeps_outside_its_turn_and_follows_a_new_interval():
    world, awake, times = World("lora", 2), 0, set()
    world.feedback = wire.Feedback(every=20)
    world.wait(150_000)
    for _ in range(2000):
        world.wait(100)
        awake += not world.boards[1].pins[2].level
        times.add(world.latest[1])
    assert len(times) in (10, 11)
    assert 0.01 < awake / 2000 < 0.04


def test_a_tracker_sends_early_in_its_turn_however_late_it_reads_a_fix():
    world, starts = World("lora", 3), []
    world.wait(120_000)
    send = world.send
    world.send = lambda board, data: [
        starts.append((board.number, world.channel.now)),
        send(board, data),
    ]
    world.wait(1_200_000)
    late = [now % 60_000 - 1000 * turn for turn, now in starts]
    assert len(late) == 60
    assert 100 <= min(late) <= max(late) <= 160  # its receiver speaks 100 ms after each second


def test_a_modules_values_events_and_failure_reach_the_host_and_tracking_goes_on(tmp_path):
    news = iter(["started", {"steps": 1}, None])
    (tmp_path / "module.py").write_text("")
    module = SimpleNamespace(step=lambda cues: next(news))
    world = World("wifi", code=module, module=tmp_path / "module.py")
    world.wait(60_000)
    assert [details for _, _, details in world.entries] == [
        {"text": "started"},
        {"values": {"steps": 1}},
        {"text": "the module stopped: StopIteration: "},
    ]
    assert world.channel.now - world.latest[0] < 2000
