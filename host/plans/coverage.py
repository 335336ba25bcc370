"""How much of an area or a line has been searched.

The ground is sampled at points, and a point is covered once a searcher's track has passed within
half the sweep width of it. Coverage is the effort, sweep width * track length / area, which is the
mean number of passes over a point. Koopman's probability of detection, 1 - exp(-coverage), takes
the effort to be evenly spread, so it is applied to the covered part alone.
"""

import math
import zlib
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import msgpack
import numpy as np
import shapely

from host.alerts.kinds import SILENT
from host.alerts.places import covers, to_segment
from host.alerts.tracks import Records, error
from host.arrays import Flags, Floats, Ints, run_starts
from host.compiled import kernel
from host.plans.strides import COARSE, Rows
from host.recording import Landmark

_ACROSS_A_STRIP = 5  # samples
_MOST_SAMPLES, _MOST_TRIED = 40_000, 1_000_000

Frame = tuple[float, float, float, int]  # of `Samples`: left, bottom, side, columns


class Samples(NamedTuple):
    """Points in the order of the square cells that they lie in, by rows."""

    points: Floats
    cells: Ints  # row * columns + column
    left: float
    bottom: float
    side: float
    columns: int
    order: Ints  # of a line's points: how far along it each is


@lru_cache(1024)
def samples(landmark: Landmark, width: float) -> Samples:
    shape = _shape(landmark)
    left, bottom, right, top = shape.bounds
    side = width / _ACROSS_A_STRIP
    if landmark.outline:
        box = (right - left) * (top - bottom)
        side = min(side, math.sqrt(shape.area) / 20 or side)
        side = max(side, math.sqrt(shape.area / _MOST_SAMPLES), math.sqrt(box / _MOST_TRIED))
        side = max(side, (right - left + top - bottom) / _MOST_TRIED)
        x, y = np.meshgrid(
            np.arange(left + side / 2, right, side), np.arange(bottom + side / 2, top, side)
        )
        points = np.column_stack([x.ravel(), y.ravel()])[shapely.contains_xy(shape, x, y).ravel()]
    else:
        count = min(max(math.ceil(shape.length / side), 100), _MOST_SAMPLES)
        points = _along(landmark, (np.arange(count) + 0.5) / count)
    if len(points) == 0:
        points = np.array([[landmark.x, landmark.y]])
    columns = int((right - left) / side) + 1
    column, row = ((points - (left, bottom)) / side).astype(np.int64).T
    order = np.argsort(cells := row * columns + column, kind="stable")
    return Samples(points[order], cells[order], left, bottom, side, columns, order)


def _shape(landmark: Landmark) -> Any:
    if landmark.outline:
        return shapely.make_valid(shapely.Polygon(landmark.outline))
    return shapely.LineString(landmark.line)


def _along(landmark: Landmark, shares: Floats) -> Floats:
    corners = np.array(landmark.line)
    reach = np.concatenate([[0], np.hypot(*np.diff(corners, axis=0).T).cumsum()])
    return np.column_stack([np.interp(shares * reach[-1], reach, axis) for axis in corners.T])


def crossing(landmark: Landmark, width: float, diameter: float) -> float:
    """The share that one person might cover merely by passing through."""
    return width * diameter / max(_shape(landmark).area, 1.0) if landmark.outline else 0.1


@kernel
def paint(
    people: Records,
    strides: Records,
    searchers: Ints,
    place: Floats,
    margin: float,
    points: Floats,
    cells: Ints,
    frame: Frame,
    radius: float,
    covered: Flags,
    visited: Flags,
) -> tuple[int, int, int, int, float]:
    """Mark the points along the latest strides, as covered and as visited.

    Gives how many are newly each of those, how many were passed, how many searchers are within
    the margin of the place, and the sum of those searchers' errors.
    """
    counts, present, errors = np.zeros(3, np.int64), 0, 0.0
    for who in searchers:
        stride = strides[who]
        if not people[who].awake or people[who].found & SILENT:
            continue
        if covers(place, stride.x, stride.y, margin):
            present, errors = present + 1, errors + min(error(people[who]), COARSE)
        if stride.dx != 0 or stride.dy != 0:
            way = stride.x, stride.y, stride.dx, stride.dy
            _mark(way, points, cells, frame, radius, covered, visited, counts)
    return counts[0], counts[1], counts[2], present, errors


@kernel
def paint_earlier(
    strides: Rows, points: Floats, cells: Ints, frame: Frame, radius: float, covered: Flags
) -> int:
    """Mark the points along strides that were kept. Gives how many were passed."""
    counts = np.zeros(3, np.int64)
    for row in strides:
        way = np.float64(row[1]), np.float64(row[2]), np.float64(row[3]), np.float64(row[4])
        _mark(way, points, cells, frame, radius, covered, covered, counts)
    return int(counts[2])


@kernel
def _mark(
    way: tuple[float, float, float, float],
    points: Floats,
    cells: Ints,
    frame: Frame,
    radius: float,
    covered: Flags,
    visited: Flags,
    counts: Ints,
) -> None:
    """`counts` gains the points that are newly covered, newly visited, and passed."""
    left, bottom, side, columns = frame
    x, y, dx, dy = way[0] - way[2], way[1] - way[3], way[2], way[3]
    west = max(int((min(x, x + dx) - radius - left) // side), 0)
    east = min(int((max(x, x + dx) + radius - left) // side), columns - 1)
    if west > east:
        return
    south = max(int((min(y, y + dy) - radius - bottom) // side), 0)
    north = min(int((max(y, y + dy) + radius - bottom) // side), cells[-1] // columns)
    for row in range(south, north + 1):
        point = _first_from(cells, row * columns + west)
        while point < len(cells) and cells[point] <= row * columns + east:
            px, py = points[point, 0] - x, points[point, 1] - y
            if to_segment(px, py, dx, dy) <= radius:
                counts[0] += not covered[point]
                counts[1] += not visited[point]
                counts[2] += 0 <= px * dx + py * dy < dx * dx + dy * dy  # not in a round end
                covered[point] = visited[point] = True
            point += 1


@kernel
def _first_from(cells: Ints, cell: int) -> int:
    low, high = 0, len(cells)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cells[middle] < cell else (low, middle)
    return low


def pack(landmark: Landmark, width: float, covered: Flags) -> bytes:
    """All that `shapes` needs."""
    ground = landmark.x, landmark.y, landmark.outline, landmark.line
    return bytes(msgpack.packb([ground, width, zlib.compress(np.packbits(covered).tobytes(), 1)]))


def shapes(packed: bytes) -> dict[str, Any]:
    """The ground that is `covered` and the `gaps`, as GeoJSON MultiPolygons in metres."""
    ground, width, bits = msgpack.unpackb(packed, use_list=False)
    landmark = Landmark(*ground)
    grid = samples(landmark, width)
    covered = np.unpackbits(np.frombuffer(zlib.decompress(bits), np.uint8), count=len(grid.cells))
    parts = (_area_parts if landmark.outline else _line_parts)(landmark, width, grid, covered)
    return {"gaps": _multipolygon(parts[0]), "covered": _multipolygon(parts[1])}


def _area_parts(landmark: Landmark, _: float, grid: Samples, covered: Any) -> list[Any]:
    area = _shape(landmark)
    if not covered.any():
        return [area, shapely.Polygon()]
    # Slivers at the edge hold no sample, so they go with the gap beside them.
    gaps = _squares(grid, grid.cells[covered == 0]).buffer(grid.side, join_style="mitre")
    gaps = area.intersection(gaps.difference(_squares(grid, grid.cells[covered == 1])))
    return [gaps, area.difference(gaps)]


def _squares(grid: Samples, cells: Ints) -> Any:
    row, column = np.divmod(cells, grid.columns)
    starts = run_starts(cells + row - np.arange(len(cells)))  # of runs along a row
    first, last = starts[:-1], starts[1:] - 1
    runs = shapely.box(column[first], row[first], column[last] + 1, row[first] + 1)
    union = shapely.union_all(runs).simplify(0)
    return shapely.transform(union, lambda points: points * grid.side + (grid.left, grid.bottom))


def _line_parts(landmark: Landmark, width: float, grid: Samples, covered: Any) -> list[Any]:
    in_order = covered[np.argsort(grid.order)]
    strips: list[list[Any]] = [[], []]
    for begin, end in pairwise(run_starts(in_order).tolist()):
        stretch = shapely.LineString(_along(landmark, np.arange(begin, end + 1) / len(covered)))
        strips[in_order[begin]].append(stretch.simplify(0.1).buffer(width / 2, cap_style="flat"))
    return [shapely.union_all(part) for part in strips]


def _multipolygon(shape: Any) -> dict[str, Any]:
    parts = shapely.get_parts(shapely.get_parts(shape))
    parts = shapely.get_parts(shapely.set_precision(parts[shapely.area(parts) > 0], 0.01))
    polygons = [[part.exterior, *part.interiors] for part in parts if part.area > 0.01]
    coordinates = [[np.round(ring.coords, 2).tolist() for ring in rings] for rings in polygons]
    return {"type": "MultiPolygon", "coordinates": coordinates}
