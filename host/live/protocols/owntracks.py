"""OwnTracks messages, which are the same over HTTP and MQTT."""

from numpy import base_repr
from pydantic import Field

from host.formats.receivers import KMH
from host.live.protocols.messages import (
    MAX_MESSAGE,
    Measure,
    Message,
    Report,
    Unreadable,
    milliseconds,
    scaled,
)


class _Message(Message):
    kind: str = Field("", alias="_type")
    trigger: str | None = Field(None, alias="t")
    lat: float | None = None
    lon: float | None = None
    tst: float | None = None
    batt: Measure = None
    vel: Measure = None  # km/h
    acc: Measure = None
    cog: Measure = None


def parse(body: bytes) -> Report:
    if len(body) > MAX_MESSAGE:
        raise ValueError("too large")
    message = _Message.model_validate_json(body or b"{}")
    if message.kind == "encrypted":
        raise Unreadable("it encrypts its messages: clear the encryption key in OwnTracks")
    if message.kind == "lwt":  # its last will, published once its connection is lost
        return Report(is_live=False)
    # A ping carries cached coordinates, sometimes under a fresh time.
    if message.kind != "location" or message.trigger == "p":
        return Report(battery=message.batt)
    if message.tst is None:
        raise ValueError("a location with no time")
    time, speed = milliseconds(message.tst), scaled(message.vel, KMH)
    return Report(message.lat, message.lon, time, message.batt, speed, message.acc, message.cog)


def user_of(topic: str) -> str:
    """The user of `owntracks/<user>/<device>`."""
    return topic.split("/")[1]


def tracker_id(number: int) -> str:
    """The two characters by which the app tells friends apart. They repeat after 1,296 subjects."""
    return base_repr((number + 1) % 36**2, 36).zfill(2)


def friend(
    name: str, number: int, lat: float, lon: float, time: int, accuracy: float | None
) -> list[dict[str, object]]:
    """The messages of a reply that put someone on the app's map, by name."""
    who = {"tid": tracker_id(number), "topic": f"owntracks/teamcue{number}/phone"}
    where = {"lat": round(lat, 7), "lon": round(lon, 7), "tst": time // 1000}
    if accuracy and accuracy > 0:
        where["acc"] = round(accuracy)
    return [{"_type": "card", "name": name, **who}, {"_type": "location", **where, **who}]
