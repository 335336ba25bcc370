"""Everyone's track since the plan began, thinned so that jitter at rest adds no effort."""

import math

import numpy as np
from numpy.typing import NDArray

from host.alerts.people import People
from host.alerts.places import length
from host.alerts.tracks import NEVER, Records, blank, error
from host.arrays import Ints, grown
from host.compiled import kernel

COARSE = 50.0  # metres: a fix that may be further out than this shows no ground as searched
KEPT = 100_000  # strides, of everyone together
_DRIVING, _STRAIGHT = 4.0, 20.0  # m/s, and seconds for which a vehicle's way is taken as straight
_STRIDE = blank(t=NEVER, x=math.nan, y=math.nan, dx=0.0, dy=0.0)  # where it ends, and its way

Rows = NDArray[np.float32]  # each is a stride: who, x, y, dx, dy


class Strides:
    """`latest` has each person's. Earlier ones are kept for searches that are written later."""

    state = ("packed", "count")

    def __init__(self) -> None:
        self.latest = _STRIDE[:0].copy()
        self.count = 0  # of all that were ever taken
        self._ring: Rows = np.zeros((KEPT, 5), np.float32)

    @property
    def packed(self) -> tuple[bytes, Rows]:
        return self.latest.tobytes(), self._ring[: self.count]

    @packed.setter
    def packed(self, saved: tuple[bytes, Rows]) -> None:
        self.latest = np.frombuffer(bytearray(saved[0]), _STRIDE.dtype)
        self._ring[: len(saved[1])] = saved[1]

    def advance(self, people: People) -> None:
        """Carry each track on to its latest fix."""
        self.latest = grown(self.latest, len(people.table), _STRIDE[0])
        awake = people.awake[: people.clock["awake"][0]]
        self.count = _advance(people.table, awake, self.latest, self._ring, self.count)

    def since(self, count: int) -> Rows:
        """Those that came after so many, and are still kept."""
        return self._ring[np.arange(max(count, self.count - KEPT), self.count) % KEPT]


@kernel
def _advance(people: Records, awake: Ints, strides: Records, ring: Rows, count: int) -> int:
    """The way is not known across a silence, nor between the sparse fixes of a vehicle."""
    for who in awake:
        person, stride = people[who], strides[who]
        stride.dx = stride.dy = 0.0
        if person.t <= stride.t or error(person) > COARSE:
            continue
        dx, dy = person.x - stride.x, person.y - stride.y
        is_broken = person.resumed > stride.t or person.t - stride.t > person.patience
        is_broken |= length(dx, dy) > _DRIVING * (person.t - stride.t) > _DRIVING * _STRAIGHT
        is_broken &= not length(dx, dy) <= COARSE
        stride.t = person.t
        if is_broken or length(dx, dy) >= 2 * error(person) + 2:
            stride.x, stride.y = person.x, person.y
            if not is_broken:
                stride.dx, stride.dy = dx, dy
                row, count = ring[count % len(ring)], count + 1
                row[0], row[1], row[2], row[3], row[4] = who, stride.x, stride.y, dx, dy
    return count
