"""A live site, as the `Source` that viewers read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from host.live.export import positions
from host.live.site import Site
from host.page.source import MAX_ROWS, Setting
from host.recording import Recording
from host.ticks import Roster, Ticks
from host.watching import Event


class SiteSource:
    def __init__(self, folder: Path) -> None:
        self._site = Site(folder)
        self._labels = self._site.open_labels()
        self._lock = Lock()
        self._setting: tuple[object, Setting] | None = None

    def close(self) -> None:
        with self._lock:
            self._site.close()
            self._labels.sql.close()

    def setting(self) -> Setting:
        with self._lock:
            site = self._site
            enrolled = site.record.one("SELECT max(number) FROM subjects")
            basis = enrolled, site.record.fact("revision"), site.model_name, site.origin
            if self._setting is None or self._setting[0] != basis:
                self._setting = basis, _setting(site)
            return self._setting[1]

    def span(self) -> tuple[int, int] | None:
        with self._reading():
            return self._labels.span()

    def present(self) -> tuple[int | None, Ticks]:
        with self._reading():
            time = self._labels.fact("present")
            return time, self._labels.ticks(time or 0, time or -1)

    def ticks(self, start: int, end: int, step: int = 0) -> Ticks:
        with self._reading():
            return self._labels.ticks(start, end, step, MAX_ROWS)

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        with self._reading():
            return self._labels.events(after, limit)

    def last_event(self) -> int:
        with self._reading():
            return self._labels.last_event()

    def plan(self) -> dict[str, Any] | None:
        with self._reading():
            status: dict[str, Any] | None = json.loads(self._labels.fact("plan") or "null")
            return status

    def recording(self, start: int, end: int) -> Recording:
        with Site(self._site.folder) as site:  # its own, as this can take long
            return positions(site, start, end)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._lock, self._labels.unchanging():
            yield


def _setting(site: Site) -> Setting:
    model, roster = site.model(), Roster()
    for _, name, squad, is_object in site.registry.subjects():
        roster.enrol(name, squad, is_object or name in model.objects)
    return Setting(
        title=site.folder.resolve().name,
        live=True,
        roster=roster,
        names=model.names,
        tick=model.sensing.tick,
        landmarks=site.landmarks(),
        origin=site.origin,
        basemap=site.settings.basemap,
    )
