"""What a board's own code tells the host: events, each once, and the latest of its values."""

import json
import struct

from edge import const

_MASK = const(0x3FFFFFFF)
_MOST = const(16)  # that wait; then the oldest goes
_MOST_A_REPORT = const(7)  # so that their array has a head of one byte
_VALUES_EVERY = const(10000)


class Notes:
    """Each has a number, by which the host knows those that it has had."""

    def __init__(self, payload: int) -> None:
        self.waiting: list[bytes] = []
        self._longest = min(max(payload - 100, 16), 255)  # it leaves room for a status and a frame
        self._first = 0
        self._values: object = None
        self._values_at = -1

    def add(self, news: object, tick: int) -> None:
        if isinstance(news, dict):
            self._values = news
        else:
            self._queue(news, tick)

    def is_due(self, tick: int) -> bool:
        is_time = self._values_at < 0 or (tick - self._values_at) & _MASK >= _VALUES_EVERY
        if self._values and is_time and not self.waiting:
            self._queue(self._values, tick)
            self._values, self._values_at = None, tick
        return bool(self.waiting)

    def pack(self, room: int) -> bytes:
        """The first note and as many more as fit, after the number of the first."""
        notes, count = self.waiting[:_MOST_A_REPORT], 1
        while count < len(notes) and sum(map(len, notes[: count + 1])) <= room:
            count += 1
        return struct.pack(">BBi", 0x91 + 2 * count, 0xD2, self._first) + b"".join(notes[:count])

    def release(self, wanted: int) -> None:
        """Forget those before the one that the host wants, whose number it gives modulo 256."""
        count = (wanted - self._first) & 0xFF
        if count <= len(self.waiting):
            del self.waiting[:count]
            self._first += count

    def _queue(self, news: object, tick: int) -> None:
        try:
            text = json.dumps(news).encode()
        except (TypeError, ValueError):
            text = repr(news).encode()
        text = text[: self._longest]
        self.waiting.append(struct.pack(">BiBB", 0xD2, tick, 0xC4, len(text)) + text)
        if len(self.waiting) > _MOST:
            self.release(self._first + 1)
