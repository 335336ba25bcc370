"""Authenticated encryption of a datagram, for both ends of a link.

The construction is SIV (Rogaway and Shrimpton, 2006): an HMAC-SHA256 tag covers the header and
the body, and with the header it seeds a key stream of SHA-256 in counter mode. A header is never
used twice; if one were, it would show only whether the two bodies are equal.
"""

import struct
from hashlib import sha256

from edge import const

# The kinds of datagram. Lower numbers were format 1's, and a later format takes new ones.
REPORT = const(5)
REPLY = const(6)

_HEADER = const(12)
_TAG = const(8)
ENVELOPE = const(_HEADER + _TAG)
MAX_DATAGRAM = const(1200)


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
        self._tagging = _pads(_hmac(master, b"teamcue tag", b""))
        self._streaming = _hmac(master, b"teamcue stream", b"")

    def head(self, kind: int, boot: int, counter: int) -> bytes:
        return struct.pack(">III", kind << 24 | self.number, boot, counter)

    def close(self, kind: int, boot: int, counter: int, body: bytes) -> bytes:
        head = self.head(kind, boot, counter)
        envelope = head + _hmac(self._tagging, head, body)[:_TAG]
        return envelope + self._cipher(envelope, body)

    def open(self, datagram: bytes) -> "bytes | None":
        """The body of a datagram that has a `header`, or None if this key did not seal it."""
        body = self._cipher(datagram[:ENVELOPE], datagram[ENVELOPE:])
        tag = _hmac(self._tagging, datagram[:_HEADER], body)
        wrong = 0
        for at in range(_TAG):  # unlike ==, this does not stop at the first wrong byte
            wrong |= tag[at] ^ datagram[_HEADER + at]
        return None if wrong else body

    def _cipher(self, envelope: bytes, text: bytes) -> bytes:
        # Key, envelope and counter always make 53 bytes, which SHA-256 takes in one block.
        seed, stream, size = self._streaming + envelope, b"", len(text)
        while len(stream) < size:
            block = sha256(seed)
            block.update(bytes((len(stream) >> 5,)))
            stream += block.digest()
        mixed = int.from_bytes(text, "big") ^ int.from_bytes(stream[:size], "big")
        return mixed.to_bytes(size, "big")


# Boards have SHA-256 but no hmac module, so this is RFC 2104 for keys of up to 64 bytes.
def _pads(key: bytes) -> "tuple[bytes, bytes]":
    key += bytes(64 - len(key))
    return bytes(byte ^ 0x36 for byte in key), bytes(byte ^ 0x5C for byte in key)


def _hmac(pads: "tuple[bytes, bytes]", head: bytes, body: bytes) -> bytes:
    inner, outer = sha256(pads[0]), sha256(pads[1])
    inner.update(head)
    inner.update(body)
    outer.update(inner.digest())
    return outer.digest()
