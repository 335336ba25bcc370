"""KML and KMZ: tracks and points with a time are fixes, and any shape is a landmark."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from host.errors import InputError
from host.formats.logs.gathering import Track, gather_tracks, instants, number_rows, numbers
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
    for folder in root.iter("{*}kml", "{*}Document", "{*}Folder"):
        marks = list(_marks(folder))
        names = {mark[0] for mark in marks}
        by_own_name = "" not in names and len(names) * 2 <= len(marks)
        tracks, common = defaultdict(list), _name(folder)
        for mark in marks:
            tracks[mark[0] if by_own_name else common].append(mark)
        for name, own in tracks.items():
            places = [mark[2].split(",") for mark in own]
            yield Track(name, _table([mark[1] for mark in own], places, request))


def _marks(folder: Element) -> Iterator[tuple[str, str, str]]:
    """The name, time and coordinates of each point that has a time."""
    space = str(folder.tag).removesuffix(local_name(folder))
    point, name, when, begin, coordinates, data = tags = [
        space + tag for tag in ("Point", "name", "when", "begin", "coordinates", "Data")
    ]
    for mark in folder.iterchildren("{*}Placemark"):
        texts = {part.tag: part.text or "" for part in mark.iter() if part.tag in tags}
        if point in texts and (when in texts or begin in texts):
            place = "" if data in texts and _has_no_fix(mark) else texts.get(coordinates, "")
            yield texts.get(name, ""), texts.get(when) or texts.get(begin, ""), place


def _has_no_fix(mark: Element) -> bool:
    """As an inReach says of a message that it sent without one."""
    return mark.findtext("*/{*}Data[@name='Valid GPS Fix']/{*}value", "").strip() == "False"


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
