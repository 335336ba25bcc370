"""Cursor-on-Target events, as TAK sends them in XML."""

from defusedxml import ElementTree

from host.live.inputs.report import MAX_MESSAGE, Measure, Message, Report, milliseconds

MAX_ELEMENTS = 1000  # which also bounds the nesting
_END = b"</event>"


class _Event(Message):
    uid: str
    type: str
    time: str
    lat: float | None = None
    lon: float | None = None
    ce: Measure = None
    speed: Measure = None
    battery: Measure = None


def parse(document: bytes) -> tuple[str, Report]:
    """The uid that an event is about, and what it says."""
    if document.count(b"<") > 2 * MAX_ELEMENTS:
        raise ValueError("too many elements")
    try:
        root = ElementTree.fromstring(document.strip(), forbid_dtd=True)
    except (ElementTree.ParseError, LookupError) as error:  # the latter: an unknown encoding
        raise ValueError("not XML") from error
    parts = [*root.findall("detail/status"), *root.findall("detail/track"), *root.findall("point")]
    attributes = {name: text for part in [*parts, root] for name, text in part.attrib.items()}
    event = _Event.model_validate(attributes)
    if root.tag != "event" or not event.type.startswith("a-"):  # only these describe things
        return event.uid, Report()
    time = milliseconds(event.time)
    return event.uid, Report(event.lat, event.lon, time, event.battery, event.speed, event.ce)


class Splitter:
    """Cuts a stream into documents. Of one that never ends, it keeps only the last part."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        *documents, rest = (self._unfinished + data).split(_END)
        self._unfinished = rest[-MAX_MESSAGE:]
        return [document + _END for document in documents]
