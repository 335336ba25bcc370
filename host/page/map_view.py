"""What the map draws. A point is [latitude, longitude] or, off the Earth, [y, x] in metres."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Floats, run_starts
from host.formats import grid_references
from host.formats.projection import to_degrees
from host.page.shapes import Json, labels
from host.page.source import Setting
from host.page.tiles import open_tiles
from host.recording import Landmark
from host.ticks import Ticks


def points(x: ArrayLike, y: ArrayLike, setting: Setting) -> Floats:
    x, y = np.asarray(x, float), np.asarray(y, float)
    if not setting.origin:
        return np.stack([y, x], -1).round(3)
    lat, lon = to_degrees(x, y, setting.origin)
    # Longitudes run on past 180, so that a site on the antimeridian stays in one piece.
    lon = (lon - setting.origin[1] + 180) % 360 - 180 + setting.origin[1]
    return np.stack([lat, lon], -1).round(7)


def ground(setting: Setting) -> Json:
    """What every viewer may know of the place."""
    terrain = None
    if setting.tiles:
        tiles = open_tiles(setting.tiles)
        address = "api/tiles/{z}/{x}/{y}"
        terrain = {"url": address, "zooms": tiles.zooms, "bounds": tiles.bounds}
        terrain["credit"] = tiles.credit
    elif setting.basemap:
        terrain = {"url": setting.basemap, "zooms": (0, 19), "bounds": [], "credit": ""}
    return {
        "title": setting.title,
        "live": setting.live,
        "tick": setting.tick / 1000,
        "zone": setting.zone,
        "origin": setting.origin,
        "terrain": terrain,
    }


def place(name: str, landmark: Landmark, setting: Setting) -> Json:
    kind = "area" if landmark.outline else "line" if landmark.line else "point"
    centre = points([landmark.x], [landmark.y], setting)[0].tolist()
    corners = _path(landmark.outline or landmark.line, setting)
    return {"name": name, "kind": kind, "at": centre, "corners": corners}


def people(rows: Ticks, time: int, setting: Setting, grid: grid_references.Grid) -> Json:
    """A list for each field of these latest rows, as they stand at a time."""
    at = points(rows.x, rows.y, setting).tolist()
    if setting.origin:
        written = [grid_references.written(lat, (lon + 180) % 360 - 180, grid) for lat, lon in at]
    else:
        written = [f"{x:.1f}, {y:.1f} m" for y, x in at]
    table = {
        "number": rows.subject.tolist(),
        "at": at,
        "position": written,
        "age": (rows.age + (time - rows.time) / 1000).round(1).tolist(),
        "accuracy": rows.accuracy.round().tolist(),
        "speed": np.hypot(rows.vx, rows.vy).round(1).tolist(),
        "present": (rows.expires >= time).tolist(),
    }
    table |= labels(rows, setting)
    table["team"] = table.pop("team_name", [None] * len(rows))
    return table


def tracks(rows: Ticks, setting: Setting) -> list[Json]:
    rows = rows[np.argsort(rows.subject, kind="stable")]
    at, t = points(rows.x, rows.y, setting), rows.time / 1000
    return [
        {"number": int(rows.subject[a]), "t": t[a:b].tolist(), "at": at[a:b].tolist()}
        for a, b in pairwise(run_starts(rows.subject))
    ]


def coverage(grids: dict[str, bytes], setting: Setting) -> Json:
    """For each task, the polygons that are `covered` and those that are `gaps`."""
    return {
        task: {
            part: [[_path(ring, setting) for ring in rings] for rings in shape["coordinates"]]
            for part, shape in _shapes(grid).items()
        }
        for task, grid in grids.items()
    }


@lru_cache(maxsize=512)
def _shapes(grid: bytes) -> Json:
    from host.plans.coverage import shapes

    return shapes(grid)


def _path(corners: ArrayLike, setting: Setting) -> list[list[float]]:
    x, y = np.reshape(corners, (-1, 2)).T
    path: list[list[float]] = points(x, y, setting).tolist()
    return path
