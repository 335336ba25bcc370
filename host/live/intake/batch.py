"""What the next commit stores."""

from collections import defaultdict

import numpy as np

from host import wire
from host.frames import to_positions
from host.live.intake.sender import Sender
from host.live.site import Site
from host.live.store.record import FOREVER, Fix
from host.watching import Entry

Scale = tuple[float, int | None]  # a board's unit and origin


class Batch:
    def __init__(self) -> None:
        self.fixes: list[Fix] = []
        self.frames: defaultdict[Scale, list[list[int]]] = defaultdict(list)
        self.subjects: defaultdict[Scale, list[int]] = defaultdict(list)  # of those frames
        self.boots: dict[tuple[int, int], wire.Boot] = {}
        self.entries: list[Entry] = []
        self.confirmed: list[int] = []  # the times of fixes that need not be set aside after all

    @property
    def positions(self) -> int:
        return len(self.fixes) + sum(map(len, self.subjects.values()))

    @property
    def earliest(self) -> int:
        times = [frame[0] for frames in self.frames.values() for frame in frames]
        return min([*times, *(fix.time for fix in self.fixes)], default=FOREVER)

    def enter(self, sender: Sender, entry: Entry) -> None:
        """Add an entry about whoever held the device at its time."""
        if (subject := sender.subject_at(entry.time)) is not None:
            self.entries.append(entry._replace(subject=subject))

    def store(self, site: Site) -> int:
        """Say how many positions were new."""
        record = site.record
        stored = record.add_fixes(self.fixes)
        for (unit, origin), subjects in self.subjects.items():
            frames = np.array(self.frames[unit, origin])
            stored += record.add(to_positions(np.array(subjects), frames, unit), origin)
        for time in self.confirmed:
            record.accept(time - 1, time)
        record.add_entries(self.entries)
        site.contacts.store_boots(self.boots)
        return stored
