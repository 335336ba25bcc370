"""The landmarks that were imported, drawn or removed on the page, kept in `places.json`.

They lie over those of the site's own landmarks file, which is the user's and is never rewritten.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from host.errors import InputError
from host.formats.projection import Origin, to_degrees, to_metres
from host.live.folder import write_durably
from host.recording import Landmark, Landmarks

Changes = Mapping[str, Landmark | None]  # None removes one


class _Place(BaseModel):
    landmark: Landmark | None
    origin: Origin | None  # that its metres count from


_FILE = TypeAdapter(dict[str, _Place])


def read_changes(path: Path, origin: Origin | None) -> Changes:
    return {name: _seen_from(place, origin) for name, place in _read(path).items()}


def add_changes(path: Path, changes: Changes, origin: Origin | None) -> None:
    new = {name: _Place(landmark=landmark, origin=origin) for name, landmark in changes.items()}
    write_durably(path, _FILE.dump_json(_read(path) | new))


def changed(landmarks: Landmarks, changes: Changes) -> Landmarks:
    return {name: one for name, one in {**landmarks, **changes}.items() if one is not None}


def _read(path: Path) -> dict[str, _Place]:
    try:
        return _FILE.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError as error:
        raise InputError(f"{path} is damaged: restore it, or delete it") from error


def _seen_from(place: _Place, origin: Origin | None) -> Landmark | None:
    landmark = place.landmark
    if landmark is None or origin is None or place.origin is None or place.origin == origin:
        return landmark
    x, y = np.array([(landmark.x, landmark.y), *landmark.outline, *landmark.line]).T
    x, y = to_metres(*to_degrees(x, y, place.origin), origin)
    centre, *points = zip(x.tolist(), y.tolist(), strict=True)
    corners = len(landmark.outline)
    return Landmark(*centre, tuple(points[:corners]), tuple(points[corners:]))
