"""Reporters on one link: what a main loop calls. No call here waits for the host."""

from edge import TYPE_CHECKING, clock, const
from edge.cues import MAX_SPEED
from edge.frames import FAR
from edge.reporter import RECALLED, SEPARATED

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from edge.reporter import Reporter

    class Link(Protocol):
        """Any radio. It may lose, repeat, delay and reorder datagrams.

        It may also have `reset()`, for when replies stop, and `power(on)`, to sleep between turns.
        """

        def send(self, datagram: bytes) -> None: ...

        def receive(self) -> bytes | None: ...


_MASK = const(0x3FFFFFFF)
_REPLIES_A_POLL = const(8)  # so that a flood cannot hold up the caller's loop
_RESET_AFTER = const(30000)  # with no reply
_WAKING = const(50)  # how long before its turn a radio is woken
_LINKED = const(3)  # fewer unanswered datagrams than this


class Device:
    """Reports for its own subject, under the name "", and for any objects that it sees."""

    def __init__(
        self,
        link: "Link",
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
        self._times: dict[str, int] = {}
        self._slot = self.own.settings.slot
        self._power = getattr(link, "power", None) if self._slot else None
        self._is_awake = True
        self._sent_at = self._woken_at = clock()
        self._silent_since = -1  # when the first datagram since the latest reply was sent
        self._is_listening = self._was_heard = False

    @property
    def linked(self) -> bool:
        """Whether the host is answering, and so whether the next four are fresh."""
        return self._was_heard and self.own.schedule.misses < _LINKED

    @property
    def team_size(self) -> int:
        """1 when alone, and 0 until the host knows."""
        return self.own.reply[6]

    @property
    def activity(self) -> str:
        return self.own.reply[9:].decode()

    @property
    def separated(self) -> bool:
        return bool(self.own.reply[5] & SEPARATED)

    @property
    def recalled(self) -> bool:
        return bool(self.own.reply[5] & RECALLED)

    def feed(
        self,
        x: float,
        y: float,
        heading: "float | None" = None,
        time: "int | None" = None,
        name: str = "",
        accuracy: "float | None" = None,
        speed: "float | None" = None,
        course: "float | None" = None,
    ) -> bool:
        """Take a position, in metres and degrees, and say if it made a frame.

        A position that is not finite, off any possible site, or no later than the last is no fix.
        """
        x /= self.unit
        y /= self.unit
        if not (abs(x) < FAR and abs(y) < FAR):
            return False
        if time is not None:
            if time <= self._times.get(name, time - 1):
                return False
            self._times[name] = time
        return self.reporters[name].feed(
            round(x),
            round(y),
            _direction(heading, 256),
            time,
            _size(accuracy, 0.1, 65535),
            _size(speed, self.unit, MAX_SPEED),
            _direction(course, 180),
        )

    def sos(self) -> None:
        """Call for help. It is repeated until the host has it."""
        self.own.raise_sos()

    def tell(self, news: "str | dict[str, object]") -> None:
        """Send the host an event, as text, or the latest of some values, as a dict."""
        if isinstance(news, dict):
            self.own.values = news
        else:
            self.own.note(news)

    def poll(self) -> int:
        """Take replies and send what is due. Call it at least as often as `feed`.

        On a shared channel, it gives the milliseconds within which to call it again.
        """
        now = self._clock()
        if self._is_listening:
            self._listen(now)
        if self._power and (wait := self._doze(now)):
            return wait
        for reporter in self._all:
            datagram = reporter.outgoing()
            if datagram:
                self.link.send(datagram)
                self._sent_at, self._is_listening = now, True
                if self._silent_since < 0:
                    self._silent_since = now
        return self._until_turn(now) if self._slot else _MASK

    def _listen(self, now: int) -> None:
        for _ in range(_REPLIES_A_POLL):
            reply = self.link.receive()
            if reply is None:
                break
            unanswered = 0
            for reporter in self._all:
                if reporter.incoming(reply):
                    self._silent_since, self._was_heard = -1, True
                unanswered += reporter.schedule.misses
            if not unanswered:
                self._is_listening = False
                return
        if self._silent_since >= 0 and (now - self._silent_since) & _MASK >= _RESET_AFTER:
            self._silent_since = -1
            if hasattr(self.link, "reset"):
                self.link.reset()

    def _until_turn(self, now: int) -> int:
        wait = _MASK
        for reporter in self._all:
            wait = min(wait, reporter.schedule.wait(now))
        return wait

    def _doze(self, now: int) -> int:
        """Keep the radio off outside its turns. Gives how long it is until it can send, or 0."""
        wait = self._until_turn(now)
        awaits_reply = self._is_listening and (now - self._sent_at) & _MASK < 2 * self._slot
        is_needed = awaits_reply or wait <= _WAKING
        if self._power and is_needed != self._is_awake:
            self._power(is_needed)
            self._is_awake, self._woken_at = is_needed, now
        if not is_needed:
            return wait - _WAKING
        return max(_WAKING - ((now - self._woken_at) & _MASK), 0)


def _direction(degrees: "float | None", steps: int) -> int:
    return (
        round(degrees * steps / 360) % steps if degrees is not None and abs(degrees) < FAR else -1
    )


def _size(value: "float | None", step: float, most: int) -> int:
    return round(min(value / step, most)) if value is not None and value >= 0 else -1
