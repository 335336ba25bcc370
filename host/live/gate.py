"""Runs the intake on an event loop, and holds each acknowledgement back until its commit."""

import asyncio
import sqlite3
from collections.abc import Callable
from typing import Any

from host.live import clock
from host.live.inputs.report import Report
from host.live.intake import Busy, Intake
from host.live.store.registry import Device

GATHER = 0.01  # seconds that datagrams wait for others to share their commit
ENOUGH = 1000  # datagrams, which need wait for no more
PULSE = 0.1  # seconds between moves of the site's time
GRACE = 4000  # milliseconds that ticks stay open after a restart, while boards send again

Send = Callable[[bytes, Any], object]


class Gate:
    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.fault: str | None = None  # why the latest input could not be stored
        self._replies: list[tuple[Send, bytes, Any]] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._timer: asyncio.TimerHandle | None = None
        has_boards = intake.record.one("SELECT 1 FROM devices WHERE kind = 'board'")
        self._grace_ends = clock.now() + GRACE if has_boards else 0

    def datagrams(self, arrivals: list[tuple[bytes, Any]], send: Send) -> None:
        """Take datagrams with their senders' addresses. Each reply goes to `send` with one."""
        now = clock.now()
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
            self.intake.report(device, parse, clock.now())
        except sqlite3.Error as error:
            raise Busy(self._fail(error)) from error

    async def report(self, device: Device, parse: Callable[[], Report]) -> None:
        """Return once a phone's message is durable, or raise Busy."""
        self.take(device, parse)
        loop = asyncio.get_running_loop()
        if not self._waiters:
            loop.call_soon(self.flush)  # a phone sends its backlog one by one, so it never waits
        self._waiters.append(waiter := loop.create_future())
        await waiter

    async def keep_time(self) -> None:
        while True:
            await asyncio.sleep(PULSE)
            self.flush(move_clock=clock.now() >= self._grace_ends)

    def flush(self, move_clock: bool = False) -> None:
        replies, waiters, self._replies, self._waiters = self._replies, self._waiters, [], []
        if self._timer:
            self._timer.cancel()
            self._timer = None
        waiters = [waiter for waiter in waiters if not waiter.cancelled()]
        stored = self.intake.counters["stored"]
        try:
            self.intake.commit(clock.now(), move_clock)
        except sqlite3.Error as error:
            for waiter in waiters:
                waiter.set_exception(Busy(f"cannot store positions: {error}"))
            self._fail(error)
            return
        if self.fault and self.intake.counters["stored"] > stored:
            self.fault = None
            self.intake.say("Positions are being stored again.")
        for waiter in waiters:
            waiter.set_result(None)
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
