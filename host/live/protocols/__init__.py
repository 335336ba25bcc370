"""Parsers of what phones and TAK send. They have no I/O."""

from collections.abc import Callable

from host.live.protocols import cot, osmand, owntracks
from host.live.protocols.messages import Report

Parser = Callable[[bytes, bytes], Report]  # of an HTTP request's query and body
PROTOCOLS: dict[str, Parser] = {
    "osmand": osmand.parse,
    "owntracks": lambda _, body: owntracks.parse(body),
    "cot": lambda _, body: cot.parse(body).report,
}
