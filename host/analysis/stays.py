"""How long each subject was seen, and how long it kept each label.

Subjects need share neither ticks nor a rate: a fix's labels stand until its subject's next fix.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats, Ints, Table, run_starts
from host.formats.tables.writing import Columns
from host.recording import Coded, Labelling, Recording

# A subject was away if it was silent for this long, and for this many of its usual intervals.
AWAY = 10_000  # milliseconds
AWAY_INTERVALS = 10


@dataclass(frozen=True)
class Stays(Table):
    """Stretches in which a subject kept one label. Their ends are rows of the recording."""

    subject: Ints
    label: Ints
    first: Ints
    last: Ints
    until: Ints  # the subject's next fix, or the last if it then went away


class Timeline:
    """A recording's rows, by subject and then by time."""

    def __init__(self, recording: Recording) -> None:
        self.order: Ints = np.lexsort((recording.t, recording.subject.codes))
        self.subject = recording.subject.codes[self.order]
        self.time = recording.milliseconds[self.order]
        # Which fixes are a subject's first, or its first after being away.
        self.arrives: Flags = np.ones(len(recording), np.bool_)
        for start, end in pairwise(run_starts(self.subject)):
            steps = np.diff(self.time[start:end])
            usual = np.median(steps[steps > 0]) if steps.any() else 0
            self.arrives[start + 1 : end] = steps > max(AWAY, AWAY_INTERVALS * usual)

    def stays(self, labels: Ints) -> Stays:
        """By subject and then by time, for a label of each row. Unknown labels give none."""
        codes = labels[self.order]
        starts = np.flatnonzero(self.arrives | (codes != np.roll(codes, 1)))
        ends = np.append(starts, len(codes))[1:]
        until = ends - np.append(self.arrives, True)[ends]
        rows = self.order[starts], self.order[ends - 1], self.order[until]
        return Stays(self.subject[starts], codes[starts], *rows)[codes[starts] >= 0]

    def seconds(self, counts: Flags | None, subject: Ints, start: Ints, end: Ints) -> Floats:
        """For how long each subject was seen between two milliseconds, in the rows that count."""
        if not len(subject):
            return np.zeros(0)
        stands = (
            ~self.arrives[1:] if counts is None else ~self.arrives[1:] & counts[self.order[:-1]]
        )
        total = np.append(0, (np.diff(self.time) * stands).cumsum())
        # Subjects are laid end to end on one axis, so that one interpolation serves them all.
        first, span = self.time.min(), np.ptp(self.time) + 1
        axis = self.subject * span + (self.time - first)
        before, after = (np.interp(subject * span + (t - first), axis, total) for t in (start, end))
        return np.asarray((after - before) / 1000)


def own_times(recording: Recording) -> NDArray[Any]:
    return recording.t if recording.stamps is None else recording.stamps


def episodes(labelling: Labelling) -> Columns:
    """A row for each stretch in which a subject kept one label, from its first fix to its last."""
    recording = labelling.recording
    timeline = Timeline(recording)
    stretches = [np.empty((4, 0), np.int64)]
    names: tuple[str, ...] = ()
    for kind, label in enumerate(labelling.labels.values()):
        stays = timeline.stays(label.codes)
        kinds = np.full(len(stays), kind)
        stretches.append(np.stack([stays.first, stays.last, kinds, stays.label + len(names)]))
        names += label.names

    table = np.concatenate(stretches, axis=1)
    first, last, kinds, what = table[:, recording.t[table[0]].argsort(kind="stable")]
    return {
        "who": Coded(recording.subject.codes[first], recording.subject.names),
        "kind": Coded(kinds, tuple(labelling.labels)),
        "what": Coded(what, names),
        "from": own_times(recording)[first],
        "to": own_times(recording)[last],
        "seconds": (recording.t[last] - recording.t[first]).round(3),
    }
