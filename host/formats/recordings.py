"""Reading a recording: tell each source's format, read it, and join the parts."""

import os
import pkgutil
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from host.errors import InputError
from host.formats.joining import join
from host.formats.projection import Origin
from host.formats.reading import Part, Reading, Request
from host.formats.text import opened, tidy
from host.recording import Recording

if TYPE_CHECKING:
    import pandas
    import polars

Source: TypeAlias = "str | os.PathLike[str] | pandas.DataFrame | polars.DataFrame"

# Told by content, since .log, .txt and .db3 say little. The first match wins.
READERS = {
    "tables.typed:read_parquet": rb"\APAR1",
    "tables.rows:read_workbook": rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)",
    "logs.ros:read_bag": rb"\A(\x89MCAP|SQLite format 3|#ROSBAG|rosbag2_bagfile_information)",
    "logs.robocup:read_rcg": rb"\AULG[\x01-\x03\d]",
    "logs.tcx:read_tcx": rb"<(\w+:)?TrainingCenterDatabase\b",
    "logs.kml:read_kml": rb"<(\w+:)?kml\b",
    "logs.gpx:read_gpx": rb"\A[^\w<]*<(\?xml|!--|gpx)",
    "logs.nmea:read_nmea": rb"\$[A-Z]{2}(RMC|GGA|GLL|GNS|GSV|GSA|VTG|ZDA|TXT),",
    "tables.rows:read_text_table": rb"",
}
HEAD_BYTES = 1 << 15


def read_recording(
    sources: "Source | Sequence[Source] | Iterator[Source]",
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
    listed = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    if not listed:
        raise InputError("give at least one recording")
    parts = [_read(source, reading, labels, listed) for source in listed]
    for part in parts:
        if not len(part.fixes):
            raise InputError(f"{part.fixes.name} has no position with a time")
    recording = join(parts, origin or reading.origin)
    return replace(recording, origin=recording.origin or reading.origin)


def _read(source: object, reading: Reading, labels: bool, sources: Sequence[object]) -> Part:
    if not isinstance(source, str | os.PathLike):
        from host.formats.tables.typed import read_frame

        return read_frame(source, reading, labels)
    path = Path(source)
    paths = [Path(other) for other in sources if isinstance(other, str | os.PathLike)]
    read: Callable[[Request], Part] = pkgutil.resolve_name(f"host.formats.{_reader(path)}")
    return read(Request(path, reading, labels, _subject(path, paths), alone=len(sources) == 1))


def _reader(path: Path) -> str:
    with opened(path / "metadata.yaml" if (path / "metadata.yaml").is_file() else path) as file:
        head = file.read(HEAD_BYTES)
    return next(reader for reader, signature in READERS.items() if re.search(signature, head))


def _subject(path: Path, paths: list[Path]) -> str:
    """`ann` for walks/ann.gpx.gz, but `ann/track` for ann/track.gpx beside bob/track.gpx."""
    name = _stem(path)
    folders = {other.absolute().parent for other in paths if _stem(other) == name}
    below = path.absolute().parent.relative_to(os.path.commonpath(list(folders)))
    return tidy(os.fsencode((below / name).as_posix()).decode(errors="replace"))


def _stem(path: Path) -> str:
    return Path(path.absolute().name.removesuffix(".gz")).stem
