"""Frames that wait for an acknowledgement, oldest first, in fixed memory."""

from array import array

from edge import TYPE_CHECKING
from edge.clock import difference
from edge.frames import MAX_FRAME, pack_into

if TYPE_CHECKING:
    from edge.cues import Ints


class Outbox:
    """Each frame has a slot, and stays in it. Only the order of the slots changes."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.count = 0
        self.dropped = 0
        self.newest = -1  # the time of the latest frame
        self._first = 0
        self._order = array("H", range(capacity))
        self._ticks = array("i", range(capacity))
        self._sizes = bytearray(capacity)
        self._frames = bytearray(capacity * MAX_FRAME)

    def add(self, frame: "Ints", fields: int) -> None:
        if self.count == self.capacity:
            self._thin()
        slot = self._order[(self._first + self.count) % self.capacity]
        at = slot * MAX_FRAME
        self._sizes[slot] = pack_into(self._frames, at, frame, fields) - at
        self._ticks[slot] = self.newest = frame[0]
        self.count += 1

    def frame(self, place: int) -> bytearray:
        """The packed frame that has `place` older ones before it."""
        slot = self._slot(place)
        at = slot * MAX_FRAME
        return self._frames[at : at + self._sizes[slot]]

    def release(self, tick: int) -> int:
        """Forget the frames up to and including a tick, and count them."""
        before = self.count
        while self.count and difference(self._ticks[self._slot(0)], tick) <= 0:
            self._first = (self._first + 1) % self.capacity
            self.count -= 1
        return before - self.count

    def _slot(self, place: int) -> int:
        return self._order[(self._first + place) % self.capacity]

    def _thin(self) -> None:
        """Free a quarter of the slots, so that what is left covers the outage evenly."""
        order, ticks, capacity = self._order, self._ticks, self.capacity
        spare = capacity >> 2
        last = ticks[self._slot(0)]
        spacing = difference(ticks[self._slot(capacity - 1)], last) // (capacity - spare) + 1
        kept = self._first + 1
        for place in range(kept, self._first + capacity):
            slot = order[place % capacity]
            if spare and difference(ticks[slot], last) < spacing:
                spare -= 1
            else:
                order[place % capacity] = order[kept % capacity]
                order[kept % capacity] = slot
                last = ticks[slot]
                kept += 1
        self.count = kept - self._first
        self.dropped += capacity - self.count
