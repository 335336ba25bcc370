"""The host's end of the wire, with no I/O: a sealed report in; frames, entries and a reply out."""

import json
import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgpack

from edge import reporter
from edge.airtime import Budget
from edge.clock import difference
from edge.cues import TICK_MASK
from edge.seal import REPLY, REPORT, Seal
from host.frames import is_frame, padded
from host.watching import EntryKind

HEALTH = "battery", "satellites", "receiver", "errors", "resets"  # each -1 if unknown

GPS_ERA = 1024 * 7 * 86_400_000  # a receiver's count of weeks rolls over after this
MAX_SKEW = 5000  # a stated time further than this from the host's is not believed
MAX_DRIFT = 0.001  # of a board's clock
MAX_DELAY = 300_000  # a longer one means that the board's clock stood still
_DAY = 86_400_000
_STALE = 30_000  # a status with no newer frame than this is a heartbeat
_MAX_ACTIVITY = 32  # bytes of its name
_RECEIVER = {  # by the states of `edge.loop`
    0: "its GPS receiver is silent: check the wiring",
    1: "its GPS receiver is garbled: trying other baud rates",
    2: "no GPS fix",
}

Deployment = Mapping[str, Any]  # what `deploy` notes of a board: its turn, slot, radio and carrier
Said = tuple[int, EntryKind, dict[str, Any]]


class Boot(NamedTuple):
    """All that the host keeps about one boot of one device. Times are Unix milliseconds."""

    counter: int  # of the newest report
    tick: int  # the latest that the device stated ...
    time: int  # ... and when that was
    clock: str  # "stated", "rollover" (stated, then mended), "arrival" or "wrong" (so by arrival)
    in_order: int | None = None  # the time up to which no frame is missing
    latest: int | None = None  # the time of the newest frame
    sos: int = -1  # the tick of the latest
    notes: int = 0  # the number of the next


class Feedback(NamedTuple):
    """What a reply tells the wearer."""

    team_size: int = 0
    activity: str = ""
    separated: bool = False
    recalled: bool = False
    every: int | None = None  # seconds between frames, if not as deployed


class Received(NamedTuple):
    """Keep all of it or none, and only then reply."""

    boot: Boot | None
    frames: list[list[int]]  # with Unix times. One that was ahead of its turn comes again.
    entries: list[Said]
    health: dict[str, int] | None
    reply: bytes
    urgent: bool = False


class Refused(Exception):
    """A datagram that gets no reply: "forged", "replayed", "malformed" or "outdated"."""


def receive(
    datagram: bytes,
    header: tuple[int, int, int, int],
    seal: Seal,
    boot: Boot | None,
    now: int,
    trust_clock: bool = False,
    feedback: Feedback = Feedback(),  # noqa: B008 (it is immutable)
) -> Received:
    """Open a datagram with the seal and the boot that its header names.

    With `trust_clock`, as for a replayed recording, any time that the device states is believed.
    """
    kind, _, boot_number, counter = header
    if kind < REPORT:
        raise Refused("outdated")
    body = seal.open(datagram)
    if body is None or kind != REPORT:
        raise Refused("forged")
    if boot and difference(counter, boot.counter) <= 0:
        raise Refused("replayed")
    keyed, frames = _unpack(body)

    health = None
    if status := keyed.get(reporter.STATUS):
        boot = _set_clock(boot, status, now, trust_clock)
        stated = zip(("dropped", *HEALTH), status[3:], strict=True)
        health = {name: value for name, value in stated if value >= 0}
    if boot is None:
        reply = _reply(-1, 0, reporter.SEND_STATUS, feedback)
        return Received(None, [], [], None, seal.close(REPLY, boot_number, counter, reply))

    last = frames[-1][0] if frames else -1
    boot, fresh = _date_frames(boot, counter, frames, keyed.get(reporter.NEWEST))
    entries: list[Said] = []
    if keyed:
        boot = _read_entries(boot, keyed, entries)
        if health and (boot.latest is None or now - boot.latest > _STALE):
            entries.append((now, "heartbeat", {}))
    sealed = seal.close(REPLY, boot_number, counter, _reply(last, boot.notes, 0, feedback))
    return Received(boot, fresh, entries, health, sealed, reporter.SOS in keyed)


def describe_health(health: Mapping[str, int]) -> str:
    counts = {
        "satellites": "{} satellites",
        "errors": "{} bad sentences",
        "resets": "{} resets",
        "dropped": "{} frames dropped",
    }
    parts = [_RECEIVER.get(health.get("receiver", -1))]
    parts += [text.format(health[name]) for name, text in counts.items() if health.get(name)]
    return ", ".join(filter(None, parts))


class Airtime:
    """Keeps the host's replies within the duty cycle of the radio that its boards share."""

    def __init__(self) -> None:
        self._budget: Budget | None = None

    def allows(self, deployment: Deployment | None, received: Received, now: int) -> bool:
        if not (deployment and deployment.get("radio")):
            return True
        self._budget = self._budget or Budget(*deployment["radio"])
        if is_allowed := self._budget.allows(now & TICK_MASK, received.urgent):
            self._budget.spend(len(received.reply))
        return is_allowed


def takes_turns(deployment: Deployment | None) -> bool:
    return bool(deployment and deployment.get("slot"))


def least_interval(deployments: Iterable[Deployment | None]) -> int:
    """The seconds that hold every turn on the shared channel."""
    ends = [(one["turn"] + 1) * one["slot"] for one in deployments if one and one.get("slot")]
    return int(-(-max(ends, default=0) // 1000))


def _reply(last: int, notes: int, flags: int, feedback: Feedback) -> bytes:
    size, activity, separated, recalled, every = feedback
    flags |= separated * reporter.SEPARATED | recalled * reporter.RECALLED
    interval = reporter.AS_DEPLOYED if every is None else every
    name = activity.encode()[:_MAX_ACTIVITY].decode(errors="ignore").encode()
    return (
        struct.pack(reporter.REPLY_FORMAT, last, notes & 255, flags, min(size, 255), interval)
        + name
    )


def _date_frames(
    boot: Boot, counter: int, frames: list[list[int]], newest: list[int] | None
) -> tuple[Boot, list[list[int]]]:
    _, tick, time, clock, in_order, latest, *rest = boot
    fresh = []
    for frame in frames:
        frame[0] = time + difference(frame[0], tick)
        if in_order is None or frame[0] > in_order:
            in_order = frame[0]
            latest = in_order if latest is None else max(latest, in_order)
            fresh.append(padded(frame))
    if newest:
        newest[0] = time + difference(newest[0], tick)
        if latest is None or newest[0] > latest:
            latest = newest[0]
            fresh.append(padded(newest))
    return Boot(counter, tick, time, clock, in_order, latest, *rest), fresh


def _read_entries(boot: Boot, keyed: dict[int, Any], entries: list[Said]) -> Boot:
    def when(tick: int) -> int:
        return boot.time + difference(tick, boot.tick)

    if (sos := keyed.get(reporter.SOS, boot.sos)) != boot.sos:
        entries.append((when(sos), "sos", {}))
    first, *notes = keyed.get(reporter.NOTES) or [0]
    for number, (tick, text) in enumerate(zip(notes[::2], notes[1::2], strict=True), first):
        if number >= boot.notes:
            entries.append((when(tick), "note", _note(text.decode(errors="replace"))))
    return boot._replace(sos=sos, notes=max(boot.notes, first + len(notes) // 2))


def _note(text: str) -> dict[str, Any]:
    """One that was cut short, or that holds a NaN, is kept as text."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return {"text": text.removeprefix('"')}
    match value:
        case dict():
            return {"values": value}
        case [str() as behaviour, str() as change]:
            return {"behaviour": behaviour, "change": change}
    return {"text": str(value)}


def _set_clock(old: Boot | None, status: list[int], now: int, trust: bool) -> Boot:
    tick, day, time_of_day = status[:3]
    time, clock = now, "arrival"
    if time_of_day >= 0:
        time, clock = _believe(day * _DAY + time_of_day, now, trust)
    if old is None:
        return Boot(0, tick, time, clock)
    if old.latest is None:
        return old._replace(tick=tick, time=time, clock=clock)

    change = difference(time - tick, old.time - old.tick)
    if clock in ("arrival", "wrong") and abs(change) < MAX_DELAY:
        # A delay only ever makes a statement look later, so follow no faster than clocks drift.
        allowed = min(change, int(max(time - change - old.time, 0) * MAX_DRIFT))
        if old.latest != old.in_order:  # that frame will come again, and must get the same time
            allowed = 0
        time, change = time - change + allowed, allowed
    in_order = None if old.in_order is None else old.in_order + change
    return old._replace(
        tick=tick, time=time, clock=clock, in_order=in_order, latest=old.latest + change
    )


def _believe(stated: int, now: int, trust: bool) -> tuple[int, str]:
    if trust or abs(stated - now) <= MAX_SKEW:
        return stated, "stated"
    mended = stated + round((now - stated) / GPS_ERA) * GPS_ERA
    return (mended, "rollover") if abs(mended - now) <= MAX_SKEW else (now, "wrong")


def _unpack(body: bytes) -> tuple[dict[int, Any], list[list[int]]]:
    try:
        keyed, *frames = msgpack.unpackb(body, strict_map_key=False)
    except (ValueError, TypeError) as error:
        raise Refused("malformed") from error
    if type(keyed) is not dict or not all(map(is_frame, frames)):
        raise Refused("malformed")
    if keyed and not all(key in _CHECKS and _CHECKS[key](keyed[key]) for key in keyed):
        raise Refused("malformed")
    return keyed, frames


def _is_count(value: Any) -> bool:
    return type(value) is int and abs(value) <= TICK_MASK


def _is_status(status: Any) -> bool:
    is_whole = type(status) is list and len(status) == 4 + len(HEALTH)
    return is_whole and all(map(_is_count, status))


def _are_notes(notes: Any) -> bool:
    if type(notes) is not list or len(notes) % 2 == 0:
        return False
    return all(map(_is_count, notes[:1] + notes[1::2])) and set(map(type, notes[2::2])) == {bytes}


_CHECKS = {
    reporter.STATUS: _is_status,
    reporter.SOS: _is_count,
    reporter.NOTES: _are_notes,
    reporter.NEWEST: is_frame,
}
