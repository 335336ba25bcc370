"""The site's time: the moment up to which ticks are closed.

It is the host's own clock less the lateness, so that no device can stall or skew it. It starts
with the first position, and rests once the site has been idle for a while. Only a replay, which
needs the site's folder, can hold it back, and nothing can push it ahead.
"""

import time

from host.live.store.record import Record

REST_AFTER = 300_000  # milliseconds after the newest position
STEP_BACK = 60_000  # the host's clock must fall this far behind before the site's follows
LEASE = 3000  # a hold ends this long after it was last renewed


def now() -> int:
    """Unix milliseconds."""
    return time.time_ns() // 1_000_000


def present(record: Record) -> int:
    """The moment that a coordinator means by now, which a replay may have put in the past."""
    wall = now()
    return _held(record, wall, wall)


def hold(record: Record, time: int, wall: int) -> None:
    """Keep ticks after a time open, for a short while."""
    with record.transaction(durable=False):
        record.note(held_at=time, held_until=wall + LEASE)


def move(record: Record, wall: int, lateness: int) -> None:
    """Bring the fact `closed` up to date."""
    span, closed = record.span(), record.fact("closed")
    if span is None and closed is None:
        return
    target = wall - lateness
    if closed is not None and closed > wall + STEP_BACK:
        record.note(closed=target)
        return
    if span and record.fact("plan_start") is None:  # a plan's deadlines pass on an idle site too
        target = min(target, span[1] + REST_AFTER)
    target = _held(record, wall, target)
    if closed is None or target > closed:
        record.note(closed=target)


def _held(record: Record, wall: int, time: int) -> int:
    return min(time, record.fact("held_at")) if wall < (record.fact("held_until") or 0) else time
