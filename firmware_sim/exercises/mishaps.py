"""Exercises that follow a plan, with mishaps planted at known times."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from firmware_sim.exercises.routes import trail
from firmware_sim.exercises.walkers import Exercise, Gait, Party
from host.recording import Landmark, Landmarks, Recording

MISHAPS = ("late", "order", "too small", "too large", "abandoned", "separated", "silent")
_APART = 75.0  # metres, as in a plan that does not say
_AROUND = 25.0  # metres from a meeting point


class Planted(NamedTuple):
    mishap: str
    about: str  # a task or a subject
    t: float  # when it becomes true

    @property
    def cause(self) -> str:
        return "size" if self.mishap.startswith("too") else self.mishap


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
    for mishap, name, t in planted:
        if mishap == "silent":
            recording = recording[(recording.subject.text() != name) | (recording.t < t)]
    return Drill(recording, landmarks, plan, planted)


class _Outing:
    """One party's part of the plan, and what it really does, out along one way from the middle."""

    def __init__(self, exercise: Exercise, random: np.random.Generator, name: str, way: complex):
        self.random, self.name, self.way = random, name, way
        self.mishap = str(random.choice(("", *MISHAPS)))
        self.is_declared = random.random() < 0.5
        self.members = [f"{name}-{number}" for number in range(random.integers(3, 7))]
        self.spacing, self.lane = random.uniform(6, 20), random.uniform(90, 150)
        self.width = self.spacing * len(self.members)
        self.speed = random.uniform(0.5, 0.9)
        self.muster, self.field = 120 * way, random.uniform(220, 280) * way
        self.report = self.field + (self.width * 1.5 + 110) * 1j * way
        self.landmarks, self.tasks = self._lay_out(), self._plan()
        self.about, self.t = self.tasks["sweep"]["name"], 0.0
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
        sizes = {"too small": [count + 1, count + 3], "too large": [1, count - 1]}
        tasks: dict[str, dict[str, Any]] = {
            "muster": {"within": _AROUND, "size": [count, count], "lasts": 30},
            "sweep": {
                "activity": "sweep",
                "size": sizes.get(self.mishap, [count - 1, count + 1]),
                "lasts": round(1.5 * self.lane / self.speed),
                "after": [f"{self.name} muster"],
            },
            "report": {"within": _AROUND, "lasts": 40, "after": [f"{self.name} sweep"]},
        }
        for stage, task in tasks.items():
            task["name"] = task["at"] = f"{self.name} {stage}"
            if self.is_declared:
                task["party"] = self.name
        return tasks

    def _act(self) -> None:
        party, mishap = self.party, self.mishap
        if mishap == "order":
            self.about = self.tasks["report"]["name"]
            self._go(party, self.report).rest(60)
        self._go(party, self.muster).rest(self.random.uniform(50, 90))
        self._go(party, self.field)
        self._sweep()
        if mishap in ("too small", "too large", "abandoned"):
            self._go(party.gather(), self.field - 80 * self.way)
            return
        party.gather()
        expected = party.clock + round(abs(self.report - party.centre) / 1.1) + 100
        self.tasks["report"]["deadline"] = expected
        if mishap == "late":
            self.about, self.t = self.tasks["report"]["name"], expected
            party.rest(self.random.uniform(150, 250))
        self._go(party, self.report).rest(70)

    def _sweep(self) -> None:
        party, lane = self.party, self.lane * self.way
        share = self.random.uniform(0.4, 0.8)
        self.t = party.clock
        party.sweep(share * lane, spacing=self.spacing, speed=self.speed)
        if self.mishap in ("abandoned", "silent"):
            self.t = party.clock
        if self.mishap == "abandoned":
            if self.random.random() < 0.5:
                party.rest(90)
            self._go(party, self.field - 60 * self.way)
            return
        if self.mishap == "separated":
            stray = party.split(1, -1j * self.way)
            self.about = stray.names[0]
            self._go(stray, stray.centre - 170j * self.way)
        if self.mishap == "silent":
            self.about = self.members[0]
        party.sweep((1 - share) * lane, spacing=self.spacing, speed=self.speed)
        party.sidestep(1j * self.way * self.width, speed=self.speed)
        party.sweep(-lane, spacing=self.spacing, speed=self.speed)

    def _go(self, party: Party, goal: complex) -> Party:
        way = trail(self.random, party.centre, goal, 4)
        formation = ("file", "cluster", "pairs")[self.random.integers(3)]
        speed, spacing = self.random.uniform(1.1, 1.7), self.random.uniform(2, 6)
        return party.travel(*way[1:], speed=speed, formation=formation, spacing=spacing)

    def planted(self, recording: Recording) -> Planted:
        """Mishaps of position become true when the true tracks say so."""
        names = recording.subject.names
        tracks = (recording.x + 1j * recording.y).reshape(-1, len(names))
        own = tracks[:, [names.index(name) for name in self.members]]
        if self.mishap == "order":
            self.t = np.argmax((np.abs(own - self.report) <= _AROUND).any(1))
        if self.mishap == "separated":
            gaps = np.sort(np.abs(own - tracks[:, [names.index(self.about)]]), axis=1)[:, 1]
            self.t = np.argmax(gaps > _APART)
        return Planted(self.mishap, self.about, float(self.t))
