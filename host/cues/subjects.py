"""Cues of one subject: its own motion, and how it stands to landmarks and objects.

None of them changes when the site is shifted or turned, or its subjects renamed.
"""

import numpy as np

from host.arrays import Ints, Singles
from host.compiled import lean_kernel
from host.cues.scene import DRIFTS, Cues, Scene, Target
from host.cues.vectors import TINY, cross, dot, length, polar

HELD = 0.05  # metres within which an object is reported from its carrier's own position


def subject_cues(scene: Scene) -> Cues:
    cues = motion_cues(scene)
    size = _site_size(scene)
    for role, place in scene.places.items():
        cues |= named(role, _bearing_cues(scene, role, place, size))
    for name, thing in scene.objects.items():
        ranks = {role: cues[f"{role}: rank"] for role in scene.places}
        cues |= named(name, _bearing_cues(scene, name, thing, size))
        cues |= named(name, _object_cues(scene, thing, size))
        cues |= named(name, _possession_cues(scene, name, thing, ranks))
    return cues


def named(prefix: str, cues: Cues) -> Cues:
    return {f"{prefix}: {name}": values for name, values in cues.items()}


def motion_cues(scene: Scene) -> Cues:
    poses = scene.poses
    speed, ahead = polar(scene.velocity)
    cues = {
        "speed": speed,
        "pace": np.maximum(poses.pace, 0).astype(np.float32),
        "speeding up": poses.acceleration.astype(np.float32),
        "turning": np.abs(poses.turn).astype(np.float32),
        "new track": (poses.pace < 0).astype(np.float32),
        "since new track": scene.past.since("new track", poses.pace < 0),
        "facing ahead": dot(scene.facing, ahead),
    }
    for ticks, drift in zip(DRIFTS, scene.drifts, strict=True):
        progress, course = polar(drift)
        cues[f"progress over {ticks}"] = progress
        cues[f"on course of {ticks}"] = dot(ahead, course)
    return cues


def least(values: Singles, group: Ints) -> Singles:
    """For each row, the least value in its group."""
    result = values.astype(np.float32)
    _least(group, np.empty(len(group), np.float32), result)
    return result


@lean_kernel
def _least(group: Ints, lowest: Singles, values: Singles) -> None:
    for row in range(len(values)):
        lowest[row] = np.inf
    for row in range(len(values)):
        lowest[group[row]] = min(lowest[group[row]], values[row])
    for row in range(len(values)):
        values[row] = lowest[group[row]]


def mean(values: Singles, group: Ints) -> Singles:
    """For each row, the mean value in its group."""
    return (np.bincount(group, values) / np.bincount(group)).astype(np.float32)[group]


def rank(values: Singles, group: Ints) -> Singles:
    """For each row, the share of its group with a lower value."""
    bits = (values + np.float32(0)).view(np.int32).astype(np.int64)
    keys = (group << 32) + np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # in the floats' order
    sizes = np.bincount(group)
    lower = np.searchsorted(np.sort(keys), keys) - (np.cumsum(sizes) - sizes)[group]
    return np.asarray(lower / sizes[group], np.float32)


def _site_size(scene: Scene) -> Singles:
    """How far the landmarks spread. Distances are shares of it, to carry over between sites."""
    if len(scene.places) < 2:
        return np.ones(len(scene), np.float32)
    first, *others = (place.position for place in scene.places.values())
    spans = [length((other - first).astype(np.float32)) for other in others]
    return np.asarray(np.max(spans, axis=0) + TINY)


def _bearing_cues(scene: Scene, name: str, thing: Target, size: Singles) -> Cues:
    offset = scene.offset(thing)
    distance, towards = polar(offset)
    approach = dot(scene.velocity, towards)
    # The nearest point of the latest step, since a quick visit may fall between two ticks.
    step = scene.velocity * np.float32(scene.seconds)
    back = np.clip(-dot(offset, step) / (dot(step, step) + TINY), 0, 1)
    passing = (approach > 0) | ((back > 0) & (back < 1))
    return {
        "distance": distance / size,
        "metres": distance,
        "rank": rank(distance, scene.group),
        "approach": approach,
        "circling": cross(scene.velocity, towards),
        "facing": dot(scene.facing, towards),
        "closest pass": scene.past.held(f"{name} pass", length(offset + step * back), passing),
        "since approach": scene.past.since(f"{name} approach", passing),
    }


def _object_cues(scene: Scene, thing: Target, size: Singles) -> Cues:
    distance, towards = polar(scene.offset(thing))
    speed, course = polar(thing.velocity)
    cues = {
        "present": thing.present.astype(np.float32),
        "squad's nearest": least(distance, scene.group),
        "anyone's nearest": least(distance, scene.moment),
        "speed": speed,
        "receding": dot(thing.velocity, towards),
        "same course": dot(scene.velocity, course),
    }
    for role, place in scene.places.items():
        way = ((place.position - thing.position) * thing.present).astype(np.float32)
        distance, direction = polar(way)
        cues[f"distance to {role}"] = distance / size
        cues[f"approach to {role}"] = dot(thing.velocity, direction)
    return cues


def _possession_cues(scene: Scene, name: str, thing: Target, ranks: Cues) -> Cues:
    """Who holds an object, and how things stood when it changed hands: roles are dealt then."""
    past = scene.past
    held = ((length(scene.offset(thing)) < HELD) & thing.present).astype(np.float32)
    ours = -least(-held, scene.group)
    side = 2 * ours + least(-held, scene.moment)  # 1 for this squad, -1 for another
    earlier = past.before(f"{name} side", side)
    last_side = past.held(f"{name} last side", side, (side != 0) | thing.new)
    earlier_side = past.before(f"{name} earlier side", last_side)
    turned = last_side != earlier_side
    since_turned = past.since(f"{name} turned", turned)
    cues = {
        "held": held,
        "side": side,
        "last side": last_side,
        "side before": past.held(f"{name} side before", earlier_side, turned),
        "since changing sides": since_turned,
        "since changing hands": past.since(f"{name} hands", side != earlier),
        "since held": past.since(f"{name} held", held > 0),
        "since squad held": past.since(f"{name} ours", side > 0),
        "since others held": past.since(f"{name} theirs", side < 0),
        "since jump": past.since(f"{name} jump", thing.new),
    }
    for role, values in ranks.items():
        cues[f"rank then for {role}"] = past.held(f"{name} {role}", values, since_turned <= 1)
    return cues
