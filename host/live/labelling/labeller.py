"""Keeps a site's labels up with its record: first the present, and then what came late.

It may be dropped at any moment. A new one goes on from the snapshot and the record since.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import numpy as np

from host import snapshot
from host.arrays import Ints
from host.live.labelling import backlog
from host.live.labelling.feed import WARM_UP, Feed, hold
from host.live.labelling.plan import LivePlan
from host.live.site import Site
from host.live.store.labels import Labels
from host.live.store.snapshots import Snapshots

SNAPSHOT_EVERY = 10.0  # seconds
RELABEL_EVERY = 1.0  # seconds of rest at least, in which a backlog can grow


class Outdated(Exception):
    """The site has changed under this labeller, and a new one must take over."""


class Labeller:
    def __init__(self, site: Site, labels: Labels) -> None:
        self.site, self.record, self.labels = site, site.record, labels
        self._basis = self._present_basis()
        self._adopt_setting()
        self._forgotten = labels.fact("forgotten")
        self.snapshots = Snapshots(
            site.folder, (self._forgotten, self.record.fact("revision") or 0)
        )
        self.plan = LivePlan(site, labels)
        self.feed: Feed | None = None
        self.done: int = labels.fact("done") or 0  # ticks and events are stored up to here
        self._relabelling: Iterator[None] | None = None
        self._snapshot_due = self._relabel_due = 0.0

    def work(self) -> bool:
        """Do a little. False means that there was nothing to do."""
        closed = self.record.fact("closed")
        if self._present_basis() != self._basis:
            raise Outdated
        self._check_erasure()
        if self.plan.refresh():
            with self._storing():
                self.plan.store()
        if closed is None or not (self.done or self._begin(closed)):
            return False
        feed = self.feed = self.feed or self._resume(closed)
        if closed < feed.time:
            raise Outdated
        last_tick = closed - (closed - self.labels.fact("anchor")) % feed.engine.tick
        if feed.time < last_tick:
            self._label(feed, last_tick)
            if time.monotonic() >= self._snapshot_due:  # now, with a whole tick's time to spare
                self._save(feed)
            return True
        return self._relabel_some(last_tick)

    def _present_basis(self) -> tuple[object, ...]:
        return self.site.model_name, self.site.origin, self.record.fact("revision")

    def _adopt_setting(self) -> None:
        """Labels from another model, or from other landmarks, are all made again."""
        site, labels = self.site, self.labels
        sources = [site.model_name, site.file_or_name(site.settings.behaviours or "")]
        contents = [Path(name).read_bytes() if Path(name).is_file() else name for name in sources]
        setting = repr([version("teamcue"), contents, site.landmarks(), hold(site)])
        digest = hashlib.sha256(setting.encode()).hexdigest()
        if digest != labels.fact("setting"):
            with labels.transaction(durable=False):
                labels.forget(self.record.span() if labels.fact("done") else None)
                labels.note(setting=digest, columns=json.dumps(site.model().columns))

    def _begin(self, closed: int) -> bool:
        """Lay the grid of ticks on the first position, once none can come before it on time."""
        span = self.record.span()
        if span is None or closed < span[0]:
            return False
        self.done = span[0] - 1
        with self._storing():
            self.labels.note(anchor=span[0], done=self.done)
        return True

    def _resume(self, closed: int) -> Feed:
        """An engine that stands just where the stored labels end."""
        labels = self.labels
        self.done = min(self.done, closed)  # the host's clock may have been put back
        feed = Feed(self.site, self.done - WARM_UP, labels.fact("anchor"), watch=True)
        if saved := self.snapshots.load(self.done):
            snapshot.restore(feed, saved)
        while feed.time < self.done:
            feed.as_it_came(self.done)
        if not saved:  # so that from here on, a restart repeats this very engine
            self._save(feed)
            self.snapshots.wait()
        return feed

    def _label(self, feed: Feed, until: int) -> None:
        (ticks, events), late = feed.as_it_came(until)
        self.plan.follow(ticks, feed.engine.roster, feed.engine.resampler.closed)
        with self._storing():
            self.labels.replace(self.done, feed.time, ticks)
            self.labels.tell(events)
            self.plan.store()
            for start, end in _stretches(late):
                self.labels.mark_stale(start, end)
            self.labels.note(done=feed.time, present=feed.engine.resampler.closed)
        self.done = feed.time

    def _save(self, feed: Feed) -> None:
        began = time.monotonic()
        self.snapshots.store(feed.time, snapshot.save(feed))
        self._snapshot_due = began + max(SNAPSHOT_EVERY, 100 * (time.monotonic() - began))

    def _relabel_some(self, present: int) -> bool:
        if self._relabelling is None:
            is_due = time.monotonic() >= self._relabel_due
            if not (stretch := is_due and backlog.next_stretch(self.labels, present)):
                return False
            self._relabelling = self._relabel(stretch)
        if next(self._relabelling, "finished"):
            self._relabelling = None
        return True

    def _relabel(self, stretch: backlog.Stretch) -> Iterator[None]:
        began = time.monotonic()
        for block in backlog.relabel(self.site, self.labels, stretch, self.labels.fact("anchor")):
            if block:
                with self._storing():
                    self.labels.replace(*block)
            yield
        with self._storing():
            self.labels.unmark(stretch.marks)
        # A phone that is always late must not keep a core busy.
        self._relabel_due = time.monotonic() + max(RELABEL_EVERY, 3 * (time.monotonic() - began))

    @contextmanager
    def _storing(self) -> Iterator[None]:
        with self.labels.transaction(durable=False):
            self._check_erasure()
            yield

    def _check_erasure(self) -> None:
        if self.labels.fact("forgotten") != self._forgotten:
            self.snapshots.delete()
            raise Outdated


def _stretches(times: Ints) -> list[tuple[int, int]]:
    """The first and last of each run of sorted times that lie close together."""
    starts = np.flatnonzero(np.diff(times, prepend=times[:1] - 2 * WARM_UP) > WARM_UP).tolist()
    return [(int(times[a]), int(times[b - 1])) for a, b in pairwise([*starts, len(times)])]
