"""Reading each format against its library alone, a large recording, analysis and paperwork."""

import json
import math
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial, reduce
from pathlib import Path

import duckdb
import fitdecode
import gpxpy
import numpy as np
import openpyxl
from lxml import etree
from pynmeagps import NMEAReader
from python_calamine import CalamineWorkbook
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.timing import race, table
from host.analysis import Analysis
from host.formats import read_recording
from host.formats.projection import to_metres
from host.recording import Coded, Labelling, Recording
from host.reports import Operation, lines_text, report_html
from tests.support import tracks

METRES = """(i // 20) / 2 as t, 'walker' || i % 20 as subject, 'red' as squad,
    round(i / 999 + random(), 2) as x, round(i % 20 * 40 + random(), 2) as y,
    round(random() * 360, 1) as heading"""
DEGREES = """strftime(timestamp '2026-03-01' + to_seconds(i // 20), '%Y-%m-%dT%H:%M:%SZ') as t,
    'walker' || i % 20 as subject, round(46 + i / 1e7 + random() / 1e4, 6) as lat,
    round(13 + random() / 1e4, 6) as lon"""
LOG_FIXES = 20_000
LARGE_ROWS = 10_000_000

Case = tuple[str, Path, Callable[[], object]]


def write_table(path: Path, columns: str, rows: int) -> Path:
    duckdb.execute(f"copy (select {columns} from range({rows}) r(i)) to ?", [str(path)])
    return path


def fetch(path: Path) -> None:
    with duckdb.connect() as connection:
        columns = connection.sql(f"from '{path}'").fetchnumpy()
    if "lat" in columns:
        to_metres(columns["lat"], columns["lon"], (46, 13))


def tables(folder: Path) -> Iterator[Case]:
    for title, name, columns, rows in (
        ("CSV, gzip", "match.csv.gz", METRES, 74_000),
        ("CSV", "long.csv", METRES, 1_000_000),
        ("CSV, dates and degrees", "gps.csv", DEGREES, 1_000_000),
        ("Parquet", "long.parquet", METRES, 1_000_000),
    ):
        path = write_table(folder / name, columns, rows)
        yield title, path, partial(fetch, path)

    book = openpyxl.Workbook(write_only=True)
    sheet, match = book.create_sheet(), duckdb.sql(f"from '{folder / 'match.csv.gz'}'")
    for row in match.columns, *match.fetchall():
        sheet.append(row)
    book.save(path := folder / "match.xlsx")

    def parse() -> None:
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()

    yield "xlsx", path, parse


def logs(folder: Path, fixes: int) -> Iterator[Case]:
    """Where a library only parses, it is also made to give each point's time and place."""

    def xml(path: Path, time_tag: str, *number_tags: str) -> None:
        root = etree.parse(path)
        [datetime.fromisoformat(element.text).timestamp() for element in root.iter(time_tag)]
        [[*map(float, re.split("[ ,]", element.text))] for element in root.iter(*number_tags)]

    def fit(path: Path) -> None:
        list(fitdecode.FitReader(path, processor=None))

    def line(path: Path) -> None:
        (feature,) = json.loads(path.read_bytes())["features"]
        lon, lat, *_ = np.array(feature["geometry"]["coordinates"]).T
        to_metres(lat, lon, (46, 13))

    def points(path: Path) -> None:
        features = json.loads(path.read_bytes())["features"]
        [datetime.fromisoformat(own["properties"]["time"]).timestamp() for own in features]
        lon, lat = np.array([feature["geometry"]["coordinates"] for feature in features]).T
        to_metres(lat, lon, (46, 13))

    def rec(path: Path) -> None:
        [json.loads(line.split("\t")[2]) for line in path.read_text().splitlines()]

    tcx = "{*}Time", "{*}LatitudeDegrees", "{*}LongitudeDegrees", "{*}AltitudeMeters"
    for title, form, library in (
        ("GPX (gpxpy)", tracks.gpx, lambda path: gpxpy.parse(path.read_text())),
        ("TCX (lxml)", tracks.tcx, lambda path: xml(path, *tcx)),
        ("KML, a track (lxml)", tracks.kml_track, lambda path: xml(path, "{*}when", "{*}coord")),
        ("KML, points (lxml)", tracks.kml_points, lambda p: xml(p, "{*}when", "{*}coordinates")),
        ("FIT (fitdecode)", tracks.fit, fit),
        ("GeoJSON, a line (json, pyproj)", tracks.caltopo_track, line),
        ("GeoJSON, points (json, pyproj)", tracks.geojson_points, points),
        ("OwnTracks Recorder (json)", tracks.rec, rec),
    ):
        (path := folder / form.__name__).write_bytes(form(fixes))
        yield title, path, partial(library, path)


def nmea(folder: Path) -> Case:
    path = folder / "walk.nmea"
    with path.open("w", newline="") as file:
        for n in range(LOG_FIXES):
            clock = time.strftime("%H%M%S", time.gmtime(n))
            text = f"GNRMC,{clock},A,{4600 + n / 1e4:.4f},N,01330.000,E,0.0,,010326,,,A"
            file.write(f"${text}*{reduce(int.__xor__, text.encode()):02X}\r\n")

    def parse() -> None:
        with path.open("rb") as file:
            list(NMEAReader(file))

    return "NMEA", path, parse


def bag(folder: Path) -> Case:
    path, store = folder / "run", get_typestore(Stores.LATEST)
    kind = "geometry_msgs/msg/PoseStamped"
    pose = store.deserialize_cdr(b"\0\1\0\0" + bytes(8) + b"\1" + bytes(63), kind)
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/pose", kind, typestore=store)
        for n in range(LOG_FIXES):
            pose.header.stamp.sec, pose.pose.position.x = n, math.sqrt(n)  # type: ignore[attr-defined]
            writer.write(connection, n * 10**9, store.serialize_cdr(pose, kind))

    def parse() -> None:
        with AnyReader([path]) as reader:
            for _, _, data in reader.messages():
                reader.deserialize(data, kind)

    return "ROS 2 bag", path, parse


def compare(title: str, path: Path, library: Callable[[], object]) -> list[str]:
    ours, theirs = race(partial(read_recording, path), library, rounds=3)
    rows = len(read_recording(path))
    return [title, f"{rows:,}", f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.1f}"]


def paperwork(people: int, hours: int) -> list[object]:
    """Made-up labels for teams of five, a fix every 30 s, and a change of team in 100 fixes."""
    random, steps = np.random.default_rng(0), hours * 120
    who, step = np.divmod(np.arange(people * steps), steps)
    walks = random.normal(0, 20, (2, people // 5, steps)).cumsum(axis=2)
    x, y = walks[:, who // 5, step] + random.normal(0, 5, (2, len(who)))
    names, teams = tuple(f"p{n}" for n in range(people)), people // 5
    strays = random.random(len(who)) < 0.005
    labels = {
        "team": Coded(np.where(strays, random.integers(teams, size=len(who)), who // 5), names),
        "activity": Coded(step // 40 % 2, ("still", "travel")),
    }
    t, squads = 1.78e9 + step * 30 + who % 30, tuple(f"s{n // 5}" for n in range(people))
    day = Recording("day", t, Coded(who, names), squads, x, y, labels=labels, origin=(46, 13))
    analysis = Analysis(Labelling(day, labels, {}))
    seconds = race(
        analysis.groups,
        analysis.pairs,
        analysis.changes,
        lambda: report_html(Operation("day", day, [], {}, {})),
        lambda: lines_text(Operation("day", day, [], {}, {}), "gpx"),
        rounds=2,
    )
    return [people, hours, f"{len(day):,}", *(f"{time:.2f}" for time in seconds)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = write_table(folder / "large.csv", METRES, LARGE_ROWS)
        command = [sys.executable, "-m", "host", "convert", large, "--out", folder / "out.csv"]
        (seconds,) = race(partial(subprocess.run, command, check=True), rounds=1)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        table("convert", ["Rows", "Seconds", "GB"], [[LARGE_ROWS, f"{seconds:.1f}", f"{peak:.2f}"]])

        cases = [*tables(folder), *logs(folder, LOG_FIXES), nmea(folder), bag(folder)]
        header = ["Format", "Rows", "teamcue, s", "Library alone, s", "Ratio"]
        table("Reading", header, (compare(*case) for case in cases))
    header = ["People", "Hours", "Fixes", "Groups", "Pairs", "Changes", "Report", "GPX"]
    table("Seconds, after recognition", header, (paperwork(n, 24) for n in (30, 300)))


if __name__ == "__main__":
    main()
