"""Lengths of time and times of day, as people write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

from host.formats.zones import find_zone

_YEAR = 365 * 86400
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p")
_LONGEST_TEXT = 100


def seconds(value: Any) -> float:
    """A number of seconds, or a text such as "1 h 30 min"."""
    text = value.strip().lower() if isinstance(value, str) and len(value) < _LONGEST_TEXT else ""
    if re.fullmatch(rf"(?:{_PART}[\s,]*)+", text):
        value = sum(float(count) * _UNITS[unit[0]] for count, unit in re.findall(_PART, text))
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(
            f'should be seconds, or such as "45 min" or "1 h 30 min", not {value!r:.60}'
        )
    if not 0 <= value <= _YEAR:
        raise ValueError(f"should be from 0 seconds to a year, not {value!r:.60}")
    return float(value)


def moment(value: Any) -> float | str:
    """Seconds from the plan's start, or a time of day as ISO text, with or without a date."""
    if isinstance(value, datetime | time):
        return value.isoformat()
    if isinstance(value, str):
        for clock in _CLOCKS:
            with suppress(ValueError):
                return datetime.strptime("".join(value.split()), clock).time().isoformat()
        if re.match(r"\s*\d{4}-\d\d-\d\d[ T]\d\d:", value):
            with suppress(ValueError):
                return datetime.fromisoformat(value.strip()).isoformat()
    if isinstance(value, str | date):
        with suppress(ValueError):
            return seconds(value)
        raise ValueError(
            f'should be such as "90 min", "17:00" or "2030-06-01 17:00", not {str(value)!r:.60}'
        )
    return seconds(value)


def known_zone(name: str) -> str:
    find_zone(name)
    return name


def by_the_clock(written: str, since: float, zone: str | None) -> float:
    """The Unix time of a text from `moment`. With no date, it is the first from `since` on."""
    clocks = find_zone(zone) if zone else None
    if "T" in written:
        when = datetime.fromisoformat(written)
        return when.replace(tzinfo=when.tzinfo or clocks).timestamp()
    today = datetime.combine(
        datetime.fromtimestamp(since, clocks), time.fromisoformat(written), clocks
    )
    return (today if today.timestamp() >= since else today + timedelta(days=1)).timestamp()
