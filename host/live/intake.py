"""Judges what devices send, and commits it in groups. It has no socket and no clock."""

from collections import Counter
from collections.abc import Callable

from edge.seal import header
from host import wire
from host.formats.projection import to_metres
from host.live import clock
from host.live.inputs.report import Report
from host.live.sender import Sender
from host.live.site import Site
from host.live.store.record import Contact, Row
from host.live.store.registry import Device

AHEAD = 15 * 60_000  # a position stamped further in the future than this is set aside
EARLIEST = 946_684_800_000  # and so is one before the year 2000
FURTHEST = 1e8  # metres from the origin, on a projection that stretches the far side of the Earth
DAY = 86_400_000
COUNTERS = (
    "stored",
    "duplicate",
    "no_position",
    "bad_position",
    "bad_time",
    "erased",
    "malformed",
    "unknown_device",
    "forged",
    "replayed",
    "too_fast",
    "not_stored",
)
_NO_CUES = (None,) * 6


class Busy(Exception):
    """Nothing was taken, and the sender should try again later."""


class Intake:
    """Nothing may be acknowledged until the next `commit` has returned."""

    def __init__(self, site: Site, say: Callable[[str], None]) -> None:
        self.site, self.record, self.say = site, site.record, say
        self.counters = Counter(dict.fromkeys(COUNTERS, 0))
        self._origin = site.origin
        self._settled = False
        self._keys = self.record.fact("keys")
        self._senders: dict[int, Sender] = {}
        self._rows: list[Row] = []
        self._boots: dict[tuple[int, int], wire.Boot] = {}
        self._contacts: dict[int, Contact] = {}
        self._contacts_kept = 0

    def refresh(self) -> None:
        """Notice devices that were revoked or handed over. Call it before a run of input."""
        if (keys := self.record.fact("keys")) != self._keys:
            self._keys = keys
            self._senders.clear()

    def datagram(self, data: bytes, now: int) -> bytes | None:
        """Take a board's datagram, and give the reply to send after the commit."""
        try:
            return self._open(data, now)
        except wire.Refused as refusal:
            self.count(str(refusal))
            return None

    def report(self, device: Device, parse: Callable[[], Report], now: int) -> None:
        """Take a phone's message. One that holds no usable fix is counted, and is no error."""
        self.refresh()
        sender = self._senders.get(device.number) or self._load(device)
        if not sender.may_send(now):
            self.count("too_fast")
            raise Busy("this device is sending too fast")
        contact = sender.contact._replace(heard=now)
        try:
            report = parse()
        except ValueError:
            self.count("malformed")
        else:
            if report.battery is not None:
                contact = contact._replace(battery=report.battery)
            contact = self._take(sender, report, contact)
        self._hear(sender, contact)

    def commit(self, now: int, move_clock: bool = True) -> None:
        """Make all input so far durable, or else raise and forget it."""
        rows, boots, self._rows, self._boots = self._rows, self._boots, [], {}
        # News of contacts can wait, and waits longer when there is much of it.
        keep_contacts = now - self._contacts_kept >= len(self._contacts)
        try:
            with self.record.transaction(durable=bool(rows or boots)):
                stored = self.record.add(rows)
                self.record.keep_boots(boots)
                if keep_contacts:
                    self.record.keep_contacts(self._contacts.items())
                if move_clock:
                    clock.move(self.record, now, round(self.site.settings.lateness * 1000))
        except BaseException:
            self.counters["not_stored"] += len(rows)
            for number, _ in boots:
                if number in self._senders:
                    self._senders[number].boot = None
            raise
        self.counters.update(stored=stored, duplicate=len(rows) - stored)
        if keep_contacts:
            self._contacts, self._contacts_kept = {}, now

    def count(self, cause: str) -> None:
        self.counters[cause] += 1

    def _open(self, data: bytes, now: int) -> bytes:
        claim = header(data)
        if claim is None:
            raise wire.Refused("malformed")
        _, number, boot_number, _ = claim
        sender = self._senders.get(number)
        if sender is None and (device := self.site.registry.by_number(number)):
            sender = self._load(device)
        if sender is None or (kind := sender.device.kind) not in ("board", "replay"):
            raise wire.Refused("unknown_device")
        if not sender.may_send(now):
            raise wire.Refused("too_fast")
        old = self._boot(sender, boot_number)
        boot, frames, reply = wire.receive(data, claim, sender.seal, old, now, kind == "replay")
        if boot is None:
            return reply

        self._boots[number, boot_number] = boot
        sender.boot = boot_number, boot
        sender.allowance -= len(frames) or 1
        for frame in frames:
            if frame[0] > now + AHEAD and kind != "replay":
                self.count("bad_time")
            elif (subject := sender.subject_at(frame[0])) is None:
                self.count("erased")
            else:
                self._rows.append((subject, sender.device.unit, *frame))
        fault = boot.clock if boot.clock in ("wrong", "rollover") else None
        self._hear(sender, Contact(now, boot.latest or sender.contact.fixed, fault))
        return reply

    def _take(self, sender: Sender, report: Report, contact: Contact) -> Contact:
        lat, lon, now = report.lat, report.lon, contact.heard
        time = now if report.time is None else report.time
        if lat is None or lon is None:
            self.count("no_position")
            return contact
        if abs(lat) > 90 or abs(lon) > 180 or lat == lon == 0:  # a receiver with no fix says 0, 0
            self.count("bad_position")
            return contact
        rolled_over = abs(time + wire.GPS_ERA - now) < DAY
        time += wire.GPS_ERA * rolled_over
        if not EARLIEST < time <= now + AHEAD:
            self.count("bad_time")
            return contact._replace(clock="wrong")
        if not self._settled or self._origin is None:
            self.site.settle(on_earth=True)
            self._origin, self._settled = self.site.place(lat, lon), True
        x, y = to_metres(lat, lon, self._origin)
        if not abs(x) + abs(y) < FURTHEST:
            self.count("bad_position")
            return contact
        if (subject := sender.subject_at(time)) is None:
            self.count("erased")
            return contact

        self._rows.append((subject, 1, time, x, y, *_NO_CUES))
        sender.allowance -= 1
        contact = contact._replace(
            clock="rollover" if rolled_over else sender.judge_clock(time, now)
        )
        if time < (contact.fixed or time):
            return contact
        return contact._replace(fixed=time, speed=report.speed, accuracy=report.accuracy)

    def _load(self, device: Device) -> Sender:
        number = device.number
        contact = self._contacts.get(number) or self.record.contact(number)
        self._senders[number] = Sender(device, self.site.registry.holders(number), contact)
        return self._senders[number]

    def _boot(self, sender: Sender, boot_number: int) -> wire.Boot | None:
        if sender.boot and sender.boot[0] == boot_number:
            return sender.boot[1]
        key = sender.device.number, boot_number
        return self._boots.get(key) or self.record.boot(*key)

    def _hear(self, sender: Sender, contact: Contact) -> None:
        if contact.clock and contact.clock != sender.contact.clock:
            holder = self.site.registry.subjects(sender.holders[0].subject)[0]
            self.say(f"The clock of {holder.name}'s {sender.device.kind}: {contact.clock}.")
        sender.contact = self._contacts[sender.device.number] = contact
