"""Trailing means of cues at several horizons, for many subjects or pairs at once."""

from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Ints, Singles, grown
from host.compiled import kernel

MEMORY = 120  # ticks of absence after which a subject or a pair starts afresh
_LONGEST_COUNT = 1000


class Trailed(NamedTuple):
    values: Singles  # [row, column]: the cues, their means at each horizon, then 1 / rows so far
    fresh: Flags  # the row starts a new history


class TrailingMeans:
    """Exponential means, which are plain means until a history is as long as the horizon."""

    state = ("means", "seen")

    def __init__(self, width: int, horizons: tuple[int, ...]) -> None:
        self.gains = (1 / np.array(horizons)).astype(np.float32)
        self.means = np.zeros((0, width * len(horizons)), np.float32)
        self.seen = np.zeros((0, 2), np.int64)  # the latest tick, and the rows so far

    def step(self, cues: Singles, slots: Ints, ticks: Ints) -> Trailed:
        """Take rows in tick order, as cues[cue, row]. A slot holds one history."""
        count = int(slots.max(initial=-1)) + 1
        self.means = grown(self.means, count)
        self.seen = grown(self.seen, count, -(2**61))
        values = np.empty((len(slots), len(cues) + self.means.shape[1] + 1), np.float32)
        fresh = np.empty(len(slots), np.bool_)
        _trail(cues, slots, ticks, self.gains, self.means, self.seen, values, fresh)
        return Trailed(values, fresh)


@kernel
def _trail(
    cues: Singles,
    slots: Ints,
    ticks: Ints,
    gains: Singles,
    means: Singles,
    seen: Ints,
    values: Singles,
    fresh: Flags,
) -> None:
    width = len(cues)
    for row in range(len(slots)):
        slot = slots[row]
        fresh[row] = ticks[row] - seen[slot, 0] > MEMORY
        count = 1 if fresh[row] else min(seen[slot, 1] + 1, _LONGEST_COUNT)
        seen[slot, 0], seen[slot, 1] = ticks[row], count
        now = values[row]
        for cue in range(width):
            now[cue] = cues[cue, row]
        share = now[-1] = np.float32(1 / count)
        for horizon in range(len(gains)):
            gain = max(gains[horizon], share)
            keep = np.float32(1) - gain
            mean, out = means[slot, horizon * width :], now[(horizon + 1) * width :]
            for cue in range(width):
                value = keep * mean[cue] + gain * now[cue]
                # A mean that fades into subnormal numbers would slow every later step.
                mean[cue] = out[cue] = value if abs(value) > np.float32(1e-12) else np.float32(0)
