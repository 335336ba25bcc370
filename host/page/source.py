"""What viewers read: a live site, or a file that stands in for one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from host.arrays import Ints
from host.formats.projection import Origin
from host.page.stretches import Stretches
from host.recording import Landmark, Landmarks, Recording
from host.ticks import Roster, Ticks
from host.watching import Event

if TYPE_CHECKING:
    from host.reports import Operation

MAX_ROWS = 200_000  # of ticks in one answer, after which it stops at a whole tick

Names = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Setting:
    """A source gives the same object for as long as nothing in it changes."""

    title: str
    live: bool
    roster: Roster
    names: Names  # the labels of each column but `team`
    tick: int
    landmarks: Landmarks
    origin: Origin | None = None
    basemap: str | None = None  # the address of a tile server
    tiles: Path | None = None  # an MBTiles or PMTiles file
    parties: list[str] = field(default_factory=list)  # for `team_name`
    zone: str | None = None  # None is the viewer's own
    model: str = ""  # as `train --from` takes it
    marks: Path | None = None  # the file that keeps labels set on the page
    extent: Landmark | None = None  # a line across all of a recording, for the map to frame
    given: tuple[Stretches, Names] | None = None  # the labels that a file came with


class Source(Protocol):
    """Times are milliseconds. Calls come from several threads.

    History has the settled labels and, past those, the live ones.
    """

    def setting(self) -> Setting: ...

    def span(self) -> tuple[int, int] | None:
        """The first tick that has a row, and the latest closed tick."""

    def present(self) -> tuple[int | None, Ticks]:
        """The latest closed tick, and everyone's latest row with live labels, expired or not."""

    def delay(self) -> int:
        """How far the latest closed tick is behind the site's clock, beyond its lateness."""

    def latest(self, time: int) -> Ticks:
        """Everyone's latest row at or before a time, expired or not."""

    def ticks(self, start: int, end: int, step: int = 0, subjects: Ints | None = None) -> Ticks:
        """The rows from `start` to `end`, both included, up to MAX_ROWS and a whole tick.

        With a step it draws tracks, and about one row of each subject in each step is enough.
        """

    def stretches(self, start: int, end: int, subjects: Ints) -> Stretches:
        """At least those of these subjects that overlap the time. They need not be merged."""

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """Events with their ids, which rise from 1."""

    def last_event(self) -> int:
        """The id of the newest event, or 0."""

    def status(self, time: int | None = None) -> dict[str, Any]:
        """`Engine.status()` as it is now, or as it was at a time."""

    def coverage(self, time: int | None = None) -> dict[str, bytes]:
        """The tasks' `coverage_grids`, likewise."""

    def operation(self) -> "Operation":
        """All that the paperwork is made from."""

    def recording(self, start: int, end: int) -> Recording:
        """The positions themselves."""
