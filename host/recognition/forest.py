"""Boosted trees that score labels from cues on the scale from 0 to 1.

Every level of a tree asks one question, so a tree is a table of regions, with a score for each
label in each region.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from host.arrays import Floats, Ints, Singles
from host.compiled import kernel

DEPTH = 6
_TILE = 256  # rows that go through a tree together


@dataclass(frozen=True)
class Forest:
    cues: Ints  # [tree, level]
    thresholds: Singles  # [tree, level]
    leaves: Singles  # [tree, region, label]

    def scores(self, inputs: Singles) -> Singles:
        """Log probabilities, but for a constant in each row, given inputs as [row, cue]."""
        scores = np.zeros((len(inputs), self.leaves.shape[2]), np.float32)
        used, places = self._used
        tile, regions = np.empty((len(used), _TILE), np.float32), np.empty(_TILE, np.uint32)
        _add_scores(inputs, used, places, self.thresholds, self.leaves, tile, regions, scores)
        return scores

    @cached_property
    def _used(self) -> tuple[Ints, Ints]:
        """The cues that are asked about, and the place of each question's among them."""
        return np.unique(self.cues, return_inverse=True)

    def check(self, inputs: int, labels: int) -> None:
        """Kernels do not check their indices."""
        trees = len(self.cues)
        shapes = self.cues.shape, self.thresholds.shape, self.leaves.shape
        if shapes != ((trees, DEPTH), (trees, DEPTH), (trees, 1 << DEPTH, labels)):
            raise ValueError("the parts of a forest differ in size")
        if self.cues.dtype.kind != "i" or not ((self.cues >= 0) & (self.cues < inputs)).all():
            raise ValueError("a tree asks for a cue that its stage does not have")

    def moved(self, places: Ints, width: int) -> "Forest":
        """The same forest, with its inputs at these places in wider rows."""
        return Forest(places[self.cues], self.thresholds, self.leaves)

    def rescaled(self, factor: float | Floats, bias: Floats) -> "Forest":
        """The forest whose scores are this one's times a number or a matrix, plus a bias."""
        leaves = np.dot(self.leaves, factor).astype(np.float32)
        leaves[0] += bias
        return Forest(self.cues, self.thresholds, leaves)


@kernel
def _add_scores(
    inputs: Singles,
    used: Ints,
    cues: Ints,
    thresholds: Singles,
    leaves: Singles,
    tile: Singles,
    regions: NDArray[np.uint32],
    scores: Singles,
) -> None:
    """`cues` are places in `used`. A tile holds those cue by cue, so that questions vectorise."""
    for first in range(0, len(inputs), _TILE):
        block, totals = inputs[first : first + _TILE], scores[first : first + _TILE]
        for row in range(len(block)):
            for place in range(len(used)):
                tile[place, row] = block[row, used[place]]
        for tree in range(len(cues)):
            for row in range(len(block)):
                regions[row] = 0
            for level in range(DEPTH):
                values, threshold = tile[cues[tree, level]], thresholds[tree, level]
                for row in range(len(block)):
                    regions[row] = 2 * regions[row] + (values[row] > threshold)
            for label in range(scores.shape[1]):
                for row in range(len(block)):
                    totals[row, label] += leaves[tree, regions[row], label]
