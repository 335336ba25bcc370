"""What people do to a site, from the page or by a command. Each is in the record on return."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from host.errors import InputError
from host.formats.text import read_document, tidy
from host.live import addresses, clock, enrolment, places, roles
from host.live.folder import write_durably
from host.live.site import Site
from host.live.store.record import FOREVER
from host.recording import Landmark, Landmarks
from host.watching import Entry, EntryKind

MAX_TEXT = 2000  # characters of a note
Status = dict[str, Any]  # as the engine gives it


def present(site: Site) -> int:
    return clock.present(site.record, site.lateness, clock.site_now(site.record))


def adopt_plan(site: Site, time: int | None = None, always: bool = False) -> bool:
    """Enter plan.toml if it has changed, and say whether there is a plan. A fault is refused."""
    from host.plans.plan import plan_entry

    record, details = site.record, {}
    if site.plan_path.exists():
        details = plan_entry(0, site.plan_path, site.landmarks(), site.model().names).details
    with record.transaction():
        last = record.last_entry("plan")
        if always or details.get("text") != (last and last.details.get("text")):
            # After the last even if the clock has gone back, or else that one would win.
            time = max(present(site), last.time if last else 0) if time is None else time
            record.add_entries([Entry(time, "plan", None, details)])
    return bool(details)


def start_plan(site: Site, time: int | None = None) -> None:
    """Start the plan from scratch, by default at the present."""
    if not site.plan_path.exists():
        raise InputError(f"there is no plan to start: write {site.plan_path}")
    adopt_plan(site, time, always=time is not None)
    with site.record.transaction():
        site.record.add_entries([Entry(present(site) if time is None else time, "start", None, {})])


def begin_replay(site: Site, start: int, with_plan: bool) -> None:
    """A recording is dated into the past, so on an empty site the plan moves back with it."""
    record = site.record
    with record.transaction():
        if record.span() is None:
            with_plan |= record.last_entry("start") is not None
            for kind in ("plan", "start", "outage"):
                record.withdraw(kind, -FOREVER)
            adopt_plan(site, start)
            record.facts.closed = None
            record.changed()
        if with_plan:
            start_plan(site, start)


def enter(
    site: Site, kind: EntryKind, subject: str | None, details: dict[str, Any], status: Status
) -> None:
    """Add an entry at the present. The alert or task that it names must be in `status`."""
    if kind == "start":
        return start_plan(site)
    if any(isinstance(text, str) and len(text) > MAX_TEXT for text in details.values()):
        raise InputError(f"a note or name may have up to {MAX_TEXT:,} characters")
    if kind in ("acknowledge", "clear"):
        alerts = {alert["key"]: alert for alert in status.get("alerts") or ()}
        alert = alerts[_one_of(alerts, details.get("alert"), "standing alert")]
        # So that the note goes with them, if they are erased.
        subject = subject or (site.registry.find(name := alert.get("subject") or "") and name)
    elif kind in ("close", "cancel", "reassign"):
        _check_task(site, details, kind == "reassign")
    number = site.registry.subject(subject).number if subject else None
    with site.record.transaction():
        site.record.add_entries([Entry(present(site), kind, number, details)])


def _check_task(site: Site, details: dict[str, Any], needs_party: bool) -> None:
    from host.plans.plan import parse_plan

    entry = site.record.last_entry("plan")
    if not (entry and entry.details.get("text") and site.record.last_entry("start")):
        raise InputError(f"no plan is running: start one with teamcue start-plan {site.folder}")
    plan = parse_plan(entry.details["text"], site.landmarks(), site.model().names)
    details["task"] = _one_of({task.name for task in plan.tasks}, details.get("task"), "task")
    if needs_party:
        details["party"] = _one_of(plan.parties, details.get("party"), "party")


def _one_of(known: Any, name: object, what: str) -> str:
    name = tidy(str(name))
    if name in known:
        return name
    alike = get_close_matches(name, list(known), 3, 0.5)
    hint = f"; there is {' and '.join(map(repr, alike))}" if alike else ""
    raise InputError(f"there is no {what} {name!r}{hint}")


def change_landmarks(site: Site, changes: places.Changes) -> None:
    """Refused if the model or the plan needs one that is removed."""
    from host.cues.places import require

    with site.record.transaction():
        before = site.landmarks()
        after = places.changed(before, changes)
        require(site.model().roles, after)
        if (fault := _plan_fault(site, after)) and not _plan_fault(site, before):
            raise InputError(f"the plan needs that place: {fault}")
        places.add_changes(site.places_path, changes, site.origin)
        site.record.facts.revision += 1


def _plan_fault(site: Site, landmarks: Landmarks) -> str | None:
    from host.plans.plan import read_plan

    try:
        if site.plan_path.exists():
            read_plan(site.plan_path, landmarks, site.model().names)
    except InputError as error:
        return str(error)
    return None


class SiteActions:
    """The page's `Actions`, for any thread."""

    def __init__(self, site: Site, status: Callable[[], Status]) -> None:
        self.site, self.status = site, status

    def enter(self, kind: EntryKind, subject: str | None, details: dict[str, Any]) -> None:
        status = self.status() if kind in ("acknowledge", "clear") else {}
        with self._open() as site:
            enter(site, kind, subject, dict(details), status)

    def enrol(self, names: list[str], squad: str | None = None) -> list[dict[str, Any]]:
        with self._open() as site, site.record.transaction():
            return [enrolment.enrol(site, name, squad) for name in names]

    def sheet(self) -> str:
        with self._open() as site, site.record.transaction():
            people = [one.name for one in site.registry.subjects() if not one.is_object]
            if len(people) > enrolment.MAX_SLIPS:
                raise InputError(
                    f"a sheet holds {enrolment.MAX_SLIPS:,}: use teamcue enrol --roster"
                )
            cards = [enrolment.enrol(site, name) for name in people]
        return enrolment.as_sheet(cards)

    def links(self) -> dict[str, Any]:
        with self._open() as site:
            observer = site.link(roles.observer_token(site))
            return {"observer_url": observer, "advice": addresses.advice(site.settings)}

    def plan_text(self) -> str:
        path = self.site.plan_path
        return read_document(path) if path.exists() else ""

    def plan_fault(self) -> str | None:
        with self._open() as site:
            return _plan_fault(site, site.landmarks())

    def edit_plan(self, edit: Callable[[str], str]) -> None:
        from host.plans.plan import parse_plan

        with self._open() as site:
            landmarks, names = site.landmarks(), site.model().names
            with site.record.transaction():  # which is also the lock
                text = edit(self.plan_text())
                if text.strip():
                    parse_plan(text, landmarks, names)
                    write_durably(site.plan_path, text.encode())
                else:
                    site.plan_path.unlink(missing_ok=True)
                adopt_plan(site)

    def import_landmarks(self, path: Path) -> list[str]:
        from host.formats import landmarks_origin, read_landmarks

        with self._open() as site, site.record.transaction():
            if site.origin is None and (origin := landmarks_origin(path)):
                site.place(*origin)
            found = read_landmarks(path, site.origin)
            change_landmarks(site, found)
        return list(found)

    def set_landmark(self, name: str, landmark: Landmark | None) -> None:
        with self._open() as site:
            change_landmarks(site, {tidy(name): landmark})

    @contextmanager
    def _open(self) -> Iterator[Site]:
        with self.site.again() as site:
            try:
                yield site
            except (sqlite3.Error, OSError) as error:
                raise InputError(f"it could not be stored: {error}") from error
