"""Stored positions through an engine, in the order of time. The present, a late stretch and an
export are all labelled this way."""

import numpy as np

from host.arrays import Ints, grown
from host.cues.resample import LONGEST_STAY, NEVER
from host.live.site import Site
from host.live.store.record import FOREVER
from host.pipeline import build_engine
from host.positions import Positions
from host.recognition.engine import Output
from host.recognition.options import Options

WARM_UP = 300_000  # milliseconds of past that a new engine is shown, for its trailing means


def hold(site: Site) -> float:
    """Seconds that a board may stay silent, within its tolerance, and still be present."""
    return 2.5 * site.settings.heartbeat if site.settings.tolerance else 0


class Feed:
    """All ticks up to `time` are closed."""

    state = ("engine", "time", "newest")

    def __init__(self, site: Site, time: int, anchor: int, watch: bool = False) -> None:
        self.site, self.record, self.time = site, site.record, time
        options = Options(hold=hold(site), anchor=anchor)
        self.engine = build_engine(site.setup(), options, watch)
        self.newest = np.zeros(0, np.int64)  # the time of each subject's latest position
        self.mark = self.record.mark()
        self._enrol()

    def with_hindsight(self, until: int) -> Output:
        """Label the next block as if no position had been late."""
        end = self.record.block_end(self.time, until)
        self._add(self.record.between(self.time, end))
        return self._close(end)

    def as_it_came(self, until: int) -> tuple[Output, Ints]:
        """Label the next block from what the host had at the time, and give the late times.

        A late position counts from when it came, if it is recent and its subject's newest.
        So the result is the same on time as in catching up after a crash.
        """
        end, mark = self.record.block_end(self.time, until), self.record.mark()
        late = self.record.between(-FOREVER, self.time, self.mark, mark)
        self.mark = mark
        self._enrol()
        is_news = late.time > np.maximum(self.newest[late.subject], self.time - LONGEST_STAY)
        self._add(Positions.join([late[is_news], self.record.between(self.time, end)]))
        return self._close(end), late.time

    def _enrol(self) -> None:
        for subject in self.site.registry.subjects(len(self.engine.roster)):
            self.engine.enrol(subject.name, subject.squad, subject.is_object)
        self.newest = grown(self.newest, len(self.engine.roster), NEVER)

    def _add(self, positions: Positions) -> None:
        self._enrol()
        np.maximum.at(self.newest, positions.subject, positions.time)
        self.engine.add(positions)

    def _close(self, end: int) -> Output:
        self.time = end
        return self.engine.advance(end)
