"""Runs inside the interpreter: stand-ins for a board's hardware, and the firmware on top of them.

Whenever control passes from one part of the firmware to another, the rig notes the heap in use
and calls the real `ticks_ms`, at which the host reads the fuel gauge.
"""

import gc
import io
import sys
import time
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PARTS = "rig", "loop", "position", "step", "module", "behaviours", "link"
_RIG, _LOOP, _POSITION, _STEP, _MODULE, _BEHAVIOURS, _LINK = range(len(PARTS))
_MASK = 0x3FFFFFFF
_MOST_MARKS = 400
lap = getattr(time, "ticks_ms")  # noqa: B009
heap_used = getattr(gc, "mem_alloc")  # noqa: B009


class Number:
    """Gives its value by a built-in call, as hardware does. One in Python would cost twice that."""

    def __init__(self, value: int = 0) -> None:
        stream = io.BytesIO()
        self.get, self.set = stream.tell, stream.seek
        self.set(value)


class Port:
    """A UART or a socket. It takes the memory of a UART's buffers."""

    def __init__(self, size: int = 0) -> None:
        self.buffers = bytearray(size)
        self.sent: list[bytes] = []
        self.waiting: list[bytes] = []
        self.write = self.sent.append
        self.count = Number()
        self.any = self.count.get

    def arrive(self, data: bytes) -> None:
        self.waiting.append(data)
        self.count.set(len(self.waiting))

    def read(self, _: int) -> bytes:
        if not self.waiting:
            raise OSError(11)
        self.count.set(len(self.waiting) - 1)
        return self.waiting.pop(0)[:]  # a copy, as a real one makes

    def sendto(self, data: bytes, _: object) -> None:
        self.write(data)

    recv = read
    close = setblocking = bool


class Pin:
    IN = OUT = PULL_UP = 0

    def __init__(self, *_: object, value: "int | None" = None) -> None:
        level = Number(1 if value is None else value)
        self.get, self.value = level.get, level.get if value is None else level.set

    def read_u16(self) -> int:
        return 38000


class Hardware:
    """Plays the modules time, os, machine, network and socket, and most of what they make."""

    STA_IF = AF_INET = SOCK_DGRAM = 0
    Pin = ADC = Pin
    feed = bool

    def __init__(self) -> None:
        self.clock = Number(1000000)  # long enough after the start to need all its bytes
        self.ticks_ms, self.isconnected = self.clock.get, Number(1).get
        self.link = Port()
        for name in ("time", "os", "machine", "network", "socket"):
            sys.modules[name] = self  # type: ignore[assignment]

    def urandom(self, size: int) -> bytes:
        return b"\xa5" * size

    def UART(self, _: int, rxbuf: int = 256, txbuf: int = 256, **__: int) -> Port:
        return Port(rxbuf + txbuf)

    def socket(self, *_: int) -> Port:
        return self.link

    def getaddrinfo(self, host: str, port: int, _: int) -> "list[list[tuple[str, int]]]":
        return [[(host, port)]]

    def WDT(self, *_: object, **__: object) -> "Hardware":
        return self

    def init(self, period: int, callback: "Any") -> None:
        self.period, self.callback = period, callback

    WLAN = Timer = active = connect = WDT
    listdir = list


class Rig:
    def __init__(self, path: "list[int]") -> None:
        self.hardware = Hardware()
        self.path = array("i", path)  # interval, x and y of each fix
        self.marks = array("i", range(2 * _MOST_MARKS))  # a part, and the heap in use at its start
        self.marked = self.steps = self.awake = self.part = self.read = self.timer_due = 0
        self.now = self.began = self.until = self.hardware.ticks_ms()
        self.given: Any = None
        self.tracker: Any = None
        self.device: Any = None
        self.feed: Any = None

    def boot(self, has_receiver: bool) -> None:
        if has_receiver:
            from edge.loop import MainLoop

            self.tracker = MainLoop()
            self.device = self.tracker.uplink
        else:
            from edge import firmware

            self.device = firmware.connect(behaviours=True)
        self.feed = self.device.own.feed
        self.hardware.link = getattr(self.device.link, "_uart", self.hardware.link)

    def meter(self) -> None:
        """Put a mark on the way into and out of each part."""
        self.device.poll = self._metered(_LINK, self.device.poll)
        self.device.own.feed = self._metered(_STEP, self.feed)
        if self.tracker:
            gps = self.tracker.gps
            gps.feed = self._metered(_POSITION, gps.feed)
        if extras := self.device.own.extras:
            extras.run_module = self._metered(_MODULE, extras.run_module)
            extras.run_bank = self._metered(_BEHAVIOURS, extras.run_bank)
            extras.stop_module = _fail

    def calibrate(self) -> None:
        """A call with no marks, and then the same with two."""
        for call in _nothing, self._metered(_STEP, _nothing):
            self._mark(_LOOP)
            call(1)
            self._mark(_RIG)

    def begin(self, interval: int, given: "Any") -> None:
        """A fix comes now, and the next after an interval."""
        self.began, self.until = self.until, self.until + interval
        # What a fast receiver said that has not been read yet is there at once.
        left = self.given if self.tracker and self.given else given[:0]
        self.given, self.read = left + given, -len(left)

    def run(self) -> "tuple[list[bytes], bool, list[int]]":
        """Go on until a datagram is sent or the next fix is due."""
        link = self.hardware.link
        link.sent.clear()
        while self.now < self.until and not link.sent and self.marked < _MOST_MARKS:
            wait = self._track() if self.tracker else self._drive()
            sleep = getattr(self.device.link, "_sleep", None)
            self.awake += 0 if sleep and sleep.get() else wait
            self.now += wait
            self.hardware.clock.set(self.now)
        marks, self.marked = list(self.marks[: self.marked]), 0
        return link.sent, self.now < self.until, marks

    def endure(self, count: int) -> None:
        """Go round the path with the link down, and no marks."""
        hardware, own = self.hardware, self.device.own
        self.marked = -1
        for _ in range(count):
            at = self.steps * 3 % len(self.path)
            self.now = (self.now - _MASK - 1 + self.path[at]) & _MASK
            hardware.clock.set(self.now)
            self.feed(self.path[at + 1], self.path[at + 2], -1, self.now)
            self.steps += 1
            if self.steps % 250 == 0:
                self.device.poll()
                hardware.link.sent.clear()
        if own.notes:  # they are bounded, but may fill too slowly to show it
            own.notes.waiting.clear()

    def _track(self) -> int:
        """One pass of a tracker's loop, with what has come at 9600 baud since the last."""
        size = (self.now - self.began) * 960 // 1000 - self.read
        if size and self.given:
            self.tracker.uart.arrive(self.given[:size])
        self.given, self.read = self.given[size:], self.read + size
        self._mark(_LOOP)
        wait: int = self.tracker.poll()
        if self.now >= self.timer_due:
            self.hardware.callback(None)
            self.timer_due = self.now + self.hardware.period
        self._mark(_RIG)
        return max(wait, 1)

    def _drive(self) -> int:
        """A robot's loop, which polls twice for each fix."""
        given, self.given = self.given, ()
        self._mark(_POSITION)
        for x, y, heading, name in given:
            self.device.feed(x, y, heading, None, name)
        self._mark(_LOOP)
        self.device.poll()
        self._mark(_RIG)
        left = self.until - self.now
        return (left + 1) // 2 if given else left

    def _mark(self, part: int) -> None:
        if self.marked >= 0:
            lap()
            self.marks[self.marked] = self.part = part
            self.marks[self.marked + 1] = heap_used()
            self.marked += 2
            lap()

    def _metered(self, part: int, call: "Any") -> "Any":
        # Spelt out, since *arguments would allocate.
        def metered(a=None, b=None, c=0, d=0, e=0, f=0, g=0):  # type: ignore[no-untyped-def]
            outer = self.part
            self._mark(part)
            result = call() if a is None else call(a) if b is None else call(a, b, c, d, e, f, g)
            self._mark(outer)
            return result

        return metered


def _nothing(_: int) -> None:
    pass


def _fail(error: Exception) -> None:
    raise error
