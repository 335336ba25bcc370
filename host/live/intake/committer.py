"""Runs the intake on an event loop, and holds each acknowledgement back until its commit."""

import asyncio
import sqlite3
from collections.abc import Callable
from itertools import count
from typing import Any

from host.live import clock
from host.live.intake.intake import Busy, Intake
from host.live.protocols.messages import Report
from host.live.store.registry import Device

GATHER = 0.01  # seconds that datagrams wait for others to share their commit
ENOUGH = 1000  # datagrams, which need wait for no more
LOCK_PATIENCE = 2.0  # seconds to wait for a command that is writing, before input is refused
STEER_EVERY = 5  # pulses
PULSE = 0.1  # seconds between moves of the site's time
GRACE = 4000  # milliseconds that ticks stay open after a restart, while boards send again

Waiter = Callable[[Busy | None], None]  # is told why the commit failed, if it did
Send = Callable[[bytes, Any], object]


class Committer:
    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.fault: str | None = None  # why the latest input could not be stored
        self._replies: list[tuple[Send, bytes, Any]] = []
        self._waiters: list[Waiter] = []
        self._timer: asyncio.TimerHandle | None = None
        self._refused_input = False
        self.clock = clock.SiteClock(intake.record.facts.clock_offset)
        self._is_step = False
        intake.record.wait_for_writers(LOCK_PATIENCE)
        has_boards = intake.record.one("SELECT 1 FROM devices WHERE kind = 'board'")
        self._grace_ends = clock.steady() + GRACE if has_boards else 0

    def datagrams(self, arrivals: list[tuple[bytes, Any]], send: Send) -> None:
        """Take datagrams with their senders' addresses. Each reply goes to `send` with one."""
        now = self.clock.now()
        self.intake.refresh()
        for data, address in arrivals:
            if reply := self.intake.datagram(data, now):
                self._replies.append((send, reply, address))
        if len(self._replies) >= ENOUGH:
            self.flush()
        elif self._replies and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER, self.flush)

    def take(self, device: Device, parse: Callable[[], Report]) -> None:
        try:
            self.intake.report(device, parse, self.clock.now())
        except sqlite3.Error as error:
            raise Busy(self._fail(error)) from error

    def after_commit(self, waiter: Waiter) -> None:
        if not self._waiters:
            # At once, since a phone sends its backlog one by one.
            asyncio.get_running_loop().call_soon(self.flush)
        self._waiters.append(waiter)

    async def report(self, device: Device, parse: Callable[[], Report]) -> None:
        """Return once a phone's message is durable, or raise Busy."""
        self.take(device, parse)
        outcome: asyncio.Queue[Busy | None] = asyncio.Queue()
        self.after_commit(outcome.put_nowait)
        if refusal := await outcome.get():
            raise refusal

    async def keep_time(self) -> None:
        for pulse in count():
            self.pulse(steer=pulse % STEER_EVERY == 0)
            await asyncio.sleep(PULSE)

    def pulse(self, steer: bool = True) -> None:
        try:
            self._note_time(steer)
        except sqlite3.Error as error:
            self._fail(error)
        else:
            self.flush(move_clock=clock.steady() >= self._grace_ends)

    def _note_time(self, steer: bool) -> None:
        record, senders = self.intake.record, self.intake.senders.values()
        if steer:
            # Once a phone has been corrected, its word alone no longer outweighs the host's.
            quorum = clock.QUORUM if any(one.contact.clock_error for one in senders) else 1
            step = self.clock.steer([one.clock for one in senders], quorum)
            self._is_step |= step != 0
            if step and self.clock.offset:
                way = "slow" if self.clock.offset > 0 else "fast"
                self.intake.say(
                    f"This machine's clock is {abs(self.clock.offset) // 1000:,} s {way}"
                    " by the devices' clocks, so the site goes by theirs."
                )
        if not self._refused_input:  # which counts as an outage, once it is over
            with record.transaction(durable=False):
                record.facts.clock_offset = self.clock.offset
                clock.note_alive(record, self.clock.now(), self._is_step)
            self._is_step = False

    def flush(self, move_clock: bool = False) -> None:
        replies, waiters, self._replies, self._waiters = self._replies, self._waiters, [], []
        if self._timer:
            self._timer.cancel()
            self._timer = None
        try:
            self.intake.commit(self.clock.now(), move_clock)
        except sqlite3.Error as error:
            for waiter in waiters:
                waiter(Busy(f"cannot store positions: {error}"))
            self._refused_input |= bool(waiters or replies)
            self._fail(error)
            return
        if self.fault and (waiters or replies or not self._refused_input):
            self.fault, self._refused_input = None, False
            self.intake.say("Positions are being stored again.")
        for waiter in waiters:
            waiter(None)
        for send, reply, address in replies:
            try:  # noqa: SIM105 (this is the hot path)
                send(reply, address)
            except OSError:
                pass  # the device will ask again

    def _fail(self, error: sqlite3.Error) -> str:
        if self.fault is None:
            self.intake.say(
                f"Cannot write {self.intake.record.path}: {error}. If the disk is full, make room."
                " Until then input is refused, and devices keep it."
            )
        self.fault = f"cannot store positions: {error}"
        return self.fault
