"""Earlier values of each subject, whichever block they were in."""

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, grown
from host.compiled import lean_kernel

LONG_AGO = 100  # ticks
_NO_MEMORY = np.zeros(0)


class Past:
    """A scene's look back. Each name stands for one series, to be asked for once in each scene."""

    def __init__(self, latest: dict[str, Floats], subject: Ints, tick: Ints) -> None:
        self.latest = latest  # by name, each subject's last value; it outlives the scene
        self.subject, self.tick, self.count = subject, tick, int(subject.max(initial=-1)) + 1

    def held(self, name: str, values: Singles, when: Flags) -> Singles:
        """The value at the latest row, this one included, at which a condition held; else zero."""
        result = values.astype(np.float32)
        _hold(self.subject, when, self._memory(name, 0), result)
        return result

    def before(self, name: str, values: Singles) -> Singles:
        """The value one row earlier, or zero at first."""
        result = values.astype(np.float32)
        _swap(self.subject, self._memory(name, 0), result)
        return result

    def since(self, name: str, when: Flags) -> Singles:
        """Ticks since a condition held, up to LONG_AGO."""
        result = np.empty(len(when), np.float32)
        _count_since(self.subject, self.tick, when, self._memory(name, -np.inf), result)
        return result

    def _memory(self, name: str, fill: float) -> Floats:
        memory = self.latest[name] = grown(self.latest.get(name, _NO_MEMORY), self.count, fill)
        return memory


@lean_kernel
def _hold(subject: Ints, when: Flags, memory: Floats, values: Singles) -> None:
    for row in range(len(subject)):
        if when[row]:
            memory[subject[row]] = values[row]
        values[row] = memory[subject[row]]


@lean_kernel
def _swap(subject: Ints, memory: Floats, values: Singles) -> None:
    for row in range(len(subject)):
        memory[subject[row]], values[row] = values[row], memory[subject[row]]


@lean_kernel
def _count_since(subject: Ints, tick: Ints, when: Flags, memory: Floats, ticks: Singles) -> None:
    for row in range(len(subject)):
        if when[row]:
            memory[subject[row]] = tick[row]
        ticks[row] = min(tick[row] - memory[subject[row]], LONG_AGO)
