"""What devices say besides their positions, and what the host says of itself."""

from collections.abc import Callable

import numpy as np

from host.alerts.kinds import SILENT, duration
from host.alerts.people import People
from host.alerts.tracks import LONG_SILENCE, NEVER
from host.watching import Entry

_RECOVERED = 5.0  # points of charge above the limit
_REPEATING = 180.0  # seconds within which an SOS is the same call, sent again by a beacon


def _outage(people: People, entry: Entry) -> None:
    """Nobody's silence counts until it is over, but whoever was silent before still is."""
    until, table = entry.details["until"] / 1000, people.table
    was_heard = table["told"] & SILENT == 0
    table["excused"][was_heard] = np.maximum(table["excused"][was_heard], until)
    people.excused = max(people.excused, until)
    text = f"the host was down for {duration(until - entry.time / 1000)}"
    people.alerts.tell("outage", f"outage:{entry.time}", text, until=until)


def _heartbeat(people: People, entry: Entry) -> None:
    if entry.subject is None or people.roster.is_object[entry.subject]:
        return
    person, t = people.table[entry.subject], entry.time / 1000
    person["heard"] = max(person["heard"], t)
    person["quiet_together"] = person["left_behind"] = False
    if person["first"] == NEVER:
        person["first"], person["patience"] = t, LONG_SILENCE
    people.wake(np.array([entry.subject]))


def _battery(people: People, entry: Entry) -> None:
    name, percent = _name(people, entry), float(entry.details["percent"])
    limit = people.rules.battery + (_RECOVERED if people.alerts.get("battery", name) else 0)
    if percent <= limit and not entry.details.get("charging"):
        people.report("battery", name, percent=percent)
    else:
        people.clear("battery", name)


def _sos(people: People, entry: Entry) -> None:
    name, text, t = _name(people, entry), entry.details.get("text"), entry.time / 1000
    message, alert = f": {text}" if text else "", people.alerts.get("sos", name)
    if alert and (alert["withdrawn"] or t - alert["sent"] > _REPEATING):
        people.alerts.forget("sos", name)  # a new call is told, and acknowledged, anew
    elif alert:
        message = message or alert["message"]
    people.report("sos", name, message=message, withdrawn=False, sent=t)


def _sos_withdrawn(people: People, entry: Entry) -> None:
    """It may have been withdrawn by mistake, so it still takes a person to clear it."""
    name = _name(people, entry)
    if (alert := people.alerts.get("sos", name)) and not alert["withdrawn"]:
        message = f"{alert['message']} (withdrawn on the device)"
        people.report("sos", name, message=message, withdrawn=True)
        text = f"{name}'s device has withdrawn its SOS"
        people.alerts.tell("sos_withdrawn", alert["key"], text, subject=name)


def _name(people: People, entry: Entry) -> str:
    assert entry.subject is not None
    return people.roster.names[entry.subject]


DEVICE_ENTRIES: dict[str, Callable[[People, Entry], None]] = {
    "outage": _outage,
    "heartbeat": _heartbeat,
    "battery": _battery,
    "sos": _sos,
    "sos_withdrawn": _sos_withdrawn,
}
