"""Datagrams on a serial line, framed by SLIP (RFC 1055), for both ends."""

from edge.seal import MAX_DATAGRAM


def encode(datagram: bytes) -> bytes:
    escaped = datagram.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
    return b"\xc0" + escaped + b"\xc0"


class Decoder:
    """Noise comes out as datagrams too, which their seal then refuses."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> "list[bytes]":
        """The datagrams that these bytes complete."""
        parts = (self._unfinished + data).split(b"\xc0")
        self._unfinished = parts.pop()[-2 * MAX_DATAGRAM :]
        return [p.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb") for p in parts if p]
