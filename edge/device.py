"""What a robot's own loop calls: positions in metres go in, and what the host says comes out."""

from edge import TYPE_CHECKING
from edge.cues import FAR, MAX_SPEED
from edge.reporter import RECALLED, SEPARATED
from edge.uplink import Uplink

if TYPE_CHECKING:
    from typing import Any


class Device(Uplink):
    """Its properties are as of the host's latest reply, so they are fresh while it is `linked`."""

    def __init__(self, *arguments: "Any") -> None:
        super().__init__(*arguments)
        self._times: dict[str, int] = {}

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
            if name not in self._times:  # the host knows its clock only as the board's own
                self.reporters[name].restate()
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
        self.own.tell(news)


def _direction(degrees: "float | None", steps: int) -> int:
    is_known = degrees is not None and abs(degrees) < FAR
    return round((degrees or 0) * steps / 360) % steps if is_known else -1


def _size(value: "float | None", step: float, most: int) -> int:
    return round(min(value / step, most)) if value is not None and value >= 0 else -1
