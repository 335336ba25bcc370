"""GPX: timed track points are fixes, and waypoints are landmarks."""

import math
from collections.abc import Iterator
from datetime import UTC
from itertools import pairwise

import gpxpy
from gpxpy.gpx import GPX, GPXException, GPXTrack

from host.errors import InputError
from host.formats.logs.fixes import Fix, dated, gather
from host.formats.reading import Part, Request, note
from host.formats.text import opened, tidy

MAX_BYTES = 200_000_000  # the whole document is held in memory
MAX_POINTS_AT_ONE_TIME = 50  # on average; fast loggers round their times to the second


def read_gpx(request: Request) -> Part:
    """A file is one subject, unless its tracks run at the same time: then each is one."""
    path = request.path
    with opened(path) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for GPX")
    try:
        document = _parse(content.decode("utf-8-sig", "replace"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

    if not document.tracks:
        raise InputError(f"{path} has no GPX track")
    tracks = [list(_fixes(track, request.subject)) for track in document.tracks]
    if _overlap(tracks):
        names = [tidy(track.name or "") for track in document.tracks]
        if "" in names or len(set(names)) < len(names) or not request.alone:
            names = [f"{request.subject} {number + 1}" for number in range(len(names))]
        tracks = [list(_fixes(*named)) for named in zip(document.tracks, names, strict=True)]
    fixes = [fix for track in tracks for fix in track]

    if fixes and (untimed := document.get_track_points_no() - len(fixes)):
        note(f"{path}: left out {untimed:,} track points that have no time or no fix")
    if len(fixes) > MAX_POINTS_AT_ONE_TIME * len({fix[:2] for fix in fixes}):
        raise InputError(f"{path}: the times are of no use, as the points nearly all share one")
    return dated(gather(request, fixes, in_degrees=True))


def waypoints(text: str) -> Iterator[tuple[str, float, float]]:
    """The name, latitude and longitude of each."""
    points = _parse(text).waypoints
    if not points:
        raise InputError("has no waypoints")
    for number, point in enumerate(points, 1):
        yield point.name or f"waypoint {number}", point.latitude, point.longitude


def _parse(text: str) -> GPX:
    try:
        return gpxpy.parse(text.strip())
    except (GPXException, ValueError) as error:
        raise InputError(f"not valid GPX: {error}") from error


def _fixes(track: GPXTrack, subject: str) -> Iterator[Fix]:
    for segment in track.segments:
        for point in segment.points:
            if point.time and point.type_of_gpx_fix != "none":
                time = point.time if point.time.tzinfo else point.time.replace(tzinfo=UTC)
                height = math.nan if point.elevation is None else point.elevation
                yield Fix(subject, time.timestamp(), point.longitude, point.latitude, height)


def _overlap(tracks: list[list[Fix]]) -> bool:
    """Whether two tracks share most of the shorter one's time. Legs of one walk may touch."""
    spans = sorted((min(f.t for f in track), max(f.t for f in track)) for track in tracks if track)
    return any(
        min(end, next_end) - next_start > min(end - start, next_end - next_start) / 2
        for (start, end), (next_start, next_end) in pairwise(spans)
    )
