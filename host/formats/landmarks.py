"""Landmarks: plain JSON, and the points, lines and areas of GeoJSON, GPX and KML maps."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from host.arrays import Floats
from host.errors import InputError
from host.formats.logs.geojson import geojson_shapes, parse_json
from host.formats.maps import Shape
from host.formats.notices import note
from host.formats.output import PathLike
from host.formats.projection import FirstFix, Origin, to_metres
from host.formats.reading import MAX_METRES
from host.formats.text import MAX_DOCUMENT_LENGTH, opened, read_document, tidy
from host.recording import Landmark, Landmarks

NEARBY = 1.0  # degrees from the origin, within which a bare pair of numbers is taken for degrees
MARKUP = re.compile(rb"PK\x03\x04|[^\w<{\[]*<")  # KMZ or XML


class _InDegrees(InputError):
    def __init__(self, name: str, place: Origin) -> None:
        super().__init__(
            f"{name!r} is in degrees, but the positions are in metres: "
            "say where x = y = 0 lies with --origin LAT,LON"
        )
        self.place = place


def landmarks_origin(path: PathLike) -> Origin | None:
    """The first landmark that is in degrees: an origin for a site that was given none."""
    try:
        read_landmarks(path)
    except InputError as error:
        if isinstance(error.__cause__, _InDegrees):
            return error.__cause__.place
        raise
    return None


def read_landmarks(source: PathLike | Mapping[str, Any], origin: Origin | None = None) -> Landmarks:
    """Landmarks in the metres of a recording or site, whose `origin` is None if it has none."""
    name = "the landmarks" if isinstance(source, Mapping) else str(source)
    content = source if isinstance(source, Mapping) else _content(Path(source))
    try:
        if isinstance(content, list):
            return _of_map(content, origin, name)
        document = parse_json(content) if isinstance(content, str) else content
        if not isinstance(document, Mapping):
            raise InputError('should hold names and positions, such as {"base": [0, 170]}')
        if document.get("type") in ("FeatureCollection", "Feature"):
            return _of_map(geojson_shapes(document), origin, name)
        return _plain(document, origin)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _content(path: Path) -> list[Shape] | str:
    """The shapes of GPX or KML, or else the text."""
    with opened(path) as file:
        if not MARKUP.match(file.read(1024)):
            return read_document(path)
    from host.formats.logs.gpx import gpx_shapes
    from host.formats.logs.kml import kml_shapes
    from host.formats.markup import documents

    roots = documents(path, MAX_DOCUMENT_LENGTH)
    if shapes := [shape for root in roots for shape in (*gpx_shapes(root), *kml_shapes(root))]:
        return shapes
    raise InputError(f"{path} has no waypoints, lines or areas")


def _of_map(shapes: Iterable[Shape], origin: Origin | None, source: str) -> Landmarks:
    """Different shapes of one name, such as the parts of an area, are numbered."""
    named: dict[tuple[str, Landmark], None] = {}
    for number, shape in enumerate(shapes, 1):
        name = tidy(shape.name) or f"place {number}"
        named[name, _of_shape(name, shape, origin)] = None
    counts, numbers = Counter(name for name, _ in named), Counter[str]()
    landmarks = {}
    for name, landmark in named:
        key = name
        while counts[name] > 1 and key in counts:
            numbers[name] += 1
            key = f"{name} {numbers[name]}"
        landmarks[key] = landmark
    if numbers:
        shared = ", ".join(f"{name!r} ({counts[name]})" for name in list(numbers)[:5])
        note(f"{source}: landmarks that share a name are numbered from 1: {shared}")
    return landmarks


def _of_shape(name: str, shape: Shape, origin: Origin | None) -> Landmark:
    edge, *holes = (_projected(name, _points(name, ring), origin) for ring in shape.rings)
    if shape.kind != "area" or len(edge) < 3:
        return _line(edge)
    # Out to each hole and back along the same line, which leaves one ring with the same inside.
    rings = [edge]
    for hole in holes:
        turns_alike = _areas(edge).sum() * _areas(hole).sum() > 0
        rings += [hole[::-1] if turns_alike else hole, edge[:1]]
    return _area(np.concatenate(rings))


def _plain(document: Mapping[str, Any], origin: Origin | None) -> Landmarks:
    """Each value is [x, y], a list of such corners, {"line": [...]} or {"lat": .., "lon": ..}."""
    landmarks: Landmarks = {}
    for name, value in document.items():
        if isinstance(value, Landmark):
            landmark = value
        elif isinstance(value, Mapping) and value.keys() >= {"lat", "lon"}:
            landmark = _line(_projected(name, _points(name, [value["lon"], value["lat"]]), origin))
        elif isinstance(value, Mapping) and "line" in value:
            landmark = _line(_placed(name, _points(name, value["line"]), origin))
        else:
            points = _placed(name, _points(name, value), origin)
            landmark = _area(points) if len(points) > 2 else _line(points)
        if landmarks.setdefault(tidy(name), landmark) != landmark:
            raise InputError(f"two different landmarks are called {name!r}")
    return landmarks


def _placed(name: str, points: Floats, origin: Origin | None) -> Floats:
    """Bare pairs are metres, unless they read as degrees, in one order, close to the origin."""
    if origin is None:
        return points
    near = [
        pairs
        for pairs in (points, points[:, ::-1])
        if (np.abs((pairs - origin[::-1] + 180) % 360 - 180) < NEARBY).all()
        and (np.abs(pairs) <= 180).all()
    ]
    is_chosen = not isinstance(origin, FirstFix)
    if is_chosen and (not near or math.hypot(*origin) < 2 * NEARBY):
        return points
    if len(near) != 1:
        raise InputError(
            f"the recording is in degrees, so write {name!r} as "
            '{"lat": ..., "lon": ...}, or say with --origin LAT,LON where its metres count from'
        )
    return _projected(name, near[0], origin)


def _points(name: str, value: Any) -> Floats:
    """One position or several, as rows of two numbers. A height or a time after them is dropped."""
    try:
        several = value if np.ndim(value[0]) else [value]
        points = np.array([position[:2] for position in several], float)
    except (LookupError, TypeError, ValueError, OverflowError):
        points = np.empty(0)
    if points.shape[1:] != (2,) or not (np.abs(points) <= MAX_METRES).all():
        raise InputError(
            f"{name!r} should be two finite numbers, or a list of such corners, not {value!r:.60}"
        )
    return points


def _projected(name: str, degrees: Floats, origin: Origin | None) -> Floats:
    lon, lat = degrees.T
    if (np.abs(lat) > 90).any() or (np.abs(lon) > 360).any():
        raise InputError(f"{name!r} is not at a longitude and latitude: {degrees[0].tolist()}")
    if origin is None:
        raise _InDegrees(name, (float(lat[0]), float(lon[0])))
    return np.column_stack(to_metres(lat, lon, origin))


def _line(points: Floats) -> Landmark:
    """Placed half way along. A line of no length is a point."""
    along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    x, y = (float(np.interp(along[-1] / 2, along, values)) for values in points.T)
    return Landmark(x, y, line=tuple(map(tuple, points.tolist())) if along[-1] else ())


def _area(points: Floats) -> Landmark:
    corners = points[:-1] if (points[0] == points[-1]).all() else points
    local, areas = corners - corners[0], _areas(corners)
    centre = local.mean(axis=0)
    if abs(areas.sum()) > 1e-9:
        centre = areas @ (local + np.roll(local, -1, axis=0)) / (3 * areas.sum())
    x, y = (centre + corners[0]).tolist()
    return Landmark(x, y, tuple(map(tuple, corners.tolist())))


def _areas(corners: Floats) -> Floats:
    """Twice the signed area of the triangle between the first corner and each side."""
    x, y = (corners - corners[0]).T
    areas: Floats = x * np.roll(y, -1) - y * np.roll(x, -1)
    return areas
