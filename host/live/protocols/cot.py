"""Cursor-on-Target events, as TAK sends them: in XML, or in its protobuf form."""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from defusedxml import ElementTree

from host.formats.text import printable
from host.live.protocols.messages import MAX_MESSAGE, Measure, Message, Report, milliseconds

MAX_ELEMENTS = 1000  # which also bounds the nesting
PING = "t-x-c-t"
_END = b"</event>"
_MAGIC = 0xBF  # starts a protobuf message, and can start no UTF-8 text
_MESH = b"\xbf\x01\xbf"
_EMERGENCY, _CANCELLED, _EMERGENCY_UID = "b-a-o-", "b-a-o-can", "-9-1-1"
_UNKNOWN = "9999999.0"


class TakEvent(NamedTuple):
    uid: str
    type: str
    sender: str  # the uid of the device that it is about: an emergency has a uid of its own
    report: Report


class _Fields(Message):
    uid: str
    type: str
    time: str | int
    lat: float | None = None
    lon: float | None = None
    ce: Measure = None
    speed: Measure = None
    course: Measure = None
    battery: Measure = None


def parse(document: bytes) -> TakEvent:
    is_protobuf = document[:1] == bytes([_MAGIC])
    values, detail = _from_protobuf(document) if is_protobuf else _from_xml(document)
    extras = [*detail.findall("status"), *detail.findall("track")]
    stated = {name: text for part in extras for name, text in part.attrib.items()}
    event = _Fields.model_validate(stated | values)
    is_emergency = event.type.startswith(_EMERGENCY)
    if not (is_emergency or event.type.startswith("a-")):  # only these describe people and things
        return TakEvent(event.uid, event.type, event.uid, Report())
    where = event.lat, event.lon, milliseconds(event.time)
    report = Report(*where, event.battery, event.speed, event.ce, event.course)
    if not is_emergency:
        return TakEvent(event.uid, event.type, event.uid, report)

    link, emergency = detail.find("link"), detail.find("emergency")
    sender = ("" if link is None else link.get("uid")) or event.uid.removesuffix(_EMERGENCY_UID)
    alarm: Literal["sos", "sos_withdrawn"] = "sos_withdrawn" if event.type == _CANCELLED else "sos"
    if alarm == "sos_withdrawn":
        return TakEvent(event.uid, event.type, sender, Report(alarm=alarm))
    text = "" if emergency is None else emergency.get("type", "")[:200]
    return TakEvent(event.uid, event.type, sender, report._replace(alarm=alarm, text=text))


def _from_xml(document: bytes) -> tuple[dict[str, Any], Element]:
    root = _xml(document)
    if root.tag != "event":
        raise ValueError("not an event")
    point, detail = root.find("point"), root.find("detail")
    values = ({} if point is None else point.attrib) | root.attrib
    return values, Element("detail") if detail is None else detail


def _from_protobuf(document: bytes) -> tuple[dict[str, Any], Element]:
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
    from takproto.proto import TakMessage  # type: ignore[import-untyped]

    start = len(_MESH) if document.startswith(_MESH) else _frame(document)[0]
    try:
        event = TakMessage.FromString(document[start:]).cotEvent
    except DecodeError as error:
        raise ValueError("not a TAK message") from error
    values = {name: getattr(event, name) for name in ("uid", "type", "lat", "lon", "ce")}
    values["time"], detail = event.sendTime, event.detail
    if detail.HasField("track"):
        values |= {"speed": detail.track.speed, "course": detail.track.course}
    if detail.HasField("status"):
        values["battery"] = detail.status.battery
    return values, _xml(f"<detail>{detail.xmlDetail}</detail>".encode())


def _xml(document: bytes) -> Element:
    if document.count(b"<") > 2 * MAX_ELEMENTS:
        raise ValueError("too many elements")
    try:
        return ElementTree.fromstring(document.strip(), forbid_dtd=True)
    except (ElementTree.ParseError, LookupError) as error:  # the latter: an unknown encoding
        raise ValueError("not XML") from error


def _frame(stream: bytes) -> tuple[int, int]:
    """Where a protobuf message starts and ends: after the magic byte, its length is a varint."""
    length = 0
    for place, byte in enumerate(stream[1:5]):
        length |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return place + 2, place + 2 + length
    return len(stream), len(stream) + 1


class Splitter:
    """Cuts a stream into documents. Of one that never ends, it keeps only the last part."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        documents, rest = [], self._rest + data
        while rest := rest.lstrip():
            if rest[0] == _MAGIC:
                end = _frame(rest)[1]
            else:
                end = rest.index(_END) + len(_END) if _END in rest else len(rest) + 1
            if end > len(rest):
                break
            documents.append(rest[:end])
            rest = rest[end:]
        self._rest = rest[-MAX_MESSAGE:]
        return documents


def event(
    uid: str, kind: str, t: float, lasts: float, lat: float = 0, lon: float = 0, **detail: Any
) -> bytes:
    """An event to send. Each of `detail` is an element: its text, or a dict of its attributes."""
    stamp, stale = (
        datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        for time in (t, t + lasts)
    )
    root = Element("event", version="2.0", uid=uid, type=kind, how="m-f")
    root.attrib |= {"time": stamp, "start": stamp, "stale": stale}
    errors = dict.fromkeys(("hae", "ce", "le"), _UNKNOWN)
    SubElement(root, "point", {"lat": f"{lat:.7f}", "lon": f"{lon:.7f}", **errors})
    details = SubElement(root, "detail")
    for name, content in detail.items():
        if isinstance(content, str):
            SubElement(details, name).text = printable(content)
        else:
            SubElement(details, name, {key: printable(text) for key, text in content.items()})
    return tostring(root)


def pong(t: float) -> bytes:
    return event("takPong", "t-x-c-t-r", t, 20)
