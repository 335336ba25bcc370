"""A site's labeller with no sockets, processes or clock: the caller fills the record."""

import numpy as np

from host.live.export import positions
from host.live.labelling.labeller import Labeller
from host.live.site import Site
from host.live.source import SiteSource
from host.live.store.record import FOREVER
from host.pipeline import Playback
from host.plans.plan import plan_entry
from host.watching import Entry


class Rehearsal:
    """Times are milliseconds."""

    def __init__(self, folder, names=(), **settings):
        with Site.create(folder, **settings) as site, site.record.transaction():
            for name in names:
                site.registry.enrol(name)
        self.folder = folder
        self.open()

    def open(self):
        self.site = Site(self.folder)
        self.record, self.source = self.site.record, SiteSource(self.folder)
        self.labels = self.site.open_labels()
        self.labeller = Labeller(self.site, self.labels)

    def shut(self):
        self.labeller.snapshots.wait()
        self.source.close()
        self.labels.sql.close()
        self.site.close()

    def kill(self):
        """The labeller loses all that it holds in memory."""
        self.labeller.snapshots.wait()
        self.labeller = Labeller(self.site, self.labels)

    def arrive(self, fixes=None, entries=(), closed=None):
        with self.record.transaction(durable=False):
            if fixes is not None:
                self.record.add(fixes, self.record.facts.origin)
            self.record.add_entries(entries)
            if closed is not None:
                if closed < (self.record.facts.closed or closed):
                    self.record.changed(closed + 1)
                self.record.facts.closed = closed

    def start_plan(self, path, time):
        adopt = plan_entry(time, path, self.site.landmarks(), self.site.model().names)
        self.arrive(entries=[adopt, Entry(time, "start", None, {})])

    def work(self, blocks, at_once=True):
        for _ in range(blocks):
            if not self.labeller.work(at_once):
                break

    def catch_up(self):
        self.labeller.catch_up()

    def told(self):
        return [event for _, event in self.source.events(0, 10**6)]

    def upheld(self):
        with self.labels.reading():
            return [event for _, event in self.labels.log.upheld()]

    def as_a_file(self):
        """An engine that has had the record all at once, as a file's does, and its output."""
        recording, names = positions(self.site), self.source.setting().roster.names
        engine = Playback(recording, self.site.setup()).engine(self.site.options())
        engine.add(
            recording.positions(np.array([engine.enrol(n) for n in recording.subject.names]))
        )
        engine.add_entries(
            entry._replace(subject=engine.enrol(names[entry.subject]))
            if entry.subject is not None
            else entry
            for entry in self.record.entries(-FOREVER, FOREVER)
        )
        return engine, engine.advance(self.labels.facts.done)


def followed_alerts(events):
    """The keys of the alerts that stand for someone who reads the log in order."""
    standing = set()
    for event in events:
        if event.kind == "deviation":
            standing.add(event.details["key"])
        elif event.kind == "deviation_cleared":
            standing.discard(event.details["key"])
    return standing
