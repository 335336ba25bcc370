"""XML as loggers and map programs leave it: perhaps cut short, or begun again in the same file."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from lxml import etree

from host.errors import InputError
from host.formats.notices import note
from host.formats.text import MAX_LOG_BYTES, archive, is_archive, read_bytes

Element = etree._Element


def documents(path: Path, limit: int = MAX_LOG_BYTES) -> Iterator[Element]:
    """The root of each document in the file, with as much below it as can be read."""
    content = _zipped_kml(path, limit) if is_archive(path) else read_bytes(path, limit)
    pieces = _pieces(content)
    if len(pieces) > 1:
        note(f"{path} starts again {len(pieces) - 1:,} time(s); each part is read")
    for piece in pieces:
        parser = etree.XMLParser(
            recover=True, resolve_entities=False, remove_comments=True, huge_tree=True
        )
        try:
            root: Element | None = etree.fromstring(piece, parser)
        except etree.XMLSyntaxError:
            root = None
        faults = parser.error_log.filter_from_fatals()
        if root is None and len(pieces) == 1:
            raise InputError(f"{path} is not valid XML: {faults[0].message if faults else 'empty'}")
        if faults:
            where = f"line {faults[0].line}: {faults[0].message.strip()}"
            note(f"{path} is cut short or damaged ({where}); what is whole is read")
        if root is not None:
            yield root


def _pieces(content: bytes) -> list[bytes]:
    """Each document up to the end of its last tag, so that no number is read in part."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, whose bytes cannot be searched
        return [content]
    starts = [0]
    for start in rb"<\?xml\s", rb"<gpx[\s>]":
        if len(found := [match.start() for match in re.finditer(start, content)]) > len(starts):
            starts = [0, *found[1:]]
    pieces = (content[start:end] for start, end in pairwise([*starts, len(content)]))
    return [piece[piece.find(b"<") : piece.rfind(b">") + 1] for piece in pieces]


def _zipped_kml(path: Path, limit: int) -> bytes:
    with archive(path, limit) as zipped:
        for name in zipped.namelist():
            if name.lower().endswith(".kml"):
                return zipped.read(name)
    raise InputError(f"{path} is a ZIP archive with no KML in it: unpack it")


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def leaves(element: Element) -> dict[str, str]:
    """The text of everything below an element, by its name without the namespace."""
    return {str(leaf.tag).rpartition("}")[2]: leaf.text or "" for leaf in element.iter()}
