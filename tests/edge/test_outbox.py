import random
from itertools import pairwise

import msgpack
import pytest

from edge.outbox import Outbox


def frame(time):
    return [time % 2**30, time % 70000, 0, 0, 0, 0, -1]


def take(outbox, most):
    frames = [msgpack.unpackb(outbox.frame(n)) for n in range(min(most, outbox.count))]
    assert outbox.release(frames[-1][0]) == len(frames)
    return frames


@pytest.mark.parametrize("capacity", [4, 7, 96])
def test_every_frame_comes_out_once_and_in_order_or_is_counted(capacity):
    rng = random.Random(capacity)
    outbox, time, added, taken = Outbox(capacity), 2**30 - 10**6, [], []
    for step in range(5000):
        time += rng.choice([1, 50, 1000, 1000, 40000])
        added.append(frame(time))
        outbox.add(added[-1], 7)
        if step // 400 % 2 and rng.random() < 0.3:
            taken += take(outbox, rng.randint(1, 15))
    while outbox.count:
        taken += take(outbox, 9)
    remaining = iter(added)
    assert all(one in remaining for one in taken)
    assert taken[-1] == added[-1]
    assert outbox.dropped == len(added) - len(taken) > 0


def test_a_long_outage_is_covered_evenly():
    outbox = Outbox(96)
    for second in range(3600):
        outbox.add(frame(second * 1000), 7)
    times = []
    while outbox.count:
        times += [one[0] for one in take(outbox, 9)]
    assert (times[0], times[-1]) == (0, 3599000)
    assert max(b - a for a, b in pairwise(times)) < 3 * 3600000 / 96
