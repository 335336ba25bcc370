"""Work that is timed in this tree and in a release's, so it uses only what both have.

python benchmarks/ticking.py WORK MODEL DATA      prints seconds for each unit of work
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import host
from host.behaviours.definitions import load
from host.behaviours.narrator import Narrator
from host.chain import Chain

GOALS = {"left_goal": host.Landmark(-52.5, 0), "right_goal": host.Landmark(52.5, 0)}
TICKS = 600


def engine(behaviours: str, model: str, data: Path) -> float:
    """22 players and a ball, with a call for each of the model's ticks."""
    loaded = host.load(model)
    tick = loaded.sensing.tick
    frame = pd.read_csv(data / "soccer" / "match-3.csv.gz", nrows=23 * TICKS * tick // 100)
    fixes = frame[["x", "y", "heading"]].to_numpy().reshape(-1, 23, 3)[:: tick // 100]
    fixes = np.ascontiguousarray(fixes.transpose(0, 2, 1))

    def run() -> float:
        written = load("soccer", 105) if behaviours == "written" else None
        watchers = [] if behaviours == "none" else [Narrator(tick, written, GOALS, loaded)]
        running = host.Engine(loaded, GOALS, watchers=watchers)
        who = frame[["subject", "squad"]].fillna("")[:23].itertuples(index=False)
        numbers = np.array([running.enrol(name, squad, name == "ball") for name, squad in who])
        began = time.thread_time()
        for count, (x, y, heading) in enumerate(fixes):
            running.add_fixes(numbers, count * tick, x, y, heading)
            running.advance(count * tick)
        return (time.thread_time() - began) / len(fixes)

    return min(run() for _ in range(3))


def viterbi(cap: int = 10, chains: int = 20, ticks: int = 3600, size: int = 6) -> float:
    """Interleaved sticky chains in blocks of 100 ticks, with the filter's probabilities."""
    random = np.random.default_rng(0)
    labels = random.integers(size, size=(ticks, chains)) * (random.random((ticks, chains)) < 0.03)
    scores = np.eye(size)[labels.cumsum(0).ravel() % size] + random.normal(size=(labels.size, size))
    tick, chain = np.divmod(np.arange(len(scores)), chains)
    fresh = tick == 0

    def run() -> float:
        decoder = Chain(4 * np.eye(size)).incremental_viterbi(cap)._decoder
        began = time.thread_time()
        for first in range(0, ticks, 100):
            rows = slice(first * chains, (first + 100) * chains)
            decoder.push(chain[rows], tick[rows], fresh[rows], scores[rows])
            decoder.pull(first + 99)
        return (time.thread_time() - began) / len(scores)

    return min(run() for _ in range(7))


if __name__ == "__main__":
    work, model, data = sys.argv[1:]
    print(viterbi() if work == "viterbi" else engine(work, model, Path(data)))
