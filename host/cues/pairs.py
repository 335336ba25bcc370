"""Cues of two subjects, the same whichever comes first, and what a subject's company says of it.

They include all of Table 1 of the team paper: distance and its two derivatives, the ratios and
angles of velocities and of accelerations, and following.
"""

from functools import partial

import numpy as np

from host.arrays import Singles
from host.cues.scene import DRIFTS, Cues, Scene
from host.cues.subjects import mean, named, rank
from host.cues.vectors import cross, dot, length, polar, ratio


def nearness_cues(scene: Scene, stretch: float = 1.0) -> Cues:
    """How near two are, and how alike they move. `stretch` scales the gaps between subjects."""
    distance = length(_offsets(scene, stretch))
    nearest = _both(scene, _nearest(scene, distance))
    cues = {
        "distance": distance,
        **_spread("share of nearest", *ratio(np.array(nearest), distance)),
    }
    names = ("velocity: difference", *(f"drifting apart over {ticks}" for ticks in DRIFTS))
    apart = np.subtract(*_both(scene, np.array([scene.velocity, *scene.drifts])))
    return cues | dict(zip(names, length(apart.swapaxes(0, 1)), strict=True))


def pair_cues(scene: Scene, traits: Cues, stretch: float = 1.0) -> Cues:
    """All else about two subjects. `traits` are cues of subjects to compare."""
    both = partial(_both, scene)
    distance, line = polar(_offsets(scene, stretch))
    course = polar(np.add(*both(scene.drifts[0])))[1]
    ranks = scene.pairs.rank_a.astype(np.float32), scene.pairs.rank_b.astype(np.float32)
    ahead, facing, tenure = both(polar(scene.velocity)[1]), both(scene.facing), both(scene.tenure)
    acceleration = both(scene.acceleration)
    cues = {
        "offset along the path": np.abs(dot(line, course)) * distance,
        "offset across the path": np.abs(cross(line, course)) * distance,
        "arrived apart": np.abs(tenure[0] - tenure[1]),
        "facing alike": dot(*facing),
        "face to face": dot(facing[0] - facing[1], line),
        **_spread("rank", *ranks),
        **_spread("following", dot(ahead[0], line), -dot(ahead[1], line)),
        **named("velocity", _likeness(*both(scene.velocity), line)),
        "acceleration: difference": length(np.subtract(*acceleration)),
        **named("acceleration", _likeness(*acceleration, line)),
        **_spread("progress", *both(length(scene.drifts[0]))),
    }
    for ticks, drift in zip(DRIFTS, scene.drifts, strict=True):
        cues[f"same course over {ticks}"] = dot(*both(polar(drift)[1]))
    for name, values in traits.items():
        cues |= _spread(name, *both(values))
    return cues


def company_cues(scene: Scene, together: Singles, traits: Cues, stretch: float = 1.0) -> Cues:
    """The team around each subject, given for each pair the probability that it is together."""
    a, b, rows = scene.pairs.a, scene.pairs.b, len(scene)

    def total(for_a: Singles, for_b: Singles) -> Singles:
        sums = np.bincount(a, together * for_a, rows) + np.bincount(b, together * for_b, rows)
        return sums.astype(np.float32)

    def shared(values: Singles) -> Singles:
        """The mean over a subject and its teammates."""
        return (values + total(values[b], values[a])) / size

    def among_mates(values: Singles) -> Singles:
        return total(values, values) / (size - np.float32(0.95))

    size = 1 + total(np.ones_like(together), np.ones_like(together))
    distance, line = polar(_offsets(scene, stretch))
    cues = {
        "team size": size,
        "team: distance": among_mates(distance),
        "nearest": _nearest(scene, distance),
    }
    # A team's mean velocity is far less noisy than a member's.
    for ticks, drift in zip(DRIFTS[:2], scene.drifts, strict=False):
        progress, course = polar(np.array([shared(drift[0]), shared(drift[1])]))
        change = drift.take(a, axis=1) - drift.take(b, axis=1)
        abreast = np.abs(cross(line, polar(course.take(a, axis=1) + course.take(b, axis=1))[1]))
        cues[f"team: progress over {ticks}"] = progress
        cues[f"team: closing over {ticks}"] = among_mates(dot(change, line))
        cues[f"team: abreast over {ticks}"] = among_mates(abreast)
    cues["team: width"] = among_mates(abreast * distance)
    cues["team: depth"] = among_mates(np.sqrt(np.maximum(1 - abreast * abreast, 0)) * distance)
    cues["team: velocity"] = length(np.array([shared(axis) for axis in scene.velocity]))
    for name, values in traits.items():
        cues[f"team: {name}"] = shared(values)
        cues[f"squad: {name}"] = mean(values, scene.group)
        cues[f"rank: {name}"] = rank(values, scene.group)
    return cues


def _both(scene: Scene, values: Singles) -> tuple[Singles, Singles]:
    return values.take(scene.pairs.a, axis=-1), values.take(scene.pairs.b, axis=-1)


def _offsets(scene: Scene, stretch: float) -> Singles:
    ends = scene.position.take(scene.pairs.b, axis=1) - scene.position.take(scene.pairs.a, axis=1)
    return (ends * stretch).astype(np.float32)


def _nearest(scene: Scene, distance: Singles) -> Singles:
    nearest = np.full(len(scene), 1e6, np.float32)
    np.minimum.at(nearest, scene.pairs.a, distance)
    np.minimum.at(nearest, scene.pairs.b, distance)
    return nearest


def _spread(name: str, one: Singles, other: Singles) -> Cues:
    return {f"{name}: lower": np.minimum(one, other), f"{name}: higher": np.maximum(one, other)}


def _likeness(one: Singles, other: Singles, line: Singles) -> Cues:
    size, other_size, change = length(one), length(other), other - one
    return {
        "parting": dot(change, line),
        "ratio": ratio(np.minimum(size, other_size), np.maximum(size, other_size)),
        "same direction": ratio(dot(one, other), size * other_size),
    }
