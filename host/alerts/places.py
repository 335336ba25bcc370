"""Bases and the places of tasks: the ground within some metres of a point, a line or an area."""

import math

import numpy as np

from host.arrays import Floats
from host.compiled import kernel
from host.recording import Landmark

# A place is an array of pairs. These rows come first, and then its corners.
_LEAST, _MOST, _FORM, _CORNERS = range(4)


def place(landmark: Landmark, within: float) -> Floats:
    closed = landmark.outline and (*landmark.outline, landmark.outline[0])
    corners = np.array(closed or landmark.line or [(landmark.x, landmark.y)] * 2, float)
    form = within, bool(landmark.outline)
    return np.vstack([corners.min(0) - within, corners.max(0) + within, form, corners])


def diameter(place: Floats) -> float:
    """About the longest straight way across."""
    corners = place[_CORNERS:] @ np.array([1, 1j])
    end = corners[np.abs(corners - corners[0]).argmax()]
    return float(np.abs(corners - end).max() + 2 * place[_FORM, 0])


@kernel
def covers(place: Floats, x: float, y: float, margin: float) -> bool:
    """Whether a point is in the place, or at most a margin outside it."""
    if not place[_LEAST, 0] - margin <= x <= place[_MOST, 0] + margin:
        return False
    if not place[_LEAST, 1] - margin <= y <= place[_MOST, 1] + margin:
        return False
    crossings = 0  # of the outline, by a ray to the east
    for row in range(_CORNERS, len(place) - 1):
        x0, y0, x1, y1 = place[row, 0], place[row, 1], place[row + 1, 0], place[row + 1, 1]
        if to_segment(x - x0, y - y0, x1 - x0, y1 - y0) <= place[_FORM, 0] + margin:
            return True
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            crossings += 1
    return bool(place[_FORM, 1] > 0 and crossings % 2 == 1)


@kernel
def to_segment(x: float, y: float, dx: float, dy: float) -> float:
    """The distance from a point to the segment between the origin and (dx, dy)."""
    along = min(max((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)
    return length(x - along * dx, y - along * dy)


@kernel
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)  # several times as fast as hypot
