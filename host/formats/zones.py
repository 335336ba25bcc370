"""Local times, and the hour that comes twice when the clocks go back."""

from datetime import UTC, tzinfo
from itertools import pairwise

import numpy as np

from host.arrays import Floats, Ints, run_starts
from host.errors import InputError
from host.formats.reading import note


def find_zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{name!r} is not a time zone such as Europe/Oslo") from error


def settle_repeated_hour(early: Floats, late: Floats, subjects: Ints) -> Floats:
    """Choose between each time's two meanings, by the order of a subject's rows.

    A subject is on its first pass through the hour until its clock steps back.
    """
    twice = np.flatnonzero(late > early)
    if not len(twice):
        return early
    times = early.copy()
    twice = twice[subjects[twice].argsort(kind="stable")]
    unsure = 0
    for start, end in pairwise(run_starts(subjects[twice])):
        rows = twice[start:end]
        own = early[(subjects == subjects[rows[0]]) & ~np.isnan(early)]
        if np.count_nonzero(np.diff(own) < 0) > np.count_nonzero(np.diff(own) > 0):
            rows = rows[::-1]  # the newest row comes first
        (steps,) = np.nonzero(np.diff(early[rows]) < 0)
        if len(steps) == 1:
            second_pass = rows[steps[0] + 1 :]
        else:
            # Someone who starts within the hour and is still there after it was on the second.
            goes_on = own.min() == early[rows].min() and own.max() > late[rows].max()
            second_pass = rows if goes_on else rows[:0]
            unsure += len(rows)
        times[second_pass] = late[second_pass]
    if unsure:
        note(
            f"{unsure:,} times lie in the hour that comes twice when the clocks go back, and their "
            "order does not tell which is meant: write them with their offset from UTC"
        )
    return times
