"""A second of a tracker's work on a Pico W against a plain version, and what a tolerance saves.

The second table needs labelled recordings of people: give their files as arguments.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.timing import table
from firmware_sim.boards import find_board
from firmware_sim.budgets import judge
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet.channel import Conditions
from firmware_sim.fleet.outcome import simulate_fleet
from firmware_sim.measure import measure
from firmware_sim.toolchain import compile_module
from firmware_sim.walks import made_up_walk
from host.formats import read_recording
from host.recognition.model import load

PICO = find_board("pico-w")
STAND_INS = {
    # The parser wants CircuitPython's `struct_time` and `monotonic`.
    "edge/gps": "import time\nfrom collections import namedtuple\n"
    "Time = namedtuple('Time', 'tm_year tm_mon tm_mday tm_hour tm_min tm_sec a b c')\n"
    "time.struct_time = lambda fields: Time(*fields)\ntime.monotonic = time.ticks_ms\n"
    "from plain_firmware import Gps",
    "edge/sampler": "from plain_firmware import Sampler",
    "edge/outbox": "from plain_firmware import MAX_FRAME, Outbox, pack_into",
}


class Plain(Configuration):
    def files(self, keys: Mapping[str, tuple[int, bytes, int]]) -> dict[str, bytes]:
        parser = find_spec("adafruit_gps")
        assert parser and parser.origin, "install adafruit-circuitpython-gps"
        files = super().files(keys)
        for source in Path(parser.origin), Path(__file__).with_name("plain_firmware.py"):
            files[f"{source.stem}.mpy"] = compile_module(source, "-O3")
        with tempfile.TemporaryDirectory() as folder:
            for name, text in STAND_INS.items():
                Path(folder, "module.py").write_text(text)
                files[f"{name}.mpy"] = compile_module(Path(folder, "module.py"))
        return files


def seconds() -> Iterator[list[object]]:
    """Both get the same sentences and send a frame for each fix, over Wi-Fi."""
    sensing, walk = load("field").sensing, made_up_walk()
    for receiver, obeys in ("RMC, and GGA every fifth", True), ("7 sentences", False):
        times = []
        for name, kind in ("teamcue", Configuration), ("adafruit_gps, floats and lists", Plain):
            tracker = kind(PICO, sensing, (46.5, 7.9), wifi=("van", "secret"))
            report = judge(tracker, measure(tracker, walk, 250, obeys=obeys))
            assert report.frames_per_second > 0.98
            own = report.parts["position"].mean_ms + report.parts["step"].mean_ms
            times.append((report.second_ms, own))
            ratios = [
                f"{ms:.1f} ms ({ms / ours:.1f}x)"
                for ms, ours in zip(times[-1], times[0], strict=True)
            ]
            yield [receiver, name, *ratios, f"{report.allocated_bytes_per_second:,.0f} B"]


def tolerance_costs(paths: list[str], tolerance: float) -> list[object]:
    model = load("walkers")
    devices = Configuration(PICO, model.sensing, None, tolerance)
    recordings = (read_recording(path, labels=True) for path in paths)
    outcomes = [simulate_fleet(recording, model, devices, Conditions()) for recording in recordings]
    savings = np.array([one.tally.fixes / one.tally.frames for one in outcomes])
    pooled = sum(one.tally.fixes for one in outcomes) / sum(one.tally.frames for one in outcomes)
    costs = np.array([one.perfect["pair_f1"] - one.achieved["pair_f1"] for one in outcomes])
    return [
        f"{tolerance:g} m",
        f"{pooled:.2f}x ({savings.min():.1f} to {savings.max():.1f})",
        f"{costs.mean():.4f} ({costs.min():.3f} to {costs.max():.3f})",
    ]


def main(paths: list[str] | None = None) -> None:
    header = "The receiver says", "Firmware", "A second", "Parsing to packing", "Allocates"
    table("Estimates for a Pico W", header, seconds())
    if paths:
        rows = (tolerance_costs(paths, tolerance) for tolerance in (0.1, 0.2, 0.3))
        table("Dead reckoning", ("Tolerance", "Fewer frames", "Mean loss of pair F1"), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
