"""Keeps a site's labels, alerts and plan up with its record.

The present is one feed, which labels each tick as it closes. Whenever the past has changed, a
second feed replays it from a checkpoint, between ticks, and takes over once it has caught up.
That one mechanism serves a backlog, a restart, a step of the clock, an erasure, a restored
record and a new model. So the labeller may be killed at any moment.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic, process_time

import numpy as np

from host import snapshot
from host.live.labelling import revision, stand_in
from host.live.labelling.consistency import bring_in_step
from host.live.labelling.feed import BEGINNING, Feed, Rewritten, Step
from host.live.labelling.pacing import Pacing
from host.live.site import Site
from host.live.store.history import NO_ROWS, Rows, as_rows
from host.live.store.labels import Labels, Replaced
from host.live.store.log import Status
from host.live.store.record import FOREVER
from host.live.store.snapshots import Snapshots
from host.pipeline import Setup, build_engine
from host.plans.monitor import coverage_grids
from host.positions import NO_POSITIONS
from host.ticks import Ticks
from host.watching import Event

# Milliseconds of the site's time.
SAMPLE_EVERY = 10_000  # between samples of the status
LONGEST_BLOCK = 30_000  # and so at most this, where the labeller is catching up
CHECKPOINT_EVERY = 10_000  # at least, and at most the next
CHECKPOINT_WITHIN = 3_600_000
STAND_IN_GAIN = 120_000  # the least by which a stand-in must start ahead of the replay

STAND_IN_AFTER = 2.0  # seconds of replaying with no present
BYTES_A_MILLISECOND = 8000  # of checkpoints, on average


@dataclass
class Replay:
    feed: Feed
    start: int
    events: list[Event] = field(default_factory=list)
    cost: float = 0.0  # seconds of CPU


class Labeller:
    def __init__(self, site: Site, labels: Labels) -> None:
        self.site, self.record, self.labels = site, site.record, labels
        self.present: Feed | None = None
        self.replay: Replay | None = None
        self.is_standing_in = False  # whether the present knows only the recent past
        self.snapshots = Snapshots(site.folder)
        # As in `LabelFacts`.
        self.done: int | None = None
        self.mark, self.stale = 0, FOREVER
        self.setup: Setup
        self._setting: object = None
        self._checkpoint_every = CHECKPOINT_EVERY
        self._pacing = Pacing()

    def work(self, at_once: bool = False) -> bool:
        """Label one block. False means that there was nothing to do.

        With `at_once`, a replay does not wait for more late input to gather.
        """
        try:
            return self._work(at_once)
        except BaseException as error:
            # The engines may now be ahead of what is stored.
            self.present = self.replay = self._setting = None
            if isinstance(error, Replaced | Rewritten):
                return True
            raise

    def catch_up(self) -> None:
        """Do all that there is to do."""
        while self.work(at_once=True):
            pass
        self.snapshots.wait()

    def _work(self, at_once: bool) -> bool:
        """First notice what has changed. Then the present goes before any replay."""
        with self.record.unchanging():
            closed, setting = self.record.facts.closed, self._present_setting()
            mark, earliest = self.record.arrivals(self.mark) if self._setting else (0, FOREVER)
        if setting != self._setting or earliest == -FOREVER:
            self._take_stock(setting)
            return True
        self.mark = mark
        if closed is None:
            self._preview_plan()
            return False
        if self.done is not None and closed < self.done:
            self._go_back(closed)
        if self.done is not None and earliest <= self.done:
            self._pacing.note_late(self.done - earliest, monotonic())
            self._note_stale(earliest)

        if self.present and self.present.time < (tick := self.present.last_tick(closed)):
            self._advance_present(self.present, tick)
        elif self.replay:
            self._advance_replay(self.replay, closed)
        elif self.present is None or self._is_replay_due(at_once):
            self._pacing.note_start()
            feed = self._from_checkpoint(min(self.stale, (self.done or BEGINNING) + 1))
            self.replay = Replay(feed, feed.time)
        else:
            return False
        return True

    # Noticing what has changed.

    def _present_setting(self) -> object:
        return self.record.facts.revision, self.site.model_name

    def _take_stock(self, setting: object) -> None:
        """Go on from what is stored. The present survives the adding of landmarks."""
        self.snapshots.wait()
        bring_in_step(self.site, self.labels)
        old = self.setup.landmarks if self.present else {}
        self.setup, self._setting, self.replay = self.site.setup(), setting, None
        with self.labels.reading():
            facts = self.labels.facts
            self.done, self.mark = facts.done, facts.mark
            self.stale = FOREVER if facts.stale is None else facts.stale
            generation = facts.generation
        is_alike = all(self.setup.landmarks.get(name) == place for name, place in old.items())
        if self.present and is_alike and generation == self.snapshots.generation:
            state, self.present = snapshot.save(self.present), self._new_feed()
            snapshot.restore(self.present, state)
        else:
            self.present, self.is_standing_in = None, False
        self.snapshots = Snapshots(self.site.folder, generation)

    def _go_back(self, closed: int) -> None:
        """The clock has been put back. A replay will overturn what was told of the future."""
        self.present = self.replay = None
        self.is_standing_in, self.done, self.stale = False, closed, min(self.stale, closed + 1)
        with self.labels.writing():
            self._check_generation()
            self.labels.history.replace(closed, FOREVER, NO_ROWS)
            self.labels.log.forget_statuses(closed, FOREVER)
            self.labels.facts.rewrites += 1
            self.labels.facts.retold_until = None
            self._store_progress()

    def _note_stale(self, earliest: int) -> None:
        if earliest < self.stale:
            self.stale = earliest
            with self.labels.writing():
                self._check_generation()
                self._store_progress()

    def _is_replay_due(self, at_once: bool) -> bool:
        return self.stale < FOREVER and (at_once or self._pacing.is_due(monotonic()))

    # The present.

    def _advance_present(self, feed: Feed, until: int) -> None:
        step = feed.step(until, LONGEST_BLOCK)
        status = feed.engine.status()
        self.stale, self.mark = min(self.stale, feed.stale), feed.mark
        with self.labels.writing():
            self._store_block(feed, step, status)
            if self.done is None or step.until > self.done:
                self.done = step.until
                if self.is_standing_in:
                    status = stand_in.tell(self.labels, step.events, status)
                else:
                    self.labels.log.tell(step.events)
                self._store_present(feed, status)
        if self.stale == FOREVER:
            self._checkpoint(feed, until)

    def _preview_plan(self) -> None:
        """Before the site's time has begun, a plan can be read, and be started."""
        with self.labels.reading():
            if self.labels.facts.mark == self.mark and self.labels.facts.status:
                return
        feed = self._new_feed()
        if plan := self.record.last_entry("plan"):
            feed.add(NO_POSITIONS, [plan])
            feed.engine.advance(plan.time + feed.engine.tick)
        with self.labels.writing():
            self._check_generation()
            self._store_present(feed, feed.engine.status())

    def _stand_in(self, replay: Replay, closed: int) -> None:
        start = stand_in.warm_up_start(self.record, closed)
        if start - replay.feed.time > STAND_IN_GAIN:
            self.present = self._new_feed(anchor=(self.record.span() or (None,))[0])
            stand_in.skip_to(self.present, start)
            self.is_standing_in, self.stale = True, min(self.stale, replay.start + 1)

    # The past.

    def _from_checkpoint(self, before: int) -> Feed:
        """The latest that is before a time and still true. Later ones are of no more use."""
        self.snapshots.wait()
        for time in reversed(self.snapshots.times()):
            if time < before and (state := self.snapshots.load(time)):
                with suppress(LookupError, TypeError, ValueError):  # saved by other code
                    snapshot.restore(feed := self._new_feed(), state)
                    if self.record.arrivals(feed.mark).earliest > time:
                        return feed
            self.snapshots.discard(time)
        return self._new_feed()

    def _advance_replay(self, replay: Replay, closed: int) -> None:
        began, feed = process_time(), replay.feed
        end = self.present.time if self.present else self.done or BEGINNING
        if feed.time < end:
            # Halving the distance leaves checkpoints near the present, for the next late fix.
            half = feed.last_tick((feed.time + end) // 2)
            is_far = BEGINNING < feed.time < end - 2 * self._checkpoint_every
            step = feed.step(half if is_far else end, LONGEST_BLOCK)
            replay.events += step.events
            with self.labels.writing():
                self._store_block(feed, step, feed.engine.status())
            if feed.stale == FOREVER:
                self._checkpoint(feed, end)
        replay.cost += process_time() - began
        if feed.time >= end:  # at once, so that it has had all that the present has had
            self._take_over(replay, closed)
        elif self.present is None and replay.cost > STAND_IN_AFTER:
            self._stand_in(replay, closed)

    def _take_over(self, replay: Replay, now: int) -> None:
        feed, status = replay.feed, replay.feed.engine.status()
        if self.present:  # so that a start delays no replay
            self._pacing.note_end(replay.cost, monotonic())
        self.present, self.replay, self.is_standing_in = feed, None, False
        self.stale, self.mark = feed.stale, feed.mark
        with self.labels.writing():
            self._check_generation()
            facts, log = self.labels.facts, self.labels.log
            final = revision.Final(facts.final_until, facts.teams_final_until)
            revision.revise(log, replay.events, replay.start, now, final)
            revision.settle_alerts(log, status["alerts"], now)
            facts.teams_final_until, facts.rewrites = None, facts.rewrites + 1
            self._store_present(feed, status)

    def _new_feed(self, anchor: int | None = None) -> Feed:
        engine = build_engine(self.setup, replace(self.site.options(), anchor=anchor))
        return Feed(self.record, self.site.registry, engine)

    # Storing.

    def _check_generation(self) -> None:
        if self.labels.facts.generation != self.snapshots.generation:
            raise Replaced

    def _store_block(self, feed: Feed, step: Step, status: Status) -> None:
        """Live rows stand in the history until settled ones take their place."""
        self._check_generation()
        history, log = self.labels.history, self.labels.log
        if len(step.settled):
            rows = _rows_after(feed.settled, step.settled)
            history.replace(feed.settled, settled := int(rows["time"][-1]), rows)
            history.summarise(settled, len(feed.subjects) * 60_000 // feed.engine.tick)
            feed.settled = settled
        after = max(step.after, feed.settled)
        unsettled = step.live[step.live.time > feed.settled]
        history.replace(after, step.until, _rows_after(after, unsettled))

        log.forget_statuses(step.after, step.until)
        knows_the_plan = not (self.is_standing_in and feed is self.present)
        if knows_the_plan and step.until // SAMPLE_EVERY > step.after // SAMPLE_EVERY:
            log.keep_status(step.until, status, coverage_grids(feed.engine.watchers))

    def _store_present(self, feed: Feed, status: Status) -> None:
        facts = self.labels.facts
        if (text := json.dumps(status)) != facts.status:
            facts.status = text
        facts.parties = json.dumps(feed.engine.parties)
        self._store_progress()

    def _store_progress(self) -> None:
        facts = self.labels.facts
        facts.done, facts.mark = self.done, self.mark
        facts.stale = None if self.stale == FOREVER else self.stale

    def _checkpoint(self, feed: Feed, present: int) -> None:
        """Save a feed that is a function of the record, the less often the further it is behind."""
        gap = max(self._checkpoint_every, min(present - feed.time, CHECKPOINT_WITHIN))
        if feed.time - feed.saved >= gap:
            began, feed.saved = process_time(), feed.time
            state = snapshot.save(feed)
            with self.labels.writing():  # which an erasure waits for
                self._check_generation()
                self.snapshots.store(feed.time, state)
            # This takes at most 1% of the time, and a bounded share of the disk's.
            needed = round((process_time() - began) * 100_000), len(state) // BYTES_A_MILLISECOND
            self._checkpoint_every = max(CHECKPOINT_EVERY, *needed)


def _rows_after(time: int, ticks: Ticks) -> Rows:
    """The row of a late position counts from when the engine got it."""
    delay = np.maximum(time + 1 - ticks.time, 0)
    return as_rows(replace(ticks, time=ticks.time + delay, age=ticks.age + delay / 1000))
