"""The site's time, in Unix milliseconds, and the moment up to which its ticks are closed.

Any one clock may be wrong, the host's too. So the site's clock runs on steadily from its start,
and is set anew only when this machine's clock has stayed changed, or devices outvote it.
"""

import time
from collections.abc import Collection
from statistics import median_low

from host.live.store.record import Record
from host.watching import Entry

EARLIEST = 946_684_800_000  # a fix from before the year 2000 is set aside
AHEAD = 26 * 3_600_000  # no wrong time zone puts a clock further ahead than this
SKEW = 15_000  # by which stamps may lag, and be taken for merely late
TOLERANCE = 5000  # by which clocks may differ and still agree, since the network's delay varies
STEP_PATIENCE = 60_000  # for which this machine's clock must stay changed, to be believed
STEP_BACK = 10_000  # a smaller step back is waited out
OUTAGE = 5000  # the shortest that is told
LEASE = 3000  # a replay's hold ends this long after it was last renewed
QUORUM = 3  # devices, to overrule the host where they may only be late, or have been wrong


def now() -> int:
    """By this machine's clock."""
    return time.time_ns() // 1_000_000


def steady() -> int:
    """From some start. Nobody can set it, and unlike `time.monotonic` it runs on through sleep."""
    return time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) // 1_000_000


def site_now(record: Record) -> int:
    """By the site's clock, for a process that is not its host."""
    return now() + record.facts.clock_offset


class DeviceClock:
    """How far a device's stamps lead the site's clock. A delay lessens a lead, and never adds."""

    def __init__(self) -> None:
        self.steady_lead: int | None = None  # the last that held over several fixes
        self.is_steady = False  # whether it holds now
        self.last_stamp: int | None = None
        self.first_stamp = 0  # of the latest run of stamps with about one lead
        self._first_lead = self._lead = self._most = self._count = 0

    @property
    def lead(self) -> int | None:
        """The best guess. A backlog's old stamps do not lower it."""
        if self.last_stamp is None:
            return None
        return self._lead if self.steady_lead is None else max(self._lead, self.steady_lead)

    def observe(self, stamp: int, now: int) -> None:
        if stamp == self.last_stamp:
            return
        lead = stamp - now
        drift = abs(lead - self._first_lead)
        if self.last_stamp is None or stamp < self.last_stamp or drift > TOLERANCE:
            self.first_stamp, self._first_lead, self._most, self._count = stamp, lead, lead, 0
        self.last_stamp, self._lead, self._most = stamp, lead, max(lead, self._most)
        self._count += 1
        # A backlog's stamps run much faster than they arrive, and a wrong clock's do not.
        self.is_steady = self._count >= 3 and drift < (stamp - self.first_stamp) / 4
        if self.is_steady:
            self.steady_lead = self._most

    def agrees(self, lead: int) -> bool:
        own = self.lead
        return own is not None and abs(own - lead) <= TOLERANCE

    def site_stepped(self, step: int) -> None:
        self._first_lead -= step
        self._lead -= step
        self._most -= step
        if self.steady_lead is not None:
            self.steady_lead -= step


class SiteClock:
    def __init__(self, offset: int = 0) -> None:
        self._base = now() + offset - steady()
        self._machine_lead, self._since = -offset, steady() if offset else -STEP_PATIENCE

    def now(self) -> int:
        return steady() + self._base

    @property
    def offset(self) -> int:
        """From this machine's clock, to the second."""
        return round(self.now() - now(), -3)

    def steer(self, devices: Collection[DeviceClock], quorum: int = 1) -> int:
        """Step to the time that most devices agree with, and say by how much.

        The candidates are this machine's time, the site's own, and the devices' median. Of equals
        the first wins: the site's own, until this machine's has stayed changed for a while.
        """
        machine = now() - self.now()
        if abs(machine - self._machine_lead) > 500:
            self._machine_lead, self._since = machine, steady()
        leads = [device.steady_lead for device in devices if device.steady_lead is not None]
        median = median_low(leads) if leads else 0
        if abs(machine) <= 500 and -SKEW <= median <= TOLERANCE:
            return 0

        def votes(lead: int) -> int:
            return sum(device.agrees(lead) for device in devices)

        candidates = [machine, 0] if steady() - self._since >= STEP_PATIENCE else [0, machine]
        is_another = abs(median) > TOLERANCE and not -SKEW <= median - machine <= TOLERANCE
        if leads and is_another and votes(median) >= (quorum if median > machine else QUORUM):
            candidates.append(median)
        step = max(candidates, key=votes)
        self._base += step
        self._machine_lead -= step
        for device in devices:
            device.site_stepped(step)
        return step


def present(record: Record, lateness: int, time: int) -> int:
    """The first moment that is not closed. What people do is dated so, to take effect at once."""
    return _held(record, time - lateness) + 1


def hold(record: Record, time: int, wall: int) -> None:
    """Keep ticks after a time open, for a short while."""
    with record.transaction(durable=False):
        record.facts.held_at, record.facts.held_until = time, wall + LEASE


def close_ticks(record: Record, time: int, lateness: int) -> None:
    """Bring the fact `closed` up to date. It starts once the record holds more than a plan."""
    facts = record.facts
    closed, target = facts.closed, _held(record, time - lateness)
    if closed is None:
        begun = "SELECT 1 FROM entries WHERE kind NOT IN ('plan', 'bad_plan')"
        if record.span() or record.one(begun):
            facts.closed = target
    elif closed > time + STEP_BACK:
        facts.closed = target
        record.changed(target + 1)
    elif target > closed:
        facts.closed = target


def note_alive(record: Record, time: int, is_step: bool = False) -> None:
    """Enter an outage if the host has taken no input for a while, whatever the cause.

    A gap that is only a step of the site's clock is none, if there are fixes from within it.
    """
    alive, record.facts.alive = record.facts.alive, time
    if alive is None or abs(time - alive) > OUTAGE:
        record.accept(max(alive or 0, EARLIEST), time + AHEAD)
    if alive is None or record.facts.closed is None:
        return
    is_replaying_the_past = _held(record, alive) < alive - SKEW
    if time > alive + OUTAGE:
        was_heard = is_step and record.next_time(alive + OUTAGE) <= time + TOLERANCE
        if not (was_heard or is_replaying_the_past):
            record.add_entries([Entry(alive, "outage", None, {"until": time})])
    elif time < alive - OUTAGE:
        # Else those who were erased by the wrong clock would be refused until it was caught up.
        record.sql.execute("UPDATE subjects SET erased_until = ?1 WHERE erased_until > ?1", (time,))
        record.facts.keys += 1
        last = record.last_entry("outage")
        if last and last.details["until"] > time:  # it was a jump of the clock
            record.withdraw("outage", min(last.time - 1, time))


def _held(record: Record, time: int) -> int:
    return min(time, record.facts.held_at) if now() < record.facts.held_until else time
