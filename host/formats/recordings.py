"""Reading a recording: tell each source's format, read it, and join the parts."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from host.errors import InputError
from host.formats.joining import join
from host.formats.projection import Origin
from host.formats.reading import Part, Reading
from host.formats.text import opened
from host.recording import Recording

if TYPE_CHECKING:
    import pandas
    import polars

Source: TypeAlias = "str | os.PathLike[str] | pandas.DataFrame | polars.DataFrame"

# Told by content, since .log, .txt and .db3 say little. The first match wins.
SIGNATURES = {
    "parquet": rb"\APAR1",
    "workbook": rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)",
    "bag": rb"\A(\x89MCAP|SQLite format 3|#ROSBAG|rosbag2_bagfile_information)",
    "rcg": rb"\AULG",
    "gpx": rb"<(\w+:)?gpx[\s>]",
    "nmea": rb"\$[A-Z]{2}(RMC|GGA|GLL|GNS|GSV|GSA|VTG|ZDA|TXT),",
}
HEAD_BYTES = 1 << 15


def read_recording(
    sources: "Source | Sequence[Source]",
    reading: Reading | None = None,
    *,
    origin: Origin | None = None,
    labels: bool = False,
) -> Recording:
    """One recording from one or more files or data frames.

    Degrees become metres from `origin`, else from the reading's, else from the earliest fix.
    Label columns are only read if `labels` is set.
    """
    reading = reading or Reading()
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed:
        raise InputError("give at least one recording")
    parts = [_read(source, reading, labels) for source in listed]
    for part in parts:
        if not len(part.fixes):
            raise InputError(f"{part.fixes.name} has no position with a time")
    recording = join(parts, origin or reading.origin)
    return replace(recording, origin=recording.origin or reading.origin)


def _read(source: object, reading: Reading, labels: bool) -> Part:
    if not isinstance(source, str | os.PathLike):
        from host.formats.tables.typed import read_frame

        return read_frame(source, reading, labels)
    path = Path(source)
    match _format(path):
        case "parquet":
            from host.formats.tables.typed import read_parquet

            return read_parquet(path, reading, labels)
        case "workbook":
            from host.formats.tables.rows import read_workbook

            return read_workbook(path, reading, labels)
        case _:
            from host.formats.tables.rows import read_text_table

            return read_text_table(path, reading, labels)


def _format(path: Path) -> str:
    if (path / "metadata.yaml").is_file():
        return "bag"
    with opened(path) as file:
        head = file.read(HEAD_BYTES)
    return next((name for name, mark in SIGNATURES.items() if re.search(mark, head)), "text")
