"""One subject's end of the wire, with no I/O: fixes and replies go in, and datagrams come out.

Every datagram of frames starts at the oldest one not yet acknowledged. So the host needs only
the newest datagram that it has seen, and loss, repeats and reordering need no bookkeeping.
"""

import struct

from edge import TYPE_CHECKING, clock, const, cues
from edge.clock import difference
from edge.outbox import Outbox
from edge.seal import ACK, ASK_CLOCK, CLOCK, ENVELOPE, FRAMES, Seal, header

if TYPE_CHECKING:
    from collections.abc import Callable

_MASK = const(0x3FFFFFFF)
_CLOCK_EVERY = const(60000)
_DAY = const(86400000)
_MAX_AGE = const(5 * _DAY)  # an older tick would soon pass for a future one
_TRIES = const(8)  # after so many unanswered datagrams the link is down, and retries slow


class Settings:
    """Lengths are in the site's unit and times in milliseconds."""

    def __init__(
        self,
        span: int,
        window: int,
        gap: int,
        top_speed: int,
        tolerance: int = 0,  # of the host's dead reckoning, up to 20,000; 0 sends every fix
        heartbeat: int = 10000,  # the longest silence within the tolerance, up to 60,000
        outbox: int = 96,  # frames
        payload: int = 250,  # bytes in a datagram
        retry: int = 400,  # how long to wait for an acknowledgement
        interval: int = 0,  # the least time between datagrams, for a radio with a duty cycle
    ) -> None:
        self.sensing = span, window, gap, top_speed
        self.tolerance = tolerance
        self.heartbeat = heartbeat
        self.outbox = outbox
        self.payload = payload
        self.retry = retry
        self.interval = interval


class Reporter:
    """`boot` is below 2^32, and must differ from every earlier one under the same key."""

    def __init__(
        self, seal: Seal, boot: int, settings: Settings, clock: "Callable[[], int]" = clock.now
    ) -> None:
        self.outbox = Outbox(settings.outbox)
        self.cues = [0] * cues.FIELDS
        self._seal = seal
        self._boot = boot
        self._settings = settings
        self._clock = clock
        self._state = [0] * cues.STATE_SIZE
        cues.start(self._state, *settings.sensing)
        self._told = [cues.UNKNOWN] * cues.FIELDS  # the latest frame
        self._time: int | None = None  # of the latest fix that came with one
        self._lead = 0  # of the fixes' ticks over the clock
        self._offset: int | None = None
        self._counter = self._answered = self._misses = self._wait = 0
        self._sent_at = self._stated_at = self._confirmed_at = clock()
        self._unsure_since = 0  # the counter from which the host needs our clock, or -1

    def date(self, offset: int) -> None:
        """Say that the `time` of a fix, plus `offset`, is Unix milliseconds."""
        if offset != self._offset:
            self._offset = offset
            self._state_clock_first()

    def feed(self, x: int, y: int, facing: int = -1, time: "int | None" = None) -> bool:
        """Take a fix, and say whether it made a frame.

        Give every fix or none a `time`: milliseconds on any clock that never steps back.
        """
        tick = self._clock()
        if time is not None:
            if self._time is None or time - self._time > _DAY:
                self._state_clock_first()
            elif time <= self._time:
                return False
            self._time = time
            self._lead = difference(time & _MASK, tick)
            tick = time & _MASK
        if not cues.step(self._state, self.cues, tick, x, y, facing):
            return False
        if self._settings.tolerance and self._is_expected():
            return False
        self.outbox.add(self.cues)
        return True

    def outgoing(self) -> "bytes | None":
        """The datagram to send now, if any."""
        now = self._clock()
        if 0 <= difference(now, self._sent_at) < self._wait:
            return None
        tick = difference(now, -self._lead) & _MASK
        if self._unsure_since < 0 and abs(difference(tick, self._confirmed_at)) > _DAY:
            self._state_clock_first()  # the host can date only the ticks near one that it knows
        if self._unsure_since >= 0 or (tick - self._stated_at) & _MASK >= _CLOCK_EVERY:
            kind, body = CLOCK, self._statement(tick)
        elif self.outbox.count:
            kind, body = FRAMES, self.outbox.batch(self._settings.payload - ENVELOPE)
        else:
            return None
        self._sent_at = now
        self._wait = self._settings.interval
        if kind == FRAMES or self._unsure_since >= 0:
            self._misses = min(self._misses + 1, _TRIES)
            retry = self._settings.retry * (_TRIES if self._misses == _TRIES else 1)
            self._wait = max(self._wait, retry)
        self._counter = (self._counter + 1) & _MASK
        return self._seal.close(kind, self._boot, self._counter, body)

    def incoming(self, datagram: bytes) -> None:
        """Take a reply. One that is forged, stale or meant for another changes nothing."""
        claim = header(datagram)
        if claim is None:
            return
        kind, number, boot, counter = claim
        if number != self._seal.number or boot != self._boot or kind not in (ACK, ASK_CLOCK):
            return
        body = self._seal.open(datagram)
        if body is None or difference(counter, self._answered) <= 0:
            return
        self._answered = counter
        self._misses = 0
        if counter == self._counter:
            self._wait = self._settings.interval
        if kind == ASK_CLOCK:
            self._state_clock_first()
        elif body:
            self.outbox.release(struct.unpack(">i", body)[0])
        elif self._unsure_since < 0 or difference(counter, self._unsure_since) > 0:
            self._confirmed_at = self._stated_at
            self._unsure_since = -1

    def _state_clock_first(self) -> None:
        self._unsure_since = self._counter

    def _statement(self, tick: int) -> bytes:
        """The present tick, the frames dropped so far and, if known, the present Unix time."""
        self._stated_at = tick
        self.outbox.dropped += self.outbox.release((tick - _MAX_AGE) & _MASK)
        body = struct.pack(">iI", tick, self.outbox.dropped)
        if self._offset is not None and self._time is not None:
            since = (tick - self._time) & _MASK
            body += struct.pack(">q", self._time + since + self._offset)
        return body

    def _is_expected(self) -> bool:
        """Whether the host's dead reckoning is good enough. If not, it starts from this fix."""
        new, told, tolerance = self.cues, self._told, self._settings.tolerance
        silence = (new[cues.TIME] - told[cues.TIME]) & _MASK
        if told[cues.PACE] != cues.UNKNOWN and silence < self._settings.heartbeat:
            dx = abs(new[cues.X] - told[cues.X] - told[cues.VX] * silence // 1000)
            dy = abs(new[cues.Y] - told[cues.Y] - told[cues.VY] * silence // 1000)
            if dx <= tolerance and dy <= tolerance and dx * dx + dy * dy <= tolerance * tolerance:
                return True
        for field in range(len(new)):
            told[field] = new[field]
        return False
