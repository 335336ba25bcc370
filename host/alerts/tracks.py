"""What is remembered of each person, and what a fix adds: motion, the device's habit, the stay.

Times are seconds, and lengths are metres.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.alerts.places import length
from host.compiled import kernel

Records = NDArray[Any]  # an array with named fields
Record = Any  # one row of it, inside a kernel
NEVER = -math.inf


def blank(**fields: Any) -> Records:
    """One record, whose fields have the types of these first values."""
    dtype = np.dtype([(name, np.asarray(value).dtype) for name, value in fields.items()], True)
    record = np.zeros(1, dtype)
    record[0] = tuple(fields.values())
    return record


_SMALL, _COUNT = np.float32(0), np.int32(0)
PERSON = blank(
    first=NEVER,  # the first report
    reported=NEVER,  # the latest report, trusted or not
    heard=NEVER,  # the latest sign of life
    resumed=NEVER,  # the report that ended the latest silence
    excused=NEVER,  # silence before this is not the device's fault
    # The latest trusted fix, the one before it, and the first.
    t=NEVER,
    x=math.nan,
    y=math.nan,
    t0=NEVER,
    x0=math.nan,
    y0=math.nan,
    home_x=math.nan,
    home_y=math.nan,
    # The stay: a run of fixes around one spot.
    stay_x=math.nan,
    stay_y=math.nan,
    stay_began=NEVER,
    stay_seen=NEVER,  # its latest fix
    still_seen=NEVER,  # and its latest near the middle
    apart_since=NEVER,  # the first fix that showed them away from their group
    apart_noticed=NEVER,  # and when that was seen
    stay_fixes=_COUNT,
    accuracy=np.float32(math.nan),
    vx=_SMALL,
    vy=_SMALL,
    # The device's habit.
    gaps=_COUNT,
    interval=_SMALL,  # the mean gap between reports
    longest=_SMALL,  # gap of late
    last_step=_SMALL,
    by_distance=_SMALL,  # votes: above 0, it reports when it has moved, and not by the clock
    stride=_SMALL,  # and this is how far
    patience=_SMALL,  # the silence that is too long
    # Their place in their group: see separation.py.
    group=_COUNT,
    guide=np.int32(-1),
    offset_x=_SMALL,
    offset_y=_SMALL,
    guide_rank=_SMALL,
    gap=_SMALL,
    joined=False,
    separated=False,
    left_behind=False,
    at_base=False,
    leaving_base=False,
    posted=False,  # this stay is at a base, or where a task wants them
    stationary=False,
    quiet=False,
    passed_by=False,  # their track has ended, and nobody need miss them
    quiet_together=False,  # with others, under one alert
    awake=False,  # not yet silent, or gone
    fresh=False,  # has a fix that no look has seen
    found=np.uint8(0),  # bits, as in kinds.py
    told=np.uint8(0),
)

USUAL_ERROR = 5.0  # of a fix that does not say
_STEADYING = 4.0  # seconds over which velocity is averaged

_LEAST_SILENCE = 25.0
_MISSED = 7  # mean gaps: a link that loses a fifth of all fixes is so quiet once in 400,000
_FEWEST_MISSED, _GRACE = 3.5, 240.0  # but no slow or patchy device is given more than these two
_NEW_HABIT = 120.0  # the least silence, until there have been three gaps
LONG_SILENCE = 1200.0  # for a device with no habit yet, or one that says nothing at rest
_LONGEST_REST = 1800.0
_ABSENT = 86400.0  # a gap after which a device's habit is learnt afresh
_FORGETTING = 3600.0  # seconds in which a long gap fades
_LEAST_STRIDE = 15.0  # shorter steps may be noise
_RAPID = 10.0  # seconds: a vehicle's fixes come so fast and evenly that they tell nothing
_SELDOM = 240.0  # seconds: a device that is paced by distance may speak this often at rest

_STAY_RADIUS = 35.0  # and twice the fix's error
_TO_LEAVE = 15.0  # seconds outside it
_MIDDLE, _SETTLING = 0.6, 180.0  # a share of that radius, which is all that a stay has at first


@kernel
def error(person: Record) -> float:
    return USUAL_ERROR if math.isnan(person.accuracy) else float(person.accuracy)


@kernel
def speed(person: Record) -> float:
    return length(person.vx, person.vy)


@kernel
def hear(person: Record, t: float) -> None:
    """Learn from the time of a report how long this device may be silent."""
    gap = t - person.reported
    if gap > person.patience:
        person.resumed = t
    if person.first == NEVER:
        person.first = t
    elif gap > _ABSENT:
        person.gaps, person.longest = 0, 0.0
    elif gap > 0 and person.excused <= person.reported:
        person.gaps += 1
        # One silence says nothing of the rate. A second like it is the device's way.
        if person.gaps <= 3 or gap <= person.patience:
            person.interval += (gap - person.interval) / min(person.gaps, 16)
        elif gap <= 1.5 * person.longest:
            person.interval = max(person.interval, min(gap, person.longest) / 2)
        person.longest = max(gap, person.longest * math.exp(-gap / _FORGETTING))
    person.reported, person.heard = max(person.reported, t), max(person.heard, t)
    person.quiet_together = person.left_behind = False

    patience = max(_MISSED * person.interval, 2 * person.longest, _LEAST_SILENCE)
    patience = min(patience, _FEWEST_MISSED * person.interval + _GRACE)
    if person.gaps == 0 or person.by_distance > 0:
        patience = max(patience, LONG_SILENCE, 2.2 * min(person.longest, _LONGEST_REST))
    person.patience = max(patience, _NEW_HABIT) if person.gaps < 3 else patience


@kernel
def move(person: Record, t: float, x: float, y: float, accuracy: float) -> None:
    """Take a trusted fix that is later than the last."""
    if person.t == NEVER:
        person.home_x, person.home_y = x, y
    else:
        gap, dx, dy = t - person.t, x - person.x, y - person.y
        weight = 1 - math.exp(-gap / _STEADYING) if person.t0 > NEVER else min(gap / _STEADYING, 1)
        person.vx += weight * (dx / gap - person.vx)
        person.vy += weight * (dy / gap - person.vy)
        if person.t0 > NEVER:
            _vote(person, gap, length(dx, dy), person.t - person.t0, person.last_step)
        person.last_step = length(dx, dy)
    person.t0, person.x0, person.y0 = person.t, person.x, person.y
    person.t, person.x, person.y, person.accuracy = t, x, y, accuracy
    person.fresh, person.guide = True, -1
    _stay(person)


@kernel
def _vote(person: Record, gap: float, step: float, other_gap: float, other_step: float) -> None:
    """Two steps in a row tell how a device is paced.

    By the clock, gaps are alike, and one that spans a lost fix has a longer step. By distance,
    steps are alike, and a longer gap means that its owner was slower or at rest.
    """
    if gap > other_gap:
        gap, step, other_gap, other_step = other_gap, other_step, gap, step
    slower, further = other_gap / gap, other_step / max(step, 0.1)
    vote = 0.0
    if step < _LEAST_STRIDE:
        # It spoke without having moved. Those paced by distance do that too, but seldom.
        vote = -1.0 if gap < _SELDOM else 0.0
    elif slower > 3.5 and further < 1.5:
        vote = 2.0
    elif other_gap < _RAPID:
        vote = 0.0
    elif slower > 1.15 and abs(math.log(further)) < math.log(slower) / 4:
        vote = 0.5
    elif slower < 1.1 and not 0.6 < further < 1.6:
        vote = -1.0
    elif slower > 1.15 and further > slower**0.75:
        vote = -0.5
    if vote > 0:
        weight = 1.0 if person.by_distance <= 0 else 0.5 if step < person.stride else 0.1
        person.stride += weight * (step - person.stride)
    person.by_distance = min(max(person.by_distance + vote, -3.0), 6.0)


@kernel
def _stay(person: Record) -> None:
    """One fix outside a stay may be wrong, so it takes two to end it.

    A slow walk into it and out of it can take minutes, so only its middle counts as being still.
    """
    radius = (_STAY_RADIUS + 2 * error(person)) * (1.5 if person.stationary else 1.0)
    away = length(person.x - person.stay_x, person.y - person.stay_y)
    is_settled = person.stay_seen - person.stay_began > _SETTLING
    # A device that is paced by distance says little at rest, and last spoke up to a stride away.
    has_rested = person.by_distance > 0 and person.t - person.t0 > _SELDOM
    has_rested &= person.last_step < 0.9 * person.stride
    if away <= radius * (1.0 if is_settled else _MIDDLE):
        person.stay_fixes += 1
        weight = min(USUAL_ERROR / max(error(person), 1.0), 1.0) / person.stay_fixes
        person.stay_x += weight * (person.x - person.stay_x)
        person.stay_y += weight * (person.y - person.stay_y)
        person.stay_seen = person.t
    elif (
        has_rested or person.t0 == NEVER or person.stay_seen < min(person.t0, person.t - _TO_LEAVE)
    ):
        was_here = has_rested or (person.t0 > NEVER and person.last_step <= _MIDDLE * _STAY_RADIUS)
        person.stay_began, person.stay_seen = person.t0 if was_here else person.t, person.t
        person.stay_x, person.stay_y, person.stay_fixes = person.x, person.y, 1
        person.stationary = person.posted = False
    if away <= _MIDDLE * radius or has_rested:
        person.still_seen = person.t
