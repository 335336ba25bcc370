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
from host.formats.notices import each_note_once
from host.formats.projection import Origin
from host.formats.reading import Part, Reading, Request
from host.formats.text import archive, opened, tidy
from host.recording import Recording

if TYPE_CHECKING:
    import pandas
    import polars

Source: TypeAlias = "str | os.PathLike[str] | pandas.DataFrame | polars.DataFrame"

# Formats are told by content, since .log, .txt and .db3 say little. The first match wins.
XML = rb"\A[^\w<]*(?=<)(?s:.*?)<(\w+:)?"
BAG, KML, WORKBOOK = "logs.ros:read_bag", "logs.kml:read_kml", "tables.workbook:read_workbook"
READERS = {
    "tables.typed:read_parquet": rb"\APAR1",
    WORKBOOK: rb"\A\xd0\xcf\x11\xe0",
    BAG: rb"\A(\x89MCAP|SQLite format 3(?!(?s:.{53})GPKG)|#ROSBAG|rosbag2_bagfile_information)",
    "logs.garmin_fit:read_fit": rb"\A[\x0c\x0e](?s:.{7})\.FIT",
    "logs.robocup:read_rcg": rb"\AULG[\x01-\x03\d]",
    "logs.gpx:read_gpx": XML + rb"gpx\b",
    "logs.tcx:read_tcx": XML + rb"TrainingCenterDatabase\b",
    KML: XML + rb"kml\b",
    "logs.owntracks:read_rec": rb'(?m)^(\S+\t[^\t\n]+\t)?\{.*"_type": ?"location"',
    "logs.geojson:read_geojson": rb'\A(```.*|//.*)?[^\w{\[]*\{(?s:.*?)"(features|geometry)"',
    "logs.nmea:read_nmea": rb"\$[A-Z]{2}(RMC|GGA|GLL|GNS|GSV|GSA|VTG|ZDA|TXT),",
}
NOT_READ = {
    "a web page": rb"(?i)\A[^\w<]*<(!doctype )?html",
    "XML other than GPX, TCX and KML": rb"\A[^\w<]*<[?!\w]",
    "JSON other than GeoJSON": rb'\A[^\w{\[]*(\{\s*["}]|\[\s*[{\[\]])',
    "a GeoPackage": rb"\ASQLite format 3",
    "a shapefile": rb"\A\0\0\x27\x0a",
    "a Garmin database (GDB)": rb"\AMsRc",
    "an IGC flight log": rb"\AA\w{3}.*\r?\nH[FO]",
    "a u-blox binary log (UBX)": rb"\A\xb5\x62",
    "a PX4 log (ULog)": rb"\AULog",
    "an Arrow or Feather file": rb"\AARROW1",
    "HDF5, NetCDF or MATLAB data": rb"\A(\x89HDF|CDF[\1\2]|MATLAB \d)",
    "a pickle": rb"\A\x80[\2-\5]",
    "a PDF or a picture": rb"\A(%PDF|\x89PNG|\xff\xd8\xff)",
    "an archive other than gzip": rb"\A(BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd)",
}
FORMATS_READ = "tables, GPX, TCX, FIT, KML, GeoJSON, NMEA, OwnTracks .rec, ROS bags and .rcg"
HEAD_BYTES = 1 << 15


def read_recording(
    sources: "Source | Sequence[Source] | Iterator[Source]",
    reading: Reading | None = None,
    *,
    origin: Origin | None = None,
    labels: bool = False,
) -> Recording:
    """One recording from one or more files or data frames.

    Degrees become metres from `origin`, else from the reading's, else from the earliest fix that
    is not wild. Label columns are only read if `labels` is set.
    """
    reading = reading or Reading()
    listed = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    if not listed:
        raise InputError("give at least one recording")
    with each_note_once():
        parts = [part for source in listed for part in _read(source, reading, labels, listed)]
        for part in parts:
            if not len(part.fixes):
                raise InputError(f"{part.fixes.name} has no position with a time")
        recording = join(parts, origin or reading.origin)
    return replace(recording, origin=recording.origin or reading.origin)


def _read(source: object, reading: Reading, labels: bool, sources: Sequence[object]) -> list[Part]:
    if not isinstance(source, str | os.PathLike):
        from host.formats.tables.typed import read_frame

        return [read_frame(source, reading, labels)]
    path = Path(source)
    paths = [Path(other) for other in sources if isinstance(other, str | os.PathLike)]
    reader = _reader(path)
    read: Callable[[Request], Part | list[Part]] = pkgutil.resolve_name(f"host.formats.{reader}")
    found = read(Request(path, reading, labels, _subject(path, paths), alone=len(sources) == 1))
    parts = found if isinstance(found, list) else [found]
    name = reader.partition(":read_")[2]
    return [replace(part, fixes=replace(part.fixes, format=name)) for part in parts]


def _reader(path: Path) -> str:
    if path.is_dir() and any(file.suffix in (".mcap", ".db3") for file in path.iterdir()):
        return BAG
    with opened(path / "metadata.yaml" if (path / "metadata.yaml").is_file() else path) as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(b"PK\x03\x04"):
        return _zipped_reader(path)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        head = head.decode("utf-16", "ignore").encode()
    for reader, signature in READERS.items():
        if re.search(signature, head):
            return reader
    for name, signature in NOT_READ.items():
        if re.search(signature, head):
            raise InputError(f"{path} is {name}, which is not read. These are: {FORMATS_READ}")
    return "tables.delimited:read_text_table"


def _zipped_reader(path: Path) -> str:
    with archive(path) as zipped:
        names = zipped.namelist()
    if any(name in ("xl/workbook.xml", "content.xml") for name in names):
        return WORKBOOK
    if sum(name.lower().endswith(".kml") for name in names) == 1:
        return KML
    raise InputError(f"{path} is a ZIP archive, but not xlsx, ods or KMZ: unpack it")


def _subject(path: Path, paths: list[Path]) -> str:
    """`ann` for walks/ann.gpx.gz, but `ann/track` for ann/track.gpx beside bob/track.gpx."""
    name = _stem(path)
    folders = {other.absolute().parent for other in paths if _stem(other) == name}
    below = path.absolute().parent.relative_to(os.path.commonpath(list(folders)))
    return tidy(os.fsencode((below / name).as_posix()).decode(errors="replace"))


def _stem(path: Path) -> str:
    return Path(path.absolute().name.removesuffix(".gz")).stem
