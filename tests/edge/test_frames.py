import random

import msgpack

from edge.frames import MAX_FRAME, pack_into

EDGES = [
    -(2**30),
    -32769,
    -32768,
    -129,
    -128,
    -33,
    -32,
    0,
    96,
    127,
    128,
    255,
    256,
    32768,
    65535,
    65536,
]


def packed(cues):
    buffer = bytearray(64)
    return bytes(buffer[3 : pack_into(buffer, 3, cues)])


def test_msgpack_reads_every_frame_and_could_not_shorten_one_over_18_bytes():
    rng = random.Random(0)
    for _ in range(5000):
        cues = [rng.randrange(2**30), *(rng.randint(-32, 95) for _ in range(8))]
        for field in rng.choices(range(1, 9), k=rng.choice([0, 1, 1, 9])):
            cues[field] = rng.choice([*EDGES, rng.randrange(-(2**30), 2**30)])
        assert msgpack.unpackb(packed(cues)) == cues
        assert len(packed(cues)) <= max(len(msgpack.packb(cues)), 18)


def test_a_sprinter_with_a_compass_3_km_from_the_origin_needs_24_bytes():
    assert len(packed([2**30 - 1, -32000, -32000, -120, -120, -120, -120, 170, 255])) == 24


def test_the_largest_frame_fills_its_slot():
    assert (
        len(packed([2**30 - 1, 2**29, 2**29, 16000, 16000, 10**7, 10**7, 16000, 255])) == MAX_FRAME
    )
