"""What a running host remembers of one device: its holders, its allowance, and its clock."""

from functools import cached_property

from edge.seal import Seal
from host.live.store.record import Contact
from host.live.store.registry import Device, Holder
from host.wire import Boot

BURST = 100_000  # positions: more than a day's backlog at one a second
RATE = 200  # positions a second, once the burst is spent
SKEW = 15_000  # milliseconds by which a phone's clock may be out before it is flagged
_STEADY = 3  # fixes in a row with one lag, which a backlog would have been catching up


class Sender:
    def __init__(self, device: Device, holders: list[Holder], contact: Contact | None) -> None:
        self.device = device
        self.holders = holders
        self.contact = contact or Contact(0)
        self.boot: tuple[int, Boot] | None = None  # the latest, with its number
        self.allowance = float(BURST)
        self._refilled = self._lag = self._steady = 0

    @cached_property
    def seal(self) -> Seal:
        return Seal(self.device.number, self.device.key)

    def may_send(self, now: int) -> bool:
        if self.allowance < BURST / 2:
            self.allowance = min(self.allowance + (now - self._refilled) * RATE / 1000, BURST)
        self._refilled = now
        return self.allowance >= 1 or self.device.kind == "replay"

    def subject_at(self, time: int) -> int | None:
        """Who held the device at a time, unless that part of their history was erased."""
        for since, subject, erased_until in self.holders:
            if time >= since:
                return subject if time > erased_until else None
        return None

    def judge_clock(self, time: int, now: int) -> str | None:
        """What the stamp of a phone's fix shows to be wrong with its clock."""
        lag, step = now - time, time - (self.contact.fixed or time)
        if step < 0 or time == self.contact.fixed:
            return self.contact.clock
        self._steady = self._steady + 1 if abs(lag - self._lag) < step / 2 else 1
        self._lag = lag
        if lag < -SKEW:
            return "ahead"
        return "behind" if lag > SKEW and self._steady >= _STEADY else None
