"""What one message from a phone says, whatever its protocol."""

from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, GetPydanticSchema
from pydantic_core import core_schema

from host.formats.receivers import NO_ACCURACY

MAX_MESSAGE = 256 * 1024  # bytes


class Report(NamedTuple):
    """A fix, or with no position, a sign of life. A parser raises ValueError for anything else."""

    lat: float | None = None
    lon: float | None = None
    time: int | None = None  # Unix milliseconds; None is the time of arrival
    battery: float | None = None  # percent
    speed: float | None = None  # metres a second
    accuracy: float | None = None  # metres
    course: float | None = None  # degrees clockwise from north
    alarm: Literal["sos", "sos_withdrawn"] | None = None
    text: str = ""  # that came with the alarm
    is_live: bool = True  # False for what a broker says for a device, which is no sign of life


class Unreadable(ValueError):
    """A message that its sender must be set up to send otherwise. The text says how."""


class Message(BaseModel):
    """Pydantic's JSON parser refuses nesting deeper than 200."""

    model_config = ConfigDict(allow_inf_nan=False)


_OR_NONE = core_schema.with_default_schema(
    core_schema.float_schema(ge=0, lt=NO_ACCURACY), default=None, on_error="default"
)
# An extra that must never cost the fix. Senders say "unknown" by a negative or a huge number.
Measure = Annotated[float | None, GetPydanticSchema(lambda *_: _OR_NONE)]


def scaled(measure: float | None, factor: float) -> float | None:
    return None if measure is None else measure * factor


def milliseconds(stamp: float | str) -> int:
    """Unix seconds or milliseconds, or an ISO 8601 time, which is UTC if it names no zone."""
    try:
        number = float(stamp)
    except ValueError:
        text = str(stamp)
        if text[-5:].replace(":", "").isdigit() and " " in text[19:]:
            text = text[:19] + text[19:].replace(" ", "+")  # a query turns a zone's + into a space
        moment = datetime.fromisoformat(text)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    if not abs(number) < 1e18:
        raise ValueError("not a time")
    return round(number * 1000 if number < 1e11 else number)
