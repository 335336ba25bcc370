"""A host under random kills, mixed faults and mutated input, on sites of its own, on loopback.

`python -m benchmarks.faults [KILLS [ROUNDS [MUTATIONS]]]`
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import table
from tests.support.faults import fuzz, kills
from tests.support.mixed_faults import mixed


def main(kill_count: int = 50, rounds: int = 200, mutations: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["Figure", "Measured"]
        table(f"{kill_count} kills", header, kills(Path(folder, "a"), kill_count).items())
        table(f"{rounds} rounds of mixed faults", header, mixed(Path(folder, "b"), rounds).items())
        table("Mutated input", header, fuzz(Path(folder, "c"), mutations).items())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
