"""GPX: timed track points are fixes, and waypoints, routes and tracks are landmarks."""

from collections.abc import Iterator

import numpy as np

from host.errors import InputError
from host.formats.logs.gathering import Track, gather_tracks, instants, numbers
from host.formats.maps import Shape
from host.formats.markup import Element, documents, leaves
from host.formats.reading import Part, Request
from host.formats.receivers import accuracy_of


def read_gpx(request: Request) -> Part:
    tracks = [
        _track(element, request, root.get("creator", ""))
        for root in documents(request.path)
        for element in root.iter("{*}trk")
    ]
    if not tracks:
        raise InputError(f"{request.path} has no GPX track")
    return gather_tracks(request, tracks)


def _track(track: Element, request: Request, creator: str) -> Track:
    points = [leaves(point) | dict(point.items()) for point in track.iter("{*}trkpt")]

    def column(*names: str) -> np.ndarray:
        name = next((name for name in names if name in present), "")
        return numbers([point.get(name) for point in points])

    present = set().union(*points)
    t = instants([None if p.get("fix") == "none" else p.get("time") for p in points], request)
    accuracy = column("accuracy", "accuracy_horizontal", "hAcc")
    # OsmAnd writes metres as its HDOP.
    hdop = column("hdop")
    qualities = [2 if point.get("fix") == "dgps" else 1 for point in points]
    from_hdop = hdop if creator.startswith("OsmAnd") else accuracy_of(hdop, qualities)
    accuracy = np.where(np.isnan(accuracy), from_hdop, accuracy)
    place = column("lon"), column("lat"), column("ele")
    motion = column("speed"), column("course", "bearing")
    table = np.column_stack((t, *place, np.full(len(t), np.nan), accuracy, *motion))
    return Track(track.findtext("{*}name", ""), table)


def gpx_shapes(root: Element) -> Iterator[Shape]:
    """A route or a track that ends where it began is an area, which GPX has no other way to say."""
    for element in root.iter("{*}wpt", "{*}rte", "{*}trk"):
        points = element.iter("{*}wpt", "{*}rtept", "{*}trkpt")
        if ring := [[point.get("lon"), point.get("lat")] for point in points]:
            is_closed = len(ring) > 3 and ring[0] == ring[-1]
            name = element.findtext("{*}name", "")
            yield Shape(name, "area" if is_closed else "line" if ring[1:] else "point", [ring])
