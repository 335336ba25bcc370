"""The compiled loop that takes fixes and looks at people, until there is something to tell.

It looks on whole seconds from the first fix, and only after a fix or when a time runs out. So its
work follows the fixes, and its findings do not depend on how they are cut into blocks.
"""

import math

import numpy as np

from host.alerts.kinds import AT_BASE, HEARD, SEPARATED, SILENT, STATIONARY
from host.alerts.places import covers, length
from host.alerts.separation import judge
from host.alerts.tracks import LONG_SILENCE, NEVER, Record, Records, blank, error, hear, move
from host.arrays import Floats, Ints
from host.compiled import kernel

AROUND_A_BASE = 100.0  # metres from a point
FIX = np.dtype(
    [(name, float) for name in ("t", "x", "y", "accuracy")] + [("who", int), ("trusted", bool)],
    True,
)
CLOCK = blank(now=NEVER, phase=-1, look=math.inf, awake=0, short_tracks=0, silence=math.nan)

_CAMERA_GAP, _SHORT = 0.75, 600.0  # seconds between fixes, and from the first to the last
_BETWEEN_FIXES = 150.0  # seconds
_MANY = 10  # short tracks that have ended
_TO_SET_OFF = 180.0  # seconds in which someone who has moved on goes far enough to be reported


@kernel
def follow(
    people: Records,
    awake: Ints,
    groups: Records,
    members: Ints,
    bases: Floats,
    clocks: Records,
    fixes: Records,
    row: int,
    until: float,
) -> tuple[int, bool]:
    """Go on from a row of the fixes. Gives the next row, and whether it stopped early for news."""
    clock = clocks[0]
    while True:
        if row < len(fixes) and fixes[row].t <= min(clock.look, until):
            fix = fixes[row]
            person = people[fix.who]
            if clock.phase < 0:
                clock.phase = round(fix.t * 1000) % 1000
            if fix.trusted and fix.t > person.t:
                move(person, fix.t, fix.x, fix.y, fix.accuracy)
                _check_base(person, groups[person.group], bases)
            hear(person, fix.t)
            wake(people, awake, clocks, fix.who, fix.t)
            row += 1
        elif clock.look > until:
            clock.now = until
            return row, False
        elif _look(people, awake, groups, members, bases, clock):
            return row, True


@kernel
def wake(people: Records, awake: Ints, clocks: Records, who: int, t: float) -> None:
    """Have someone looked at, on the first second from a time that has not yet passed."""
    clock = clocks[0]
    clock.look = min(clock.look, _second_from(t, clock))
    if not people[who].awake:
        people[who].awake, awake[clock.awake] = True, who
        clock.awake += 1


@kernel
def _second_from(t: float, clock: Record) -> float:
    """The first whole second at or after a time, and after the present."""
    milliseconds = max(np.rint(t * 1000), np.rint(clock.now * 1000) + 1)
    return float((np.ceil((milliseconds - clock.phase) / 1000) * 1000 + clock.phase) / 1000)


@kernel
def check_bases(people: Records, groups: Records, bases: Floats) -> None:
    """By each last fix alone, for when the bases may have changed."""
    for person in people:
        person.leaving_base = True
        _check_base(person, groups[person.group], bases)


@kernel
def _check_base(person: Record, group: Record, bases: Floats) -> None:
    """It takes two fixes to leave, since one may be wrong."""
    base, margin = bases[group.base_begin : group.base_end], error(person) * person.at_base
    is_there = len(base) > 0 and covers(base, person.x, person.y, margin)
    person.at_base = is_there or (person.at_base and not person.leaving_base)
    person.leaving_base = not is_there


@kernel
def _look(
    people: Records, awake: Ints, groups: Records, members: Ints, bases: Floats, clock: Record
) -> bool:
    now = clock.now = clock.look
    for who in awake[: clock.awake]:
        group = groups[people[who].group]
        if people[who].fresh and group.end > group.begin and group.judged < now:
            group.judged = now
            judge(people, members[group.begin : group.end], group, now)
    look, kept, is_news = math.inf, 0, False
    for who in awake[: clock.awake]:
        person = people[who]
        due = _assess(person, groups, bases, clock)
        is_news |= person.found != person.told
        person.fresh, person.awake = False, due < math.inf or person.group > 0
        if person.awake:
            awake[kept], kept, look = who, kept + 1, min(look, due)
    clock.awake, clock.look = kept, _second_from(look, clock)
    return is_news


@kernel
def _assess(person: Record, groups: Records, bases: Floats, clock: Record) -> float:
    """Set what is found of someone. Gives the time at which that changes if no fix comes."""
    group, by_distance = groups[person.group], person.by_distance > 0
    patience = person.patience
    if not math.isnan(clock.silence):  # but nobody is silent between one fix and the next
        patience = max(clock.silence, min(2.5 * person.interval, patience, _BETWEEN_FIXES), 2.0)
    due = max(person.heard, person.excused) + patience
    if person.t > NEVER and not by_distance:  # a device that speaks may still have lost the sky
        due = min(due, max(person.t, person.excused) + max(patience, LONG_SILENCE))
    is_left = person.left_behind and math.isnan(clock.silence) and clock.now > person.excused
    is_quiet = person.first > NEVER and (clock.now >= due or is_left or person.quiet_together)
    if is_quiet != person.quiet:
        clock.short_tracks -= person.quiet and person.group == 0 and clock.short_tracks > 0
        person.quiet, person.passed_by = is_quiet, is_quiet and _was_passing(person, clock)
    if is_quiet or person.first == NEVER:
        due = math.inf

    still = person.still_seen - person.stay_began
    if by_distance and not is_quiet and still > 0 and person.stay_seen == person.t:
        still = max(still, clock.now - _TO_SET_OFF - person.stay_began)  # no news is no motion
        if still < group.stationary:
            due = min(due, person.stay_began + group.stationary + _TO_SET_OFF)
    if still >= group.stationary and not (person.posted or person.stationary):
        person.posted = _is_home(person, group, groups, bases)
        person.stationary = not person.posted
    is_stationary = person.stationary and not (person.at_base or person.posted)

    person.found = (
        SILENT * (is_quiet and not (person.passed_by and person.group == 0))
        | SEPARATED * person.separated
        | STATIONARY * (is_stationary and group.stationary < math.inf)
        | AT_BASE * person.at_base
        | HEARD * (person.first > NEVER and person.group > 0)
    )
    return float(due)


@kernel
def _is_home(person: Record, own: Record, groups: Records, bases: Floats) -> bool:
    """Whether a stay is at anyone's base or, for someone who has none, where they started."""
    for group in groups:
        base = bases[group.base_begin : group.base_end]
        if len(base) and covers(base, person.stay_x, person.stay_y, 0.0):
            return True
    from_start = length(person.stay_x - person.home_x, person.stay_y - person.home_y)
    return bool(own.base_end == own.base_begin and from_start <= AROUND_A_BASE)


@kernel
def _was_passing(person: Record, clock: Record) -> bool:
    """Whether a track that has ended was of a passer-by.

    It is short and in no party, and either came at a camera's rate or ended as most here do.
    """
    lasted = person.heard - person.first
    if person.group > 0 or lasted > _SHORT:
        return False
    clock.short_tracks += 1
    is_filmed = person.gaps > 0 and person.interval < _CAMERA_GAP and math.isnan(person.accuracy)
    is_usual = clock.short_tracks > max(_MANY, 2 * clock.awake)
    return bool((is_filmed and lasted < _SHORT / 2) or is_usual)
