"""Labels in short: who did what, from when to when."""

from itertools import pairwise

import numpy as np

from host.arrays import Flags, Floats, Ints, run_starts
from host.formats.tables.export import Columns
from host.recording import Coded, Labelling

# A subject was away if it was silent for this long, and for this many of its usual intervals.
AWAY_SECONDS = 10.0
AWAY_INTERVALS = 10


def episodes(labelling: Labelling) -> Columns:
    """A row for each stretch in which a subject kept one label, from its first fix to its last."""
    recording = labelling.recording
    order = np.lexsort((recording.t, recording.subject.codes))
    arrives = _arrivals(recording.t[order], recording.subject.codes[order])
    stretches = [np.empty((4, 0), np.int64)]
    names: tuple[str, ...] = ()
    for kind, label in enumerate(labelling.labels.values()):
        codes = label.codes[order]
        starts = np.flatnonzero(arrives | (codes != np.roll(codes, 1)))
        ends = np.append(starts, len(order))[1:] - 1
        found = order[starts], order[ends], np.full(len(starts), kind), codes[starts] + len(names)
        stretches.append(np.stack(found)[:, codes[starts] >= 0])
        names += label.names

    table = np.concatenate(stretches, axis=1)
    first, last, kinds, what = table[:, recording.t[table[0]].argsort(kind="stable")]
    times = recording.t if recording.stamps is None else recording.stamps
    return {
        "who": Coded(recording.subject.codes[first], recording.subject.names),
        "kind": Coded(kinds, tuple(labelling.labels)),
        "what": Coded(what, names),
        "from": times[first],
        "to": times[last],
        "seconds": (recording.t[last] - recording.t[first]).round(3),
    }


def _arrivals(t: Floats, subjects: Ints) -> Flags:
    """Which fixes are a subject's first, or its first after being away."""
    arrives = np.ones(len(t), bool)
    for start, end in pairwise(run_starts(subjects)):
        if len(steps := np.diff(t[start:end])):
            arrives[start + 1 : end] = steps > max(AWAY_SECONDS, AWAY_INTERVALS * np.median(steps))
    return arrives
