"""Ticks in short, for the timeline: the stretches in which a subject keeps all of its labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from host.arrays import Ints, Table
from host.recording import LABEL_COLUMNS
from host.ticks import Ticks


@dataclass(frozen=True)
class Stretches(Table):
    """A stretch holds until `end`, or until its subject's next. An unknown label is -1."""

    subject: Ints
    start: Ints  # milliseconds
    end: Ints  # the first millisecond that it does not hold
    team: Ints
    activity: Ints
    behaviour: Ints

    @classmethod
    def of(cls, ticks: Ticks) -> Self:
        unknown = np.full(len(ticks), -1)
        labels = {column: ticks.labels.get(column, unknown) for column in LABEL_COLUMNS}
        return cls(ticks.subject, ticks.time, ticks.expires + 1, **labels).merged()

    def merged(self) -> Self:
        """By subject and then time, with none overlapping, and like neighbours made one.

        So blocks of ticks can be shortened one by one, and joined later in any order.
        """
        if len(self) == 0:
            return self
        rows = self[np.lexsort((self.start, self.subject))]
        touches = (rows.subject[1:] == rows.subject[:-1]) & (rows.start[1:] <= rows.end[:-1])
        end = np.append(np.where(touches, rows.start[1:], rows.end[:-1]), rows.end[-1])
        for labels in rows.team, rows.activity, rows.behaviour:
            touches &= labels[1:] == labels[:-1]
        return replace(rows[np.append(True, ~touches)], end=end[np.append(~touches, True)])
