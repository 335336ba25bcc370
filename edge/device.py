"""Reporters on a link: what a main loop calls. No call here blocks."""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    from typing import Protocol

    from edge.reporter import Reporter

    class Link(Protocol):
        """Any radio. It may lose, repeat, delay and reorder datagrams."""

        def send(self, datagram: bytes) -> None: ...

        def receive(self) -> bytes | None: ...


_REPLIES_A_POLL = const(8)  # so that a flood cannot hold up the caller's loop
_MAX_POSITION = const(0x1FFFFFFF)  # so that the difference of two stays small


class Device:
    """Reports for its own subject, under the name "", and for any objects that it sees."""

    def __init__(self, link: "Link", reporters: "dict[str, Reporter]", unit: float) -> None:
        self.link = link
        self.reporters = reporters
        self.unit = unit

    def feed(
        self,
        x: float,
        y: float,
        heading: "float | None" = None,
        time: "int | None" = None,
        name: str = "",
    ) -> bool:
        """Take a position in metres and a heading in degrees, and say if they made a frame.

        A position that is not finite, or off any possible site, is no fix.
        """
        x /= self.unit
        y /= self.unit
        if not (abs(x) < _MAX_POSITION and abs(y) < _MAX_POSITION):
            return False
        known = heading is not None and abs(heading) < _MAX_POSITION
        facing = round((heading or 0) * 256 / 360) & 255 if known else -1
        return self.reporters[name].feed(round(x), round(y), facing, time)

    def poll(self) -> None:
        """Take replies and send what is due. Call it at least as often as `feed`."""
        for _ in range(_REPLIES_A_POLL):
            reply = self.link.receive()
            if reply is None:
                break
            for reporter in self.reporters.values():
                reporter.incoming(reply)
        for reporter in self.reporters.values():
            datagram = reporter.outgoing()
            if datagram:
                self.link.send(datagram)
