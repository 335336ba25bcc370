"""The cue step on a Pico W against a plain version, and what a tolerance saves and costs.

The second table needs labelled recordings of people: give their files as arguments.
"""

import sys
from pathlib import Path

import msgpack
import numpy as np

from benchmarks.timing import table
from firmware_sim.boards import CORES, find_board
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet import Weather, simulate_fleet
from firmware_sim.interpreter import MicroPython
from firmware_sim.toolchain import compile_module, edge_package
from firmware_sim.walks import made_up_walk
from host.formats import read_recording
from host.recognition.model import load

PICO = find_board("pico-w")
SETTINGS = 750, 8000, 3500, 400  # as training chooses them for fixes at 1 Hz
PREPARE = f"""
import time
from edge import cues, frames
from plain_cues import Track
state, frame, buffer = [0] * cues.STATE_SIZE, [0] * cues.FIELDS, bytearray(40)
cues.start(state, *{SETTINGS})
track = Track(*{SETTINGS})
def run(step):
    before = gc.mem_alloc()
    time.ticks_ms()
    for t, x, y in fixes:
        step(t, x, y, -1)
    time.ticks_ms()
    print(gc.mem_alloc() - before)
def nothing(t, x, y, facing):
    pass
def teamcue(t, x, y, facing):
    cues.step(state, frame, t, x, y, facing)
    frames.pack_into(buffer, 0, frame)
def plain(t, x, y, facing):
    track.step(t, x, y, facing)
"""


def step_costs(period: int) -> list[object]:
    """Both versions on one walk, with a fix every `period` milliseconds."""
    walk = made_up_walk(period)
    fixes = np.column_stack([walk.milliseconds + 10**6, walk.x * 10, walk.y * 10])
    plain = compile_module(Path(__file__).with_name("plain_cues.py"))
    board = MicroPython(edge_package() | {"plain_cues.mpy": plain})
    board.run(f"fixes = {fixes.round().astype(int).tolist()}{PREPARE}")
    fuel: dict[str, float] = {}
    allocated = {}
    for name in "nothing", "teamcue", "plain":
        allocated[name] = int(board.run(f"run({name})")) / len(fixes)
        fuel[name] = (board.laps[0] - board.laps[1]) / len(fixes) - fuel.get("nothing", 0)
    if period > SETTINGS[1] / 14:  # at faster rates, ours keeps fewer fixes to look back on
        frames = board.evaluate("list(frame)"), msgpack.unpackb(board.evaluate("track.frame"))
        np.testing.assert_allclose(*frames, atol=1, rtol=0)

    core = CORES[PICO.core]
    ours = PICO.milliseconds(fuel["teamcue"] / core.integer)
    theirs = PICO.milliseconds(fuel["plain"] / core.allocating)
    return [
        f"{1000 / period:g} Hz",
        f"{ours:.2f} ms, {allocated['teamcue']:.0f} B",
        f"{theirs:.2f} ms, {allocated['plain']:.0f} B",
        f"{theirs / ours:.1f}x",
        f"{fuel['plain'] / fuel['teamcue']:.1f}x",
    ]


def tolerance_costs(paths: list[str], tolerance: float) -> list[object]:
    model = load("walkers")
    devices = Configuration(PICO, model.sensing, None, tolerance)
    recordings = (read_recording(path, labels=True) for path in paths)
    outcomes = [simulate_fleet(recording, model, devices, Weather()) for recording in recordings]
    savings = np.array([one.tally.fixes / one.tally.frames for one in outcomes])
    pooled = sum(one.tally.fixes for one in outcomes) / sum(one.tally.frames for one in outcomes)
    costs = np.array([one.perfect["pair_f1"] - one.achieved["pair_f1"] for one in outcomes])
    return [
        f"{tolerance:g} m",
        f"{pooled:.2f}x ({savings.min():.1f} to {savings.max():.1f})",
        f"{costs.mean():.4f} ({costs.min():.3f} to {costs.max():.3f})",
    ]


def main(paths: list[str] | None = None) -> None:
    header = "Fixes", "teamcue", "Floats and lists", "By estimated time", "By raw fuel"
    table("Cues and packing on a Pico W", header, map(step_costs, (1000, 100)))
    if paths:
        rows = (tolerance_costs(paths, tolerance) for tolerance in (0.1, 0.2, 0.3))
        table("Dead reckoning", ("Tolerance", "Fewer frames", "Mean loss of pair F1"), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
