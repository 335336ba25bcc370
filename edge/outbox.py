"""Frames that wait for an acknowledgement, oldest first, packed as msgpack in fixed memory."""

from array import array
from struct import pack_into as _put

from edge import TYPE_CHECKING, const
from edge.clock import difference

if TYPE_CHECKING:
    from edge.cues import Ints

_MASK = const(0x3FFFFFFF)
MAX_FRAME = const(32)
BRIEF = const(7)  # the fields of a frame that skips no fix


def pack_into(buffer: bytearray, start: int, values: "Ints", count: int) -> int:
    """Write as many of the first `count` values as fit in a frame, and return where they end."""
    if count == BRIEF and values[3] < 128 and values[4] < 128 and values[5] < 128:
        # Most brief frames have one of two shapes, and one call writes that four times as fast.
        x, y = values[1], values[2]
        is_far = (x + 32768 | y + 32768) >> 16
        form, mark = (">HIBiBi3bBh", 0xD2) if is_far else (">HIBhBh3bBh", 0xD1)
        _put(form, buffer, start, 0x97CE, values[0], mark, x, mark, y,
             values[3], values[4], values[5], 0xD1, values[6])  # fmt: skip
        return start + (22 if is_far else 18)

    at, end = start + 1, start + MAX_FRAME
    buffer[start] = 0x90 | count
    for index in range(count):
        value = values[index]
        if -32 <= value < 128 and at < end:
            buffer[at] = value & 0xFF
            at += 1
        elif -128 <= value < 256 and at + 2 <= end:
            _put("BB", buffer, at, 0xD0 if value < 0 else 0xCC, value & 0xFF)
            at += 2
        elif -32768 <= value < 65536 and at + 3 <= end:
            _put(">BH", buffer, at, 0xD1 if value < 0 else 0xCD, value & 0xFFFF)
            at += 3
        elif at + 5 <= end:
            _put(">Bi", buffer, at, 0xD2, value)
            at += 5
        else:
            buffer[start] = 0x90 | index
            break
    return at


class Outbox:
    """Each frame has a slot, and stays in it. Only the order of the slots, up to 256, changes."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.count = 0
        self.dropped = 0
        self.newest = -1  # the time of the latest frame
        self._first = 0
        self._order = bytearray(range(capacity))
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
        slot = self._order[(self._first + place) % self.capacity]
        at = slot * MAX_FRAME
        return self._frames[at : at + self._sizes[slot]]

    def release(self, tick: int) -> int:
        """Forget the frames up to and including a tick, and count them."""
        before = self.count
        while self.count and (tick - self._ticks[self._order[self._first]]) & _MASK < _MASK >> 1:
            self._first = (self._first + 1) % self.capacity
            self.count -= 1
        return before - self.count

    def _thin(self) -> None:
        """Free a quarter of the slots, so that what is left covers the outage evenly."""
        order, ticks, capacity = self._order, self._ticks, self.capacity
        spare = capacity >> 2
        last = ticks[order[self._first]]
        spacing = difference(self.newest, last) // (capacity - spare) + 1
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
