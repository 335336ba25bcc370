"""Earlier values of each subject, whichever block they were in."""

import numpy as np

from host.arrays import Flags, Ints, Singles, grown

LONG_AGO = 100  # ticks
_CLOCK = 2**22  # ticks that single precision counts exactly


class Past:
    """A scene's look back. Each name stands for one series, to be asked for once in each scene."""

    def __init__(self, latest: dict[str, Singles], subject: Ints, tick: Ints) -> None:
        self.latest = latest  # by name, each subject's last value; it outlives the scene
        self.clock = (tick % _CLOCK).astype(np.float32)
        self.order = np.argsort(subject, kind="stable")
        self.back = np.argsort(self.order)
        self.subject = subject[self.order]
        self.first = np.searchsorted(self.subject, self.subject)
        self.last = np.flatnonzero(np.diff(self.subject, append=-1))

    def held(self, name: str, values: Singles, when: Flags, otherwise: float = 0) -> Singles:
        """The value at the latest row, this one included, at which a condition held."""
        memory = self._memory(name, otherwise)
        source = np.maximum.accumulate(np.where(when[self.order], np.arange(len(when)), -1))
        result = np.where(source >= self.first, values[self.order[source]], memory[self.subject])
        memory[self.subject[self.last]] = result[self.last]
        return result[self.back]

    def before(self, name: str, values: Singles) -> Singles:
        """The value one row earlier, or zero at first."""
        memory, ordered = self._memory(name, 0), values[self.order]
        result = np.roll(ordered, 1)
        starts = self.first[self.last]
        result[starts] = memory[self.subject[starts]]
        memory[self.subject[self.last]] = ordered[self.last]
        return result[self.back]

    def since(self, name: str, when: Flags) -> Singles:
        """Ticks since a condition held, up to LONG_AGO."""
        elapsed = self.clock - self.held(name, self.clock, when, np.nan)
        return np.fmin(np.where(elapsed < 0, elapsed + _CLOCK, elapsed), LONG_AGO)

    def _memory(self, name: str, fill: float) -> Singles:
        memory = self.latest.get(name, np.zeros(0, np.float32))
        self.latest[name] = grown(memory, int(self.subject.max(initial=-1)) + 1, fill)
        return self.latest[name]
