"""Authenticated encryption of a datagram, for both ends of a link.

The construction is SIV (Rogaway and Shrimpton, 2006): the tag covers the header and the body, and
with the header it seeds a counter-mode key stream. A header is never used twice; if one were, it
would show only whether the two bodies are equal.

Both parts are SHA-256 of a key and then the message, which takes a board half the time of HMAC.
Such a hash can be extended only by someone who knows all of it. A tag shows a quarter, and the
key stream's inputs are too short to hold the padding that an extension would need.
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
    first, boot, counter = struct.unpack_from(">III", datagram)
    return first >> 24, first & 0xFFFFFF, boot, counter


class Seal:
    """The key of one device, whose number is below 2^24."""

    def __init__(self, number: int, key: bytes) -> None:
        self.number = number
        # With 128 bits, a key and a short datagram fit in one block of the hash.
        self._tagging = sha256(key + b"teamcue tag").digest()[:16]
        self._streaming = sha256(key + b"teamcue stream").digest()[:16]

    def close(self, kind: int, boot: int, counter: int, body: bytes) -> bytes:
        head = struct.pack(">III", kind << 24 | self.number, boot, counter)
        envelope = head + self._tag(head, body)
        return envelope + self._cipher(envelope, body)

    def open(self, datagram: bytes) -> "bytes | None":
        """The body of a datagram that has a `header`, or None if this key did not seal it."""
        body = self._cipher(datagram[:ENVELOPE], datagram[ENVELOPE:])
        tag = self._tag(datagram[:_HEADER], body)
        # Unlike ==, this does not stop at the first wrong byte.
        wrong = int.from_bytes(tag, "big") ^ int.from_bytes(datagram[_HEADER:ENVELOPE], "big")
        return None if wrong else body

    def _tag(self, head: bytes, body: bytes) -> bytes:
        hashed = sha256(self._tagging)
        hashed.update(head)
        hashed.update(body)
        return hashed.digest()[:_TAG]

    def _cipher(self, envelope: bytes, text: bytes) -> bytes:
        first = sha256(self._streaming)
        first.update(envelope)
        stream, size = first.digest(), len(text)
        while len(stream) < size:
            stream += sha256(self._streaming + envelope + bytes((len(stream) >> 5,))).digest()
        mixed = int.from_bytes(text, "big") ^ int.from_bytes(stream[:size], "big")
        return mixed.to_bytes(size, "big")
