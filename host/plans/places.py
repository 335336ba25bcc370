"""Where a task is to be done."""

import math

import numpy as np
import shapely

from host.arrays import Flags, Floats
from host.recording import Landmark

_AROUND_A_POINT = 30.0  # metres, if the task does not say
_MOST_SLACK = 10.0


class Place:
    """The ground within some metres of a point or an area."""

    def __init__(self, landmark: Landmark, within: float | None) -> None:
        self.x, self.y = landmark.x, landmark.y
        self.area = shapely.Polygon(landmark.outline) if landmark.outline else None
        self.extent = max((math.dist(c, (self.x, self.y)) for c in landmark.outline), default=0)
        self.within = (0.0 if self.area else _AROUND_A_POINT) if within is None else within
        # Someone at work may stray this far out, so that GPS drift at the edge means nothing.
        self.slack = min((self.within + self.extent) / 3, _MOST_SLACK)

    def covers(self, x: Floats, y: Floats, margin: Floats | float) -> Flags:
        """Which points are in the place, or at most a margin outside it."""
        reach = np.broadcast_to(self.within + margin, x.shape)
        near: Flags = np.hypot(x - self.x, y - self.y) <= self.extent + reach
        if self.area:
            points = shapely.points(x[near], y[near])
            near[near] = shapely.distance(self.area, points) <= reach[near]
        return near
