"""What the readers of maps give: named points, lines and areas, in degrees."""

from typing import Any, Literal, NamedTuple

Kind = Literal["point", "line", "area"]


class Shape(NamedTuple):
    name: str  # "" for none
    kind: Kind
    # A point's or a line's positions, or an area's edge and then its holes. Each position starts
    # with its longitude and latitude.
    rings: list[list[Any]]
