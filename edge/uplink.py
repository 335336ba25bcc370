"""Reporters on one link. No call here waits for the host."""

from edge import TYPE_CHECKING, clock, const

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from edge.airtime import Sleep
    from edge.reporter import Reporter

    class Radio(Protocol):
        """Any radio. It may lose, repeat, delay and reorder datagrams.

        It may also have `reset()`, for when replies stop, and `power(on)`, to sleep between turns.
        """

        def send(self, datagram: bytes) -> None: ...

        def receive(self) -> bytes | None: ...


_MASK = const(0x3FFFFFFF)
_REPLIES_A_POLL = const(8)  # so that a flood cannot hold up the caller's loop
_RESET_AFTER = const(30000)  # with no reply
_SOON = const(200)
_LATER = const(2000)
_LINKED = const(3)  # fewer unanswered reports than this


class Uplink:
    """Reports for its own subject, under the name "", and for any objects that it sees."""

    def __init__(
        self,
        link: "Radio",
        reporters: "dict[str, Reporter]",
        unit: float,
        clock: "Callable[[], int]" = clock.now,
    ) -> None:
        self.link = link
        self.reporters = reporters
        self.unit = unit
        self.own = reporters[""]
        self._all = tuple(reporters.values())
        self._clock = clock
        self._silent_since = -1  # when the first report since the latest reply was sent
        self._is_listening = False
        self._sleep: Sleep | None = None
        if self.own.turns and hasattr(link, "power"):
            from edge import airtime

            self._sleep = airtime.Sleep(link.power, self.own.turns.slot)

    @property
    def linked(self) -> bool:
        """Whether the host is answering."""
        return self.own.reply != bytes(9) and self.own.misses < _LINKED

    def poll(self) -> int:
        """Take replies and send what is due. Call it at least as often as there are fixes.

        Gives the milliseconds within which to call it again.
        """
        sleep, own = self._sleep, self.own
        if self._is_listening:
            self._listen()
        if sleep and (wait := sleep.wait(self._clock(), self._until_turn(), self._is_listening)):
            return wait
        for reporter in self._all:
            datagram = reporter.outgoing()
            if datagram:
                self.link.send(datagram)
                self._is_listening = True
                if sleep:
                    sleep.sent(self._clock())
                if self._silent_since < 0:
                    self._silent_since = self._clock()
        if own.turns:
            return min(_SOON if self._is_listening else _LATER, self._until_turn())
        # The reply to a lone frame can wait for the next fix.
        return _SOON if own.outbox.count > 1 or own.sos >= 0 else _LATER

    def _listen(self) -> None:
        for _ in range(_REPLIES_A_POLL):
            reply = self.link.receive()
            if reply is None:
                break
            self._is_listening = False
            for reporter in self._all:
                if reporter.incoming(reply):
                    self._silent_since = -1
                if reporter.misses:
                    self._is_listening = True
            if not self._is_listening:
                return
        since = self._silent_since
        if since >= 0 and (self._clock() - since) & _MASK >= _RESET_AFTER:
            self._silent_since = -1
            if hasattr(self.link, "reset"):
                self.link.reset()

    def _until_turn(self) -> int:
        now, wait = self._clock(), _MASK
        for reporter in self._all:
            wait = min(wait, reporter.wait(now))
        return wait
