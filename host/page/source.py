"""What viewers read: a live site, or a file that stands in for one."""

from dataclasses import dataclass
from typing import Any, Protocol

from host.formats.projection import Origin
from host.recording import Landmarks, Recording
from host.ticks import Roster, Ticks
from host.watching import Event

MAX_ROWS = 200_000  # of ticks in one answer, after which it stops at a whole tick


@dataclass(frozen=True)
class Setting:
    title: str
    live: bool
    roster: Roster
    names: dict[str, tuple[str, ...]]  # the labels of each column but `team`
    tick: int
    landmarks: Landmarks
    origin: Origin | None = None
    basemap: str | None = None


class Source(Protocol):
    """Times are milliseconds. Calls come from several threads."""

    def setting(self) -> Setting: ...

    def span(self) -> tuple[int, int] | None:
        """The first and last ticks."""

    def present(self) -> tuple[int | None, Ticks]:
        """The time of the latest closed tick, and who was present at it."""

    def ticks(self, start: int, end: int, step: int = 0) -> Ticks:
        """Whole ticks from `start` to `end`, at least `step` apart."""

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """Events with their ids, which rise from 1."""

    def plan(self) -> dict[str, Any] | None: ...

    def recording(self, start: int, end: int) -> Recording:
        """The positions themselves."""
