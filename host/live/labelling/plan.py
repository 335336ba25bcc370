"""The site's plan, watched live. Its progress is stored with each tick, apart from the engine."""

import json

from host import snapshot
from host.errors import InputError
from host.live import clock
from host.live.site import Site
from host.live.store.labels import Labels
from host.plans.monitor import Monitor
from host.plans.plan import read_plan
from host.ticks import Roster, Ticks
from host.watching import Event


class LivePlan:
    def __init__(self, site: Site, labels: Labels) -> None:
        self.site, self.labels = site, labels
        self.monitor = Monitor(None, waits=True)
        self.start = labels.fact("plan_start")
        self._version: tuple[int, int] | None = None
        self._saved = labels.fact("monitor")
        self._news: list[Event] = []

    def refresh(self) -> bool:
        """Notice an edit of the file, or a start. A file with a fault leaves the plan as it was."""
        path, start = (
            self.site.plan_path,
            (entry := self.site.record.last_entry("start")) and entry.time,
        )
        version = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
        if (version, start) == (self._version, self.start):
            return False
        self._version = version
        try:
            self.monitor.revise(
                read_plan(path, self.site.landmarks(), self.site.model().names) if version else None
            )
        except InputError as error:
            self._news.append(Event(clock.now() / 1000, "bad_plan", str(error)))
        else:
            if self._saved:
                snapshot.restore(self.monitor, self._saved)
                self._saved = None
        if start != self.start:
            self.start, self._saved = start, None
            self.monitor.start(start or 0)
        return True

    def follow(self, ticks: Ticks, roster: Roster, until: int) -> None:
        self._news += self.monitor.follow(ticks, roster, until)

    def store(self) -> None:
        self.labels.tell(self._news)
        self._news = []
        if self._saved is None:
            self.labels.note(monitor=snapshot.save(self.monitor))
        self.labels.note(plan=json.dumps(self.monitor.status()), plan_start=self.start)
