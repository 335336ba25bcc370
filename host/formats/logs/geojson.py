"""GeoJSON: lines and points with times are fixes, and any shape is a landmark."""

import codecs
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from host.errors import InputError
from host.formats.logs.gathering import Track, gather_tracks, instants, number_rows, numbers
from host.formats.maps import Kind, Shape
from host.formats.notices import note
from host.formats.reading import MAX_SECONDS, Part, Request
from host.formats.text import read_bytes

TIME_KEYS = ("coordTimes", "times", "timestamps", "time")
NAME_KEYS = ("name", "title", "label", "id")
KINDS: dict[str, Kind] = {"Point": "point", "LineString": "line", "Polygon": "area"}


def read_geojson(request: Request) -> Part:
    """Lines with times are tracks. Without any, points are the rows of a table."""
    try:
        document = _whole_or_start(request.path)
        features = [f for f in document.get("features", [document]) if f.get("geometry")]
        points = [feature for feature in features if feature["geometry"].get("type") == "Point"]
        others = [feature for feature in features if feature["geometry"].get("type") != "Point"]
        if tracks := [track for feature in others for track in _tracks(feature, request)]:
            return gather_tracks(request, tracks, by_name=True)
        return _points(points, request)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{request.path} is not valid GeoJSON: {error}") from error


def _whole_or_start(path: Path) -> Any:
    from pydantic_core import from_json

    content = read_bytes(path).removeprefix(codecs.BOM_UTF8).rstrip(b"\0")
    try:
        return from_json(content)
    except ValueError as error:
        if "EOF" not in str(error):
            raise
    note(f"{path} is cut short; what is whole is read")
    end = max(content.rfind(b"]"), content.rfind(b"}")) + 1  # so no number is read in part
    return from_json(content[:end], allow_partial=True)


def _tracks(feature: Mapping[str, Any], request: Request) -> Iterator[Track]:
    """Times stand fourth in each position, as CalTopo has them, or in a list beside them."""
    positions = [p for kind, part in _parts(feature["geometry"]) if kind == "line" for p in part]
    properties = feature.get("properties") or {}
    properties = properties | (properties.get("coordinateProperties") or {})
    times: list[Any] = next(
        (properties[k] for k in TIME_KEYS if isinstance(properties.get(k), list)), []
    )
    times = [t for part in times for t in part] if times and isinstance(times[0], list) else times
    if times and len(times) != len(positions):
        counts = f"{len(positions):,} positions but {len(times):,} times"
        raise InputError(f"{request.path}: the line {_name(feature)!r} has {counts}")
    table = number_rows(positions, 4)
    t = numbers(times) if times else table[:, 3]
    if times and np.isnan(t).all():
        t = instants(times, request)
    if (t > 0).any():  # CalTopo writes 0 for none
        t = np.where(t == 0, np.nan, np.where(t > MAX_SECONDS, t / 1000, t))
        yield Track(_name(feature), np.column_stack((t, table[:, :3])))


def _points(features: list[Any], request: Request) -> Part:
    from host.formats.tables.header import TIME_ROLES, parse_header, roles_named
    from host.formats.tables.rows import read_rows

    reading, places = request.reading, {"x", "y", "lat", "lon"}
    properties = [feature.get("properties") or {} for feature in features]
    ids = [feature.get("id") for feature in features]
    if None not in ids and 2 * len(set(map(str, ids))) <= len(
        ids
    ):  # they repeat, so they are names
        properties = [
            own and {"uid": name} | own for name, own in zip(ids, properties, strict=True)
        ]
    keys = dict.fromkeys(key for own in properties for key in own)
    names = [key for key in keys if not roles_named([key], reading) & places]
    if not roles_named(names, reading) & TIME_ROLES:
        raise InputError(f"{request.path} has no track with times. As a map, it is --landmarks")
    header = parse_header(str(request.path), ["lon", "lat", *names], reading, request.labels)
    rows = (
        [*feature["geometry"]["coordinates"][:2], *map(own.get, names)]
        for feature, own in zip(features, properties, strict=True)
        if own  # else it was cut short
    )
    return read_rows(request, header, rows, lambda row: f"point {row + 1}")


def parse_json(text: str) -> Any:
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
        raise InputError(f"not JSON, GeoJSON, GPX or KML: {error}") from error
    except RecursionError as error:
        raise InputError("nested too deeply") from error


def geojson_shapes(document: Mapping[str, Any]) -> Iterator[Shape]:
    try:
        for feature in document.get("features", [document]):
            for kind, coordinates in _parts(feature["geometry"]):
                rings = {"point": [[coordinates]], "line": [coordinates], "area": coordinates}
                yield Shape(_name(feature), kind, rings[kind])
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"not valid GeoJSON: {type(error).__name__} {error}") from error


def _parts(geometry: Mapping[str, Any] | None) -> Iterator[tuple[Kind, Any]]:
    """Each simple shape's coordinates. CalTopo's folders have no geometry."""
    if geometry is None:
        return
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _parts(member)
    else:
        several = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
        yield from ((KINDS[kind.removeprefix("Multi")], part) for part in several if part)


def _name(feature: Mapping[str, Any]) -> str:
    keys = {k.lower(): v for k, v in (feature.get("properties") or {}).items() if v}
    found = next((keys[key] for key in NAME_KEYS if key in keys), feature.get("id"))
    return f"{found:.15g}" if isinstance(found, float) else str(found or "")
