"""A real reporter against the host's end of the wire."""

import random
import struct
from datetime import UTC, datetime

import msgpack
import pytest

from edge.reporter import Reporter, Settings
from edge.seal import CLOCK, FRAMES, Seal, header
from host.wire import Refused, receive

SEAL = Seal(7, bytes(range(32)))
NOW = round(datetime(2026, 3, 1, tzinfo=UTC).timestamp() * 1000)
DAY = 86_400_000


class Pair:
    def __init__(self, tick=0, trust=False, **settings):
        self.now, self.lead, self.trust = NOW, tick - NOW, trust
        self.settings = Settings(750, 8000, 3500, 500, **settings)
        self.boots, self.frames, self.sent, self.replies = {}, [], [], []
        self.boot(1)

    def boot(self, number):
        self.device = Reporter(SEAL, number, self.settings, lambda: (self.now + self.lead) % 2**30)

    def hear(self, datagram):
        _, _, number, _ = claim = header(datagram)
        known = self.boots.get(number)
        boot, frames, reply = receive(datagram, claim, SEAL, known, self.now, self.trust)
        self.boots[number] = boot
        self.frames += frames
        self.replies.append(reply)
        return reply

    def talk(self):
        while datagram := self.device.outgoing():
            self.sent.append(datagram)
            self.device.incoming(self.hear(datagram))

    def walk(self, count, interval=1000):
        for _ in range(count):
            self.now += interval
            self.device.feed(5, 5)
            self.talk()

    @property
    def times(self):
        return [frame[0] - NOW for frame in self.frames]


def test_host_time_keeps_rising_across_the_wrap_of_the_ticks():
    pair = Pair(tick=1073741724 - 200)
    pair.walk(3, 200)
    assert pair.times == [200, 400, 600]


def test_a_timer_fires_once_across_the_wrap():
    pair = Pair(tick=1073741724, retry=150)
    fired = []
    for wait in 0, 100, 100, 0:
        pair.now += wait
        fired.append(pair.device.outgoing() is not None)
    assert fired == [True, False, True, False]


def test_a_month_of_hourly_fixes_keeps_its_times():
    pair = Pair()
    pair.walk(720, 3_600_000)
    assert pair.times == [3_600_000 * hour for hour in range(1, 721)]


def test_reboots_start_afresh_and_every_replay_is_refused():
    pair = Pair()
    pair.walk(2)
    for number in 900, 5:
        pair.lead = -pair.now
        pair.boot(number)
        pair.walk(1)
    assert pair.times == [1000, 2000, 3000, 4000]
    assert len({datagram[:12] for datagram in pair.sent}) == len(pair.sent)
    for datagram in pair.sent:
        with pytest.raises(Refused, match="replayed"):
            pair.hear(datagram)


def test_the_counters_wrap_is_neither_reboot_nor_loss():
    pair = Pair()
    pair.device._counter = pair.device._answered = pair.device._unsure_since = 2**30 - 3
    pair.walk(5)
    assert pair.times == [1000, 2000, 3000, 4000, 5000]
    assert pair.device.outbox.count == 0


def test_a_host_that_has_lost_the_boot_asks_for_the_clock():
    pair = Pair()
    pair.walk(1)
    pair.boots.clear()
    pair.walk(1)
    assert pair.times == [1000, 2000]


def test_only_a_fresh_and_genuine_reply_empties_the_outbox():
    pair = Pair()
    pair.walk(2)
    pair.now += 1000
    pair.device.feed(5, 5)
    datagram = pair.device.outgoing()
    stale = list(pair.replies)
    reply = pair.hear(datagram)
    other_boot = SEAL.close(3, 2, 99, struct.pack(">i", 3000))
    for wrong in *stale, datagram, other_boot, reply[:-1] + bytes([reply[-1] ^ 1]), b"":
        pair.device.incoming(wrong)
        assert pair.device.outbox.count == 1
    pair.device.incoming(reply)
    assert pair.device.outbox.count == 0
    with pytest.raises(Refused, match="forged"):
        pair.hear(reply)


@pytest.mark.parametrize(
    ("stated", "trust", "clock", "time"),
    [
        (-300, False, "stated", -300),
        (-300 - 7168 * DAY, False, "rollover", -300),
        (365 * DAY, False, "wrong", 0),
        (-7168 * DAY, True, "stated", -7168 * DAY),
    ],
)
def test_a_stated_time_is_believed_mended_or_replaced(stated, trust, clock, time):
    pair = Pair(trust=trust)
    pair.device.date(0)
    pair.device.feed(5, 5, time=NOW + stated)
    pair.talk()
    assert (pair.boots[1].clock, pair.times) == (clock, [time])


def test_a_replay_at_any_speed_keeps_exact_times():
    pair, times = Pair(trust=True), [-NOW, 33 - NOW, 4 * DAY - NOW, -40 * DAY, 17, 18]
    pair.device.date(0)
    for time in times:
        assert pair.device.feed(5, 5, time=NOW + time)
        assert not pair.device.feed(6, 6, time=NOW + time - 1)
        pair.talk()
    assert pair.times == times


@pytest.mark.parametrize("drift", [-1, 1])
def test_a_drifting_clock_is_followed(drift):
    pair = Pair()
    for _ in range(1000):
        pair.lead += drift
        pair.walk(1, 5000)
    assert len(pair.times) == 1000
    assert abs(pair.times[-1] - 5_000_000) <= 13


def test_a_delayed_statement_does_not_shift_the_clock():
    pair = Pair()
    pair.walk(1)
    pair.now += 60_000
    statement = pair.device.outgoing()
    pair.now += 20_000
    pair.hear(statement)
    pair.walk(1)
    assert pair.times[-1] - 82_000 <= 60


def test_frames_too_old_to_date_are_dropped_and_counted():
    pair = Pair()
    pair.walk(1)
    pair.now += 1000
    pair.device.feed(5, 5)
    for _ in range(9):
        pair.now += DAY
        pair.device.outgoing()
    pair.walk(1, 60_000)
    assert pair.times == [1000, 9 * DAY + 62_000]
    assert pair.boots[1].dropped == 1


@pytest.mark.parametrize("days", [2, 7, 12, 13, 20])
def test_after_days_of_outage_a_lost_statement_misdates_nothing(days):
    pair = Pair()
    pair.walk(1)
    for _ in range(days * 24):
        pair.now += 3_600_000
        pair.device.outgoing()
    pair.walk(2, 4000)
    assert pair.times == [1000, days * DAY + 5000, days * DAY + 9000]


def test_the_host_can_dead_reckon_every_silent_fix_within_the_tolerance():
    pair, rng, x, y = Pair(tolerance=20, heartbeat=10_000), random.Random(0), 0, 0
    for step in range(600):
        x, y = x + (12 if step // 50 % 2 else 0) + rng.randint(-1, 1), y + rng.randint(-1, 1)
        pair.now += 1000
        pair.device.feed(x, y)
        pair.talk()
        time, x0, y0, vx, vy = pair.frames[-1][:5]
        silence = (pair.now - time) / 1000
        assert silence < 10
        assert abs(complex(x - x0 - vx * silence, y - y0 - vy * silence)) <= 20
    assert len(pair.frames) < 100


@pytest.mark.parametrize(
    "frame",
    [
        [],
        [[]],
        {},
        [0] * 8,
        [0.5] + [0] * 8,
        [True] + [0] * 8,
        [-1] + [0] * 8,
        [0, 2**63] + [0] * 7,
        [0, 0, 0, 16001] + [0] * 5,
        [0] * 8 + [256],
        *(
            [0] * n + [odd] + [0] * (8 - n)
            for n in range(9)
            for odd in (1.0, None, 2**30, -(2**30))
        ),
        [[0] * 9, "x"],
    ],
)
def test_a_sealed_body_that_is_no_frame_is_refused(frame):
    pair = Pair()
    pair.walk(1)
    with pytest.raises(Refused, match="malformed"):
        pair.hear(SEAL.close(FRAMES, 1, 50, msgpack.packb(frame)))


def test_random_sealed_bodies_raise_nothing_else():
    pair, rng, refused = Pair(trust=True), random.Random(0), 0
    pair.walk(1)
    for counter in range(10, 20000):
        body = rng.choice([b"", b"\x99", b"\x91" * 500, b"\x81"]) + rng.randbytes(
            rng.randint(0, 16)
        )
        try:
            pair.hear(SEAL.close(rng.choice([CLOCK, FRAMES]), 1, counter, body))
        except Refused:
            refused += 1
    assert 15000 < refused < 19990
