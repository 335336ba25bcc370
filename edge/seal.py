"""Authenticated encryption of a datagram, for both ends of a link.

The construction is SIV (Rogaway and Shrimpton, 2006) over HMAC-SHA256: the tag covers the header
and the body, and with the header it seeds a counter-mode key stream. A header is never used
twice; if one were, it would show only whether the two bodies are equal.
"""

import struct
from hashlib import sha256

from edge import const

# The kinds of datagram. A later format takes new numbers.
CLOCK = const(1)
FRAMES = const(2)
ACK = const(3)
ASK_CLOCK = const(4)

_HEADER = const(12)
_TAG = const(8)
ENVELOPE = const(_HEADER + _TAG)
MAX_DATAGRAM = const(600)


def header(datagram: bytes) -> "tuple[int, int, int, int] | None":
    """The kind, device number, boot and counter that a datagram claims, if its size is possible."""
    if not ENVELOPE <= len(datagram) <= MAX_DATAGRAM:
        return None
    kind, high, low, boot, counter = struct.unpack_from(">BBHII", datagram)
    return kind, high << 16 | low, boot, counter


class Seal:
    """The key of one device, whose number is below 2^24."""

    def __init__(self, number: int, key: bytes) -> None:
        self.number = number
        master = _pads(key)
        self._tagging = _pads(_hmac(master, b"teamcue tag"))
        self._streaming = _pads(_hmac(master, b"teamcue stream"))

    def close(self, kind: int, boot: int, counter: int, body: bytes) -> bytes:
        head = struct.pack(">BBHII", kind, self.number >> 16, self.number & 0xFFFF, boot, counter)
        envelope = head + _hmac(self._tagging, head + body)[:_TAG]
        return envelope + self._cipher(envelope, body)

    def open(self, datagram: bytes) -> "bytes | None":
        """The body of a datagram that has a `header`, or None if this key did not seal it."""
        body = self._cipher(datagram[:ENVELOPE], datagram[ENVELOPE:])
        tag = _hmac(self._tagging, datagram[:_HEADER] + body)[:_TAG]
        # Unlike ==, this does not stop at the first wrong byte.
        wrong = int.from_bytes(tag, "big") ^ int.from_bytes(datagram[_HEADER:ENVELOPE], "big")
        return None if wrong else body

    def _cipher(self, envelope: bytes, text: bytes) -> bytes:
        if envelope[0] == ACK:  # it holds only a time, so it needs a tag but no secrecy
            return text
        stream = b""
        while len(stream) < len(text):
            stream += _hmac(self._streaming, envelope + bytes((len(stream) >> 5,)))
        mixed = int.from_bytes(text, "big") ^ int.from_bytes(stream[: len(text)], "big")
        return mixed.to_bytes(len(text), "big")


# Boards have SHA-256 but no hmac module, so this is RFC 2104 for keys of up to 64 bytes.
def _pads(key: bytes) -> "tuple[bytes, bytes]":
    key += bytes(64 - len(key))
    return bytes(byte ^ 0x36 for byte in key), bytes(byte ^ 0x5C for byte in key)


def _hmac(pads: "tuple[bytes, bytes]", message: bytes) -> bytes:
    return sha256(pads[1] + sha256(pads[0] + message).digest()).digest()
