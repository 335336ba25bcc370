"""GeoJSON: lines and points with times are fixes, and any shape is a landmark."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from host.errors import InputError
from host.formats.shapes import Kind, Shape

NAME_KEYS = ("name", "title", "label", "id")
KINDS: dict[str, Kind] = {"Point": "point", "LineString": "line", "Polygon": "area"}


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
