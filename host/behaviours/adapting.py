"""Adapting a behaviours file to a recording: its object, the size of its field, and its goals."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from host.behaviours.definitions import ANYONE, Definitions, load
from host.cues.places import OTHER, OWN
from host.errors import InputError
from host.formats.output import PathLike
from host.recording import Landmark, Landmarks, Recording

log = logging.getLogger(__name__)
_A_GAME = 4  # fewer players than this do not fill their field


def adapt_to(
    source: PathLike | None,
    recording: Recording,
    landmarks: Landmarks | None = None,
    objects: Sequence[str] = (),
    field: float | None = None,
) -> tuple[Definitions, Landmarks]:
    """Load behaviours, by default those of soccer if there is an object, and else of people."""
    landmarks = landmarks or {}
    if source in (None, "soccer") and not objects:
        objects = [name for name in recording.subject.names if name.lower() == "ball"][:1]
    if source is None:
        source = "soccer" if objects and not recording.origin else "people"
        log.info("Using the shipped behaviours '%s'.", source)
    definitions = _with_object(load(source), recording, objects)
    if field is not None and not 0 < field < math.inf:
        raise InputError(f"a field's length must be a positive number of metres, not {field}")
    if field is not None and definitions.field is None:
        raise InputError(f"{source} cannot be scaled: it does not state its own `field`")

    field = pitch_length(landmarks) if field is None else field
    wanted = {behaviour.place for behaviour in definitions.behaviours.values()}
    if definitions.field and not _goals(landmarks) and wanted & {f"{OWN}goal", f"{OTHER}goal"}:
        things = {*objects, *named_objects(definitions)}
        landmarks = _guess_goals(recording, things, field, definitions.field) | landmarks
        field = pitch_length(landmarks) if field is None else field
        log.info("Guessed the goals of a %.3g m field; --landmarks or --field corrects it.", field)
    return definitions.on_field(field), landmarks


def named_objects(definitions: Definitions) -> set[str]:
    return {one.object for one in definitions.behaviours.values() if one.object} - {ANYONE}


def pitch_length(landmarks: Landmarks) -> float | None:
    """The distance between the goals, if there are two."""
    points = _goals(landmarks)
    return max((math.dist(one, other) for one in points for other in points), default=0) or None


def goals(length: float, squad: str) -> Landmarks:
    """The goals of a field about the origin, for a squad that attacks towards +x."""
    return {f"{squad}_goal": Landmark(-length / 2, 0), "opposing_goal": Landmark(length / 2, 0)}


def _goals(landmarks: Landmarks) -> list[tuple[float, float]]:
    return [(mark.x, mark.y) for name, mark in landmarks.items() if name.endswith("_goal")]


def _with_object(
    definitions: Definitions, recording: Recording, objects: Sequence[str]
) -> Definitions:
    """A sole object stands in for the file's own, if that is not in the recording."""
    for name in objects:
        if name not in recording.subject.names:
            raise InputError(f"{recording.name} has no subject '{name}' to be an object")
    missing = sorted(named_objects(definitions) - set(recording.subject.names))
    if not missing:
        return definitions
    if len(missing) > 1 or len(objects) != 1:
        raise InputError(
            f"{recording.name} has no subject '{missing[0]}', which the behaviours act on: "
            "name the one that stands for it with --object NAME"
        )
    behaviours = {
        name: one.model_copy(update={"object": objects[0]}) if one.object in missing else one
        for name, one in definitions.behaviours.items()
    }
    return definitions.model_copy(update={"behaviours": behaviours})


def _guess_goals(
    recording: Recording, objects: set[str], length: float | None, usual: float
) -> Landmarks:
    """Goals at the ends of the play's longer axis. A squad defends the end that it stays nearer."""
    points = np.array([recording.x, recording.y])
    low, high = np.quantile(points, [0.002, 0.998], axis=1)
    axis = int(np.argmax(high - low))
    along, extent = points[axis], high[axis] - low[axis]
    # Those who stay at the very ends are keepers, and so show where the middle of a goal is.
    centre = np.median(points[:, np.abs(along - (low + high)[axis] / 2) >= 0.45 * extent], axis=1)
    centre[axis] = (low + high)[axis] / 2
    if np.hypot(*centre) < 0.1 * extent:  # as is usual, the origin is the centre spot
        centre, extent = np.zeros(2), 2 * max(high[axis], -low[axis])
    names, squads = recording.subject.names, np.array(recording.squads)
    playing = np.array([name not in objects for name in names])
    if playing.sum() < _A_GAME or extent == 0:
        extent = max(2 * np.ptp(along), usual)
    reach = np.eye(2)[axis] * (length or extent) / 2
    depths = {
        squad: along[(playing & (squads == squad))[recording.subject.codes]].mean()
        for squad in np.unique(squads[playing]).tolist()
    }
    middle = np.mean(list(depths.values())) if len(depths) > 1 else centre[axis]
    sides = {squad: 1 if depth > middle else -1 for squad, depth in depths.items()}
    if len(set(sides.values())) < 2:
        sides["opposing"] = -next(iter(sides.values()), 1)
    return {f"{s}_goal": Landmark(*(centre + side * reach).tolist()) for s, side in sides.items()}
