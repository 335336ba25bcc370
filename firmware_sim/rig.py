"""Runs inside the interpreter: stand-ins for a board's hardware, and the firmware on top of them.

Each part of a fix is run between two calls of the real `ticks_ms`, at which the host reads the
fuel gauge.
"""

import gc
import json
import sys
import time
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

lap = getattr(time, "ticks_ms")  # noqa: B009
heap_used = getattr(gc, "mem_alloc")  # noqa: B009
_CHUNK = 20  # the bytes that come at 9600 baud in one turn of the main loop


class Hardware:
    """Plays the modules time, os, machine, network and socket, and whatever they make."""

    STA_IF = AF_INET = SOCK_DGRAM = 0

    def __init__(self) -> None:
        self.now = 0
        self.sent = self.reply = b""
        self.buffers: list[bytearray] = []
        for name in ("time", "os", "machine", "network", "socket"):
            sys.modules[name] = self  # type: ignore[assignment]

    def __getattr__(self, name: str) -> "Callable[..., Hardware]":
        return lambda *_: self

    def ticks_ms(self) -> int:
        return self.now

    def urandom(self, size: int) -> bytes:
        return b"\xa5" * size

    def UART(self, _: int, **options: int) -> "Hardware":
        self.buffers.append(bytearray(options.get("rxbuf", 256) + options.get("txbuf", 256)))
        return self

    def getaddrinfo(self, host: str, port: int, _: int) -> "list[list[tuple[str, int]]]":
        return [[(host, port)]]

    def isconnected(self) -> bool:
        return True

    def any(self) -> int:
        return len(self.reply)

    def read(self, _: int) -> bytes:
        reply, self.reply = self.reply, b""
        return reply

    def recv(self, size: int) -> bytes:
        if not self.reply:
            raise OSError(11)
        return self.read(size)

    def write(self, data: bytes, _: object = None) -> None:
        self.sent = data

    sendto = write


class Rig:
    """Stands between the source and the reporter, so that their costs can be told apart."""

    def __init__(self, path: "list[int]") -> None:
        self.hardware = Hardware()
        self.path = array("i", path)  # interval, x and y of each fix
        self.time = 1000000  # long enough after the start to need all its bytes
        self.steps = self.x = self.y = self.facing = 0
        self.made_frame = False
        self.given: Any = None
        self.device: Any = None
        self.objects: Any = None
        self.reporter: Any = None
        self.source: Any = None
        self.extra: Any = None
        self.bank: Any = None

    def boot(self, has_receiver: bool) -> None:
        from edge import firmware
        from edge.device import Device

        self.device = firmware.connect()
        self.objects = self.device.reporters  # they take their memory, and are never fed
        self.reporter = self.objects[""]
        self.device.reporters = {"": self.reporter}
        tap: Any = self
        tapped = Device(self.device.link, {"": tap}, self.device.unit)
        self.source = firmware.receiver(tapped)[1] if has_receiver else tapped

    def adopt(self, module: "Any") -> None:
        if not hasattr(module, "step"):
            raise TypeError("it needs a function step(cues)")
        self.extra = module

    def load_behaviours(self, path: str) -> None:
        from edge.bank import Onboard

        with open(path) as file:
            self.bank = Onboard(json.load(file))

    def feed(self, x: int, y: int, facing: int, _: object) -> None:
        self.x, self.y, self.facing = x, y, facing

    def date(self, offset: int) -> None:
        self.reporter.date(offset)

    def cost(self, part: "Callable[[], None]") -> int:
        """The bytes that a part allocates."""
        before = heap_used()
        lap()
        part()
        lap()
        return int(heap_used() - before)

    def advance(self, interval: int, given: "Any") -> None:
        self.hardware.now = (self.hardware.now - 0x40000000 + interval) & 0x3FFFFFFF
        self.time += interval
        self.given = given

    def nothing(self) -> None:
        pass

    def position(self) -> None:
        if isinstance(self.given, bytes):
            for at in range(0, len(self.given), _CHUNK):
                self.source.feed(self.given[at : at + _CHUNK])
        else:
            self.source.feed(*self.given)

    def step(self) -> None:
        self.made_frame = self.reporter.feed(self.x, self.y, self.facing, self.time)

    def module(self) -> None:
        self.extra.step(self.reporter.cues)

    def behaviours(self) -> None:
        """The object swings to and fro beside the subject, so that executions start and end."""
        x, y = self.x * self.device.unit, self.y * self.device.unit
        self.bank.step(x, y, None, x + abs(self.time // 100 % 100 - 50) / 5, y)

    def link(self) -> None:
        self.hardware.sent = b""
        self.device.poll()

    def endure(self, count: int) -> None:
        """Go round the path with the link down."""
        for _ in range(count):
            at = self.steps * 3 % len(self.path)
            self.advance(self.path[at], None)
            self.x, self.y = self.path[at + 1], self.path[at + 2]
            self.step()
            if self.extra:
                self.module()
            if self.bank:
                self.behaviours()
            self.steps += 1
            if self.steps % 250 == 0:
                self.link()
                self.hardware.sent = b""
