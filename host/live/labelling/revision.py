"""What a replay adds to the log: the events that were not told, and word of those that were wrong.

A replay gives most events again, though perhaps a little sooner or later. An event that was told
and one from the replay are the same if they are of one kind, about one thing, and the times for
which they hold overlap.
"""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from host.alerts.kinds import duration
from host.live.store.log import Alert, Log, Told, people_in
from host.watching import Event

_SLACK = 10.0  # seconds by which two spans may miss each other, and still be of one event
_NOTABLE_SHIFT = 30.0  # seconds
_MOST_QUOTED = 3
_SAYS_WHICH = ("behaviour", "subject", "object", "members")  # of an event that has no key


class _Span(NamedTuple):
    t: float
    start: float
    end: float
    place: int  # of its event, in the list


class Final(NamedTuple):
    """Times up to which the log stands as it is: for all events, and for those with no key."""

    all_until: int | None = None
    keyless_until: int | None = None

    def covers(self, event: Event) -> bool:
        limits = self[:1] if "key" in event.details else self
        return any(limit is not None and round(event.t * 1000) <= limit for limit in limits)


def revise(log: Log, replayed: list[Event], after: int, now: int, final: Final) -> None:
    """Bring the log into line with a replay that began `after` a time.

    An event may be dated before the block that gives it. So the replay may have some from before
    its start, but it does not have all of those, and overturns none of them.
    """
    replayed = [event for event in replayed if not final.covers(event)]
    first = min([after, *(round(event.t * 1000) - 1 for event in replayed)])
    told = [one for one in log.upheld(first) if not final.covers(one.event)]
    start, pairs = after / 1000, dict[int, int]()
    for is_within in False, True:
        old = {n: event for n, event in told if (event.t > start) == is_within}
        new = {n: event for n, event in enumerate(replayed) if (event.t > start) == is_within}
        pairs |= _pair_up(old, new)
    log.tell(event for place, event in enumerate(replayed) if place not in pairs)

    true_t = {number: replayed[place].t for place, number in pairs.items()}
    changed = [one for one in told if true_t.get(one.number) != one.event.t]
    wrong = [one for one in changed if one.number not in true_t and one.event.t > start]
    shifted = {number: true_t[number] for number, _ in changed if number in true_t}
    log.correct(shifted | {number: None for number, _ in wrong})
    moved = [
        Told(number, event)
        for number, event in changed
        if "key" in event.details and abs(shifted.get(number, event.t) - event.t) > _NOTABLE_SHIFT
    ]
    if wrong or moved:
        log.tell([_overturning(wrong, moved, shifted, now)], of_the_record=False)


def settle_alerts(log: Log, alerts: list[Alert], now: int) -> None:
    """End or raise alerts, so that those that stand in the log are those that stand."""
    open_alerts, standing = log.open_alerts(), {alert["key"] for alert in alerts}
    ended = [_ending(key, event, now) for key, event in open_alerts.items() if key not in standing]
    log.tell([*ended, *untold_alerts(alerts, open_alerts)], of_the_record=False)


def untold_alerts(alerts: list[Alert], open_alerts: dict[str, Event]) -> list[Event]:
    untold = [dict(alert) for alert in alerts if alert["key"] not in open_alerts]
    return [Event(one.pop("t"), one.pop("kind"), one.pop("text"), one) for one in untold]


def _pair_up(old: dict[int, Event], new: dict[int, Event]) -> dict[int, int]:
    """For events of `new`, the same event in `old`. The nearest in time are paired first."""
    old_spans, pairs, taken = _spans(old), dict[int, int](), set[int]()
    candidates = [
        candidate
        for what, spans in _spans(new).items()
        for candidate in _overlapping(old_spans.get(what, []), spans)
    ]
    for _, in_old, in_new in sorted(candidates):
        if in_new not in pairs and in_old not in taken:
            pairs[in_new] = in_old
            taken.add(in_old)
    return pairs


def _overlapping(old: list[_Span], new: list[_Span]) -> Iterator[tuple[float, int, int]]:
    for span in new:
        near = bisect(old, span.t, key=lambda other: other.t)
        for other in old[max(near - 2, 0) : near + 2]:
            if other.start <= span.end + _SLACK and span.start <= other.end + _SLACK:
                yield abs(other.t - span.t), other.place, span.place


def _spans(events: dict[int, Event]) -> dict[Hashable, list[_Span]]:
    """By kind and topic, in the order of time.

    An event holds until the next on its topic, and an alert until it is cleared. Its clearing has
    the alert's span, so that the two are paired together or not at all.
    """
    topics = defaultdict[Hashable, list[tuple[float, int]]](list)
    for place, event in events.items():
        topics[_topic(event)].append((event.t, place))
    spans = defaultdict[Hashable, list[_Span]](list)
    for topic, run in topics.items():
        run.sort()
        times = [-math.inf, *(t for t, _ in run), math.inf]
        for index, (t, place) in enumerate(run):
            kind = events[place].kind
            start, end = (times[index], t) if kind == "deviation_cleared" else (t, times[index + 2])
            spans[kind, topic].append(_Span(t, start, end, place))
    return spans


def _topic(event: Event) -> Hashable:
    if key := event.details.get("key"):
        return key, event.kind == "acknowledged"
    values = map(event.details.get, _SAYS_WHICH)
    return tuple(frozenset(value) if isinstance(value, list) else value for value in values)


def _overturning(wrong: list[Told], moved: list[Told], true_t: dict[int, float], now: int) -> Event:
    """One event for all that a replay has changed. It quotes the first few that matter most."""
    remarks = [(event, "") for _, event in wrong]
    for number, event in moved:
        shift, way = (
            abs(true_t[number] - event.t),
            "later" if true_t[number] > event.t else "sooner",
        )
        remarks.append((event, f" (it was {duration(shift)} {way})"))
    quoted = sorted(remarks, key=lambda remark: not _is_notable(remark[0]))[:_MOST_QUOTED]
    parts = [f"{event.text}{remark}" for event, remark in quoted]
    if others := len(remarks) - len(quoted):
        parts.append(f"{others} more")
    details = {
        "overturned": [number for number, _ in wrong],
        "moved": [{"id": number, "t": true_t[number]} for number, _ in moved],
        "members": sorted({name for event, _ in quoted for name in people_in(event.details)}),
    }
    return Event(now / 1000, "overturned", f"overturned by later data: {'; '.join(parts)}", details)


def _is_notable(event: Event) -> bool:
    return "key" in event.details and event.kind != "deviation_cleared"


def _ending(key: str, alert: Event, now: int) -> Event:
    names = "cause", "task", "party", "subject", "members"
    details = {name: alert.details[name] for name in names if name in alert.details}
    text = f"withdrawn: {alert.text}"
    return Event(now / 1000, "deviation_cleared", text, {"key": key, **details, "withdrawn": True})
