"""The record through an engine, in the order of time. The present, a replay and an export are
each one such feed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from host.arrays import Ints, grown
from host.live.store.record import FOREVER, Record
from host.live.store.registry import Registry, Subject
from host.positions import Positions
from host.recognition.engine import Engine
from host.ticks import Ticks
from host.watching import Entry, Event

BEGINNING = -(2**60)
_ROWS_A_BLOCK = 20_000  # of ticks, if everyone who has been heard of late has a row at each
_OF_LATE = 300_000  # milliseconds
_LONGEST_BLOCK = 600_000
_RECENT = 30_000  # late positions of at most this age are all used at once


class Rewritten(Exception):
    """The whole record has changed under a feed: by an erasure, a restore, a squad or an origin."""


class Step(NamedTuple):
    """A block that has been labelled. Subjects have the record's numbers."""

    after: int
    until: int
    positions: Positions
    settled: Ticks
    live: Ticks
    events: list[Event]


class Feed:
    """The engine has had the record up to `time`, as the record was at `mark`.

    What then arrives for an earlier time is late. The engine gets the newest of it at once, and
    so is near the truth, but from `stale` on it is no longer a function of the record alone.

    The engine numbers subjects as they first appear, as it does those of a file, so that teams
    get the same names.
    """

    state = ("engine", "time", "mark", "anchor", "settled", "saved", "subjects", "newest")

    def __init__(
        self, record: Record, registry: Registry, engine: Engine, is_fixed: bool = False
    ) -> None:
        """A fixed feed takes nothing that arrives from now on."""
        self.record, self.registry, self.engine = record, registry, engine
        self.is_fixed = is_fixed
        self.time, self.mark, self.stale = BEGINNING, record.mark(), FOREVER
        self.anchor = engine.options.anchor  # a time on the grid of ticks
        self.settled = BEGINNING  # the time of the last settled row
        self.saved = BEGINNING  # and of the last checkpoint
        self.subjects = np.zeros(0, np.int64)  # the record's number for each of the engine's
        self.newest = np.zeros(0, np.int64)  # by the record's number: the latest position's time
        self._enrolled: list[Subject] = []

    def last_tick(self, time: int) -> int:
        return time - (time - (self.anchor or 0)) % self.engine.tick

    def step(self, until: int, longest: int = _LONGEST_BLOCK) -> Step:
        """Label one block, which ends by `until`. Only an empty one is longer than `longest`."""
        record, after = self.record, self.time
        with record.unchanging():
            end = self._block_end(until, longest)
            mark, earliest = record.arrivals(self.mark)
            if earliest == -FOREVER:
                raise Rewritten
            if self.is_fixed:
                mark, earliest = self.mark, FOREVER
            positions = record.between(after, end, upto=mark)
            entries = self._entries(after, end, -1, mark)
            if earliest <= after:
                self.stale = min(self.stale, earliest)
                late = record.between(earliest - 1, after, since=self.mark)
                positions = Positions.join([self._still_of_use(late), positions])
                entries = self._entries(earliest - 1, after, self.mark, mark) + entries
            self.add(positions, entries)
        self.time, self.mark = end, mark
        settled, events = self.engine.advance(end)
        live = self.renumbered(self.engine.live)
        return Step(after, end, positions, self.renumbered(settled), live, events)

    def add(self, positions: Positions, entries: list[Entry]) -> None:
        """Give the engine these, which have the record's numbers."""
        self._enrolled += self.registry.subjects(len(self._enrolled))
        self.newest = grown(self.newest, len(self._enrolled), BEGINNING)
        numbers = self.numbers()
        first = np.where(numbers < 0, FOREVER, BEGINNING)
        np.minimum.at(first, positions.subject, positions.time)
        for entry in entries:
            # A heartbeat tells nothing of someone who has not appeared, and no file has one.
            if entry.subject is not None and entry.kind != "heartbeat":
                first[entry.subject] = min(first[entry.subject], entry.time)
        self._enrol(np.flatnonzero((numbers < 0) & (first < FOREVER)), first, numbers)

        np.maximum.at(self.newest, positions.subject, positions.time)
        if self.anchor is None and len(positions):
            self.anchor = int(positions.time.min())
        self.engine.add(replace(positions, subject=numbers[positions.subject]))
        self.engine.add_entries(
            entry if entry.subject is None else entry._replace(subject=int(numbers[entry.subject]))
            for entry in entries
            if entry.subject is None or entry.time >= first[entry.subject]
        )

    def numbers(self) -> Ints:
        """The engine's number for each of the record's, or -1."""
        numbers = np.full(len(self._enrolled), -1)
        numbers[self.subjects] = np.arange(len(self.subjects))
        return numbers

    def renumbered(self, ticks: Ticks) -> Ticks:
        return replace(ticks, subject=self.subjects[ticks.subject])

    def _entries(self, after: int, until: int, since: int, upto: int) -> list[Entry]:
        entries = self.record.entries(after, until, since, upto)
        # With no watchers, only a plan matters: its parties give their names to teams.
        return [entry for entry in entries if self.engine.watchers or entry.kind == "plan"]

    def _enrol(self, newcomers: Ints, first: Ints, numbers: Ints) -> None:
        subjects = [self._enrolled[number] for number in newcomers.tolist()]
        subjects.sort(key=lambda subject: (first[subject.number], subject.name))
        for number, name, squad, is_object in subjects:
            numbers[number] = self.engine.enrol(name, squad, is_object)
        if subjects:
            self.subjects = np.append(self.subjects, [subject.number for subject in subjects])

    def _block_end(self, until: int, longest: int) -> int:
        start, tick = self.time, self.engine.tick
        active = int(np.count_nonzero(self.newest > start - _OF_LATE))
        if active:
            length = min(longest, tick * (_ROWS_A_BLOCK // active))
        else:
            start, length = self.record.next_time(start) - 1, tick
        end = min(start + max(length, tick), until)
        if end > self.time + tick:
            end = self.record.block_end(self.time, end)
        return min(self.last_tick(end + tick - 1), until)

    def _still_of_use(self, late: Positions) -> Positions:
        """Of those after their subject's newest: the recent ones, and each subject's last."""
        self.newest = grown(self.newest, int(late.subject.max(initial=-1)) + 1, BEGINNING)
        last = self.newest.copy()
        np.maximum.at(last, late.subject, late.time)
        is_news = late.time > self.newest[late.subject]
        return late[
            is_news & ((late.time > self.time - _RECENT) | (late.time == last[late.subject]))
        ]
