import base64
import hashlib
import io
import json
import tarfile

import numpy as np
import pytest

from edge import cues
from firmware_sim import toolchain
from firmware_sim.boards import CORES
from firmware_sim.deploy.bundle import fit_projection
from firmware_sim.interpreter import DeviceError, Endless, MicroPython
from firmware_sim.toolchain import compile_module, edge_package
from host.cues.sensing import Sensing
from host.cues.tracker import Tracker
from host.errors import InputError
from host.positions import Positions

# The same lines run in CPython and in MicroPython.
REPORTER = """
from edge.reporter import Reporter, Reporting
from edge.seal import Seal
now = 0
settings = Reporting(75, 30000, 900000, 16000, 5, EVERY, TOLERANCE, heartbeat=60000, payload=600)
reporter = Reporter(Seal(70000, bytes(range(32))), 4000000000, settings, lambda: now)
"""
SEND = """
seen, sent = [], []
for now, x, y, facing in fixes:
    reporter.feed(x, y, facing)
    seen.append(list(reporter.sampler.cues))
    sent.append(reporter.outgoing())
"""


def wild_fixes(count=1500):
    """Up to the limits of speed, interval and position, across the wrap of the ticks."""
    rng = np.random.default_rng(0)
    intervals = rng.choice([1, 33, 1000, 29000, 59000, 800000], count)
    speeds = rng.choice([0, 3, 200, 11300, -11300, 15999, 10**5], (2, count))
    x, y = np.cumsum(speeds * np.minimum(intervals, 31000) // 1000, axis=1) % 10**9 - 5 * 10**8
    time = 2**30 - 10**6 + np.cumsum(intervals)
    return np.column_stack([time, x, y, rng.integers(-1, 256, count)])


def wrapped(fixes):
    return np.column_stack([fixes[:, 0] & cues.TICK_MASK, fixes[:, 1:]]).tolist()


def test_micropython_cpython_and_numba_give_the_same_frames_and_datagrams():
    fixes = wild_fixes()
    script = f"EVERY = TOLERANCE = 0\nfixes = {wrapped(fixes)}{REPORTER}{SEND}"
    board, here = MicroPython(edge_package()), {}
    board.run(script)
    exec(script, here)
    assert board.evaluate("seen") == here["seen"]
    assert board.evaluate("sent") == here["sent"]
    assert sum(len(datagram or b"") > 200 for datagram in here["sent"]) > 100

    time, x, y, facing = fixes.T
    tracker = Tracker(Sensing(1.0, 100, 75, 30000, 900000, 16000, 1000))
    heading = np.where(facing < 0, np.nan, facing * 360 / 256)
    frames = tracker.frames(Positions.of(0, time, x, y, heading=heading))
    assert wrapped(frames) == here["seen"]


@pytest.mark.parametrize(("every", "tolerance"), [(0, 0), (0, 20000), (3_600_000, 0)])
def test_a_step_needs_no_heap_even_at_the_limits_and_after_months(every, tolerance):
    """An intermediate past 2^30 would need a long integer, and so raise MemoryError."""
    board = MicroPython(edge_package())
    board.run(f"EVERY, TOLERANCE = {every, tolerance}\nfixes = {wrapped(wild_fixes())}{REPORTER}")
    board.run("""
import micropython
def after(tick, wait):
    return (tick - 0x3FFFFFFF + wait) & 0x3FFFFFFF
def locked():
    global now
    micropython.heap_lock()
    for lap in range(15):
        for tick, x, y, facing in fixes:
            tick = after(tick, lap * 68_000_000)
            now = after(tick, 900_000_000 + x % 300)
            reporter.feed(x, y, facing, tick, 65535, 16000 if y & 1 else -1, 179)
    micropython.heap_unlock()
locked()""")
    assert board.evaluate("reporter.outbox.dropped") > 300


def test_real_receivers_read_the_same_on_a_board_and_leak_nothing(shared):
    logs = sorted((shared / "data" / "formats" / "nmea").glob("*.log"))
    data = b"\xff$GPRMC,\xff*\xfe\xff".join(path.read_bytes()[:6000] for path in logs)
    script = f"""
from edge.gps import project
from edge.nmea import Parser
parser, data = Parser(), {data!r}
def read():
    fixes = [fix for at in range(0, len(data), 50) for fix in parser.feed(data[at : at + 50])]
    return [(fix, project({fit_projection((50.8, 4.3), 0.1)}, fix[1], fix[2])) for fix in fixes]
"""
    board, here = MicroPython(edge_package()), {}
    board.run(script)
    exec(script, here)
    assert board.evaluate("read()") == here["read"]() != []
    assert board.evaluate("parser.errors") == here["parser"].errors
    live = [(board.run("len(read())"), board.live_bytes()) for _ in range(3)]
    assert live[1] == live[2]


def test_the_stated_range_holds_every_count_on_an_emulated_core(shared):
    reference = json.loads((shared / "device" / "reference.json").read_text())["workloads"]
    for name, known in reference.items():
        source = shared / "device" / "workloads" / f"{name}.py"
        board = MicroPython({"w.mpy": compile_module(source)})
        board.run("import time, w\nw.step()")
        board.run(
            "def f():\n time.ticks_ms()\n for _ in range(10): w.step()\n time.ticks_ms()\nf()"
        )
        fuel = (board.laps[0] - board.laps[1]) / 10
        for core, ratios in CORES.items():
            lowest = ratios.ulab if "ulab" in name else ratios.lowest
            assert fuel / ratios.highest <= known["instructions"][core] <= fuel / lowest, name


def test_exceptions_and_endless_loops_reach_the_host():
    board = MicroPython({})
    with pytest.raises(DeviceError, match="ZeroDivisionError"):
        board.run("1 / 0")
    with pytest.raises(Endless):
        board.run("while True: pass", fuel=10**6)


def test_only_a_download_with_the_right_checksum_is_kept(tmp_path, monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(__file__, "package/micropython-ulab.wasm")
    archive = packed.getvalue()
    monkeypatch.setattr(toolchain.platformdirs, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(toolchain.urllib.request, "urlopen", lambda *_, **__: io.BytesIO(archive))
    with pytest.raises(InputError, match="checksum"):
        toolchain.interpreter_path()
    assert not any(tmp_path.iterdir())
    monkeypatch.setattr(toolchain, "_SHA512", base64.b64encode(hashlib.sha512(archive).digest()))
    assert toolchain.interpreter_path().read_text().startswith("import base64")
