"""One subject's end of the wire, with no I/O: fixes and replies go in, and datagrams come out.

Every report holds all that is not yet acknowledged, as far as it fits: the newest frame, and then
the others from the oldest on. So the host needs only the latest report that it has seen, and
loss, repeats and reordering need no bookkeeping.
"""

import json
import struct

from edge import TYPE_CHECKING, clock, const
from edge.airtime import Schedule
from edge.clock import difference
from edge.frames import MAX_FRAME, pack_into
from edge.outbox import Outbox
from edge.sampler import Sampler
from edge.seal import ENVELOPE, REPLY, REPORT, Seal

if TYPE_CHECKING:
    from collections.abc import Callable

    from edge.airtime import Budget
    from edge.extras import Extras

# A report is an array: a map with any of these keys, and then frames.
STATUS = const(0)  # the present tick, the Unix day and millisecond, frames dropped, then HEALTH
SOS = const(1)  # the tick at which it was raised
NOTES = const(2)  # the number of the first note, then a tick and JSON text for each
NEWEST = const(3)  # a frame ahead of its turn
HEALTH = "battery", "satellites", "receiver", "errors", "resets"  # each -1 if unknown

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
_VALUES_EVERY = const(10000)
_MAX_NOTES = const(16)
_JITTER = const(2000)  # in how long a fix takes to reach the board


class Settings:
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
        slot: int = 0,  # the length of a turn on a shared channel; 0 is a link of its own
    ) -> None:
        self.sensing = span, window, gap, top_speed
        self.slow = slow
        self.every = every
        self.tolerance = tolerance
        self.heartbeat = heartbeat
        self.outbox = outbox
        self.payload = payload
        self.retry = retry
        self.slot = slot


class Reporter:
    """`boot` is below 2^32, and must differ from every earlier one under the same key.

    Reporters on one transmitter share its `budget`.
    """

    def __init__(
        self,
        seal: Seal,
        boot: int,
        settings: Settings,
        clock: "Callable[[], int]" = clock.now,
        turn: int = 0,
        budget: "Budget | None" = None,
    ) -> None:
        self.settings = s = settings
        self.outbox = Outbox(s.outbox)
        self.sampler = Sampler(s, self.outbox)
        self.schedule = Schedule(s.every, s.retry, s.slot, turn, boot + seal.number, clock())
        self.extras: Extras | None = None
        self.health = [-1] * len(HEALTH)
        self.values: object = None  # the user's latest, until they are made a note
        self.sos = -1  # the tick at which one was raised, until the host has it
        self.reply = bytes(struct.calcsize(REPLY_FORMAT))  # the body of the latest
        self._seal, self._boot, self._clock, self._budget = seal, boot, clock, budget
        self._reply_head = seal.head(REPLY, boot, 0)[:8]
        self._lag = 0  # of the fixes' ticks behind the clock
        self._dated: tuple[int, int] | None = None  # a tick, and its Unix time
        self._counter = self._answered = self._sos_since = 0
        self._status_since = 0  # the counter after which reports have the status, or -1
        self._status_at = self._values_at = (clock() - _BUSY_STATUS) & _MASK
        self._newest_sent = self._newest_heard = -1
        self._notes: list[bytes] = []
        self._first_note = 0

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
        """Take a fix, in the steps of `edge.frames.FIELDS`, and say whether it made a frame.

        Give every fix or none a `tick`, on any clock that never steps back.
        """
        now = self._clock()
        if tick is None:
            tick = now
        else:
            # The fix that came soonest tells the time best. The lag creeps up, to follow drift.
            tick &= _MASK
            rise = (((now - tick) & _MASK) - self._lag) & _MASK
            if rise:
                self._lag = (now - tick) & _MASK if rise > _JITTER else clock.after(self._lag, 1)
        if not self.sampler.feed(tick, x, y, heading, accuracy, speed, course):
            return False
        if self.extras:
            self.extras.step()
        return not self.settings.slot and self.sampler.offer(self.schedule.every)

    def date(self, unix: int) -> None:
        """Give the Unix milliseconds of the latest fix: once, and whenever its clock jumps."""
        self._dated = self.sampler.cues[0], unix
        self.restate()
        if self.settings.slot and self.sos < 0:
            self._plan(self._clock())

    def restate(self) -> None:
        """Send the status with each report until the host has it."""
        self._status_since = self._counter

    def raise_sos(self) -> None:
        if self.sos < 0:
            now = self._clock()
            self.sos, self._sos_since = (now - self._lag) & _MASK, self._counter
            self.schedule.hurry(now)
            if self.sampler.is_fresh:
                self.sampler.make_frame()

    def note(self, value: object) -> None:
        """Queue anything that JSON can hold. When too many wait, the oldest goes."""
        text = json.dumps(value).encode()[: min(max(self.settings.payload - 100, 16), 255)]
        tick = (self._clock() - self._lag) & _MASK
        self._notes.append(struct.pack(">BiBB", 0xD2, tick, 0xC4, len(text)) + text)
        self._forget_notes(max(len(self._notes) - _MAX_NOTES, 0))

    def outgoing(self) -> "bytes | None":
        """The datagram to send now, if any."""
        now, schedule = self._clock(), self.schedule
        if schedule.wait(now):
            return None
        tick, is_shared = (now - self._lag) & _MASK, self.settings.slot
        if is_shared and self.sos < 0:
            self.sampler.offer(schedule.every >> 2)
        if self.values is not None and not self._notes:
            self._note_values(tick)
        pause = _BUSY_STATUS if self.outbox.count else _IDLE_STATUS
        if (tick - self._status_at) & _MASK >= pause and self._status_since < 0:
            self.restate()

        datagram, budget = None, self._budget
        has_news = self.outbox.count or self._status_since >= 0 or self.sos >= 0 or self._notes
        if has_news and (not budget or budget.allows(now, self.sos >= 0)):
            self._counter = (self._counter + 1) & _MASK
            datagram = self._seal.close(REPORT, self._boot, self._counter, self._report(tick))
            schedule.misses += 1
            if budget:
                budget.spend(len(datagram))
        if datagram or is_shared:
            self._plan(now)
        return datagram

    def incoming(self, datagram: bytes) -> bool:
        """Take a reply. False means that it is forged, stale or meant for another."""
        if len(datagram) < ENVELOPE or not datagram.startswith(self._reply_head):
            return False
        counter = struct.unpack_from(">I", datagram, 8)[0]
        body = difference(counter, self._answered) > 0 and self._seal.open(datagram)
        if not body:
            return False
        self.reply, self._answered = body, counter
        last, noted, flags, _, every = struct.unpack_from(REPLY_FORMAT, body)
        if flags & SEND_STATUS:  # the host does not know this boot, so it took nothing
            self.restate()
        else:
            self._acknowledge(counter, last, noted)
        self.schedule.every = self.settings.every if every == AS_DEPLOYED else every * 1000
        self.schedule.misses = 0 if counter == self._counter else 1
        if counter == self._counter:
            self._plan(self._clock())
        return True

    def _acknowledge(self, counter: int, last: int, noted: int) -> None:
        if last >= 0:
            self.outbox.release(last)
        if counter == self._counter:
            self._newest_heard = self._newest_sent
        if self._status_since >= 0 and difference(counter, self._status_since) > 0:
            self._status_since = -1
        if self.sos >= 0 and difference(counter, self._sos_since) > 0:
            self.sos = -1
        if self._notes and (noted - self._first_note) & 0xFF <= len(self._notes):
            self._forget_notes((noted - self._first_note) & 0xFF)

    def _plan(self, now: int) -> None:
        unix = self._unix((now - self._lag) & _MASK) if self.settings.slot else None
        self.schedule.plan(now, unix, self.sos >= 0)

    def _unix(self, tick: int) -> "int | None":
        if self._dated:
            self._dated = tick, self._dated[1] + difference(tick, self._dated[0])
        return self._dated and self._dated[1]

    def _note_values(self, tick: int) -> None:
        if (tick - self._values_at) & _MASK >= _VALUES_EVERY:
            self.note(self.values)
            self.values, self._values_at = None, tick

    def _forget_notes(self, count: int) -> None:
        del self._notes[:count]
        self._first_note += count

    def _report(self, tick: int) -> bytes:
        room = self.settings.payload - ENVELOPE - 4  # the heads of the array and the map
        keyed = []
        if self._status_since >= 0:
            keyed.append(bytes((STATUS,)) + self._status(tick))
        if self.sos >= 0:
            keyed.append(struct.pack(">BBi", SOS, 0xD2, self.sos))
        room -= sum(map(len, keyed)) if keyed else 0
        if self.sos >= 0:
            room = min(room, MAX_FRAME + 1)  # a short datagram is the likeliest to get through
        elif self._notes and len(self._notes[0]) + 7 <= room:
            keyed.append(self._pack_notes(room - MAX_FRAME - 8))
            room -= len(keyed[-1])

        outbox = self.outbox
        frames: list[bytearray] = []
        while len(frames) < outbox.count:
            frame = outbox.frame(len(frames))
            if len(frame) > room:
                break
            frames.append(frame)
            room -= len(frame)
        if len(frames) < outbox.count and outbox.newest != self._newest_heard:
            newest = bytes((NEWEST,)) + outbox.frame(outbox.count - 1)
            while frames and len(newest) > room:
                room += len(frames.pop())
            if len(newest) <= room:
                keyed.append(newest)
                self._newest_sent = outbox.newest

        count = len(frames) + 1
        body = struct.pack("BB", 0x90 | count, 0x80 | len(keyed))
        if count > 15:
            body = struct.pack(">BHB", 0xDC, count, 0x80 | len(keyed))
        for part in keyed + frames if keyed else frames:
            body += part
        return body

    def _pack_notes(self, room: int) -> bytes:
        """The first note, and as many more as fit."""
        notes, count = self._notes, 1
        while count < min(len(notes), 7) and sum(map(len, notes[: count + 1])) <= room:
            count += 1
        head = struct.pack(">BBBi", NOTES, 0x91 + 2 * count, 0xD2, self._first_note)
        return head + b"".join(notes[:count])

    def _status(self, tick: int) -> bytearray:
        self._status_at = tick
        self.outbox.dropped += self.outbox.release((tick - _MAX_AGE) & _MASK)
        unix = self._unix(tick)
        day, time = (-1, -1) if unix is None else divmod(unix, _DAY)
        values = [tick, day, time] + [min(n, 65535) for n in [self.outbox.dropped] + self.health]  # noqa: RUF005
        packed = bytearray(MAX_FRAME)
        return packed[: pack_into(packed, 0, values, len(values))]
