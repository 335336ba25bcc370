"""Judges what devices send, and commits it in groups. It has no socket, and is told the time."""

import json
from collections import Counter
from collections.abc import Callable

from edge.seal import header
from host import wire
from host.formats.receivers import from_compass
from host.live import clock, origin
from host.live.intake.batch import Batch
from host.live.intake.sender import Sender
from host.live.protocols.messages import Report, Unreadable
from host.live.site import Site
from host.live.store.contacts import Contact
from host.live.store.record import FOREVER, Fix
from host.live.store.registry import Device, Kind
from host.watching import Entry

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
    "outdated",
    "forged",
    "replayed",
    "too_fast",
    "not_stored",
)

_NO_FEEDBACK = wire.Feedback()


class Busy(Exception):
    """Nothing was taken, and the sender should try again later."""


class Intake:
    """Nothing may be acknowledged until the next `commit` has returned."""

    def __init__(self, site: Site, say: Callable[[str], None]) -> None:
        self.site, self.record, self.say = site, site.record, say
        self.counters = Counter(dict.fromkeys(COUNTERS, 0))
        self.senders: dict[int, Sender] = {}
        self.newest: dict[int, Fix] = {}  # by subject, for replies
        self.feedback: dict[int, wire.Feedback] = {}  # likewise
        self._phones: dict[str, Device] = {}  # by secret
        self.keys = self.record.facts.keys
        self._batch, self._withdrawals = Batch(), self.record.facts.withdrawals
        self._origin = origin.Keeper(site, say)
        self._contacts: dict[int, Contact] = {}
        self._contacts_stored = 0
        self._misdated: set[Sender] = set()
        self._held_back: list[Entry] = []
        self._advised: set[int] = set()
        self._airtime, self._least_every = wire.Airtime(), 0

    def refresh(self) -> None:
        """Notice devices that were revoked or handed over. Call it before a run of input."""
        if (keys := self.record.facts.keys) == self.keys:
            return
        self.keys, self._phones, self.newest, registry = keys, {}, {}, self.site.registry
        for number, sender in list(self.senders.items()):
            if registry.by_number(number):
                sender.holders = registry.holders(number)
            else:
                del self.senders[number]

    def phone(self, secret: str) -> Device | None:
        self.refresh()
        device = self._phones.get(secret) or self.site.registry.by_secret(secret)
        if device:
            self._phones[secret] = device
        return device

    def known_as(self, kind: Kind, alias: str) -> Device | None:
        self.refresh()
        return self.site.registry.by_alias(kind, alias)

    def count(self, cause: str) -> None:
        self.counters[cause] += 1

    # Boards

    def datagram(self, data: bytes, now: int) -> bytes | None:
        """Take a board's datagram, and give the reply to send after the commit."""
        try:
            return self._open(data, now)
        except wire.Refused as refusal:
            self.count(str(refusal))
            return None

    def _open(self, data: bytes, now: int) -> bytes | None:
        claim = header(data)
        if claim is None:
            raise wire.Refused("malformed")
        _, number, boot_number, _ = claim
        sender = self.senders.get(number)
        if sender is None and (device := self.site.registry.by_number(number)):
            sender = self._load(device)
        if sender is None or (kind := sender.device.kind) not in ("board", "replay"):
            raise wire.Refused("unknown_device")
        if not sender.may_send(now):
            raise wire.Refused("too_fast")
        old = self._boot(sender, boot_number)
        got = wire.receive(
            data, claim, sender.seal, old, now, kind == "replay", self._feedback(sender)
        )
        reply = got.reply if self._airtime.allows(sender.device.deployment, got, now) else None
        boot, frames = got.boot, got.frames
        if boot is None:
            return reply

        batch, scale = self._batch, (sender.device.unit, sender.device.origin)
        batch.boots[number, boot_number] = boot
        sender.boot = boot_number, boot
        sender.allowance -= len(frames) or 1
        for frame in frames:
            if (subject := sender.subject_at(frame[0])) is None:
                self.count("erased")
            else:
                batch.subjects[scale].append(subject)
                batch.frames[scale].append(frame)
        if kind == "board" and boot.clock == "stated" and sender.clock.last_stamp is None:
            sender.clock.observe(now, now)  # its receiver's time bears the site's out
        fault = boot.clock if boot.clock in ("wrong", "rollover") else None
        fixed = boot.latest or sender.contact.fixed
        contact = sender.contact._replace(heard=now, fixed=fixed, clock=fault)
        if kind == "board" and (got.health or got.entries):
            contact = self._take_news(sender, got, contact)
        self._hear(sender, contact)
        return reply

    def _take_news(self, sender: Sender, got: wire.Received, contact: Contact) -> Contact:
        for time, kind, details in got.entries:
            if kind == "sos":  # it is told at once, and of whoever holds the board now
                if cleared := self.record.last_entry("clear"):  # which must not end this one
                    time = max(time, cleared.time + 1)
                time = min(time, clock.present(self.record, self.site.lateness, contact.heard))
                self._batch.entries.append(Entry(time, kind, sender.holders[0].subject, details))
            else:
                self._batch.enter(sender, Entry(time, kind, None, details))
        if not got.health:
            return contact
        percent = got.health.get("battery")
        if percent is not None and sender.battery_changed(percent):
            self._batch.enter(sender, Entry(contact.heard, "battery", None, {"percent": percent}))
        return contact._replace(battery=percent, health=json.dumps(got.health))

    def _feedback(self, sender: Sender) -> wire.Feedback:
        feedback = self.feedback.get(sender.holders[0].subject, _NO_FEEDBACK)
        if (every := self.site.settings.every) is None:
            return feedback
        if wire.takes_turns(sender.device.deployment):
            every = max(every, self._least_every)
        return feedback._replace(every=every)

    def _boot(self, sender: Sender, boot_number: int) -> wire.Boot | None:
        if sender.boot and sender.boot[0] == boot_number:
            return sender.boot[1]
        key = sender.device.number, boot_number
        return self._batch.boots.get(key) or self.site.contacts.boot(*key)

    # Phones

    def report(self, device: Device, parse: Callable[[], Report], now: int) -> None:
        """Take a phone's message. One that holds no usable fix is counted, and is no error."""
        sender = self.senders.get(device.number) or self._load(device)
        if not sender.may_send(now):
            self.count("too_fast")
            raise Busy("this device is sending too fast")
        sender.allowance -= 1
        contact = sender.contact._replace(heard=now)
        try:
            report = parse()
        except ValueError as error:
            self.count("malformed")
            if isinstance(error, Unreadable) and device.number not in self._advised:
                self._advised.add(device.number)
                self.say(f"{self._whose(sender)} cannot be read, since {error}.")
            return self._hear(sender, contact)

        contact, time = self._take_fix(sender, report, contact)
        if not report.is_live:
            if time is None:
                return None
            contact = contact._replace(heard=max(sender.contact.heard, min(time, now)))
        if report.alarm:
            self._raise_alarm(sender, report, now)
        if time is None and sender.heartbeat_due(now):
            self._batch.enter(sender, Entry(now, "heartbeat", None, {}))
        is_news = time is None or time >= (contact.fixed or time)
        if report.battery is not None and report.battery <= 100 and is_news:
            contact = contact._replace(battery=report.battery)
            if sender.battery_changed(percent := round(report.battery)):
                told = now if time is None else min(time, now)
                self._batch.enter(sender, Entry(told, "battery", None, {"percent": percent}))
        self._hear(sender, contact)

    def _take_fix(
        self, sender: Sender, report: Report, contact: Contact
    ) -> tuple[Contact, int | None]:
        """Also give its time, if it is a fresh one that can be used."""
        lat, lon, now = report.lat, report.lon, contact.heard
        if lat is None or lon is None:
            self.count("no_position")
            return contact, None
        if abs(lat) > 90 or abs(lon) > 180 or lat == lon == 0:  # a receiver with no fix says 0, 0
            self.count("bad_position")
            return contact, None
        stamp, error, rolled_over = now, 0, False
        if report.time is not None:
            rolled_over = abs(report.time + wire.GPS_ERA - now) < DAY
            stamp, error = report.time + wire.GPS_ERA * rolled_over, contact.clock_error
            if error and self._is_mended(sender, report, now):
                contact, error = contact._replace(clock_error=0), 0
                sender.clock = clock.DeviceClock()
            sender.clock.observe(stamp, now)
            if abs(sender.clock_error() - error) > clock.TOLERANCE:
                self._misdated.add(sender)
        time = stamp - error
        set_aside = not clock.EARLIEST < time <= now + clock.AHEAD
        subject = sender.subject_at(now if set_aside else time)
        holder = sender.holders[0].subject if subject is None else subject
        course = None if report.course is None or report.course > 360 else report.course
        course = None if course is None else from_compass(course)
        accuracy, speed = report.accuracy or None, report.speed
        fix = Fix(time, holder, lat, lon, accuracy, speed, course, error, set_aside)
        if subject is not None:
            self._batch.fixes.append(fix)
        elif (contact.fixed or 0) < time < now - clock.SKEW:
            sender.doubtful.append(fix)
        if sender.doubtful:
            self._batch.fixes += sender.proved_live()
        if subject is None:
            self.count("erased")
            return contact, None

        if set_aside:
            self.count("bad_time")
            self._batch.confirmed += sender.confirm_future(time)
            return contact._replace(clock="wrong"), None
        sender.future = []
        flag = "rollover" if rolled_over else sender.clock_flag()
        newest = contact.fixed or -FOREVER
        if time <= newest <= now + clock.SKEW:
            return contact._replace(clock=flag), None if time == newest else time
        self.newest[holder] = fix
        return contact._replace(fixed=time, clock=flag, speed=speed, accuracy=accuracy), time

    def _is_mended(self, sender: Sender, report: Report, now: int) -> bool:
        """A clock that was ahead has been put right if a new fix is on time but out of order."""
        stamp, contact = report.time or 0, sender.contact
        goes_back = stamp - contact.clock_error <= (contact.fixed or 0)
        newest = self.newest.get(sender.holders[0].subject)
        is_repeat = newest is not None and (newest.lat, newest.lon) == (report.lat, report.lon)
        return goes_back and abs(stamp - now) <= clock.TOLERANCE and not is_repeat

    def _raise_alarm(self, sender: Sender, report: Report, now: int) -> None:
        assert report.alarm
        time = clock.present(self.record, self.site.lateness, now)
        details = {"text": report.text} if report.text else {}
        self._batch.entries.append(Entry(time, report.alarm, sender.holders[0].subject, details))

    # Both

    def commit(self, now: int, move_clock: bool = True) -> None:
        """Make all input so far durable, or else raise and forget it."""
        batch, self._batch = self._batch, Batch()
        # News of contacts can wait, and waits longer when there is much of it.
        store_contacts = abs(now - self._contacts_stored) >= len(self._contacts)
        try:
            with self.record.transaction(durable=bool(batch.fixes or batch.boots or batch.entries)):
                stored = self._store(batch)
                if store_contacts:
                    self.site.contacts.store(self._contacts)
                if move_clock:
                    self._correct_clocks()
                    self._origin.review()
                    clock.close_ticks(self.record, now, self.site.lateness)
        except BaseException:
            self.counters["not_stored"] += batch.positions
            self._origin = origin.Keeper(self.site, self.say)
            for sender in self.senders.values():
                sender.forget_unstored()
            self._hold_back([entry for entry in batch.entries if entry.kind == "sos"])
            raise
        self.counters["stored"] += stored
        self.counters["duplicate"] += batch.positions - stored
        if store_contacts:
            self._contacts, self._contacts_stored = {}, now

    def _hold_back(self, alarms: list[Entry]) -> None:
        """Some apps never send an SOS again, so one that could not be stored waits for room."""
        for entry in alarms:
            if entry.subject is not None and entry not in self._held_back:
                name = self.site.registry.numbered(entry.subject).name
                self.say(f"SOS from {name}. It cannot be stored yet, so it is told only here.")
        self._batch.entries, self._held_back = list(alarms), alarms

    def _store(self, batch: Batch) -> int:
        self._origin.notice(batch.fixes)
        withdrawals = self.record.facts.withdrawals
        mark = self.record.mark() if withdrawals != self._withdrawals else None
        stored = batch.store(self.site)
        if mark is not None:  # an erasure may have overtaken the batch
            self.site.registry.drop_erased(batch.earliest, mark)
            self._withdrawals = withdrawals
        return stored

    def _correct_clocks(self) -> None:
        """A fix cannot come early, so a steady lead is a wrong clock, if others bear that out."""
        if not self._misdated or not any(one.clock.agrees(0) for one in self.senders.values()):
            return
        for sender in self._misdated:
            old, new, stamps = sender.contact.clock_error, sender.clock_error(), sender.clock
            if abs(new - old) > clock.TOLERANCE and stamps.last_stamp is not None:
                first, last = stamps.first_stamp - old, stamps.last_stamp - old
                self.record.redate(sender.holders[0].subject, first, last, old, new)
                sender.contact = sender.contact._replace(clock_error=new, fixed=last + old - new)
                self._contacts[sender.device.number] = sender.contact
                self.site.contacts.store({sender.device.number: sender.contact})
        self._misdated.clear()

    def _load(self, device: Device) -> Sender:
        number = device.number
        if wire.takes_turns(device.deployment):
            self._least_every = wire.least_interval(
                b.deployment for b in self.site.registry.boards()
            )
        contact = self._contacts.get(number) or self.site.contacts.of(number)
        self.senders[number] = Sender(device, self.site.registry.holders(number), contact)
        return self.senders[number]

    def _hear(self, sender: Sender, contact: Contact) -> None:
        if contact.clock and contact.clock != sender.contact.clock:
            self.say(f"The clock of {self._whose(sender)}: {contact.clock}.")
        sender.contact = self._contacts[sender.device.number] = contact

    def _whose(self, sender: Sender) -> str:
        return f"{self.site.registry.holder(sender.device.number).name}'s {sender.device.kind}"
