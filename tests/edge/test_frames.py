import random

import msgpack

from edge.outbox import MAX_FRAME, pack_into
from host.frames import FIELDS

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


def packed(values):
    buffer = bytearray(64)
    end = pack_into(buffer, 3, values, len(values))
    assert not any(buffer[end:])
    return bytes(buffer[3:end])


def test_a_frame_is_the_shortest_msgpack_of_as_many_fields_as_fit():
    rng = random.Random(0)
    for _ in range(5000):
        values = [rng.randint(-32, 127) for _ in range(rng.choice([9, 15]))]
        for field in rng.choices(range(len(values)), k=rng.choice([0, 1, 5, 15])):
            values[field] = rng.choice([*EDGES, rng.randrange(-(2**30), 2**30)])
        count = max(n for n in range(16) if len(msgpack.packb(values[:n])) <= MAX_FRAME)
        assert msgpack.unpackb(packed(values)) == values[:count]
        assert len(packed(values)) == len(msgpack.packb(values[:count]))


def test_a_brief_frame_holds_any_fix():
    rng = random.Random(0)
    for _ in range(5000):
        limits = [(least, most) for _, _, least, most in FIELDS[:7]]
        values = [min(max(rng.choice(EDGES), least), most) for least, most in limits]
        assert msgpack.unpackb(packed(values)) == values
    assert len(packed([2**30 - 1, -32000, 32000, -1, 50, 13, 179])) == 18


def test_the_position_and_velocity_always_fit():
    assert len(msgpack.unpackb(packed([field[3] for field in FIELDS]))) == 9


def test_a_car_far_from_the_origin_keeps_its_averages():
    car = [2**30 - 1, -200_000, 200_000, -1, 50, 200, 170, -140, 140, 10, 180, 250, 200, 3, 3]
    assert len(msgpack.unpackb(packed(car))) >= 11
