"""Timing contestants side by side, and printing tables that can be pasted into the docs."""

import time
from collections.abc import Callable, Iterable, Sequence


def race(
    *contestants: Callable[[], object],
    rounds: int = 7,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """Each one's best time in seconds. They take turns, so that a busy machine slows all alike."""
    best = [float("inf")] * len(contestants)
    for _ in range(rounds):
        for place, contestant in enumerate(contestants):
            began = clock()
            contestant()
            best[place] = min(best[place], clock() - began)
    return best


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is ready."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
