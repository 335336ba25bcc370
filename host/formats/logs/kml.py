"""KML and KMZ: tracks and points with a time are fixes, and any shape is a landmark."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from host.errors import InputError
from host.formats.logs.gathering import Track, gather_tracks, instants, number_rows, numbers
from host.formats.maps import Shape
from host.formats.markup import Element, documents, leaves, local_name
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
    for folder in root.iter("{*}kml", "{*}Document", "{*}Folder"):
        marks = [leaves(mark) for mark in folder.iterchildren("{*}Placemark")]
        marks = [mark for mark in marks if "Point" in mark and ("when" in mark or "begin" in mark)]
        names = {mark.get("name", "") for mark in marks}
        by_own_name = "" not in names and len(names) * 2 <= len(marks)
        tracks, common = defaultdict(list), _name(folder)
        for mark in marks:
            tracks[mark["name"] if by_own_name else common].append(mark)
        for name, own in tracks.items():
            times = [mark.get("when") or mark.get("begin") for mark in own]
            places = [mark.get("coordinates", "").split(",") for mark in own]
            yield Track(name, _table(times, places, request))


def _table(times: list[str | None], places: list[list[str]], request: Request) -> np.ndarray:
    unknown = np.full((len(times), 2), np.nan)  # the heading and the accuracy
    return np.column_stack((instants(times, request), number_rows(places, 3), unknown))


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
