"""The OsmAnd protocol, as OsmAnd and Traccar Client speak it: as a query or form, or as JSON."""

from typing import Literal
from urllib.parse import parse_qsl

from host.live.inputs.report import Measure, Message, Report, milliseconds, scaled

MAX_FIELDS = 200
_METRES_A_SECOND = {"kn": 1852 / 3600, "mps": 1.0, "kmh": 1 / 3.6}


class _Form(Message):
    lat: float | None = None
    lon: float | None = None
    timestamp: str | None = None
    valid: bool = True
    batt: Measure = None
    speed: Measure = None
    speed_unit: Literal["kn", "mps", "kmh"] = "kn"  # ours: it goes in the URL of a source
    accuracy: Measure = None


class _Coords(Message):
    latitude: float | None = None
    longitude: float | None = None
    speed: Measure = None
    accuracy: Measure = None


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
        return _from_json(body)
    text = (body + b"&" + query).decode(errors="replace")
    fields = dict(parse_qsl(text, max_num_fields=MAX_FIELDS))
    if "location" in fields:
        fields["lat"], _, fields["lon"] = fields["location"].partition(",")
    form = _Form.model_validate(fields)
    if not form.valid:
        return Report(battery=form.batt)
    time = None if form.timestamp is None else milliseconds(form.timestamp)
    speed = scaled(form.speed, _METRES_A_SECOND[form.speed_unit])
    return Report(form.lat, form.lon, time, form.batt, speed, form.accuracy)


def _from_json(body: bytes) -> Report:
    location = _Document.model_validate_json(body).location
    coords, battery = location.coords, scaled((location.battery or _Battery()).level, 100)
    if coords is None or location.event == "heartbeat":  # whose coordinates are cached ones
        return Report(battery=battery)
    time = None if location.timestamp is None else milliseconds(location.timestamp)
    return Report(coords.latitude, coords.longitude, time, battery, coords.speed, coords.accuracy)
