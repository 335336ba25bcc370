"""Who is away from the main body of a group, when each member reports at times of their own.

Latest fixes cannot be compared: two people in one car who report 15 s apart seem 200 m apart.
So a member's fix is compared with the tracks that have since gone past its time. The nearest of
those is the member's guide, and the member is taken to keep that offset from the guide until
their next fix. That puts everyone in one picture, in which chains of short gaps are bodies.
"""

import math

import numpy as np

from host.alerts.kinds import SILENT
from host.alerts.places import length
from host.alerts.tracks import NEVER, USUAL_ERROR, Record, Records, speed
from host.arrays import Floats, Ints
from host.compiled import kernel

_AT_ONCE = 2.0  # seconds within which fixes are compared as they are
_FAR = 1e6  # added to the rank of a guide who is surely too far off to be company
_DRIFT, _MOST_DRIFT = 0.2, 1 / 3  # an offset changes by m/s, up to a share of the limit
_REJOINED = 0.9  # share of the limit
_TO_CONFIRM, _TO_CONFIRM_NARROWLY = 10.0, 40.0  # seconds
_COARSE, _COARSE_ERRORS = 100.0, 3.0  # metres of error, and how many of them make a gap sure
_ONE_MAST = 1000.0  # metres of error
_BRISK = 1.5  # m/s
_HEADWAY = 10.0  # seconds by which vehicles in one convoy may lead or lag
UNANSWERED = 60.0  # seconds in which a device that is paced by distance would have spoken


@kernel
def judge(people: Records, members: Ints, group: Record, now: float) -> None:
    """Set `gap`, `separated` and `left_behind` for the members of a group."""
    members = _freshest_first(people, members)
    count, apart = len(members), group.apart
    if count < 2:
        return
    x, y, slack, errors = np.empty(count), np.empty(count), np.zeros(count), np.empty(count)
    bodies = np.arange(count)
    latest = people[members[0]].t
    for row in range(count):
        person = people[members[row]]
        errors[row], age = _error(person, apart), latest - person.t
        if age <= _AT_ONCE:
            x[row], y[row] = person.x + person.vx * age, person.y + person.vy * age
            slack[row] = speed(person) * age
            continue
        guide = _choose_guide(people, members, row, apart)
        x[row], y[row] = x[guide] + person.offset_x, y[guide] + person.offset_y
        slack[row] = min(_DRIFT * age, _MOST_DRIFT * apart)
        carried = length(x[row] - person.x, y[row] - person.y)
        if person.by_distance > 0 and carried > 1.5 * person.stride + errors[row]:
            share = (1.5 * person.stride + errors[row]) / carried  # further, it would have spoken
            x[row] = person.x + share * (x[row] - person.x)
            y[row] = person.y + share * (y[row] - person.y)
            if carried * (1 - share) > apart:
                continue
        if person.guide_rank < _FAR:
            bodies[row] = bodies[guide]
    for row in range(count):
        slack[row] += _HEADWAY * max(speed(people[members[row]]) - 2 * _BRISK, 0.0)
    link(x, y, slack + errors, apart, bodies)

    main = _main_body(people, members, bodies)
    for row in range(count):
        person = people[members[row]]
        gap, doubt, company, with_main = math.inf, 0.0, 0, bodies[row] == main
        near = row
        for other in range(count):
            company += other != row and bodies[other] == bodies[row]
            if other != row and bodies[other] == main and not people[members[other]].separated:
                distance = length(x[row] - x[other], y[row] - y[other])
                if distance < gap:
                    gap, doubt, near = distance, errors[row] + errors[other], other
                if with_main and gap < apart / 2:
                    break
        person.gap = gap if gap < math.inf else person.gap
        if gap <= apart or gap == math.inf or person.at_base:
            person.apart_since = NEVER
        elif person.apart_since == NEVER:
            person.apart_since, person.apart_noticed = person.t, now
        # Several who leave a task's crew together are a team that has split.
        if with_main or person.at_base or (group.is_crew and company > 0):
            person.left_behind = False
            person.joined |= gap <= apart
            is_back = gap <= min(_REJOINED * apart, apart - errors[row] / 2) or gap == math.inf
            person.separated &= not (is_back or person.at_base)
        elif person.joined and not person.separated and (count > 2 or not group.is_crew):
            # One wrong fix of another member can open a gap, though only so wide.
            widest = (company + (2 if count > 2 else 3)) * apart
            if gap < widest and not _have_spoken(people, members, row):
                continue
            if doubt > _COARSE and not _outweighs(
                gap - apart, doubt, person, people[members[near]]
            ):
                continue
            shown = _shown_apart(people, members, bodies, main, row, apart, now)
            needed = _TO_CONFIRM if gap > apart + 2 * doubt else _TO_CONFIRM_NARROWLY
            person.separated = NEVER < person.apart_since <= shown - needed


@kernel
def _outweighs(excess: float, doubt: float, one: Record, other: Record) -> bool:
    """Whether a gap stands, though a fix at one end of it is from masts and not from satellites.

    Those are often out by several times their stated error. A phone that has nothing newer sends
    the same one again, however far it has gone since, and the gate doubts most such repeats.
    """
    for end in one, other:
        if end.accuracy > _ONE_MAST and (end.last_step == 0 or end.reported > end.t):
            return False
    return excess > _COARSE_ERRORS * doubt


@kernel
def _have_spoken(people: Records, members: Ints, row: int) -> bool:
    """Whether all the others have had a fix since someone first seemed to be apart."""
    for other in range(len(members)):
        mate = people[members[other]]
        is_due = other != row and mate.by_distance <= 0 and not mate.found & SILENT
        if is_due and mate.t <= people[members[row]].apart_noticed:
            return False
    return True


@kernel
def _shown_apart(
    people: Records, members: Ints, bodies: Ints, main: int, row: int, apart: float, now: float
) -> float:
    """The latest time at which someone's own fixes put them away from the main body.

    Their last fix counts if the body's tracks cover its time, or if nobody could have got so far.
    """
    person, seen, least = people[members[row]], NEVER, math.inf
    for other in range(len(members)):
        mate = people[members[other]]
        if bodies[other] == main and not mate.found & SILENT:
            seen = max(seen, now if mate.by_distance > 0 else mate.t)
            reach = max(speed(mate), _BRISK) * abs(person.t - mate.t) + _error(mate, apart)
            least = min(least, length(person.x - mate.x, person.y - mate.y) - reach)
    if person.by_distance > 0 and now - person.heard > UNANSWERED:
        if person.guide < 0 or person.guide_rank >= _FAR:
            return seen if person.gap > 2 * apart else float(person.t)
        # In company when last heard, and so at rest since, or dead.
        person.left_behind = now - person.apart_noticed >= _TO_CONFIRM_NARROWLY
    is_plain = least > apart + _error(person, apart) and speed(person) < 2 * _BRISK
    return float(person.t if is_plain or person.t <= seen + _AT_ONCE else person.t0)


@kernel
def _error(person: Record, apart: float) -> float:
    """Whoever sets a limit of a few metres has precise tracks."""
    return min(USUAL_ERROR, apart / 15) if math.isnan(person.accuracy) else float(person.accuracy)


@kernel
def _freshest_first(people: Records, members: Ints) -> Ints:
    """Those who have a fix. An insertion sort suits a party, and compiles at once."""
    order, times, count = np.empty_like(members), np.empty(len(members)), 0
    for member in members:
        t, place = people[member].t, count
        if t > NEVER:
            while place > 0 and times[place - 1] < t:
                order[place], times[place], place = order[place - 1], times[place - 1], place - 1
            order[place], times[place], count = member, t, count + 1
    return order[:count]


@kernel
def _choose_guide(people: Records, members: Ints, row: int, apart: float) -> int:
    """The row of a member's guide, among those with a later fix."""
    person, chosen = people[members[row]], -1
    for other in range(row):
        if members[other] == person.guide:
            chosen = other
    is_new = chosen < 0
    for other in range(row):
        guide = people[members[other]]
        spans = guide.t0 - 2 * _AT_ONCE <= person.t
        if not ((spans and (is_new or guide.fresh)) or chosen < 0):
            continue
        x, y, doubt = _position(guide, person.t, speed(person))
        distance = length(person.x - x, person.y - y)
        doubt += _error(person, apart) + _error(guide, apart)
        rank = distance + doubt + (_FAR if distance - doubt > apart else 0.0)
        rank = rank if spans else 3 * _FAR  # for want of any better
        if chosen < 0 or rank < person.guide_rank:
            chosen, person.guide, person.guide_rank = other, members[other], rank
            person.offset_x, person.offset_y = person.x - x, person.y - y
    return chosen


@kernel
def _position(person: Record, t: float, least_speed: float) -> tuple[float, float, float]:
    """Where someone was between their last two fixes, and by how much that may be wrong."""
    if person.t0 == NEVER:
        return person.x, person.y, _FAR / 2 if person.t - t > _AT_ONCE else 0.0
    if t < person.t0:
        early = min(person.t0 - t, 2 * _AT_ONCE)
        return person.x0 - person.vx * early, person.y0 - person.vy * early, speed(person) * early
    gap, dx, dy = person.t - person.t0, person.x - person.x0, person.y - person.y0
    share = (t - person.t0) / gap
    # A stop, a start or a turn puts the straight line out by about speed * gap * share *
    # (1 - share). A vehicle that started or stopped on the way is far faster than its mean.
    pace = max(length(dx, dy) / gap, least_speed, 0.7)
    doubt = (pace + 3 * max(pace - 2, 0.0)) * gap * share * (1 - share)
    return person.x0 + share * dx, person.y0 + share * dy, doubt


@kernel
def link(x: Floats, y: Floats, slack: Floats, reach: float, bodies: Ints) -> None:
    """Merge bodies along chains of gaps within reach. A body is known by one of its rows."""
    queue, before = np.arange(len(x)), bodies.copy()
    reached = 0  # the queue holds those that were reached, and then the rest
    for place in range(len(x)):
        row = queue[place]
        if place == reached:
            bodies[row], reached = row, reached + 1
        for later in range(reached, len(x)):
            other = queue[later]
            limit = reach + slack[row] + slack[other]
            is_near = (x[row] - x[other]) ** 2 + (y[row] - y[other]) ** 2 <= limit**2
            if is_near or before[row] == before[other]:
                bodies[other] = bodies[row]
                queue[later], queue[reached], reached = queue[reached], other, reached + 1


@kernel
def _main_body(people: Records, members: Ints, bodies: Ints) -> int:
    """The largest. Among equals it is the one that was so before, and then the one that stayed."""
    scores = np.zeros(len(members))
    for row in range(len(members)):
        person = people[members[row]]
        score = 0.001 if person.found & SILENT else 1.0
        if person.separated:
            score -= 1e-4
        is_resting = person.by_distance > 0 and people[members[0]].t - person.t > UNANSWERED
        pace = 0.0 if person.at_base or is_resting else min(speed(person), 10.0)
        scores[bodies[row]] += score - 1e-6 * pace
    main = 0
    for body in range(len(scores)):
        if scores[body] > scores[main]:
            main = body
    return main
