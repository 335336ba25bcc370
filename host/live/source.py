"""A live site, as the `Source` that viewers read."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from host.arrays import Ints
from host.live import clock
from host.live.export import positions
from host.live.labelling.consistency import bring_in_step
from host.live.site import Site
from host.live.store.history import NO_ROWS, Rows, as_ticks, latest_of
from host.live.store.labels import Labels, Replaced
from host.live.store.log import Status
from host.live.store.record import FOREVER
from host.page.source import MAX_ROWS, Setting
from host.page.stretches import Stretches
from host.recording import Recording
from host.ticks import Roster, Ticks
from host.watching import Event

if TYPE_CHECKING:
    from host.reports import Operation

TOO_FAR_BEHIND = 5000  # milliseconds
Answer = TypeVar("Answer")


class SiteSource:
    """The past has a connection of its own, so that the present waits for no long question."""

    def __init__(self, folder: Path) -> None:
        self._site, self._site_lock = Site(folder), Lock()
        self._now, self._past = _Reader(self._site), _Reader(self._site)
        bring_in_step(self._site, self._now.labels)
        self._setting: tuple[object, Setting] | None = None
        self._present: tuple[object, int, Rows] = None, 0, NO_ROWS
        self._status: tuple[str | None, Status] | None = None
        self._first_closed = FOREVER  # from which a labeller that has done nothing is behind
        self._no_news = 0, 0  # ids between which `news` has found none

    def close(self) -> None:
        for reader in self._now, self._past:
            reader.close()
        with self._site_lock:
            self._site.close()

    def setting(self) -> Setting:
        parties = self._now.read(lambda labels: labels.facts.parties)
        with self._site_lock:
            site = self._site
            enrolled = site.record.one("SELECT max(number) FROM subjects")
            basis = enrolled, site.record.facts.revision, site.model_name, parties
            if self._setting is None or self._setting[0] != basis:
                self._setting = basis, _setting(site, json.loads(parties))
            return self._setting[1]

    def span(self) -> tuple[int, int] | None:
        first, done = self._now.read(lambda got: (got.history.first_time(), got.facts.done))
        return None if first is None or done is None else (min(first, done), done)

    def present(self) -> tuple[int | None, Ticks]:
        return self._now.read(self._read_present)

    def latest(self, time: int) -> Ticks:
        return self._past.read(lambda labels: _ticks(labels, labels.history.latest(time)))

    def ticks(self, start: int, end: int, step: int = 0, subjects: Ints | None = None) -> Ticks:
        def read(labels: Labels) -> Ticks:
            rows = labels.history.tracks(start - 1, end, max(step, 0), subjects, MAX_ROWS)
            return _ticks(labels, rows)

        return self._past.read(read)

    def stretches(self, start: int, end: int, subjects: Ints) -> Stretches:
        return self._past.read(lambda labels: labels.history.stretches(start - 1, end, subjects))

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        return self._now.read(lambda labels: [*labels.log.events(after, limit)])

    def news(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """As `events`, less the history that was told again after the labels were lost."""
        first, last = self._no_news
        first, after = (first, last) if first <= after < last else (after, after)
        while found := self.events(after, limit):
            retold = self._now.read(lambda labels: labels.facts.retold_until)
            if retold is None:
                break
            standing = {(alert["key"], alert["t"]) for alert in self.status()["alerts"]}
            if news := [
                (number, event)
                for number, event in found
                if event.t * 1000 > retold or (event.details.get("key"), event.t) in standing
            ]:
                return news
            self._no_news = first, (after := found[-1][0])
        return found

    def last_event(self) -> int:
        return self._now.read(lambda labels: labels.log.last_event())

    def status(self, time: int | None = None) -> Status:
        """The answer for the present is shared between callers, who must not change it."""
        if time is not None and time < self._done():
            return self._past.read(lambda labels: labels.log.status(time))
        return self._now.read(self._read_status)

    def coverage(self, time: int | None = None) -> dict[str, bytes]:
        return self._past.read(lambda got: got.log.coverage(FOREVER if time is None else time))

    def recording(self, start: int, end: int) -> Recording:
        with Site(self._site.folder) as site:  # its own, as this can take long
            return positions(site, start, end)

    def operation(self) -> "Operation":
        from host.live.paperwork import operation

        with Site(self._site.folder) as site:
            return operation(site)

    def delay(self) -> int:
        """How much older the latest labelled tick is than it should be."""
        done = self._done()
        with self._site_lock:
            site, record = self._site, self._site.record
            due = clock.present(record, site.lateness, clock.site_now(record))
            return 0 if done == -FOREVER else max(due - done - site.model().sensing.tick, 0)

    def fault(self) -> str | None:
        """Why the labels cannot be trusted to show the present, if they cannot."""
        done = self._done()
        with self._site_lock:
            closed = self._site.record.facts.closed
        if closed is None:
            return None
        self._first_closed = min(self._first_closed, closed)
        behind = closed - (self._first_closed if done == -FOREVER else done)
        return f"the labels are {behind // 1000:,} s behind" if behind > TOO_FAR_BEHIND else None

    def progress(self) -> dict[str, Any]:
        """Up to when there are labels, and whether some of the past waits for a replay."""
        done, mark, stale = self._now.read(_progress)
        with self._site_lock:
            is_late = done is not None and self._site.record.arrivals(mark).earliest <= done
        return {
            "labelled": None if done is None else done / 1000,
            "stale_stretches": int(stale is not None or is_late),
        }

    def _done(self) -> int:
        done = self._now.read(lambda labels: labels.facts.done)
        return -FOREVER if done is None else done

    def _read_present(self, labels: Labels) -> tuple[int | None, Ticks]:
        """Only the rows since the last call are read, unless the past has been rewritten."""
        facts = labels.facts
        done, version = facts.done, (facts.generation, facts.rewrites)
        if done is None:
            return None, _ticks(labels, NO_ROWS)
        known, time, rows = self._present
        if known != version or not 0 <= done - time <= TOO_FAR_BEHIND:
            rows = labels.history.latest(done)
        elif done > time:
            rows = latest_of([rows, *labels.history.between(time, done)])
        self._present = version, done, rows
        return done, _ticks(labels, rows)

    def _read_status(self, labels: Labels) -> Status:
        text = labels.facts.status
        if self._status is None or self._status[0] != text:
            self._status = text, labels.status
        return self._status[1]


class _Reader:
    """A connection to the labels, for one thread at a time."""

    def __init__(self, site: Site) -> None:
        self.labels, self._lock = site.open_labels(), Lock()

    def read(self, question: Callable[[Labels], Answer]) -> Answer:
        while True:
            with self._lock, suppress(Replaced), self.labels.reading():
                return question(self.labels)

    def close(self) -> None:
        with self._lock:
            self.labels.sql.close()


def _progress(labels: Labels) -> tuple[int | None, int, int | None]:
    return labels.facts.done, labels.facts.mark, labels.facts.stale


def _ticks(labels: Labels, rows: Rows) -> Ticks:
    return as_ticks(rows, json.loads(labels.facts.columns))


def _setting(site: Site, parties: list[str]) -> Setting:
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
        tiles=site.folder / site.settings.tiles if site.settings.tiles else None,
        parties=parties,
        zone=site.settings.zone,
        model=site.model_name,
        marks=site.folder / "marks.json",
    )
