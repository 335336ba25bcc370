"""What a running host remembers of one device: its holders, its allowance, and its clock."""

from collections import deque
from functools import cached_property

from edge.seal import Seal
from host.live import clock
from host.live.store.contacts import Contact
from host.live.store.record import Fix
from host.live.store.registry import Device, Holder
from host.wire import Boot

BURST = 100_000  # positions: more than a day's backlog at one a second
RATE = 200  # positions a second, once the burst is spent
HEARTBEAT = 60_000  # milliseconds between a device's heartbeats in the record, at least
LOW_BATTERY = 20  # percent: from here down each point is entered, and above it every fifth


class Sender:
    def __init__(self, device: Device, holders: list[Holder], contact: Contact | None) -> None:
        self.device = device
        self.holders = holders
        self.contact = contact or Contact(0)
        self.clock = clock.DeviceClock()
        self.doubtful: deque[Fix] = deque(maxlen=100)  # refused, as from before an erasure
        self.future: list[int] = []  # the times of its last few fixes, if far ahead
        self.boot: tuple[int, Boot] | None = None  # the latest, with its number
        self.allowance = float(BURST)
        self._refilled = 0
        self._battery: float | None = None  # these two as last entered in the record
        self._heartbeat = 0

    @cached_property
    def seal(self) -> Seal:
        return Seal(self.device.number, self.device.key)

    def may_send(self, now: int) -> bool:
        if self.allowance < BURST / 2:
            earned = max(now - self._refilled, 0) * RATE / 1000
            self.allowance = min(self.allowance + earned, BURST)
        self._refilled = now
        return self.allowance >= 1 or self.device.kind == "replay"

    def subject_at(self, time: int) -> int | None:
        """Who held the device at a time, unless that part of their history was erased."""
        for since, subject, erased_until in self.holders:
            if time >= since:
                return subject if time > erased_until else None
        return None

    def battery_changed(self, percent: float) -> bool:
        last = self._battery
        if last is None or abs(percent - last) >= (1 if min(percent, last) <= LOW_BATTERY else 5):
            self._battery = percent
            return True
        return False

    def heartbeat_due(self, now: int) -> bool:
        if 0 <= now - self._heartbeat < HEARTBEAT:
            return False
        self._heartbeat = now
        return True

    def forget_unstored(self) -> None:
        """After a failed commit, so that what the device sends again is taken as new."""
        self.boot, self._battery, self._heartbeat = None, None, 0

    def proved_live(self) -> list[Fix]:
        """Fixes that come as fast as they are made are no backlog from before an erasure.

        They only look so because its clock is slow, or the site's was fast.
        """
        if not self.clock.is_steady:
            return []
        live = [
            fix for fix in self.doubtful if fix.time + fix.clock_error >= self.clock.first_stamp
        ]
        self.doubtful.clear()
        return live

    def confirm_future(self, time: int) -> list[int]:
        """Of a fix that is set aside. Several in a row are no glitch: give those to use."""
        if time <= clock.EARLIEST:
            return []
        goes_on = self.future and 0 <= time - self.future[-1] < clock.AHEAD
        self.future = sorted({*self.future[-2:], time}) if goes_on else [time]
        return self.future if len(self.future) == 3 else []

    def clock_error(self) -> int:
        """What to take off its stamps. Those that lag may only be late, unless from long ago."""
        lead = self.clock.steady_lead
        if not self.clock.is_steady or lead is None:
            return self.contact.clock_error
        if lead > clock.TOLERANCE or self.clock.first_stamp < clock.EARLIEST:
            return -(-lead // 1000) * 1000  # rounded up, since delay lessens a lead
        return 0

    def clock_flag(self) -> str | None:
        if error := self.contact.clock_error:
            return "ahead" if error > 0 else "wrong"
        if not self.clock.is_steady:
            return "behind" if self.contact.clock == "behind" else None
        return "behind" if (self.clock.steady_lead or 0) < -clock.SKEW else None
