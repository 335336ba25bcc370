"""A real reporter against the host's end of the wire."""

import random
import struct
from dataclasses import fields
from datetime import UTC, datetime

import msgpack
import numpy as np
import pytest

from edge import reporter
from edge.device import Device
from edge.reporter import Reporter, Reporting
from edge.seal import REPLY, REPORT, Seal, header
from host import frames
from host.positions import Positions, Source
from host.wire import Feedback, Refused, receive

SEAL = Seal(7, bytes(range(32)))
NOW = round(datetime(2026, 3, 1, tzinfo=UTC).timestamp() * 1000)
DAY = 86_400_000


class Pair:
    def __init__(self, tick=0, trust=False, **settings):
        self.now, self.lead, self.trust = NOW, tick - NOW, trust
        self.settings, self.feedback = Reporting(750, 8000, 3500, 500, **settings), Feedback()
        self.boots, self.frames, self.sent, self.replies, self.entries = {}, [], [], [], []
        self.boot(1)

    def boot(self, number):
        self.device = Reporter(SEAL, number, self.settings, lambda: (self.now + self.lead) % 2**30)

    def hear(self, datagram):
        _, _, number, _ = claim = header(datagram)
        known = self.boots.get(number)
        got = receive(datagram, claim, SEAL, known, self.now, self.trust, self.feedback)
        self.boots[number], self.health = got.boot, got.health or getattr(self, "health", None)
        self.frames += got.frames
        self.entries += [entry for entry in got.entries if entry[1] != "heartbeat"]
        self.replies.append(got.reply)
        return got.reply

    def talk(self):
        while datagram := self.device.outgoing():
            assert len(datagram) <= self.settings.payload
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

    def positions(self):
        return frames.to_positions(np.zeros(len(self.frames), int), np.array(self.frames), 0.1)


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


def test_a_robot_that_polls_before_its_first_timed_fix_is_dated_by_that_fix():
    pair = Pair()
    pair.talk()
    pair.now += 5000
    device = Device(None, {"": pair.device}, 0.1)
    assert device.feed(1, 1, time=1000)
    assert not device.feed(1, 1, time=999)
    pair.talk()
    assert pair.times == [5000]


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
    pair.device._counter = pair.device._answered = pair.device._status_since = 2**30 - 3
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
    other_boot = SEAL.close(REPLY, 2, 99, struct.pack(reporter.REPLY_FORMAT, 3000, 0, 0, 0, 0))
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
    pair.device.feed(5, 5, tick=NOW + stated)
    pair.device.date(NOW + stated)
    pair.talk()
    assert (pair.boots[1].clock, pair.times) == (clock, [time])


def test_a_replay_at_any_speed_keeps_exact_times():
    pair, times = Pair(trust=True), [-NOW, 33 - NOW, 4 * DAY - NOW, -40 * DAY, 17, 18]
    for time in times:
        assert pair.device.feed(5, 5, tick=NOW + time)
        pair.device.date(NOW + time)
        pair.talk()
    assert pair.times == times


@pytest.mark.parametrize("drift", [-1, 1])
def test_a_drifting_clock_is_followed(drift):
    pair = Pair()
    for _ in range(1000):
        pair.lead += drift
        pair.walk(1, 5000)
    assert len(pair.times) == 1000
    assert abs(pair.times[-1] - 5_000_000) <= 60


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
    assert pair.health["dropped"] == 1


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
        time, x0, y0, *_, vx, vy = pair.frames[-1][:9]
        silence = (pair.now - time) / 1000
        assert silence < 10
        assert abs(complex(x - x0 - vx * silence, y - y0 - vy * silence)) <= 20
    assert len(pair.frames) < 100


def test_every_fix_goes_as_it_is_and_a_skipped_one_into_the_averages():
    every_fix, summed = Pair(), Pair(every=10_000)
    speeds = [0, 0, 0, 0, 20, 20, 20, 30, 50, 20, 10]
    for pair in every_fix, summed:
        for second in range(len(speeds)):
            pair.now += 1000
            pair.device.feed(sum(speeds[: second + 1]), 0, accuracy=35)
            pair.talk()
    assert (every_fix.positions().source == Source.FIX).all()
    assert np.isnan(every_fix.positions().mean_speed).all()
    last = summed.positions()[1:]
    said = last.source, last.accuracy, last.vx, last.mean_speed, last.peak_speed, last.still
    assert np.ravel(said) == pytest.approx([Source.FRAME, 3.5, 1, 1.7, 5, 0.3])


def test_what_is_rounded_crosses_the_wire_unchanged():
    rng, pair = np.random.default_rng(0), Pair(trust=True)
    values = rng.uniform(-400, 400, (6, 300)) * rng.choice([0.01, 1, 1e5], (6, 300))
    values[2:][rng.random((4, 300)) < 0.2] = np.nan
    measures = dict(zip(["x", "y", "heading", "accuracy", "speed", "course"], values, strict=True))
    fixes = Positions.of(0, NOW + np.arange(300), **measures)
    for time, x, y, heading, *rest in np.column_stack(
        [fixes.time, *frames.to_steps(fixes, 0.1).values()]
    ).tolist():
        pair.device.feed(x, y, heading, time, *rest)
        pair.device.date(time)
        pair.talk()
    once = frames.rounded(fixes, 0.1)
    for other in pair.positions(), frames.rounded(once, 0.1):
        for column in fields(Positions):
            np.testing.assert_array_equal(getattr(other, column.name), getattr(once, column.name))
    assert np.nanmax(abs((once.course - fixes.course + 180) % 360 - 180)) <= 1


@pytest.mark.parametrize("drift", [-1, 0, 1])
def test_the_newest_frame_goes_before_a_backlog_and_keeps_one_time(drift):
    pair = Pair(payload=100)
    pair.walk(1)
    for _ in range(40):
        pair.now += 10_000
        pair.lead += drift
        pair.device.feed(5, 5)
    pair.device.incoming(pair.hear(pair.device.outgoing()))
    assert pair.times[1:] != [] and pair.times[-1] == pytest.approx(401_000, abs=50)
    while pair.device.outbox.count:
        pair.now += 400_000  # so that each report states the clock again
        pair.lead += 10 * drift
        pair.device.incoming(pair.hear(pair.device.outgoing()))
    assert len(set(pair.times)) == 41


def test_an_sos_and_notes_come_once_through_lost_reports_and_replies():
    pair, rng = Pair(payload=180), random.Random(0)
    device = Device(None, {"": pair.device}, 0.1)
    for second in range(300):
        pair.now += 1000
        pair.device.feed(second, 0)
        if second % 5 == 0 and second < 250:
            device.tell(f"évent {second}")
        if second in (20, 200):
            device.sos()
        if (datagram := pair.device.outgoing()) and rng.random() < 0.7:
            reply = pair.hear(datagram)
            pair.device.incoming(reply if rng.random() < 0.7 else b"")
    notes = [(NOW + 1000 * (s + 1), "note", {"text": f"évent {s}"}) for s in range(0, 250, 5)]
    calls = [(NOW + 21_000, "sos", {}), (NOW + 201_000, "sos", {})]
    assert sorted(pair.entries, key=lambda entry: entry[1]) == notes + calls
    assert pair.device.sos == -1


@pytest.mark.parametrize(
    ("news", "details"),
    [
        ({"steps": 12}, {"values": {"steps": 12}}),
        ({"level": float("nan")}, {"text": '{"level": NaN}'}),
        ("x" * 999, {"text": "x" * 149}),
    ],
)
def test_any_news_reaches_the_host_in_some_form(news, details):
    pair = Pair()
    Device(None, {"": pair.device}, 0.1).tell(news)
    pair.walk(2)
    assert [entry[2] for entry in pair.entries] == [details]


def test_the_reply_tells_the_wearer_in_secret_and_sets_the_interval():
    pair = Pair()
    device = Device(None, {"": pair.device}, 0.1)
    assert (device.team_size, device.activity, device.separated) == (0, "", False)
    pair.feedback = Feedback(300, "sweep", separated=True, every=5)
    pair.walk(11)
    assert (device.team_size, device.activity) == (255, "sweep")
    assert (device.separated, device.recalled) == (True, False)
    assert b"sweep" not in pair.replies[-1]
    pair.feedback = Feedback(recalled=True)
    pair.walk(7)
    assert pair.times == [1000, 6000, 11_000, 16_000, 17_000, 18_000]
    assert (device.separated, device.recalled) == (False, True)


@pytest.mark.parametrize("kind", [1, 2])
def test_a_board_of_format_1_is_refused_by_name(kind):
    with pytest.raises(Refused, match="outdated"):
        Pair().hear(SEAL.close(kind, 1, 1, bytes(8)))


@pytest.mark.parametrize(
    "report",
    [
        [],
        [[]],
        {},
        "text",
        [{}, [0] * 6],
        [{}, [0] * 8],
        [{}, [0] * 16],
        [{}, [True] + [0] * 6],
        [{}, [0, 0, 0, 256, 0, 0, 0]],
        [{}, [0] * 7, "x"],
        *([{key: odd}] for key in range(5) for odd in (None, 1.5, [], [0], [0, 0, "x"], 2**40)),
        *(
            [{}, [0] * n + [odd] + [0] * (14 - n)]
            for n in range(15)
            for odd in (1.0, None, 2**30, -(2**30))
        ),
    ],
)
def test_a_sealed_body_that_is_no_report_is_refused(report):
    pair = Pair()
    pair.walk(1)
    with pytest.raises(Refused, match="malformed"):
        pair.hear(SEAL.close(REPORT, 1, 50, msgpack.packb(report)))


def test_damaged_sealed_bodies_raise_nothing_else():
    pair, rng, refused = Pair(trust=True), random.Random(0), 0
    pair.device.feed(5, 5)
    pair.device.tell("a")
    sound = SEAL.open(pair.device.outgoing())
    for counter in range(10, 10000):
        body = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            body[rng.randrange(len(body))] = rng.randrange(256)
        try:
            pair.hear(SEAL.close(REPORT, 1, counter, bytes(body)))
        except Refused:
            refused += 1
    assert 5000 < refused < 9900
