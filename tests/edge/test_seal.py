import hashlib
import random

import pytest

from edge.seal import MAX_DATAGRAM, REPLY, REPORT, Seal, header

KEY = bytes(range(32))
SEAL = Seal(0x010203, KEY)


@pytest.mark.parametrize("size", [0, 1, 24, 32, 33, 1180])
def test_a_datagram_is_as_the_docs_describe_it(size):
    body = bytes(1) * min(size, 3) + random.Random(size).randbytes(max(size - 3, 0))
    tagging, streaming = (
        hashlib.sha256(KEY + b"teamcue " + use).digest()[:16] for use in (b"tag", b"stream")
    )
    head = bytes.fromhex("05 010203 ffffffff 00000007")
    envelope = head + hashlib.sha256(tagging + head + body).digest()[:8]
    stream = b"".join(
        hashlib.sha256(streaming + envelope + bytes([i] if i else [])).digest() for i in range(37)
    )

    datagram = SEAL.close(REPORT, 2**32 - 1, 7, body)
    assert datagram == envelope + bytes(a ^ b for a, b in zip(body, stream, strict=False))
    assert header(datagram) == (REPORT, 0x010203, 2**32 - 1, 7)
    assert SEAL.open(datagram) == body


@pytest.mark.parametrize("kind", [REPORT, REPLY])
def test_any_change_or_another_key_is_refused(kind):
    datagram = SEAL.close(kind, 1, 2, bytes(24))
    assert SEAL.open(datagram) == bytes(24)
    assert datagram[20:] != bytes(24)
    assert len(datagram) == 44
    for bit in range(8 * 44):
        assert SEAL.open((int.from_bytes(datagram) ^ 1 << bit).to_bytes(44)) is None
    assert SEAL.open(datagram[:-1]) is SEAL.open(datagram + b"\0") is None
    assert Seal(0x010203, bytes(32)).open(datagram) is None


def test_a_repeated_header_does_not_repeat_the_key_stream():
    one, other = (SEAL.close(REPORT, 1, 2, bytes(23) + end) for end in (b"a", b"b"))
    assert one[20:36] != other[20:36]


def test_impossible_sizes_have_no_header():
    assert header(bytes(19)) is header(bytes(MAX_DATAGRAM + 1)) is None
