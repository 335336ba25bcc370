import json
from dataclasses import replace

import numpy as np
import pytest

from firmware_sim import measure as measuring
from firmware_sim.boards import NAMES, find_board, recognise_board
from firmware_sim.budgets import describe, judge
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.interpreter import Endless
from firmware_sim.measure import measure
from firmware_sim.walks import made_up_walk
from host.behaviours import definitions
from host.behaviours.adapting import goals
from host.behaviours.tables import onboard_settings
from host.cues.sensing import Sensing
from host.errors import InputError

PICO = Configuration(find_board("pico-w"), Sensing(0.1, 1000, 750, 8000, 3500, 400, 2000), (46, 7))
OWN_BOARD = 'name = "Mine"\ncore = "m4f"\nmhz = 120\nheap = 64_000\n'


@pytest.fixture(scope="module")
def walk():
    return made_up_walk()[:30]


@pytest.fixture
def verdict(walk, tmp_path):
    def run(source):
        (tmp_path / "my code.py").write_text(source)
        brief = replace(PICO, outbox=8, origin=None, module=tmp_path / "my code.py")
        return judge(brief, measure(brief, walk, 2000)).broken

    return run


def test_the_firmware_meets_its_budgets_on_a_pico_w(teamcue):
    report = json.loads(teamcue("simulate", "--board", "pico-w", "--json").stdout)
    assert report["fits"]
    assert report["allocated_bytes_per_step"] == 0
    assert 0 < report["step_ms"] <= 2
    assert 15_000 < report["resident_bytes"] <= 32_000
    assert report["second_ms"] <= 8 and report["allocated_bytes_per_second"] <= 4000
    assert report["second_ms_range"][0] < report["second_ms"] < report["second_ms_range"][1]
    assert report["live_bytes"]["1000"] == report["live_bytes"]["100000"] < 64 * 1024
    assert report["frame_bytes"] <= 24
    assert report["datagram_bytes"] <= 44


def test_too_small_a_heap_fails_by_name_on_a_users_recording(teamcue, tmp_path):
    rows = "".join(f"{t / 10},robot,{t / 20},1,90\n" for t in range(20))
    (tmp_path / "run.csv").write_text("t,subject,x,y,heading\n" + rows)
    options = "--library", "--behaviours", "soccer", "--recording", tmp_path / "run.csv"
    result = teamcue("simulate", "--board", "pico-2-w", "--heap", 2000, *options, status=1)
    assert result.stderr.count("budget") == result.stderr.count("heap budget") == 1
    assert "behaviours" in result.stdout


def test_a_robots_bank_and_module_run_in_its_loop_and_the_host_hears_them(walk, tmp_path):
    (tmp_path / "mine.py").write_text("def step(cues):\n return {'x': cues[1]}")
    bank = onboard_settings(definitions.load("soccer").on_field(100), 100, goals(100, "a"), "a")
    robot = replace(PICO, origin=None, behaviours=bank, module=tmp_path / "mine.py", outbox=8)
    chase = replace(made_up_walk(100)[:120], x=np.arange(120) * 0.2, y=np.zeros(120))
    notes = measure(robot, chase, 1, objects=1).notes
    assert {"values": {"x": 0}} in notes
    assert any(note.get("change") == "started" for note in notes)


def test_objects_share_their_boards_airtime(walk):
    robot = replace(PICO, board=PICO.board.on("lora"), origin=None, every=1, outbox=8)
    report = judge(robot, measure(robot, made_up_walk(), 1, objects=2))
    assert list(report.broken) == ["link"]
    assert 0.09 < report.airtime_share < 0.11


def test_a_slow_leak_is_named(verdict):
    source = "log = []\ndef step(cues):\n if cues[0] // 1000 % 20 == 0: log.append(str(cues[1]))"
    assert list(verdict(source)) == ["leak"]


def test_a_list_that_doubles_until_it_overflows_is_a_leak_first(verdict):
    source = "log = []\ndef step(cues):\n for _ in range(32): log.append(1)"
    assert list(verdict(source)) == ["leak", "heap"]


@pytest.mark.parametrize("size", [300_000, 30_000_000])
def test_one_huge_block_breaks_the_heap(teamcue, tmp_path, size):
    (module := tmp_path / "big.py").write_text(f"table = bytearray({size})\ndef step(cues): pass")
    result = teamcue("simulate", "--module", module, "--steps", 1000, "--json", status=1)
    assert list(json.loads(result.stdout)["broken"]) == ["heap"]


def test_a_bounded_buffer_is_no_leak(verdict):
    source = "log = []\ndef step(cues):\n log.append(cues[1] / 2)\n del log[:-500]\n print(1)"
    assert verdict(source) == {}


def test_a_slow_module_is_named_and_its_garbage_is_not(verdict, monkeypatch):
    monkeypatch.setattr(measuring, "_FUEL_IN_ALL", 10**9)
    broken = verdict("def step(cues):\n for i in range(20000): i * 0.5")
    assert list(broken) == ["time"]
    assert "your module" in broken["time"]


def test_a_large_passing_buffer_breaks_the_heap(verdict):
    assert list(verdict("def step(cues):\n bytearray(150000)")) == ["heap"]


def test_a_module_that_never_returns_is_stopped(verdict, monkeypatch):
    monkeypatch.setattr(measuring, "_FUEL_A_PART", 10**8)
    with pytest.raises(Endless):
        verdict("def step(cues):\n while True: pass")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def step(:", "line 1"),
        ("import dataclasses", "no module named 'dataclasses'"),
        ("x = 1", r"step\(cues\)"),
        ("def step(cues):\n cues[99]", "line 2.*IndexError"),
    ],
)
def test_a_faulty_module_is_bad_input(verdict, source, cause):
    with pytest.raises(InputError, match=f"my code.py.*{cause}"):
        verdict(source)


def test_a_radio_too_slow_for_the_rate_fails_until_frames_are_fewer(walk, tmp_path):
    radio = "[link]\nbits_per_second = 1000\nduty = 0.1\npayload = 120\n"
    (tmp_path / "mine.toml").write_text(OWN_BOARD + radio)
    slow = replace(PICO, board=find_board(str(tmp_path / "mine.toml")), outbox=32, every=1)
    reports = [judge(c, measure(c, walk, 1000)) for c in (slow, replace(slow, every=20))]
    assert [list(report.broken) for report in reports] == [["link"], []]
    assert describe(reports[0]).startswith("Mine, as a GPS tracker: does not fit")


def test_every_shipped_board_fits(walk):
    measures = measure(PICO, walk, 1000)
    assert len(NAMES) == 6
    assert all(judge(replace(PICO, board=find_board(name)), measures).fits for name in NAMES)


@pytest.mark.parametrize(
    ("extra", "cause"), [("hep = 1", "hep"), ('link = "smoke"', "smoke"), ("idle_ma = nan", "idle")]
)
def test_a_mistake_in_a_board_file_is_named(tmp_path, extra, cause):
    (tmp_path / "mine.toml").write_text(OWN_BOARD + extra)
    with pytest.raises(InputError, match=cause):
        find_board(str(tmp_path / "mine.toml"))


def test_boards_are_known_by_what_they_say():
    assert recognise_board("Raspberry Pi Pico 2 W with RP2350") == "pico-2-w"
    assert recognise_board("Generic ESP32 module with ESP32") == "esp32"
    assert recognise_board("Generic ESP32S3 module with ESP32S3") == "esp32-s3"
    assert recognise_board("ESP32C3 module with ESP32C3") is None
