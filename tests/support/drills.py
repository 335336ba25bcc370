"""Exercises that follow a plan, with mishaps planted at known times."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from firmware_sim.exercises.routes import trail
from firmware_sim.exercises.walkers import FORMATIONS, Exercise, Gait, Party
from host.recording import Landmark, Landmarks, Recording

# Each with the cause that it should be reported under, and the stage at which it happens.
MISHAPS = {
    "late": ("late", "report"),
    "out of order": ("order", "report"),
    "wrong size at a point": ("size", "report"),
    "wrong size for a sweep": ("size", "sweep"),
    "point abandoned": ("abandoned", "report"),
    "sweep abandoned": ("abandoned", "sweep"),
    "member separated": ("separated", "sweep"),
    "device silent": ("silent", "sweep"),
}
_APART = 75.0  # metres, as in a plan that does not say
_AROUND = 25.0  # metres from a meeting point


class Planted(NamedTuple):
    mishap: str
    cause: str
    about: str  # a task or a subject
    t: float  # when it becomes true


@dataclass
class Drill:
    """`plan` is what its TOML file would hold."""

    recording: Recording
    landmarks: Landmarks
    plan: dict[str, Any]
    planted: list[Planted] = field(default_factory=list)


def drill(seed: int, parties: int = 3) -> Drill:
    """Each party musters, sweeps a field and reports. Most have one mishap on the way."""
    random = np.random.default_rng([seed, 3])
    exercise = Exercise(seed, Gait(random.uniform(0.3, 2), random.uniform(1, 12)))
    turn = random.random()
    ways = np.exp(2j * np.pi * (turn + np.arange(parties) / parties))
    outings = [_Outing(exercise, random, f"party{n}", way) for n, way in enumerate(ways)]
    recording = exercise.recording(max(outing.party.clock for outing in outings) + 60)
    plan = {
        "task": [task for outing in outings for task in outing.tasks.values()],
        "party": [{"name": o.name, "members": o.members} for o in outings if o.is_declared],
    }
    landmarks = {name: mark for outing in outings for name, mark in outing.landmarks.items()}
    planted = [outing.planted(recording) for outing in outings if outing.mishap]
    for _, cause, name, t in planted:
        if cause == "silent":
            recording = recording[(recording.subject.text() != name) | (recording.t < t)]
    return Drill(recording, landmarks, plan, planted)


class _Outing:
    """One party's part of the plan, and what it really does, out along one way from the middle."""

    def __init__(self, exercise: Exercise, random: np.random.Generator, name: str, way: complex):
        self.random, self.name, self.way = random, name, way
        self.mishap = str(random.choice(("", *MISHAPS)))
        self.cause, self.stage = MISHAPS.get(self.mishap, ("", ""))
        self.is_declared = random.random() < 0.5
        self.members = [f"{name}-{number}" for number in range(random.integers(3, 7))]
        self.spacing, self.lane = random.uniform(6, 20), random.uniform(90, 150)
        self.width = self.spacing * len(self.members)
        self.speed = random.uniform(0.5, 0.9)
        self.muster, self.field = 120 * way, random.uniform(220, 280) * way
        self.report = self.field + (self.width * 1.5 + 110) * 1j * way
        self.landmarks, self.tasks = self._lay_out(), self._plan()
        self.about, self.t = f"{name} {self.stage}", 0.0
        self.party = exercise.party(self.members, 40 * way)
        self._act()

    def _lay_out(self) -> Landmarks:
        near, far, right, left = -10, self.lane + 10, -self.width / 2 - 10, self.width * 1.5 + 10
        corners = [
            complex(near, right),
            complex(far, right),
            complex(far, left),
            complex(near, left),
        ]
        outline = self.field + self.way * np.array(corners)
        return {
            f"{self.name} muster": Landmark(self.muster.real, self.muster.imag),
            f"{self.name} sweep": Landmark(
                outline.real.mean(), outline.imag.mean(), tuple((z.real, z.imag) for z in outline)
            ),
            f"{self.name} report": Landmark(self.report.real, self.report.imag),
        }

    def _plan(self) -> dict[str, dict[str, Any]]:
        count = len(self.members)
        tasks: dict[str, dict[str, Any]] = {
            "muster": {"within": _AROUND, "size": [count, count], "lasts": 30},
            "sweep": {
                "activity": "sweep",
                "size": [count - 1, count + 1],
                "lasts": round(1.5 * self.lane / self.speed),
                "after": [f"{self.name} muster"],
            },
            "report": {"within": _AROUND, "lasts": 100, "after": [f"{self.name} sweep"]},
        }
        for stage, task in tasks.items():
            task["name"] = task["at"] = f"{self.name} {stage}"
            if self.is_declared:
                task["party"] = self.name
        if self.cause in ("separated", "silent"):  # or it would rightly wait for the lost member
            tasks["report"]["size"] = [count - 1, count]
        if self.cause == "size":
            is_too_small = self.random.random() < 0.5
            tasks[self.stage]["size"] = [count + 1, count + 3] if is_too_small else [1, count - 1]
        return tasks

    def _act(self) -> None:
        party, random = self.party, self.random
        if self.cause == "order":
            self._go(party, self.report).rest(60)
        self._go(party, self.muster).rest(random.uniform(50, 90))
        self._go(party, self.field)
        self._sweep()
        if self.stage == "sweep" and self.cause in ("size", "abandoned"):
            self._go(party, self.field - 80 * self.way)
            return
        party.gather()
        if self.cause not in ("size", "abandoned"):
            due = party.clock + round(abs(self.report - party.centre) / 1.1) + 160
            self.tasks["report"]["deadline"] = due
        if self.cause == "late":
            self.t = due
            party.rest(random.uniform(150, 250))
        self._go(party, self.report).rest(25 if self.cause == "abandoned" else 130)
        if self.cause == "abandoned":
            self._go(party, self.report + 120 * self.way)

    def _sweep(self) -> None:
        """Two lanes, of which the first is where things go wrong."""
        party, lane, share = self.party, self.lane * self.way, self.random.uniform(0.4, 0.8)
        self.t = party.clock
        party.sweep(share * lane, spacing=self.spacing, speed=self.speed)
        if self.cause != "size":
            self.t = party.clock
        if self.mishap == "sweep abandoned":
            party.rest(self.random.choice((0, 90)))
            return
        if self.cause == "separated":
            stray = party.split(1, -1j * self.way)
            self.about = stray.names[0]
            self._go(stray, stray.centre - 170j * self.way)
        if self.cause == "silent":
            self.about = self.members[0]
        party.sweep((1 - share) * lane, spacing=self.spacing, speed=self.speed)
        party.sidestep(1j * self.way * self.width, speed=self.speed)
        party.sweep(-lane, spacing=self.spacing, speed=self.speed)

    def _go(self, party: Party, goal: complex) -> Party:
        way = trail(self.random, party.centre, goal, 4)
        formation = FORMATIONS[self.random.integers(len(FORMATIONS))]
        speed, spacing = self.random.uniform(1.1, 1.7), self.random.uniform(2, 6)
        return party.travel(*way[1:], speed=speed, formation=formation, spacing=spacing)

    def planted(self, recording: Recording) -> Planted:
        """Mishaps of position become true when the true tracks say so."""
        names = recording.subject.names
        tracks = (recording.x + 1j * recording.y).reshape(-1, len(names))
        own = tracks[:, [names.index(name) for name in self.members]]
        reporting = np.abs(own - self.report) <= _AROUND
        if self.cause == "order":
            self.t = int(reporting.any(1).argmax())
        elif self.mishap == "wrong size at a point":
            self.t = int(reporting.all(1).argmax())
        elif self.mishap == "point abandoned":
            self.t = np.flatnonzero(reporting.any(1))[-1] + 1
        elif self.cause == "separated":
            gaps = np.sort(np.abs(own - tracks[:, [names.index(self.about)]]), axis=1)[:, 1]
            self.t = int((gaps > _APART).argmax())
        return Planted(self.mishap, self.cause, self.about, float(self.t))
