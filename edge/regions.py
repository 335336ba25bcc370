"""What a behaviour observes: Kalman-filtered motion, measures of it, and regions of those.

A quantity is a float on a board and an array, with an entry for each row, on a host. So this
code uses only arithmetic and the functions that ulab and NumPy share. Units are metres,
seconds and degrees.
"""

from edge import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    import numpy as np

    Values = Any
    Table = dict[str, Any]
else:
    try:
        from ulab import numpy as np
    except ImportError:
        import numpy as np

UNSEEN = 1e9  # the position of what is absent: its return is a jump, which starts a new track
_TINY = 1e-9


class Kalman:
    """The steady-state constant-velocity Kalman filter, for a column of positions a track."""

    def __init__(self, table: "Table", tracks: int) -> None:
        self.table = table
        self.position = np.ones((2, tracks)) * UNSEEN
        self.velocity = np.zeros((2, tracks))

    def step(self, seen: "Values") -> None:
        tick = self.table["tick"]
        alpha, beta = self.table["gains"]
        surprise = seen - self.position - self.velocity * tick
        steady = (np.sum(surprise * surprise, axis=0) < self.table["jump"] ** 2) * 1.0
        self.position = seen - surprise * (steady * (1 - alpha))
        self.velocity = (self.velocity + surprise * (beta / tick)) * steady


class Vector:
    def __init__(self, x: "Values", y: "Values") -> None:
        self.x = x
        self.y = y

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y)

    def __mul__(self, factor: "Values") -> "Vector":
        return Vector(self.x * factor, self.y * factor)

    def dot(self, other: "Vector") -> "Values":
        return self.x * other.x + self.y * other.y

    def cross(self, other: "Vector") -> "Values":
        return self.x * other.y - self.y * other.x

    def length(self) -> "Values":
        return np.sqrt(self.dot(self))

    def along(self, line: "Vector") -> "Values":
        return self.dot(line) / (line.length() + _TINY)

    def aside(self, line: "Vector") -> "Values":
        return abs(self.cross(line)) / (line.length() + _TINY)

    def angle(self, other: "Vector") -> "Values":
        """From 0 to 180 degrees, and 90 if either has no length."""
        # In a board's single precision, a cosine can round to just over 1.
        return np.acos(self.along(other) / (self.length() * 1.00001 + _TINY)) * 57.29578

    def gap(self, path: "Vector") -> "Values":
        """The distance to the segment that runs from the origin along a path."""
        share = np.minimum(np.maximum(self.dot(path) / (path.dot(path) + _TINY), 0.0), 1.0)
        return (self - path * share).length()


class View:
    """A subject, its object and its place. A place is its centre, then any corners."""

    def __init__(
        self, own: "Values", other: "Values", place: "Sequence[Any]", horizon: float
    ) -> None:
        self.position = Vector(own[0], own[1])
        self.velocity = Vector(own[2], own[3])
        self.facing = Vector(own[4], own[5])
        self.object = Vector(other[0], other[1])
        self.object_velocity = Vector(other[2], other[3])
        self.towards = self.object - self.position
        self.offset = self.position - self.object
        self.place = [Vector(x, y) for x, y in place]
        self.horizon = horizon


def _place_distance(view: View) -> "Values":
    """To a point, or to an area's outline: negative inside."""
    corners = view.place[1:] or view.place
    nearest: Values = UNSEEN
    sign = 1.0
    for index in range(len(corners)):
        side = corners[index] - corners[index - 1]
        point = view.position - corners[index - 1]
        nearest = np.minimum(nearest, point.gap(side))
        level = (point.y < 0) != (point.y < side.y)
        sign = sign * (1 - 2.0 * level * (side.cross(point) * side.y > 0))
    return nearest * sign


OWN: "dict[str, Callable[[View], Values]]" = {
    "x": lambda v: v.position.x,
    "y": lambda v: v.position.y,
    "speed": lambda v: v.velocity.length(),
}
TO_PLACE: "dict[str, Callable[[View], Values]]" = {
    "place_distance": _place_distance,
    "place_closing": lambda v: v.velocity.along(v.place[0] - v.position),
}
TO_OBJECT: "dict[str, Callable[[View], Values]]" = {
    "distance": lambda v: v.towards.length(),
    "closing": lambda v: v.velocity.along(v.towards),
    "aim": lambda v: v.velocity.angle(v.towards),
    "bearing": lambda v: v.facing.angle(v.towards),
    "object_speed": lambda v: v.object_velocity.length(),
    "object_closing": lambda v: v.object_velocity.along(v.offset),
    "relative_speed": lambda v: (v.object_velocity - v.velocity).length(),
    "ahead": lambda v: v.offset.along(v.object_velocity),
    "aside": lambda v: v.offset.aside(v.object_velocity),
    "path_distance": lambda v: v.offset.gap(v.object_velocity * v.horizon),
    "miss": lambda v: v.offset.gap((v.object_velocity - v.velocity) * v.horizon),
}
TO_BOTH: "dict[str, Callable[[View], Values]]" = {
    "around": lambda v: v.offset.angle(v.place[0] - v.object),
    "off_line": lambda v: v.offset.gap(v.place[0] - v.object),
    "circling": lambda v: (
        v.offset.cross(v.velocity)
        / (v.offset.length() + _TINY)
        * (1 - 2.0 * (v.offset.cross(v.place[0] - v.object) > 0))
    ),
}
MEASURES: "dict[str, Callable[[View], Values]]" = {}
for _group in (OWN, TO_PLACE, TO_OBJECT, TO_BOTH):
    MEASURES.update(_group)


def likelihoods(table: "Table", view: View) -> "Values":
    """How well each state explains the observation: the first region that holds, or none."""
    measured = {name: MEASURES[name](view) for name in table["measures"]}
    observed = []
    unclaimed: Values = 1.0
    for bounds in table["regions"]:
        holds = unclaimed
        for name, low, high in bounds:
            holds = holds * (measured[name] >= low) * (measured[name] < high)
        observed.append(holds)
        unclaimed = unclaimed - holds
    observed.append(unclaimed)
    return np.dot(np.array(table["sees"]), np.array(observed))
