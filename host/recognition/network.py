"""A small rectifier network that scores labels from cues."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from host.arrays import Floats, Ints, Singles
from host.chain import simd
from host.compiled import kernel

_PANEL = simd.width(16)  # outputs that are computed together


@dataclass(frozen=True)
class Network:
    weights: tuple[Singles, ...]  # of each layer, [inputs, outputs]
    biases: tuple[Singles, ...]

    def scores(self, inputs: Singles) -> Floats:
        layer: Singles | Floats = inputs
        for depth, panels in enumerate(self._panels, 1):
            out = np.empty((len(inputs), len(panels) * len(_PANEL)))
            _dense(layer, panels, 0.0 if depth < len(self.weights) else -np.inf, out)
            layer = out
        return np.ascontiguousarray(out[:, : len(self.biases[-1])])

    @cached_property
    def _panels(self) -> list[Floats]:
        """Each layer as [panel, input, output in the panel], with the bias as its last input."""
        layers, inputs, width = [], len(self.weights[0]), len(_PANEL)
        for weights, bias in zip(self.weights, self.biases, strict=True):
            table = np.zeros((inputs + 1, len(bias) + -len(bias) % width))
            table[: len(weights), : len(bias)], table[-1, : len(bias)] = weights, bias
            layers.append(table.reshape(inputs + 1, -1, width).transpose(1, 0, 2).copy())
            inputs = table.shape[1]
        return layers

    def check(self, inputs: int, labels: int) -> None:
        sizes = [inputs, *(len(bias) for bias in self.biases)]
        shapes = [part.shape for part in (*self.weights, *self.biases)]
        if shapes != [*pairwise(sizes), *zip(sizes[1:])] or sizes[-1] != labels:
            raise ValueError("the layers of a network do not fit together")

    def moved(self, places: Ints, width: int) -> "Network":
        """The same network, with its inputs at these places in wider rows."""
        first = np.zeros((width, len(self.biases[0])), np.float32)
        first[places] = self.weights[0]
        return Network((first, *self.weights[1:]), self.biases)

    def rescaled(self, factor: float | Floats, bias: Floats) -> "Network":
        """The network whose scores are this one's times a number or a matrix, plus a bias."""
        weights = np.dot(self.weights[-1], factor).astype(np.float32)
        offset = (np.dot(self.biases[-1], factor) + bias).astype(np.float32)
        return Network((*self.weights[:-1], weights), (*self.biases[:-1], offset))


@kernel
def _dense(inputs: Singles | Floats, panels: Floats, floor: float, out: Floats) -> None:
    """Two rows at a time. BLAS would round a row differently at another place in its block."""
    count = inputs.shape[1]
    for a in range(0, len(inputs), 2):
        b = min(a + 1, len(inputs) - 1)
        for panel in range(len(panels)):
            first = panel * (count + 1)
            one = other = simd.load(panels, first + count, _PANEL)
            for index in range(count):
                weights = simd.load(panels, first + index, _PANEL)
                one = one + weights * np.float64(inputs[a, index])
                other = other + weights * np.float64(inputs[b, index])
            simd.store(out, a * len(panels) + panel, simd.larger(one, floor))
            simd.store(out, b * len(panels) + panel, simd.larger(other, floor))
