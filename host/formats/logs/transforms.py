"""Robots' positions from ROS's tree of transforms, worked out in the plane."""

import cmath
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from host.formats.logs.gathering import LoggedFix

BODIES = ("base_link", "base_footprint")  # what ROS calls a robot's own frame
SHARED = ("map", "world")


class FrameLink(NamedTuple):
    parent: str
    offset: complex
    height: float
    turn: float  # radians


class Transforms:
    """The latest link from each frame to its parent."""

    def __init__(self) -> None:
        self._links: dict[str, FrameLink] = {}

    def update(self, transforms: list[Any]) -> Iterator[tuple[Any, str, LoggedFix]]:
        """For each body that has moved: the header, the root frame, and the body's place in it."""
        for message in transforms:
            frame, parent = message.child_frame_id.strip("/"), message.header.frame_id.strip("/")
            shift, turn = message.transform.translation, yaw(message.transform.rotation)
            self._links[frame] = FrameLink(parent, complex(shift.x, shift.y), shift.z, turn)
            is_body = frame.endswith(BODIES) and not parent.endswith(BODIES)
            is_tracked = parent in SHARED and "odom" not in frame and frame not in SHARED
            if is_body or is_tracked:
                root, place, height, turn = self._from_root(frame)
                fix = LoggedFix(frame, 0, place.real, place.imag, height, math.degrees(turn))
                yield message.header, root, fix

    def _from_root(self, frame: str) -> FrameLink:
        whole = self._links[frame]
        for _ in self._links:  # a bound, should the tree have a loop
            if (link := self._links.get(whole.parent)) is None:
                break
            offset = link.offset + whole.offset * cmath.rect(1, link.turn)
            turn = math.remainder(link.turn + whole.turn, math.tau)
            whole = FrameLink(link.parent, offset, link.height + whole.height, turn)
        return whole


def yaw(q: Any) -> float:
    """A quaternion's turn about the vertical, in radians."""
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
