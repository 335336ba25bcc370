"""Local times, and the hour that comes twice when the clocks go back."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise

import numpy as np

from host.arrays import Floats, Ints, run_starts
from host.errors import InputError
from host.formats.notices import note

OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])(1[0-4]|0?\d)(?::?([0-5]\d))?", re.IGNORECASE)
QUARTER_HOUR = 900  # clocks change on one
LAST_QUARTER = 2e8  # `datetime` holds this many after 1970, and a fifth as many before


def find_zone(name: str) -> tzinfo:
    """By its name, such as Europe/Oslo, or by its offset, such as +02:00 or UTC-7."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{name!r} is not a time zone such as Europe/Oslo or +02:00") from error


def from_local(clock: Floats, subjects: Ints, zone: str) -> Floats:
    """Unix seconds, from what clocks in a zone showed, counted as if that were UTC."""
    if (rules := find_zone(zone)) is UTC:
        return clock
    quarters = (np.nan_to_num(clock) // QUARTER_HOUR).clip(-LAST_QUARTER / 5, LAST_QUARTER)
    quarters, index = np.unique(quarters, return_inverse=True)
    walls = [datetime(1970, 1, 1) + timedelta(seconds=q * QUARTER_HOUR) for q in quarters.tolist()]
    offsets = [[rules.utcoffset(wall.replace(fold=fold)) for wall in walls] for fold in (0, 1)]
    early, late = clock - np.array(offsets, "m8[s]").astype(float)[:, index]
    return _settle_repeated_hour(early, late, subjects)


def _settle_repeated_hour(early: Floats, late: Floats, subjects: Ints) -> Floats:
    """Choose between each time's two meanings, by the order of a subject's rows.

    A subject is on its first pass through the hour until its clock steps back.
    """
    twice = np.flatnonzero(late > early)
    years = (early[twice] // 1e7).astype(np.int64)  # tells one autumn from the next
    order = np.lexsort((years, subjects[twice]))
    twice, starts = twice[order], run_starts(subjects[twice][order] * 100_000 + years[order])
    times, unsure = early.copy(), 0
    for start, end in pairwise(starts):
        rows = twice[start:end]
        own = early[(subjects == subjects[rows[0]]) & ~np.isnan(early)]
        if own[0] > late[rows].max() or own[-1] < early[rows].min() - 3600:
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
