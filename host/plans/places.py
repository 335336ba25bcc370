"""Where a task is to be done."""

import numpy as np
import shapely

from host.arrays import Floats
from host.recording import Landmark

_AROUND_A_POINT = 30.0  # metres, if the task does not say
_MOST_SLACK = 10.0


class Place:
    """The ground within some metres of a point or an area."""

    def __init__(self, landmark: Landmark, within: float | None) -> None:
        self.x, self.y = landmark.x, landmark.y
        self.area = shapely.Polygon(landmark.outline) if landmark.outline else None
        self.within = (0.0 if self.area else _AROUND_A_POINT) if within is None else within
        # Someone at work may stray this far out, so that GPS drift at the edge means nothing.
        radius = self.within + (np.sqrt(self.area.area) / 2 if self.area else 0)
        self.slack = min(float(radius) / 3, _MOST_SLACK)

    def beyond(self, x: Floats, y: Floats) -> Floats:
        """Metres outside the place; zero or less within it."""
        if self.area is None:
            return np.asarray(np.hypot(x - self.x, y - self.y) - self.within)
        return np.asarray(shapely.distance(self.area, shapely.points(x, y)) - self.within)
