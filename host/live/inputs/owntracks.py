"""OwnTracks messages, which are the same over HTTP and MQTT."""

from pydantic import Field

from host.live.inputs.report import MAX_MESSAGE, Measure, Message, Report, milliseconds, scaled


class _Message(Message):
    kind: str = Field("", alias="_type")
    trigger: str | None = Field(None, alias="t")
    lat: float | None = None
    lon: float | None = None
    tst: float | None = None
    batt: Measure = None
    vel: Measure = None  # km/h
    acc: Measure = None


def parse(body: bytes) -> Report:
    if len(body) > MAX_MESSAGE:
        raise ValueError("too large")
    message = _Message.model_validate_json(body or b"{}")
    # A ping carries cached coordinates, sometimes under a fresh time.
    if message.kind != "location" or message.trigger == "p":
        return Report(battery=message.batt)
    if message.tst is None:
        raise ValueError("a location with no time")
    time, speed = milliseconds(message.tst), scaled(message.vel, 1 / 3.6)
    return Report(message.lat, message.lon, time, message.batt, speed, message.acc)


def user_of(topic: str) -> str:
    """The user of `owntracks/<user>/<device>`."""
    return topic.split("/")[1]
