"""Landmarks: plain JSON, GeoJSON points and areas, and GPX waypoints."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from host.arrays import Floats
from host.errors import InputError
from host.formats.output import PathLike
from host.formats.projection import FirstFix, Origin, to_metres
from host.formats.reading import MAX_METRES, note
from host.formats.text import read_document, tidy
from host.recording import Landmark, Landmarks

NEARBY = 1.0  # degrees from the origin, within which a bare pair of numbers is taken for degrees
NAME_KEYS = ("name", "title", "label", "id")

Named = Iterator[tuple[str, Landmark]]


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
    content = source if isinstance(source, Mapping) else read_document(Path(source))
    landmarks: Landmarks = {}
    try:
        for key, landmark in _parse(content, origin):
            if landmarks.setdefault(tidy(key), landmark) != landmark:
                raise InputError(f"two different landmarks are called {key!r}")
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return landmarks


def _parse(content: str | Mapping[str, Any], origin: Origin | None) -> Named:
    if isinstance(content, str) and content.lstrip().startswith("<"):
        from host.formats.logs.gpx import waypoints

        for name, lat, lon in waypoints(content):
            yield name, _landmark(_projected(name, _points(name, [[lon, lat]]), origin))
        return
    document = _json(content) if isinstance(content, str) else content
    if not isinstance(document, Mapping):
        raise InputError('should hold names and positions, such as {"base": [0, 170]}')
    if document.get("type") in ("FeatureCollection", "Feature"):
        yield from _geojson(document, origin)
    else:
        yield from _plain(document, origin)


def _json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        for key, value in pairs:
            if values[key] is not value and values[key] != value:
                raise InputError(f"{key!r} is given twice")
        return values

    if not text.strip():
        raise InputError("the file is empty")
    try:
        return json.loads(text, object_pairs_hook=unique, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON, GeoJSON or GPX: {error}") from error
    except RecursionError as error:
        raise InputError("nested too deeply") from error


def _plain(document: Mapping[str, Any], origin: Origin | None) -> Named:
    """Each value is [x, y], a list of such corners, or {"lat": ..., "lon": ...}."""
    for name, value in document.items():
        if isinstance(value, Landmark):
            yield name, value
        elif isinstance(value, Mapping) and value.keys() >= {"lat", "lon"}:
            points = _points(name, [value["lon"], value["lat"]])
            yield name, _landmark(_projected(name, points, origin))
        else:
            yield name, _landmark(_placed(name, _points(name, value), origin))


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


def _geojson(document: Mapping[str, Any], origin: Origin | None) -> Named:
    try:
        for number, feature in enumerate(document.get("features", [document]), 1):
            keys = {k.lower(): v for k, v in (feature.get("properties") or {}).items() if v}
            found = next((keys[key] for key in NAME_KEYS if key in keys), feature.get("id"))
            name = f"{found:.15g}" if isinstance(found, float) else str(found or f"place {number}")
            positions = _positions(name, feature["geometry"] or {"type": None})
            if positions is None:
                note(f"landmark {name!r} is left out: only points and polygons are read")
            else:
                yield name, _landmark(_projected(name, _points(name, positions), origin))
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"not valid GeoJSON: {type(error).__name__} {error}") from error


def _positions(name: str, geometry: Mapping[str, Any]) -> Any:
    kind, coordinates = geometry["type"], geometry.get("coordinates", [])
    if kind in ("MultiPoint", "MultiPolygon"):  # GIS programs save single shapes so
        if len(coordinates) != 1:
            raise InputError(f"{name!r} has several parts: give each a name of its own")
        kind, coordinates = kind.removeprefix("Multi"), coordinates[0]
    if kind == "Polygon":
        outer, *holes = ([corner[:2] for corner in ring] for ring in coordinates)
        # Out to each hole and back along the same line, which leaves one ring with the same inside.
        return outer + [corner for hole in holes for corner in _hole(outer, hole)]
    return coordinates if kind == "Point" else None


def _hole(outer: list[Any], hole: list[Any]) -> list[Any]:
    outer_area, hole_area = (_areas(np.array(ring, float)).sum() for ring in (outer, hole))
    return [*(hole[::-1] if outer_area * hole_area > 0 else hole), outer[0]]


def _points(name: str, value: Any) -> Floats:
    """One position or several, as rows of two numbers. A third, the height, is dropped."""
    try:
        points = np.atleast_2d(np.array(value, float))
    except (TypeError, ValueError, OverflowError):
        points = np.empty((0, 0))
    is_shape = points.ndim == 2 and points.shape[1] in (2, 3) and len(points) != 2
    if not is_shape or not (np.abs(points[:, :2]) <= MAX_METRES).all():
        raise InputError(
            f"{name!r} should be two finite numbers, or three or more such corners, "
            f"not {value!r:.60}"
        )
    return points[:, :2]


def _projected(name: str, degrees: Floats, origin: Origin | None) -> Floats:
    lon, lat = degrees.T
    if (np.abs(lat) > 90).any() or (np.abs(lon) > 360).any():
        raise InputError(f"{name!r} is not at a longitude and latitude: {degrees[0].tolist()}")
    if origin is None:
        raise _InDegrees(name, (float(lat[0]), float(lon[0])))
    return np.column_stack(to_metres(lat, lon, origin))


def _landmark(points: Floats) -> Landmark:
    if len(points) == 1:
        return Landmark(*points[0].tolist())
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
