"""The real device code for each subject, and the host's real end of the wire, on one channel."""

from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.airtime import Budget, Turns
from edge.clock import difference
from edge.cues import TICK_MASK
from edge.device import Device
from edge.reporter import Reporter
from edge.seal import Seal, header
from firmware_sim.boards import HOST_MS
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet.channel import HOST, Channel, Conditions
from host import wire
from host.arrays import Ints
from host.frames import FIELDS, to_positions, to_steps
from host.positions import Positions

TIMELY = 120_000  # for a frame, or two intervals if that is longer
TIMELY_SOS = 15_000
_POLL_EVERY = 100  # on a link of its own, while it has something to send
_PATIENCE = 600_000  # how long after the last fix the devices go on trying
_RECEIVER_DELAY = 30, 200  # from a fix to its sentences, which differs from receiver to receiver
_LOOP_DELAY = 410  # at most, before a board reads them
_FEEDBACK = wire.Feedback(4, "travel")


@dataclass
class Tally:
    fixes: int = 0
    frames: int = 0
    delivered: int = 0
    timely: int = 0
    repeated: int = 0  # stored more than once, under different times
    thinned: int = 0  # from a full outbox
    late: int = 0  # delivered after their tick had closed
    datagrams: int = 0
    bytes: int = 0
    collisions: int = 0  # packets lost so, in either direction
    unanswered: int = 0  # for want of airtime at the host
    sos: int = 0
    timely_sos: int = 0


class _Node:
    """One boot of a device, and its radio."""

    def __init__(self, fleet: "Fleet", subject: int, seal: Seal) -> None:
        self.fleet, self.subject = fleet, subject
        chance, radio = fleet.channel.random, fleet.link.radio
        self.lead = chance.getrandbits(30) * fleet.is_shared
        self.delay = chance.randint(*_RECEIVER_DELAY)
        boot = chance.getrandbits(32)
        turns = Turns(Budget(*radio), fleet.link.slot_ms, subject, boot) if radio else None
        self.reporter = Reporter(seal, boot, fleet.settings, self.clock, turns)
        self.device = Device(self, {"": self.reporter}, 1, self.clock)
        self.replies: deque[bytes] = deque()
        self.is_awake, self.is_dated = True, not fleet.channel.conditions.gps_time
        self.counted = -1  # the latest frame
        self.timer = 0  # when it next polls

    def clock(self) -> int:
        return (self.fleet.channel.now + self.lead) & TICK_MASK

    def send(self, datagram: bytes) -> None:
        self.fleet.send(self, datagram)

    def receive(self) -> bytes | None:
        return self.replies.popleft() if self.replies else None

    def power(self, on: bool) -> None:
        self.is_awake = on

    def hear(self, reply: bytes) -> None:
        if self.is_awake:
            self.replies.append(reply)
            self.poll()

    def feed(self, time: int, x: int, y: int, heading: int, *measures: int) -> None:
        self.reporter.feed(x, y, heading, time, *measures)
        if not self.is_dated:
            self.is_dated = True
            self.reporter.date(time)
        self.poll()

    def poll(self, timer: int | None = None) -> None:
        fleet, channel, reporter = self.fleet, self.fleet.channel, self.reporter
        if timer not in (None, self.timer) or fleet.boards[self.subject] is not self:
            return
        wait = self.device.poll()
        if reporter.outbox.newest != self.counted:
            self.counted = reporter.outbox.newest
            fleet.tally.frames += 1
        if not fleet.is_shared:
            if self.timer > channel.now or not self.is_busy:
                return
            wait = _POLL_EVERY
        if (due := channel.now + max(wait, 1)) != self.timer:
            self.timer = due
            channel.after(due - channel.now, partial(self.poll, due))

    @property
    def is_busy(self) -> bool:
        return bool(self.reporter.outbox.count) or self.reporter.sos >= 0


class Fleet:
    def __init__(self, configuration: Configuration, conditions: Conditions) -> None:
        self.link, self.settings = configuration.board.link, configuration.settings()
        self.is_shared = bool(self.link.slot_ms)
        self.channel = Channel(self.link, conditions)
        self.tally = Tally()
        self.boards: dict[int, _Node] = {}
        self.duration = 1
        self._unit = configuration.sensing.unit
        self._seals: dict[int, Seal] = {}
        self._boots: dict[tuple[int, int], wire.Boot | None] = {}
        self._airtime = wire.Airtime()
        self._arrivals: dict[tuple[int, int], list[int]] = {}  # by subject and time, as a site's
        self._calls: dict[int, int] = {}  # when each SOS that the host lacks was raised

    def play(self, fixes: Positions) -> tuple[Ints, Positions]:
        """Gives the time at which each frame first arrived, and the frames, in that order."""
        fixes = fixes[np.argsort(fixes.time, kind="stable")]
        channel, conditions, chance = self.channel, self.channel.conditions, self.channel.random
        channel.now = first = int(fixes.time[0])
        last = int(fixes.time[-1])
        begins = first + (last - first) // 3
        channel.outage = range(begins, begins + round(conditions.outage * 1000))
        reboots = conditions.reboots / np.bincount(fixes.subject).clip(1)
        calls = set(chance.sample(range(len(fixes)), min(conditions.sos, len(fixes))))
        table = np.column_stack([fixes.subject, fixes.time, *to_steps(fixes, self._unit).values()])
        for index, row in enumerate(table):
            subject, *fix = row.tolist()
            channel.pass_time(fix[0])
            if subject not in self.boards or chance.random() < reboots[subject]:
                self._boot(subject)
            board = self.boards[subject]
            if self.is_shared:
                delay = board.delay + chance.random() * _LOOP_DELAY
                channel.after(delay, partial(board.feed, *fix))
            else:
                board.feed(*fix)
            if index in calls:
                channel.after(chance.random() * 1000, partial(self._call, subject))

        end = max(last, channel.outage.stop) + _PATIENCE
        channel.pass_time(last + 2000 + self.settings.every * self.is_shared)
        while channel.now < end and any(board.is_busy for board in self.boards.values()):
            channel.pass_time(channel.now + 1000)
        self.duration = channel.now - first
        return self._count(len(fixes))

    def send(self, board: _Node, datagram: bytes) -> None:
        self.tally.datagrams += 1
        self.tally.bytes += len(datagram)
        self.channel.carry(board.subject, len(datagram), partial(self._reach_host, board, datagram))

    def _boot(self, subject: int) -> None:
        if subject in self.boards:
            self.tally.thinned += self.boards[subject].reporter.outbox.dropped
        else:
            self._seals[subject] = Seal(subject, self.channel.random.randbytes(32))
        self.boards[subject] = _Node(self, subject, self._seals[subject])
        if subject in self._calls:  # a tracker keeps it in flash
            self.boards[subject].device.sos()

    def _call(self, subject: int) -> None:
        board = self.boards[subject]
        if board.reporter.sos < 0 and subject not in self._calls:
            self.tally.sos += 1
            self._calls[subject] = self.channel.now
            board.device.sos()
            board.poll()

    def _reach_host(self, board: _Node, datagram: bytes) -> None:
        claim, now = header(datagram), self.channel.now
        assert claim is not None
        _, subject, boot, _ = claim
        seal, known = self._seals[subject], self._boots.get((subject, boot))
        try:
            got = wire.receive(datagram, claim, seal, known, now, True, _FEEDBACK)
        except wire.Refused:
            return
        self._boots[subject, boot] = got.boot
        for frame in got.frames:
            assert got.boot is not None
            tick = difference(frame[0] - got.boot.time, -got.boot.tick)
            self._arrivals.setdefault((subject, frame[0]), [now, subject, tick, *frame])
        if any(kind == "sos" for _, kind, _ in got.entries) and subject in self._calls:
            self.tally.timely_sos += now - self._calls.pop(subject) <= TIMELY_SOS

        if self._airtime.allows({"radio": self.link.radio}, got, now):
            reply = partial(
                self.channel.carry, HOST, len(got.reply), partial(board.hear, got.reply)
            )
            self.channel.after(HOST_MS * self.is_shared, reply)
        else:
            self.tally.unanswered += 1

    def _count(self, fixes: int) -> tuple[Ints, Positions]:
        tally = self.tally
        rows = np.array(list(self._arrivals.values()), np.int64).reshape(-1, 3 + len(FIELDS))
        arrived, frames = rows[:, 0], to_positions(rows[:, 1], rows[:, 3:], self._unit)
        tally.fixes, tally.collisions = fixes, self.channel.collisions
        tally.delivered = len(np.unique(rows[:, 1:3], axis=0))
        tally.repeated = len(rows) - tally.delivered
        tally.timely = int((arrived - frames.time <= max(TIMELY, 2 * self.settings.every)).sum())
        tally.thinned += sum(board.reporter.outbox.dropped for board in self.boards.values())
        return arrived, frames
