"""Garmin's Training Center XML: each activity or course is a track."""

import numpy as np

from host.formats.logs.gathering import Track, gather_tracks, instants, numbers
from host.formats.markup import Element, documents, leaves
from host.formats.reading import Part, Request

FIELDS = ("LongitudeDegrees", "LatitudeDegrees", "AltitudeMeters", "", "", "Speed")


def read_tcx(request: Request) -> Part:
    outings = (e for root in documents(request.path) for e in root.iter("{*}Activity", "{*}Course"))
    return gather_tracks(request, [_track(outing, request) for outing in outings])


def _track(outing: Element, request: Request) -> Track:
    points = [leaves(point) for point in outing.iter("{*}Trackpoint")]
    t = instants([point.get("Time") for point in points], request)
    columns = (numbers([point.get(name) for point in points]) for name in FIELDS)
    return Track(outing.findtext("{*}Name", ""), np.column_stack((t, *columns)))
