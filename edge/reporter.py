"""One subject's end of the wire, with no I/O: fixes and replies go in, and datagrams come out.

Every report holds all that is not yet acknowledged, as far as it fits: the newest frame, and then
the others from the oldest on. So the host needs only the latest report that it has seen, and
loss, repeats and reordering need no bookkeeping.
"""

import struct

from edge import TYPE_CHECKING, clock, const
from edge.clock import difference
from edge.outbox import MAX_FRAME, Outbox, pack_into
from edge.sampler import Sampler
from edge.seal import ENVELOPE, REPLY, REPORT, Seal

if TYPE_CHECKING:
    from collections.abc import Callable

    from edge.airtime import Turns
    from edge.extras import Extras
    from edge.notes import Notes

# A report is an array: a map with any of these keys, and then frames. docs/wire.md has the rest.
STATUS = const(0)
SOS = const(1)
NOTES = const(2)
NEWEST = const(3)
# A reply has the time of the last frame in order, the number of the next note, flags, the team's
# size and the seconds between frames. The name of the activity follows.
REPLY_FORMAT = ">iBBBH"
SEND_STATUS = const(1)
SEPARATED = const(2)
RECALLED = const(4)
AS_DEPLOYED = const(0xFFFF)

_MASK = const(0x3FFFFFFF)
_DAY = const(86400000)
_MAX_AGE = const(5 * _DAY)  # an older tick would soon pass for a future one
_IDLE_STATUS = const(50000)  # between statuses with no frame to send ...
_BUSY_STATUS = const(290000)  # ... and with one
_JITTER = const(2000)  # in how long a fix takes to reach the board
_TRIES = const(12)  # after so many unanswered reports the link is down, and retries slow


class Reporting:
    """Lengths are in the site's unit and times in milliseconds."""

    def __init__(
        self,
        span: int,
        window: int,
        gap: int,
        top_speed: int,
        slow: int = 5,  # the speed below which a subject is still
        every: int = 0,  # between frames; 0 sends every fix
        tolerance: int = 0,  # of the host's dead reckoning, up to 20,000
        heartbeat: int = 10000,  # the longest silence within the tolerance, up to 60,000
        outbox: int = 96,  # frames
        payload: int = 250,  # bytes in a datagram
        retry: int = 400,  # how long to wait for a reply
    ) -> None:
        self.sensing = span, window, gap, top_speed
        self.slow = slow
        self.every = every
        self.tolerance = tolerance
        self.heartbeat = heartbeat
        self.outbox = outbox
        self.payload = payload
        self.retry = retry


class Reporter:
    """`boot` is below 2^32, and must differ from every earlier one under the same key.

    On a shared channel it needs its `turns`. On a link of its own, it sends as soon as it can.
    """

    def __init__(
        self,
        seal: Seal,
        boot: int,
        settings: Reporting,
        clock: "Callable[[], int]" = clock.now,
        turns: "Turns | None" = None,
    ) -> None:
        self.settings, self.turns, self.every = settings, turns, settings.every
        self.outbox = Outbox(settings.outbox)
        self.sampler = Sampler(settings, self.outbox)
        self.extras: Extras | None = None
        self.notes: Notes | None = None
        self.health = [-1] * 5  # as the host's `wire.HEALTH` names them
        self.sos = -1  # the tick at which one was raised, until the host has it
        self.reply = bytes(9)  # the body of the latest
        self.misses = 0  # reports since then
        self._seal, self._boot, self._clock = seal, boot, clock
        self._reply_head = struct.pack(">II", REPLY << 24 | seal.number, boot)
        self._lag = 0  # of the fixes' ticks behind the clock
        self._dated: tuple[int, int] | None = None  # a tick, and its Unix time
        self._counter = self._answered = self._sos_since = self._status_at = 0
        self._status_since = 0  # the counter after which reports have the status, or -1
        self._newest_sent = self._newest_heard = -1
        self._since, self._wait = clock(), turns.random(self.every) if turns else 0

    def feed(
        self,
        x: int,
        y: int,
        heading: int = -1,
        tick: "int | None" = None,
        accuracy: int = -1,
        speed: int = -1,
        course: int = -1,
    ) -> bool:
        """Take a fix, in the steps of a frame, and say whether it made one.

        Give every fix or none a `tick`, on any clock that never steps back.
        """
        now = self._clock()
        if tick is None:
            tick = now
        else:
            # The fix that came soonest tells the time best. The lag creeps up, to follow drift.
            tick &= _MASK
            lag = (now - tick) & _MASK
            rise = (lag - self._lag) & _MASK
            self._lag = (lag - rise + 1) & _MASK if 0 < rise < _JITTER else lag
        if not self.sampler.feed(tick, x, y, heading, accuracy, speed, course):
            return False
        if self.extras:
            self.extras.step()
        return not self.turns and self.sampler.offer(self.every)

    def date(self, unix: int) -> None:
        """Give the Unix milliseconds of the latest fix: once, and whenever its clock jumps."""
        self._dated = self.sampler.cues[0], unix
        self.restate()
        if self.turns and self.sos < 0:
            self._plan(self.turns)

    def restate(self) -> None:
        """Send the status with each report until the host has it."""
        self._status_since = self._counter

    def raise_sos(self) -> None:
        if self.sos < 0:
            self._since, self._sos_since, self.misses = self._clock(), self._counter, 0
            self.sos = (self._since - self._lag) & _MASK
            # Not in step with others whom the same thing alarmed.
            self._wait = self.turns.random(self.turns.slot) if self.turns else 0
            self.sampler.offer(-1)

    def tell(self, news: object) -> None:
        if not self.notes:
            from edge.notes import Notes

            self.notes = Notes(self.settings.payload)
        self.notes.add(news, (self._clock() - self._lag) & _MASK)

    def wait(self, now: int) -> int:
        """Until it may next send."""
        return max(self._wait - ((now - self._since) & _MASK), 0)

    def outgoing(self) -> "bytes | None":
        """The datagram to send now, if any."""
        now = self._clock()
        if (now - self._since) & _MASK < self._wait:
            return None
        tick, turns, is_urgent = (now - self._lag) & _MASK, self.turns, self.sos >= 0
        if turns and not is_urgent:
            self.sampler.offer(self.every >> 2)
        count, has_notes = self.outbox.count, self.notes and self.notes.is_due(tick)
        pause = _BUSY_STATUS if count else _IDLE_STATUS
        if self._status_since < 0 and (tick - self._status_at) & _MASK >= pause:
            self._status_since = self._counter

        datagram = None
        has_news = count or self._status_since >= 0 or is_urgent or has_notes
        if has_news and (not turns or turns.budget.allows(now, is_urgent)):
            self._counter = (self._counter + 1) & _MASK
            datagram = self._seal.close(REPORT, self._boot, self._counter, self._report(tick))
            self.misses += 1
            # A byte of the tag is as good as a random number, and keeps boards out of step.
            retry = self.settings.retry * (1 if self.misses < _TRIES else 8)
            self._since, self._wait = now, retry + (retry * datagram[12] >> 10)
        if turns:
            if datagram:
                turns.budget.spend(len(datagram))
            self._plan(turns)
        return datagram

    def incoming(self, datagram: bytes) -> bool:
        """Take a reply. False means that it is forged, stale or meant for another."""
        if len(datagram) < ENVELOPE or not datagram.startswith(self._reply_head):
            return False
        counter = int.from_bytes(datagram[8:12], "big")
        body = 0 < (counter - self._answered) & _MASK < _MASK >> 1 and self._seal.open(datagram)
        if not body:
            return False
        self.reply, self._answered = body, counter
        last, wanted, flags, _, every = struct.unpack_from(REPLY_FORMAT, body)
        self.every = self.settings.every if every == AS_DEPLOYED else every * 1000
        if flags & SEND_STATUS:  # the host does not know this boot, so it took nothing
            self.restate()
            self._newest_sent = -1
        else:
            if last >= 0:
                self.outbox.release(last)
            if self._status_since >= 0 and difference(counter, self._status_since) > 0:
                self._status_since = -1
            if self.sos >= 0 and difference(counter, self._sos_since) > 0:
                self.sos = -1
            if self.notes:
                self.notes.release(wanted)
        self.misses = 1
        if counter == self._counter:
            self.misses, self._wait, self._newest_heard = 0, 0, self._newest_sent
            if self.turns:
                self._plan(self.turns)
        return True

    def _plan(self, turns: "Turns") -> None:
        now = self._clock()
        unix, passed = self._unix((now - self._lag) & _MASK), (now - self._since) & _MASK
        self._since = now
        self._wait = turns.pause(self.every, unix, passed, self.misses, self.sos >= 0)

    def _unix(self, tick: int) -> "int | None":
        if self._dated:
            self._dated = tick, self._dated[1] + difference(tick, self._dated[0])
        return self._dated and self._dated[1]

    def _report(self, tick: int) -> bytes:
        outbox, keyed, keys = self.outbox, b"", 0
        room = self.settings.payload - ENVELOPE - 4  # the heads of the array and the map
        if self._status_since >= 0:
            keyed, keys = bytes((STATUS,)) + self._status(tick), 1
        if self.sos >= 0:
            keyed, keys = keyed + struct.pack(">BBi", SOS, 0xD2, self.sos), keys + 1
            room = min(room, len(keyed) + MAX_FRAME + 1)  # a short one is likeliest to get through
        elif self.notes and self.notes.waiting:
            notes = bytes((NOTES,)) + self.notes.pack(room - len(keyed) - MAX_FRAME - 8)
            if len(keyed) + len(notes) <= room:
                keyed, keys = keyed + notes, keys + 1
        if outbox.count * MAX_FRAME + len(keyed) > room and outbox.newest != self._newest_heard:
            newest = bytes((NEWEST,)) + outbox.frame(outbox.count - 1)
            if outbox.count > 1 and len(keyed) + len(newest) <= room:
                keyed, keys, self._newest_sent = keyed + newest, keys + 1, outbox.newest

        items = 1
        while items <= outbox.count:
            frame = outbox.frame(items - 1)
            if len(keyed) + len(frame) > room:
                break
            keyed += frame
            items += 1
        if items > 15:
            return struct.pack(">BHB", 0xDC, items, 0x80 | keys) + keyed
        return struct.pack("BB", 0x90 | items, 0x80 | keys) + keyed

    def _status(self, tick: int) -> bytearray:
        """The tick, the Unix day and millisecond, the frames dropped so far, and the health."""
        self._status_at = tick
        self.outbox.dropped += self.outbox.release((tick - _MAX_AGE) & _MASK)
        unix = self._unix(tick)
        values = [tick, -1, -1] if unix is None else [tick, unix // _DAY, unix % _DAY]
        values.append(min(self.outbox.dropped, 65535))
        packed = bytearray(MAX_FRAME)
        return packed[: pack_into(packed, 0, values + self.health, 9)]
