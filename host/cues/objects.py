"""Cues of what a subject does about an object: its aim, its rivals, and what happened just before.

None of them changes when the site is shifted or turned, or its subjects renamed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, run_starts
from host.compiled import lean_kernel
from host.cues.past import Past
from host.cues.scene import Cues, Scene
from host.cues.subjects import least, mean, named
from host.cues.vectors import TINY, cross, dot, length, polar

_TURNING = 0.06  # radians in a tick, from which a subject has turned
_ON_TARGET = 0.25  # radians within which a course is aimed at the object
_STRUCK = 0.2  # the share of its speed by which a struck object's velocity changes
# Speeds, as how many times slower they are than the subjects' top speed.
_RUNNING, _MOVING, _CREEPING = 5, 17, 50  # of a subject
_NUDGED, _ROLLING = 30, 60  # of an object
_AHEAD = (2, 5, 12)  # ticks along an object's path
_RACE = 30  # ticks ahead in which a subject may reach an object
_FAR = np.float32(1000)


def learn_habits(scenes: Sequence[Scene]) -> dict[str, Any]:
    """How fast subjects run, and what share of its speed each loose object keeps for a tick."""
    speeds = np.concatenate([length(scene.velocity) for scene in scenes])
    top = max(float(f"{np.quantile(speeds, 0.97):.2g}"), 0.1)

    def shares(scene: Scene, name: str) -> Singles:
        speed = length(scene.objects[name].velocity)[run_starts(scene.tick)[:-1]]
        moving = speed[:-1] > top / 4
        return np.append(speed[1:][moving] / speed[:-1][moving], np.float32(1))

    fades = {
        name: min(round(float(np.median(np.concatenate([shares(s, name) for s in scenes]))), 2), 1)
        for name in scenes[0].objects
    }
    return {"top_speed": top, "fades": fades}


def behaviour_cues(scene: Scene, habits: Mapping[str, Any]) -> Cues:
    """What the behaviour stage adds to a subject's own cues, given what `learn_habits` found."""
    past, top = scene.past, habits["top_speed"]
    speed, course = polar(scene.velocity)
    front = scene.facing + course * (length(scene.facing) < 0.5)
    turned = _angle(front, _earlier(past, "front", front))
    turning = turned > _TURNING
    cues = {
        "turned": turned,
        "since turn": past.since("turn", turning),
        "forwards": dot(scene.velocity, front),
        "sideways": np.abs(cross(scene.velocity, front)),
        "thrust": dot(scene.velocity - _earlier(past, "velocity", scene.velocity), front),
        "since moving": past.since("moving", speed > top / _MOVING),
        "squad's speed": mean(speed, scene.group),
        "everyone's speed": mean(speed, scene.moment),
        **_lagged(past, "", {"speed": speed, "turned": turned}),
    }
    for name in scene.objects:
        chase = _Chase(scene, name, front, top)
        race = chase.race(habits["fades"][name])
        cues |= named(name, chase.aim(turning) | chase.rivalry() | chase.history() | race)
        cues |= named(name, chase.layout())
    return {name: values.astype(np.float32, copy=False) for name, values in cues.items()}


class _Chase:
    """One object, as the subjects of a scene stand to it. Speeds are judged against `top`."""

    def __init__(self, scene: Scene, name: str, front: Singles, top: float) -> None:
        self.scene, self.name, self.front, self.top = scene, name, front, top
        self.past, self.tick, self.thing = scene.past, scene.seconds, scene.objects[name]
        self.offset = scene.offset(self.thing)
        self.distance, self.towards = polar(self.offset)
        self.speed, self.course = polar(self.thing.velocity)
        self.rivals = _rivals(self.distance, scene)

    def aim(self, turning: Flags) -> Cues:
        bearing = _angle(self.front, self.towards)
        drift = self.scene.drifts[0]
        stray = _angle(drift, self.offset)
        charging = (stray < _ON_TARGET) & (length(drift) > self.top / _RUNNING)
        return {
            "bearing": bearing,
            "aims wide by": np.abs(cross(self.front, self.offset)),
            "course off": _angle(self.scene.velocity, self.offset),
            "drift off": stray,
            "lead in drift": _lead(stray, self.scene.group),
            "charging for": self.past.since(f"{self.name} idling", ~charging),
            "bearing at turn": self.past.held(f"{self.name} turn bearing", bearing, turning),
            "distance at turn": self.past.held(
                f"{self.name} turn distance", self.distance, turning
            ),
            **_lagged(
                self.past,
                self.name,
                {"bearing": bearing, "distance": self.distance, "speed": self.speed},
            ),
        }

    def rivalry(self) -> Cues:
        scene, distance = self.scene, self.distance
        lead = _lead(distance, scene.group)
        closing = dot(scene.drifts[0], self.towards)
        arrival = (distance / np.maximum(closing, self.top / _CREEPING)).astype(np.float32)
        nearest_closes = least(np.where(lead <= 0, closing, _FAR), scene.group)
        return {
            "lead": lead,
            "rivals' nearest": self.rivals,
            "lead on rivals": distance - self.rivals,
            "since nearest": self.past.since(f"{self.name} nearest", lead < 0),
            "nearest for": self.past.since(f"{self.name} not nearest", lead > 0),
            "closing": closing,
            "lead in closing": _lead(-closing, scene.group),
            "arrival": arrival,
            "lead in arrival": _lead(arrival, scene.group),
            "arrival against rivals": arrival - _rivals(arrival, scene),
            "squad's nearest closes": nearest_closes,
            "rivals' nearest closes": _rivals(nearest_closes, scene),
            "squad closes": mean(closing, scene.group),
        }

    def history(self) -> Cues:
        """When the object was last struck or placed, and who was near it then."""
        past, name, velocity = self.past, self.name, self.thing.velocity
        before = _earlier(past, f"{name} velocity", velocity)
        push = length(velocity - before)
        struck = push > _STRUCK * length(before) + self.top / _NUDGED
        moving = self.speed > self.top / _ROLLING
        squad = least(self.distance, self.scene.group)
        then = {"distance": self.distance, "squad": squad, "rivals": self.rivals}
        then = {key: past.before(f"{name} last {key}", value) for key, value in then.items()}
        then |= {"edge": then["rivals"] - then["squad"], "speed": self.speed, "push": push}
        cues = {
            f"{key} when struck": past.held(f"{name} struck {key}", value, struck)
            for key, value in then.items()
        }
        gained = cues["distance when struck"] - self.distance
        return cues | {
            "push": push,
            "since struck": past.since(f"{name} struck", struck),
            "still for": past.since(f"{name} moving", moving),
            "moving for": past.since(f"{name} still", ~moving),
            "gained": gained,
            "lead in gain": _lead(-gained, self.scene.group),
        }

    def race(self, fade: float) -> Cues:
        """Where the object is going, and who would get there first."""
        scene, velocity = self.scene, self.thing.velocity
        # The seconds of its present velocity that the object covers by each tick.
        travel = (np.cumsum([0, *fade ** np.arange(1, _RACE + 1)]) * self.tick).astype(np.float32)
        relative = velocity - scene.velocity
        soon = -dot(self.offset, relative) / (dot(relative, relative) + TINY)
        soon = np.clip(soon, 0, 20 * self.tick)
        miss = length(self.offset + relative * soon)
        meeting = self._meeting(travel)
        there = self.offset + velocity * np.interp(meeting, np.arange(_RACE + 1), travel)
        cues = {
            "ahead": -dot(self.offset, self.course),
            "aside": np.abs(cross(self.offset, self.course)),
            "next distance": length(self.offset + relative * self.tick),
            "closest in": soon,
            "closest": miss,
            "lead in closest": _lead(miss, scene.group),
            "meeting": meeting,
            "lead in meeting": _lead(meeting, scene.group),
            "squad's meeting": least(meeting, scene.group),
            "rivals' meeting": (rivals := _rivals(meeting, scene)),
            "meeting against rivals": meeting - rivals,
            "bearing of meeting": _angle(self.front, there),
        }
        for ticks in _AHEAD:
            distance, towards = polar(self.offset + velocity * travel[ticks])
            cues[f"distance in {ticks}"] = distance
            cues[f"bearing in {ticks}"] = _angle(self.front, towards)
            cues[f"lead in {ticks}"] = _lead(distance, scene.group)
            cues[f"lead on rivals in {ticks}"] = distance - _rivals(distance, scene)
        return cues

    def layout(self) -> Cues:
        """Subject and object among the landmarks, mirrored to put the object on one side."""
        lines = {
            role: ((place.position - self.thing.position) * self.thing.present).astype(np.float32)
            for role, place in self.scene.places.items()
        }
        cues: Cues = {}
        if len(lines) > 1:
            first, *_, last = lines.values()
            axis = polar(first - last)[1]
            centre = lines["centre of landmarks"] = np.mean(list(lines.values()), axis=0)
            side = np.where(cross(axis, centre) < -0.001, np.float32(-1), np.float32(1))
            vectors = {"centre": centre, "own centre": centre + self.offset}
            for key, vector in (vectors | {"line": self.towards, "front": self.front}).items():
                cues[f"{key} along"] = dot(axis, vector)
                cues[f"{key} across"] = cross(axis, vector) * side
            cues["aims outside"] = cross(self.front, self.towards) * side
        for role, line in lines.items():
            onward = polar(line)[1]
            cues[f"angle to {role}"] = _angle(self.towards, onward)
            cues[f"off the line to {role}"] = np.abs(cross(self.offset, onward))
            cues[f"front against {role}"] = _angle(self.front, onward)
            hand = np.clip(cross(self.towards, onward) * 50, -1, 1)
            cues[f"passes behind for {role}"] = cross(self.front, self.offset) * hand
        return cues

    def _meeting(self, travel: Singles) -> Singles:
        """The ticks that a subject needs to reach the object's path, running flat out."""
        start = self.offset - self.scene.velocity * np.float32(0.6 * self.tick)
        front, meeting = self.front.astype(np.float32), np.empty(len(self.distance), np.float32)
        _meet(start, self.thing.velocity, front, travel, self.top * self.tick, meeting)
        return meeting


@lean_kernel
def _meet(
    start: Singles,
    velocity: Singles,
    front: Singles,
    travel: Singles,
    stride: float,
    ticks: Singles,
) -> None:
    for row in range(len(ticks)):
        ticks[row] = np.inf
        for tick, seconds in enumerate(travel):
            x = start[0, row] + velocity[0, row] * seconds
            y = start[1, row] + velocity[1, row] * seconds
            gap = np.sqrt(x * x + y * y)
            must_turn = gap > stride and front[0, row] * x + front[1, row] * y < 0.95 * gap
            need = max(gap / stride - 1, 0) + must_turn
            # Time to spare breaks ties, and one who cannot make it is later than all who can.
            meeting = tick - min((tick - need) / 3, 1) if need <= tick else _RACE + need
            ticks[row] = min(ticks[row], meeting)


def _angle(a: Singles, b: Singles) -> Singles:
    """From 0 to pi, and 0 if either has no length."""
    angle: Singles = np.arctan2(np.abs(cross(a, b)), dot(a, b) + TINY)
    return angle


def _earlier(past: Past, name: str, vector: Singles) -> Singles:
    return np.array([past.before(f"{name} {axis}", vector[axis]) for axis in (0, 1)])


def _lagged(past: Past, prefix: str, cues: Cues) -> Cues:
    lagged = {}
    for name, values in cues.items():
        for key in (f"{name} 1 back", f"{name} 2 back"):
            values = lagged[key] = past.before(f"{prefix} {key}", values)
    return lagged


def _lead(values: Singles, group: Ints) -> Singles:
    """Each value less the least of the others in its group: negative for the sole leader."""
    return values - _least_other(values, group)


def _least_other(values: Singles, group: Ints) -> Singles:
    return _least_outside(values, np.arange(len(group)), group)


def _rivals(values: Singles, scene: Scene) -> Singles:
    """The least value in any other squad."""
    return _least_outside(values, scene.group, scene.moment)


def _least_outside(values: Singles, part: Ints, whole: Ints) -> Singles:
    """For each row, the least value of the other parts of its whole, or _FAR."""
    result = values.astype(np.float32)
    _exclude(part, whole, np.empty((len(whole), 3)), result)
    return result


@lean_kernel
def _exclude(part: Ints, whole: Ints, best: Floats, values: Singles) -> None:
    """`best` gets each whole's least value, the part that has it, and the least of the rest."""
    for row in range(len(values)):
        best[row, 0], best[row, 1], best[row, 2] = np.inf, -1, _FAR
    for row in range(len(values)):
        own, value = best[whole[row]], values[row]
        if part[row] != own[1]:
            own[2] = min(own[2], max(own[0], value))
        if value < own[0]:
            own[0], own[1] = value, part[row]
    for row in range(len(values)):
        own = best[whole[row]]
        values[row] = own[2] if part[row] == own[1] else own[0]
