"""The OsmAnd protocol, as OsmAnd and Traccar Client speak it: as a query or form, or as JSON."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Literal
from urllib.parse import parse_qsl

from host.formats.receivers import KMH, KNOT, accuracy_of
from host.live.protocols.messages import Measure, Message, Report, milliseconds, scaled

MAX_FIELDS = 200
_METRES_A_SECOND = {"kn": KNOT, "mps": 1.0, "kmh": KMH}


class _Form(Message):
    lat: float | None = None
    lon: float | None = None
    timestamp: str | None = None
    valid: bool = True
    batt: Measure = None
    speed: Measure = None
    speed_unit: Literal["kn", "mps", "kmh"] = "kn"  # ours: it goes in the URL of a source
    accuracy: Measure = None
    hdop: Measure = None
    bearing: Measure = None
    heading: Measure = None


class _Coords(Message):
    latitude: float | None = None
    longitude: float | None = None
    speed: Measure = None
    accuracy: Measure = None
    heading: Measure = None


class _Battery(Message):
    level: Measure = None  # 0 to 1


class _Location(Message):
    timestamp: float | str | None = None
    coords: _Coords | None = None
    battery: _Battery | None = None
    event: str | None = None


class _Document(Message):
    location: _Location = _Location()


def parse(query: bytes, body: bytes) -> Report:
    if body.lstrip().startswith(b"{"):
        return _with_alarm(partial(_from_json, body), _json_alarm(body))
    text = (body + b"&" + query).decode(errors="replace")
    if text.count("&") > MAX_FIELDS:
        raise ValueError("too many fields")
    pairs = (field.partition("=") for field in text.split("&"))
    fields = {name: value for name, _, value in pairs if value}
    if "%" in text or "+" in text:  # which is rare, and `parse_qsl` takes three times as long
        fields = dict(parse_qsl(text))
    return _with_alarm(partial(_from_form, fields), fields.get("alarm"))


def _with_alarm(read: Callable[[], Report], alarm: object) -> Report:
    """The app sends an SOS only once, so it counts even if the rest is nonsense."""
    if str(alarm).lower() != "sos":
        return read()
    try:
        return read()._replace(alarm="sos")
    except ValueError:
        return Report(alarm="sos")


def _json_alarm(body: bytes) -> object:
    if b"alarm" not in body:
        return None
    try:
        location = json.loads(body)["location"]
        return location.get("alarm") or location["extras"]["alarm"]
    except (LookupError, TypeError, AttributeError, RecursionError):
        return None


def _from_form(fields: dict[str, str]) -> Report:
    if "location" in fields:
        fields["lat"], _, fields["lon"] = fields["location"].partition(",")
    form = _Form.model_validate(fields)
    if not form.valid:
        return Report(battery=form.batt)
    time = None if form.timestamp is None else milliseconds(form.timestamp)
    speed, accuracy = scaled(form.speed, _METRES_A_SECOND[form.speed_unit]), form.accuracy
    if not accuracy and form.hdop:
        # The OsmAnd app, which alone gives metres a second, puts metres here too.
        metres = form.hdop if form.speed_unit == "mps" else float(accuracy_of(form.hdop))
        accuracy = None if math.isnan(metres) else metres
    course = form.heading if form.bearing is None else form.bearing
    return Report(form.lat, form.lon, time, form.batt, speed, accuracy, course)


def _from_json(body: bytes) -> Report:
    location = _Document.model_validate_json(body).location
    coords, battery = location.coords, scaled((location.battery or _Battery()).level, 100)
    if coords is None or location.event == "heartbeat":  # whose coordinates are cached ones
        return Report(battery=battery)
    time = None if location.timestamp is None else milliseconds(location.timestamp)
    measures = coords.speed, coords.accuracy, coords.heading
    return Report(coords.latitude, coords.longitude, time, battery, *measures)
