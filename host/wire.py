"""The host's end of the wire, with no I/O: a sealed datagram in, dated frames and a reply out."""

import struct
from typing import NamedTuple

import msgpack
import numpy as np

from edge.clock import difference
from edge.cues import FIELDS, MAX_SPEED, TICK_MASK, UNKNOWN
from edge.seal import ACK, ASK_CLOCK, CLOCK, FRAMES, Seal
from host.arrays import Ints
from host.positions import Positions, Source

GPS_ERA = 1024 * 7 * 86_400_000  # a receiver's count of weeks rolls over after this
MAX_SKEW = 5000  # a stated time further than this from the host's is not believed
MAX_DRIFT = 0.001  # of a board's clock
MAX_DELAY = 300_000  # a longer one means that the board's clock stood still
MAX_TIME = 1 << 45


class Boot(NamedTuple):
    """All that the host keeps about one boot of one device. Times are Unix milliseconds."""

    counter: int  # of the newest datagram
    tick: int  # the latest that the device stated ...
    time: int  # ... and when that was
    latest: int | None  # the time of the newest frame
    clock: str  # "stated", "rollover" (stated, then mended), "arrival" or "wrong" (so by arrival)
    dropped: int  # frames that the device thinned from its outbox


class Refused(Exception):
    """A datagram that gets no reply. Its text is "forged", "replayed" or "malformed"."""


def receive(
    datagram: bytes,
    header: tuple[int, int, int, int],
    seal: Seal,
    boot: Boot | None,
    now: int,
    trust_clock: bool = False,
) -> tuple[Boot | None, list[list[int]], bytes]:
    """Open a datagram with the seal and the boot that its header names.

    Gives the boot as it now stands, the frames not seen before (oldest first, with TIME in Unix
    milliseconds) and the reply. Keep the first two together or not at all, and only then reply.
    With `trust_clock`, as for a replayed recording, any time that the device states is believed.
    """
    kind, _, boot_number, counter = header
    body = seal.open(datagram)
    if body is None or kind not in (CLOCK, FRAMES):
        raise Refused("forged")
    if boot and difference(counter, boot.counter) <= 0:
        raise Refused("replayed")
    if kind == CLOCK:
        boot = _set_clock(boot, counter, body, now, trust_clock)
        return boot, [], seal.close(ACK, boot_number, counter, b"")
    if boot is None:
        return None, [], seal.close(ASK_CLOCK, boot_number, counter, b"")

    frames = _unpack(body)
    reply = seal.close(ACK, boot_number, counter, struct.pack(">i", frames[-1][0]))
    _, tick, time, latest, clock, dropped = boot
    fresh = []
    for frame in frames:
        frame[0] = time + difference(frame[0], tick)
        if latest is None or frame[0] > latest:
            latest = frame[0]
            fresh.append(frame)
    return Boot(counter, tick, time, latest, clock, dropped), fresh, reply


def positions(subjects: Ints, frames: Ints, unit: float) -> Positions:
    """Dated frames, in metres."""
    time, *lengths, facing = frames.T
    x, y, vx, vy, acceleration, turn, pace = np.multiply(lengths, unit)
    heading = np.where(facing == UNKNOWN, np.nan, facing * (360 / 256))
    motion = {"vx": vx, "vy": vy, "acceleration": acceleration, "turn": turn, "pace": pace}
    return Positions.of(subjects, time, x, y, Source.FRAME, heading=heading, **motion)


def _set_clock(old: Boot | None, counter: int, body: bytes, now: int, trust: bool) -> Boot:
    if len(body) not in (8, 16):
        raise Refused("malformed")
    tick, dropped = struct.unpack_from(">iI", body)
    time, clock = now, "arrival"
    if len(body) == 16:
        time, clock = _believe(struct.unpack_from(">q", body, 8)[0], now, trust)
    if old is None or old.latest is None:
        return Boot(counter, tick, time, None, clock, dropped)

    change = difference(time - tick, old.time - old.tick)
    if clock in ("arrival", "wrong") and 0 < change < MAX_DELAY:
        # A delay only ever makes a statement look later, so follow no faster than clocks drift.
        allowed = min(change, int(max(time - change - old.time, 0) * MAX_DRIFT))
        time, change = time - change + allowed, allowed
    return Boot(counter, tick, time, old.latest + change, clock, dropped)


def _believe(stated: int, now: int, trust: bool) -> tuple[int, str]:
    if abs(stated - now) <= MAX_SKEW or (trust and abs(stated) < MAX_TIME):
        return stated, "stated"
    mended = stated + round((now - stated) / GPS_ERA) * GPS_ERA
    return (mended, "rollover") if abs(mended - now) <= MAX_SKEW else (now, "wrong")


def _unpack(body: bytes) -> list[list[int]]:
    try:
        batch = msgpack.unpackb(body)
    except ValueError as error:
        raise Refused("malformed") from error
    if type(batch) is not list or not batch:
        raise Refused("malformed")
    frames = batch if type(batch[0]) is list else [batch]
    for frame in frames:
        if not _is_frame(frame):
            raise Refused("malformed")
    return frames


def _is_frame(frame: object) -> bool:
    """Spelt out, since `map` and `max` take twice as long on the host's hottest path."""
    if type(frame) is not list or len(frame) != FIELDS:
        return False
    tick, x, y, vx, vy, acceleration, turn, pace, facing = frame
    return bool(
        type(tick) is type(x) is type(y) is type(vx) is type(vy) is int
        and type(acceleration) is type(turn) is type(pace) is type(facing) is int
        and 0 <= tick | abs(x) | abs(y) | abs(acceleration) | abs(turn) <= TICK_MASK
        and abs(vx) <= MAX_SPEED
        and abs(vy) <= MAX_SPEED
        and UNKNOWN <= pace <= MAX_SPEED
        and UNKNOWN <= facing < 256
    )
