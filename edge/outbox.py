"""Frames that wait for an acknowledgement, oldest first, in fixed memory."""

from array import array

from edge import TYPE_CHECKING, const
from edge.clock import difference
from edge.frames import MAX_FRAME, pack_into

if TYPE_CHECKING:
    from edge.cues import Ints

_MAX_BATCH = const(15)  # the longest msgpack array with a head of one byte


class Outbox:
    """Each frame has a slot, and stays in it. Only the order of the slots changes."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.count = 0
        self.dropped = 0
        self._first = 0
        self._order = array("H", range(capacity))
        self._ticks = array("i", range(capacity))
        self._sizes = bytearray(capacity)
        self._frames = bytearray(capacity * MAX_FRAME)

    def add(self, cues: "Ints") -> None:
        if self.count == self.capacity:
            self._thin()
        slot = self._order[(self._first + self.count) % self.capacity]
        at = slot * MAX_FRAME
        self._sizes[slot] = pack_into(self._frames, at, cues) - at
        self._ticks[slot] = cues[0]
        self.count += 1

    def batch(self, room: int) -> bytes:
        """The oldest frame, or an array of as many of the oldest as fit in `room` bytes."""
        frames, count = b"", 0
        while count < min(self.count, _MAX_BATCH):
            slot = self._slot(count)
            at, size = slot * MAX_FRAME, self._sizes[slot]
            if count and len(frames) + size >= room:
                break
            frames += self._frames[at : at + size]
            count += 1
        return bytes((0x90 | count,)) + frames if count > 1 else frames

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
