"""Labelling a past stretch again, with an engine of its own, a block at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from host.live.labelling.feed import WARM_UP, Feed
from host.live.site import Site
from host.live.store.labels import Labels
from host.ticks import Ticks

AFTERMATH = 60_000  # milliseconds after a late position whose labels are renewed too


class Stretch(NamedTuple):
    start: int
    end: int
    marks: list[int]  # the rows of `stale` that it covers


def next_stretch(labels: Labels, present: int) -> Stretch | None:
    """The latest run of stale stretches that lie close together. It spares the present tick."""
    stretch = None
    for mark, start, end in labels.sql.execute("SELECT * FROM stale ORDER BY end DESC").fetchall():
        if stretch is None:
            stretch = Stretch(start, min(end + AFTERMATH, present - 1), [])
        elif end < stretch.start - WARM_UP:
            break
        stretch = stretch._replace(start=min(start, stretch.start))
        stretch.marks.append(mark)
    return stretch


def relabel(
    site: Site, labels: Labels, stretch: Stretch, anchor: int
) -> Iterator[tuple[int, int, Ticks] | None]:
    """New ticks for each block, with the times that it is after and until. None is warming up."""
    feed, ids = Feed(site, stretch.start - WARM_UP, anchor), _KeptIds()
    while feed.time < stretch.start - 1:
        feed.with_hindsight(stretch.start - 1)
        yield None
    while (after := feed.time) < stretch.end:
        ticks = feed.with_hindsight(stretch.end).ticks
        if "team" in ticks.labels:
            ticks = ids.rename(ticks, labels.ticks(after + 1, feed.time))
        yield after, feed.time, ticks


class _KeptIds:
    """Gives each team the id that most of it had before, so that colours stay as they were."""

    def __init__(self) -> None:
        self.ids = {-1: -1}  # objects have no team

    def rename(self, new: Ticks, old: Ticks) -> Ticks:
        width = int(max(new.subject.max(initial=0), old.subject.max(initial=0))) + 1
        new_keys, old_keys = (ticks.time * width + ticks.subject for ticks in (new, old))
        _, in_new, in_old = np.intersect1d(new_keys, old_keys, return_indices=True)
        teams, before = new.labels["team"], old.labels["team"]
        overlap = Counter(zip(teams[in_new].tolist(), before[in_old].tolist(), strict=True))
        taken = set(self.ids.values())
        for (team, was), _ in overlap.most_common():
            if team not in self.ids and was not in taken:
                self.ids[team] = was
                taken.add(was)
        distinct, index = np.unique(teams, return_inverse=True)
        nameless = [team for team in distinct.tolist() if team not in self.ids]
        unused = max(*taken, int(before.max(initial=0))) + 1
        self.ids |= {team: unused + place for place, team in enumerate(nameless)}
        renamed = np.array([self.ids[team] for team in distinct.tolist()], np.int64)[index]
        return replace(new, labels=new.labels | {"team": renamed})
