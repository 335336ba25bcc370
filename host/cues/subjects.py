"""Cues of one subject: its own motion, and how it stands to landmarks and objects.

None of them changes when the site is shifted or turned, or its subjects renamed.
"""

import numpy as np

from host.arrays import Ints, Singles
from host.cues.scene import DRIFTS, Cues, Scene, Thing
from host.cues.vectors import TINY, cross, dot, length, polar

HELD = 0.05  # metres within which an object is reported from its carrier's own position


def subject_cues(scene: Scene) -> Cues:
    cues = motion_cues(scene)
    size = _site_size(scene)
    for role, place in scene.places.items():
        cues |= named(role, _bearing_cues(scene, place, size))
    for name, thing in scene.objects.items():
        cues |= named(name, _object_cues(scene, thing, size))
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
        "age of fix": poses.age.astype(np.float32),
        "facing ahead": dot(scene.facing, ahead),
    }
    for ticks, drift in zip(DRIFTS, scene.drifts, strict=True):
        progress, course = polar(drift)
        cues[f"progress over {ticks}"] = progress
        cues[f"on course of {ticks}"] = dot(ahead, course)
    return cues


def least(values: Singles, group: Ints) -> Singles:
    """For each row, the least value in its group."""
    lowest = np.full(len(group), np.inf, np.float32)
    np.minimum.at(lowest, group, values)
    return lowest[group]


def mean(values: Singles, group: Ints) -> Singles:
    """For each row, the mean value in its group."""
    return (np.bincount(group, values) / np.bincount(group)).astype(np.float32)[group]


def _site_size(scene: Scene) -> Singles:
    """How far the landmarks spread. Distances are shares of it, to carry over between sites."""
    if len(scene.places) < 2:
        return np.ones(len(scene), np.float32)
    first, *others = (place.position for place in scene.places.values())
    return np.max([length((other - first).astype(np.float32)) for other in others], axis=0) + TINY


def _bearing_cues(scene: Scene, thing: Thing, size: Singles) -> Cues:
    distance, towards = polar(scene.offset(thing))
    return {
        "distance": distance / size,
        "metres": distance,
        "approach": dot(scene.velocity, towards),
        "circling": cross(scene.velocity, towards),
        "facing": dot(scene.facing, towards),
    }


def _object_cues(scene: Scene, thing: Thing, size: Singles) -> Cues:
    distance, towards = polar(scene.offset(thing))
    held = ((distance < HELD) & thing.present).astype(np.float32)
    speed, course = polar(thing.velocity)
    squad_holds = -least(-held, scene.group)
    cues = _bearing_cues(scene, thing, size) | {
        "present": thing.present.astype(np.float32),
        "held": held,
        "squad holds": squad_holds,
        "others hold": -least(-held, scene.moment) - squad_holds,
        "squad's nearest": least(distance, scene.group),
        "anyone's nearest": least(distance, scene.moment),
        "against squad": distance - mean(distance, scene.group),
        "speed": speed,
        "receding": dot(thing.velocity, towards),
        "same course": dot(scene.velocity, course),
    }
    for role, place in scene.places.items():
        way, direction = polar(
            ((place.position - thing.position) * thing.present).astype(np.float32)
        )
        cues[f"distance to {role}"] = way / size
        cues[f"approach to {role}"] = dot(thing.velocity, direction)
    return cues
