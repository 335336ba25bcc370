"""Datagrams on a serial line, framed by SLIP (RFC 1055), for both ends.

Byte 3 is escaped too: on a UART that is also MicroPython's prompt, it would stop the program.
"""

from edge import TYPE_CHECKING
from edge.seal import MAX_DATAGRAM

if TYPE_CHECKING:
    from typing import Any


def encode(datagram: bytes) -> bytes:
    escaped = datagram.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
    return b"\xc0" + escaped.replace(b"\x03", b"\xdb\xde") + b"\xc0"


def _unescape(part: bytes) -> bytes:
    part = part.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xde", b"\x03")
    return part.replace(b"\xdb\xdd", b"\xdb")


class Deframer:
    """Noise comes out as datagrams too, which their seal then refuses."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> "list[bytes]":
        """The datagrams that these bytes complete."""
        parts = (self._unfinished + data).split(b"\xc0")
        self._unfinished = parts.pop()[-2 * MAX_DATAGRAM :]
        return [_unescape(part) for part in parts if part]


class Serial:
    """A link over a UART, to the host or to a radio modem that passes bytes through.

    The modem sleeps while its `sleep` pin is high.
    """

    def __init__(self, uart: "Any", sleep: "Any" = None) -> None:
        self._uart = uart
        self._sleep = sleep
        self._decoder = Deframer()
        self._replies: list[bytes] = []

    def power(self, on: bool) -> None:
        if self._sleep:
            self._sleep.value(not on)

    def send(self, datagram: bytes) -> None:
        self._uart.write(encode(datagram))

    def receive(self) -> "bytes | None":
        if not self._replies and self._uart.any():
            self._replies = self._decoder.feed(self._uart.read(self._uart.any()))
        return self._replies.pop(0) if self._replies else None
