"""A recording played to a live host: the real edge code for each subject, over real UDP."""

import logging
import math
import random
import secrets
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from edge import clock as ticks
from edge.cues import FAR, TICK_MASK
from edge.outbox import BRIEF
from edge.reporter import Reporter, Reporting
from edge.seal import MAX_DATAGRAM, Seal, header
from host.cues.resample import LONGEST_STAY
from host.cues.sensing import Sensing
from host.errors import InputError
from host.frames import FIELDS, STILL, to_steps
from host.live import actions, clock
from host.live.clock import EARLIEST
from host.live.links.boards import widen
from host.live.site import Site
from host.live.store.registry import Device
from host.pipeline import enrol_all, require_objects
from host.positions import Source
from host.recording import Recording

PATIENCE = 30.0  # seconds with no answer, after which the host is taken to be gone
FIRST_PATIENCE = 10.0
AHEAD = 86_400_000  # milliseconds of recording that may wait for acknowledgement
AT_ONCE = 250  # devices that may send before replies are read
HOLD_EVERY = 0.05  # seconds
OUTBOX = 60  # frames: about as many as one datagram holds
STRAY = 30 * 86_400_000  # a few rows this far from all the rest have a wrong date

Fix = list[int]  # Unix milliseconds, the subject's code, if it is a board's frame, its fields
log = logging.getLogger(__name__)


def replay(
    recording: Recording,
    site: Site,
    speed: float = math.inf,
    loss: float = 0.0,
    start_plan: bool = False,
    progress: Callable[[float], None] | None = None,
    objects: Sequence[str] = (),
) -> int:
    """Play until all is acknowledged, and give the milliseconds that were added to its times.

    `progress` is told each share of the work.
    """
    if not speed > 0 or not 0 <= loss < 1:
        raise InputError("the speed must be above 0, and the loss from 0 to below 1")
    recording = without_strays(recording)
    first, last = recording.milliseconds[[0, -1]].tolist()
    with site.record.transaction():
        sensing, devices = _enrol(recording, site, objects)
        start = _start(site, sensing, last - first, speed)
        if start < EARLIEST:
            years = (last - first) / (365.25 * 86_400_000)
            raise InputError(f"{recording.name} spans {years:,.0f} years: check its times")
        clock.hold(site.record, start - 1, clock.now())
        actions.begin_replay(site, start, start_plan)
    fleet = _Replayers(site, sensing, devices, loss)
    try:
        fixes, told = _fixes(recording, sensing, start - first), 0.0
        for done in _play(fleet, fixes, start, speed):
            clock.hold(site.record, min(done, start + last - first + sensing.tick), clock.now())
            share = min(max(done - start, 0) / max(last - first, 1), 1)
            if progress:
                progress(share - told)
            told = share
    finally:
        fleet.link.close()
        with site.record.transaction():
            for device in devices:
                site.registry.revoke(device.number)
    return int(start - first)


def without_strays(recording: Recording) -> Recording:
    """In the order of time, and without a few rows that lie a month or more from all the rest."""
    recording = recording[np.argsort(recording.t, kind="stable")]
    cuts = [0, *(np.flatnonzero(np.diff(recording.milliseconds) > STRAY) + 1), len(recording)]
    longest = int(np.argmax(np.diff(cuts)))
    kept = recording[cuts[longest] : cuts[longest + 1]]
    strays = len(recording) - len(kept)
    if not 0 < strays <= max(len(kept) // 100, 1) < len(kept):
        return recording
    row = 0 if longest else -1
    log.warning(
        "%s: left out %d row(s) dated far from all the rest, such as %s's at t = %.0f.",
        *(recording.name, strays, recording.subject.text()[row], recording.t[row]),
    )
    return kept


def _enrol(
    recording: Recording, site: Site, objects: Sequence[str]
) -> tuple[Sensing, list[Device]]:
    model, registry = site.settle(on_earth=recording.origin is not None), site.registry
    require_objects(recording, (*model.objects, *objects))
    if recording.origin and site.place(*recording.origin) != tuple(recording.origin):
        raise InputError(f"{recording.name} must have the site's origin, {site.origin}")

    def enrol(name: str, squad: str, is_object: bool) -> int:
        return registry.enrol(name, squad or None, is_object or None).number

    enrol_all(recording, enrol, objects)
    unit = model.sensing.unit
    return model.sensing, [registry.issue(name, "replay", unit) for name in recording.subject.names]


def _start(site: Site, sensing: Sensing, length: int, speed: float) -> int:
    """So far in the past that the replay ends about now, but after all that the site holds."""
    start = clock.now() - round(length * max(1 - 1 / speed, 0))
    if span := site.record.span():
        pause = min(max(sensing.gap, sensing.patience) + sensing.tick, LONGEST_STAY)
        start = max(start, span[1] + pause, (site.record.facts.closed or 0) + 1)
        start += (span[0] - start) % sensing.tick  # onto the site's grid of ticks
    return start


def _fixes(recording: Recording, sensing: Sensing, shift: int) -> Iterator[Fix]:
    if max(np.abs(recording.x).max(), np.abs(recording.y).max()) >= FAR * sensing.unit:
        reach = FAR * sensing.unit / 1000
        raise InputError(f"{recording.name}: a device reaches only {reach:,.0f} km from the origin")
    fixes = recording.positions(np.arange(len(recording.subject.names)))
    is_frame = fixes.source == Source.FRAME
    steps = to_steps(fixes, sensing.unit, len(FIELDS) if is_frame.any() else BRIEF).values()
    table = np.column_stack([fixes.time + shift, fixes.subject, is_frame, *steps])
    for block in range(0, len(table), 10_000):
        yield from table[block : block + 10_000].tolist()


class _Replayer:
    """One device. Its clock skips the wait for a reply that is known to be lost."""

    def __init__(self, device: Device, settings: Reporting) -> None:
        self.skipped = 0
        seal = Seal(device.number, device.key)
        self.reporter = Reporter(seal, secrets.randbits(32), settings, self.clock)
        self.latest: int | None = None  # the time of its latest fix
        self.times: deque[int] = deque()  # of the frames in its outbox
        self._longest_wait = 10 * settings.retry

    def clock(self) -> int:
        return (ticks.now() + self.skipped) & TICK_MASK

    def skip(self) -> None:
        self.skipped += self._longest_wait


class _Replayers:
    """Every device, on one socket and a link that loses a share of datagrams each way."""

    def __init__(self, site: Site, sensing: Sensing, devices: list[Device], loss: float) -> None:
        settings = Reporting(
            *(sensing.span, sensing.window, sensing.gap, sensing.top_speed),
            slow=math.ceil(STILL / sensing.unit),
            every=(site.settings.every or 0) * 1000,
            tolerance=round(site.settings.tolerance / sensing.unit),
            heartbeat=round(site.settings.heartbeat * 1000),
            outbox=OUTBOX,
            payload=MAX_DATAGRAM,
        )
        self.boards = [_Replayer(device, settings) for device in devices]
        self.by_number = {d.number: w for d, w in zip(devices, self.boards, strict=True)}
        self.busy: dict[_Replayer, None] = {}  # those with frames to send, in turn
        self.loss, self.chance = loss, random.Random(0).random
        self.site = site
        family, *_, address = socket.getaddrinfo(site.address, site.settings.port)[0]
        self.link, self.address = socket.socket(family, socket.SOCK_DGRAM), address
        self.link.setblocking(False)
        widen(self.link)
        self.give_up_at = time.monotonic() + FIRST_PATIENCE
        self._patience = FIRST_PATIENCE

    def feed(self, fix: Fix) -> bool:
        """False if the device has no room yet."""
        ms, code, is_frame, x, y, heading, accuracy, speed, course, *_ = fix
        board = self.boards[code]
        outbox = board.reporter.outbox
        if len(board.times) == outbox.capacity:
            return False
        if not self.busy:
            self.give_up_at = time.monotonic() + self._patience
        if board.reporter.feed(x, y, heading, ms, accuracy, speed, course):
            if is_frame:  # as from an export: what that board had worked out stands
                outbox.count -= 1
                outbox.add([ms & TICK_MASK, *fix[3:]], len(FIELDS))
            board.times.append(ms)
            self.busy[board] = None
        if board.latest is None or ms - board.latest > AHEAD:  # its ticks may have wrapped
            board.reporter.date(ms)
        board.latest = ms
        return True

    def oldest(self) -> float:
        """The time of the oldest frame that is not acknowledged."""
        return min((board.times[0] for board in self.busy), default=math.inf)

    def exchange(self, wait: float) -> None:
        for board in list(islice(self.busy, AT_ONCE)):
            self.busy[board] = self.busy.pop(board)  # to the back of the queue
            while datagram := board.reporter.outgoing():
                if self.chance() < self.loss:
                    board.skip()
                    continue
                with suppress(OSError):
                    self.link.sendto(datagram, self.address)
        select.select([self.link], [], [], wait)
        with suppress(OSError):  # nothing more is waiting
            while True:
                self._take(self.link.recv(MAX_DATAGRAM))
        if self.busy and time.monotonic() > self.give_up_at:
            raise InputError(
                f"no host answers on port {self.site.settings.port}: "
                f"start one with teamcue serve {self.site.folder}"
            )

    def _take(self, reply: bytes) -> None:
        claim = header(reply)
        if claim is None or (board := self.by_number.get(claim[1])) is None:
            return
        self._patience = PATIENCE
        self.give_up_at = time.monotonic() + PATIENCE
        if self.chance() < self.loss:
            board.skip()
            return
        board.reporter.incoming(reply)
        while len(board.times) > board.reporter.outbox.count:
            board.times.popleft()
        if not board.times:
            self.busy.pop(board, None)


def _play(fleet: _Replayers, fixes: Iterator[Fix], start: int, speed: float) -> Iterator[int]:
    """Now and then, give the time up to which every frame is acknowledged."""
    began = told = time.monotonic()
    fix, done = next(fixes, None), float(start)
    while fix or fleet.busy:
        played = start + (time.monotonic() - began + 1e-6) * 1000 * speed
        if not fleet.busy and fix:
            done = min(played, fix[0])
        while fix and fix[0] <= min(played, done + AHEAD) and fleet.feed(fix):
            fix = next(fixes, None)
        fleet.exchange(wait=0.002 if fleet.busy or speed < math.inf else 0)
        if time.monotonic() >= told + HOLD_EVERY and (fix or fleet.busy):
            told = time.monotonic()
            done = min(played, fleet.oldest(), fix[0] if fix else math.inf)
            yield int(done) - 1
    yield 2**62
