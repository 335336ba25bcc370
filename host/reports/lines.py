"""Tracks, episodes and gaps as lines, for CalTopo, Google Earth, QGIS and handheld receivers."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from host.arrays import Floats, Ints, run_starts
from host.errors import InputError
from host.formats.projection import to_degrees
from host.formats.reading import UNIX_TIMES
from host.reports.operation import Json, Operation
from host.reports.sketch import GAP, colours
from host.reports.tags import Markup, tag

DECIMALS = 7  # about a centimetre
XML = '<?xml version="1.0" encoding="UTF-8"?>\n'


class Line(NamedTuple):
    kind: str  # "track", "episode", "silence" or "gap"
    name: str
    colour: str
    facts: Json
    points: list[list[float]]  # longitude and latitude
    times: list[str]  # of each point of a track, if it has dates


def lines_text(operation: Operation, kind: str) -> str:
    """The text of a file of one of the kinds in WRITERS."""
    if operation.recording.origin is None:
        raise InputError(
            f"{kind.upper()} needs positions in degrees. "
            "For positions in metres, say where x = y = 0 lies with --origin LAT,LON"
        )
    lines = sorted([*_ways(operation), *_gaps(operation)], key=lambda line: KINDS.index(line.kind))
    return WRITERS[kind](operation.title, lines)


def _ways(operation: Operation) -> Iterator[Line]:
    recording, colour_of = operation.recording, colours(operation)
    points = _degrees(operation, recording.x, recording.y)
    party_of = {name: party for party, members in operation.parties.items() for name in members}

    def line(kind: str, name: str, subject: str, rows: Ints, **facts: str) -> Line:
        t = recording.t[rows if kind == "track" else rows[[0, -1]]]
        dates = _dates(t)
        start, end = (dates[0], dates[-1]) if dates else (t[0], t[-1])
        about = {"subject": subject, "party": party_of[subject], **facts, "from": start, "to": end}
        times = dates if kind == "track" else []
        return Line(kind, name, colour_of[subject], about, points[rows].tolist(), times)

    for subject, pieces in operation.tracks.items():
        for rows in pieces:
            yield line("track", subject, subject, rows if len(rows) > 1 else rows.repeat(2))
            for column in [name for name in ("activity", "behaviour") if name in recording.labels]:
                codes, names = recording.labels[column]
                for start, end in pairwise(run_starts(codes[rows])):
                    # An episode reaches to the next one's first fix, so that none has a gap.
                    if (code := codes[rows[start]]) >= 0 and len(own := rows[start : end + 1]) > 1:
                        what = {column: names[code]}
                        yield line("episode", f"{subject}: {names[code]}", subject, own, **what)
        for before, after in pairwise(pieces):
            yield line("silence", f"{subject}: no fix", subject, np.array([before[-1], after[0]]))


def _gaps(operation: Operation) -> Iterator[Line]:
    """The edge of each piece of ground that a search task has left, and of any hole in it."""
    for task, ground in operation.ground.items():
        for number, rings in enumerate(ground["gaps"]["coordinates"], 1):
            for index, ring in enumerate(rings):
                name = f"{task}: {'covered within ' if index else ''}gap {number}"
                points = _degrees(operation, *np.array(ring).T).tolist()
                yield Line("gap", name, GAP, {"task": task}, points, [])


def _degrees(operation: Operation, x: Floats, y: Floats) -> Floats:
    assert operation.recording.origin
    lat, lon = to_degrees(x, y, operation.recording.origin)
    return np.column_stack([lon, lat]).round(DECIMALS)


def _dates(t: Floats) -> list[str]:
    if t.min() < UNIX_TIMES:
        return []
    ms = np.rint(t * 1000).astype(np.int64)
    dates = np.datetime_as_string(ms.astype("M8[ms]"), "ms" if (ms % 1000).any() else "s", "UTC")
    return list(dates.tolist())


def _described(line: Line) -> str:
    return ", ".join(f"{key} {value}" for key, value in line.facts.items() if value != "")


def _geojson(title: str, lines: list[Line]) -> str:
    features = (
        {
            "type": "Feature",
            "properties": {"title": line.name, "kind": line.kind, "stroke": line.colour}
            | line.facts
            | ({"coordTimes": line.times} if line.times else {}),
            "geometry": {"type": "LineString", "coordinates": line.points},
        }
        for line in lines
    )
    collection = {"type": "FeatureCollection", "name": title, "features": list(features)}
    return json.dumps(collection, separators=(",", ":")) + "\n"


def _gpx(title: str, lines: list[Line]) -> str:
    """Tracks have their times. Other lines are routes, so that they are not taken for fixes."""

    def points(name: str, line: Line) -> Markup:
        times = [f"<time>{time}</time>" for time in line.times] or [""] * len(line.points)
        return Markup(
            "".join(
                f'\n<{name} lat="{lat:.7f}" lon="{lon:.7f}">{time}</{name}>'
                for (lon, lat), time in zip(line.points, times, strict=True)
            )
        )

    routes = [
        tag(
            "rte",
            tag("name", ln.name),
            tag("desc", _described(ln)),
            tag("type", ln.kind),
            points("rtept", ln),
        )
        for ln in lines
        if ln.kind != "track"
    ]
    tracks = [
        tag("trk", tag("name", name), (tag("trkseg", points("trkpt", piece)) for piece in pieces))
        for name, pieces in groupby((ln for ln in lines if ln.kind == "track"), lambda ln: ln.name)
    ]
    about = {"version": "1.1", "creator": "teamcue", "xmlns": "http://www.topografix.com/GPX/1/1"}
    return XML + tag("gpx", tag("metadata", tag("name", title)), routes, tracks, **about) + "\n"


def _kml(title: str, lines: list[Line]) -> str:
    def placemark(line: Line) -> Markup:
        red, green, blue = line.colour[1:3], line.colour[3:5], line.colour[5:]
        style = tag("LineStyle", tag("color", f"ff{blue}{green}{red}"), tag("width", "2"))
        start, end = line.facts.get("from"), line.facts.get("to")
        span = (
            [tag("TimeSpan", tag("begin", start), tag("end", str(end)))]
            if isinstance(start, str)
            else []
        )
        # A description would be shown as HTML, so the facts go as data.
        facts = (tag("Data", tag("value", str(v)), name=key) for key, v in line.facts.items())
        places = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in line.points)
        shape = tag("LineString", tag("tessellate", "1"), tag("coordinates", places))
        return tag(
            "Placemark",
            tag("name", line.name),
            span,
            tag("Style", style),
            tag("ExtendedData", facts),
            shape,
        )

    folders = (
        tag("Folder", tag("name", f"{kind.capitalize()}s"), map(placemark, own))
        for kind, own in groupby(lines, lambda line: line.kind)
    )
    document = tag("Document", tag("name", title), folders)
    return XML + tag("kml", document, xmlns="http://www.opengis.net/kml/2.2") + "\n"


KINDS = ("track", "episode", "silence", "gap")
WRITERS: dict[str, Callable[[str, list[Line]], str]] = {
    "gpx": _gpx,
    "kml": _kml,
    "geojson": _geojson,
}
