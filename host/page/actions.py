"""Who is asking, and what the page can ask a live site to do."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from host.recording import Landmark
from host.watching import EntryKind


class Viewer(NamedTuple):
    """A coordinator may do all, an observer may only look, and a member sees their own party."""

    role: Literal["coordinator", "observer", "member"]
    subject: str | None = None  # a member's name


Identify = Callable[[str], Viewer | None]  # from a token. It runs on the event loop: keep it quick


class Actions(Protocol):
    """Calls come from worker threads. Each is durable once it returns, or raises InputError."""

    def enter(self, kind: EntryKind, subject: str | None, details: dict[str, Any]) -> None:
        """Add an entry to the record, at the present."""

    def enrol(self, names: list[str], squad: str | None = None) -> list[dict[str, Any]]:
        """Each one's card, as `enrol --json` prints it, with `member_url`. New names are added."""

    def sheet(self) -> str:
        """A page of everyone's codes, to print and cut up."""

    def links(self) -> dict[str, Any]:
        """`observer_url`, and `advice`: sentences on what stands between phones and the host."""

    def plan_text(self) -> str:
        """What plan.toml holds, faulty or not; empty if there is none."""

    def plan_fault(self) -> str | None:
        """Why plan.toml, as it is now, was not taken."""

    def edit_plan(self, edit: Callable[[str], str]) -> None:
        """Under a lock: edit the text, check it, write plan.toml and enter it in the record."""

    def import_landmarks(self, path: Path) -> list[str]:
        """Add the places of a map file, replace those of the same name, and give their names."""

    def set_landmark(self, name: str, landmark: Landmark | None) -> None:
        """Add or replace a place, in the site's metres. None removes it, if no plan uses it."""
