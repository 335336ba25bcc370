"""KML and KMZ: tracks and points with a time are fixes, and any shape is a landmark."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from host.errors import InputError
from host.formats.logs.gathering import Track, gather_tracks, instants, numbers
from host.formats.maps import Shape
from host.formats.markup import Element, documents, local_name
from host.formats.reading import Part, Request


def read_kml(request: Request) -> Part:
    roots = list(documents(request.path))
    tracks = [_track(track, request) for root in roots for track in root.iter("{*}Track")]
    # Beside a track, points with a time are its start, its end or markers on the way.
    tracks = tracks or [track for root in roots for track in _timed_points(root, request)]
    if not tracks:
        raise InputError(f"{request.path} has no track with times. As a map, it is --landmarks")
    return gather_tracks(request, tracks)


def _track(track: Element, request: Request) -> Track:
    times = [when.text for when in track.iterchildren("{*}when")]
    places = [(coord.text or "").split() for coord in track.iterchildren("{*}coord")]
    places += [[]] * (len(times) - len(places))  # if it was cut short
    times += [None] * (len(places) - len(times))
    table = _table(times, places, request)
    for array in track.iter("{*}SimpleArrayData"):
        values = numbers([value.text for value in array])
        if array.get("name") in ("accuracy", "accuracy_horizontal") and len(values) == len(table):
            table[:, 5] = values
    return Track(_name(next(track.iterancestors("{*}Placemark"), track)), table)


def _timed_points(root: Element, request: Request) -> Iterator[Track]:
    """Points go by their own name if names repeat, and otherwise by their folder's."""
    folders = defaultdict(list)
    for mark in root.iter("{*}Placemark"):
        time = mark.findtext("{*}TimeStamp/{*}when") or mark.findtext("{*}TimeSpan/{*}begin")
        if time and (place := mark.findtext(".//{*}Point/{*}coordinates")):
            folders[mark.getparent()].append((_name(mark), time, place.split(",")))
    for folder, points in folders.items():
        names = {name for name, _, _ in points}
        by_own_name = "" not in names and len(names) * 2 <= len(points)
        tracks: dict[str, list[Any]] = defaultdict(list)
        for name, *fix in points:
            tracks[name if by_own_name or folder is None else _name(folder)].append(fix)
        for name, track in tracks.items():
            yield Track(name, _table([t for t, _ in track], [p for _, p in track], request))


def _table(times: list[str | None], places: list[list[str]], request: Request) -> np.ndarray:
    table = np.full((len(times), 6), np.nan)
    table[:, 0] = instants(times, request)
    for axis in range(3):
        table[:, 1 + axis] = numbers([p[axis] if axis < len(p) else None for p in places])
    return table


def kml_shapes(root: Element) -> Iterator[Shape]:
    for mark in root.iter("{*}Placemark"):
        parts = list(mark.iter("{*}Point", "{*}LineString", "{*}Polygon"))
        # A point beside an area or a line is where its label goes.
        for part in [part for part in parts if local_name(part) != "Point"] or parts:
            rings = [_positions(ring.text or "") for ring in part.iter("{*}coordinates")]
            if rings and rings[0]:
                kind = local_name(part)
                yield Shape(
                    _name(mark),
                    "point" if kind == "Point" else "area" if kind == "Polygon" else "line",
                    rings,
                )


def _positions(text: str) -> list[list[str]]:
    return [position.split(",") for position in re.sub(r"\s*,\s*", ",", text).split()]


def _name(element: Element) -> str:
    return element.findtext("{*}name", "")
