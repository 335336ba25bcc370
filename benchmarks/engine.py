"""Recognition from end to end: beside reading the file, on the first run, and at 10x the size.

python -m benchmarks.engine [--matches FOLDER] [--millions 10]
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from threadpoolctl import threadpool_limits

import host
from benchmarks.timing import race, table
from host.arrays import Floats

Rows = Iterator[tuple[object, ...]]
TEAMCUE = (sys.executable, "-m", "host")
# One thread each, and cached bytecode as after any ordinary install.
SETTINGS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_MIB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"""
STEP = 400  # milliseconds between fixes
ROOM = 40.0  # square metres for each walker


def process(*command: object, **environment: str) -> str:
    """Run a command to its end, and give its output."""
    settings = os.environ | SETTINGS | environment
    done = subprocess.run(list(map(str, command)), env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def crowd(subjects: int, ticks: int) -> Iterator[tuple[Floats, Floats]]:
    """Twosomes that walk in wide circles, at one density whatever their number."""
    rng = np.random.default_rng(0)
    centre = rng.uniform(0, (subjects * ROOM) ** 0.5, (subjects // 2, 2)) @ [1, 1j]
    phase, radius = rng.uniform(0, 7, len(centre)), rng.uniform(5, 15, len(centre))
    for tick in range(ticks):
        turn = np.exp(1j * (phase + 1.3 * tick * STEP / 1000 / radius))
        places = np.concatenate([centre + radius * turn, centre + (radius + 0.7) * turn])
        yield places.real, places.imag


def crowd_frame(subjects: int, ticks: int) -> pd.DataFrame:
    x, y = np.hstack(list(crowd(subjects, ticks))).round(2)
    tick, subject = np.divmod(np.arange(len(x)), subjects)
    return pd.DataFrame({"t": tick * STEP / 1000, "subject": subject, "x": x, "y": y})


def live_run(model: host.Model, subjects: int, ticks: int) -> None:
    engine = host.Engine(model)
    numbers = np.array([engine.enrol(str(number)) for number in range(subjects)])
    for tick, (x, y) in enumerate(crowd(subjects, ticks)):
        engine.add_fixes(numbers, tick * STEP, x, y)
        assert len(engine.advance(tick * STEP).ticks) == subjects


def peak_memory(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def tenfold(sizes: list[tuple[int, int]]) -> Rows:
    runs = [partial(live_run, host.load("walkers"), *size) for size in sizes]
    runs[0]()
    times, peaks = race(*runs, rounds=3), [peak_memory(run) for run in runs]
    for k, (subjects, ticks) in enumerate(sizes):
        growth = [f"{costs[k] / costs[k - 1]:.1f}x" if k else "" for costs in (times, peaks)]
        tick_ms, memory = f"{times[k] / ticks * 1e3:.2f}", f"{peaks[k] / 2**20:.1f}"
        yield f"{subjects:,}", f"{ticks:,}", tick_ms, growth[0], memory, growth[1]


def commands(matches: Path, work: Path) -> Rows:
    match, marks = matches / "hydronex-3.csv.gz", matches / "hydronex.landmarks.json"
    model, taught = work / "model.json", [matches / f"hydronex-{k}.csv.gz" for k in (1, 2)]
    recognise = *TEAMCUE, "recognise", match, "--model", model, "--landmarks", marks
    recognise += "--out", work / "labels.csv"
    train = *TEAMCUE, "train", *taught, "--landmarks", marks, "--object", "flag", "--out", model
    yield "`train` on two matches", f"{race(partial(process, *train), rounds=1)[0]:.1f}", "", ""

    options = [(), ("--lag", 4), ("--lag", 4, "--decoder", "viterbi"), ("--hindsight",)]
    runs = [partial(process, *recognise, *more) for more in options]
    read = partial(process, sys.executable, "-c", f"import pandas; pandas.read_csv({str(match)!r})")
    peer, *times = race(read, *runs, rounds=5)
    for more, took in zip(options, times, strict=True):
        name = " ".join(["recognise", *map(str, more)])
        yield (
            f"`{name}`, a match",
            f"{took:.2f}",
            f"pandas reads it: {peer:.2f}",
            f"{took / peer:.1f}x",
        )

    (cold,) = race(partial(process, *recognise, NUMBA_CACHE_DIR=str(work / "cache")), rounds=1)
    yield "`recognise`, a match, the first run after installing", f"{cold:.1f}", "", ""

    bare, took = race(
        partial(process, sys.executable, "-c", ""), partial(process, *TEAMCUE, "--help")
    )
    yield "`--help`", f"{took:.3f}", f"Python starts: {bare:.3f}", f"{took / bare:.1f}x"


def interfaces(work: Path, millions: float) -> Rows:
    """The same crowd of 100 through the command, and as a data frame."""
    model, tracks = host.load("walkers"), work / "crowd.csv"
    for ticks in (10, 1000, round(millions * 10_000)):
        frame = crowd_frame(100, ticks)
        frame.to_csv(tracks, index=False)
        began = time.perf_counter()
        recognise = *TEAMCUE, "recognise", tracks, "--out", work / "labels.csv"
        memory = int(process(sys.executable, "-c", PEAK_MIB, *recognise))
        command = time.perf_counter() - began
        (call,) = race(partial(host.recognise, frame, model), rounds=1 if ticks > 1000 else 3)
        yield f"{len(frame):,}", f"{command:.2f}", memory, f"{call:.3g}"


def main(matches: Path = Path("../shared/data/openarena"), millions: float = 10) -> None:
    header = ["Subjects", "Ticks", "ms a tick", "Time in all", "Peak MiB", "Memory"]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        if matches.is_dir():
            columns = ["Process", "Seconds", "Beside", "Ratio"]
            table("Commands", columns, commands(matches, Path(folder)))
        table("10x the subjects", header, tenfold([(100, 30), (1000, 30), (10_000, 30)]))
        table("10x the duration", header, tenfold([(50, 500), (50, 5000)]))
        columns = ["Rows", "Command, s", "Its peak MiB", "`host.recognise`, s"]
        table("Small and large", columns, interfaces(Path(folder), millions))


if __name__ == "__main__":
    typer.run(main)
