"""A plan as its author writes it, checked against the site's landmarks and the model's labels."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, model_validator

from host.alerts.findings import AROUND_A_BASE
from host.alerts.groups import Group, Rules
from host.alerts.places import diameter, place
from host.arrays import Floats
from host.errors import InputError
from host.formats.output import PathLike
from host.formats.settings import parse_toml
from host.formats.text import read_document, tidy
from host.plans.times import known_zone, moment, seconds
from host.recording import Landmarks
from host.watching import Entry

MOST_STEPS = 500
_AROUND_A_TASK = 30.0  # metres from a point or a line, if the task does not say
_MOST_SLACK = 10.0
_FIRST_DATE = 100_000_000_000  # milliseconds: times before 1973 are not dates

Name = Annotated[str, AfterValidator(tidy), Field(min_length=1, max_length=200)]
Seconds = Annotated[float, PlainValidator(seconds)]
Moment = Annotated[float | str, PlainValidator(moment)]
Metres = Annotated[float, Field(ge=0, le=1e6, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Names = Annotated[list[Name], Field(min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Step(_Table):
    name: Name
    after: list[Name] = []
    deadline: Moment | None = None


class Task(Step):
    squad: Name | None = None
    party: Name | None = None
    activity: Name | None = None
    at: Name | None = None
    within: Metres | None = None
    size: Annotated[list[Count], Field(min_length=2, max_length=2)] | None = None
    lasts: Seconds | None = None
    covers: Annotated[float, Field(gt=0, le=1, strict=True)] | None = None
    width: Annotated[float, Field(ge=0.01, le=1e4, strict=True)] | None = None
    pause: Seconds = 0  # for which its crew may break off

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_search = self.covers is not None
        faults = {
            "lasts is missing, or else covers and width": self.lasts is None and not is_search,
            "give lasts or covers, not both": self.lasts is not None and is_search,
            "covers and width go together": is_search != (self.width is not None),
            "covers needs an area or a line, given by at": is_search and self.at is None,
            "covers takes no size or within": is_search and bool(self.size or self.within),
            "within needs a landmark, given by at": self.within is not None and self.at is None,
            f"size is [least, most], not {self.size}": self.size and self.size[0] > self.size[1],
        }
        for fault, is_there in faults.items():
            if is_there:
                raise ValueError(fault)
        return self


class Choice(Step):
    of: Names


class Party(_Table):
    name: Name
    members: Annotated[Names, AfterValidator(lambda names: list(dict.fromkeys(names)))]
    apart: Metres | None = None
    stationary: Seconds | None = None
    base: Name | None = None
    due: Moment | None = None


class Document(_Table):
    apart: Metres = 75  # further than this from everyone else, a member is separated
    silence: Seconds | None = None
    stationary: Seconds = 1200  # 0 is never
    battery: Annotated[float, Field(ge=0, le=100, strict=True)] = 15  # percent
    base: Name | None = None
    zone: Annotated[str, AfterValidator(known_zone)] | None = None
    task: Annotated[list[Task], Field(max_length=MOST_STEPS)] = []
    choice: Annotated[list[Choice], Field(max_length=MOST_STEPS)] = []
    party: Annotated[list[Party], Field(max_length=MOST_STEPS)] = []


class Plan:
    """`steps` holds tasks and choices by name, each after all that it depends on."""

    def __init__(
        self, document: Document, landmarks: Landmarks, names: Mapping[str, Sequence[str]]
    ) -> None:
        steps: list[Step] = [*document.task, *document.choice]
        if not document.model_fields_set:
            raise InputError("it has no [[task]] and no [[party]]")
        _distinct("tasks or choices are called", (step.name for step in steps))
        _distinct("parties are called", (party.name for party in document.party))
        _distinct("parties have the member", (m for p in document.party for m in p.members))
        self.document, self.landmarks = document, landmarks
        self.parties = {
            party.name: party.model_copy(update={"base": party.base or document.base})
            for party in document.party
        }
        self.steps = _in_order({step.name: step for step in steps})
        self.tasks = [step for step in self.steps.values() if isinstance(step, Task)]

        self.choices_of: dict[str, list[str]] = {name: [] for name in self.steps}
        self.needs = {name: list(step.after) for name, step in self.steps.items()}
        for step in reversed(self.steps.values()):
            for branch in step.of if isinstance(step, Choice) else ():
                self.choices_of[branch].append(step.name)
                self.needs[branch] = list(dict.fromkeys(self.needs[branch] + self.needs[step.name]))

        self.labels = {
            label: (column, code)
            for column in ("behaviour", "activity")
            for code, label in enumerate(names.get(column, ()))
        }
        self._check_names()
        self.within = {
            t.name: self._within(t.at, t.within, _AROUND_A_TASK) for t in self.tasks if t.at
        }

    @cached_property
    def places(self) -> dict[str, Floats]:
        """Of each task. One that may be done anywhere has no rows."""
        return {
            t.name: place(self.landmarks[t.at], self.within[t.name]) if t.at else np.zeros((0, 2))
            for t in self.tasks
        }

    @cached_property
    def slack(self) -> dict[str, float]:
        """How far out of its place someone at a task may stray."""
        sizes = {name: diameter(one) if len(one) else 0 for name, one in self.places.items()}
        return {name: min(size / 6, _MOST_SLACK) for name, size in sizes.items()}

    @cached_property
    def rivals(self) -> dict[str, list[str]]:
        return {t.name: [o.name for o in self.tasks if _alike(t, o)] for t in self.tasks}

    @cached_property
    def described(self) -> dict[str, dict[str, Any]]:
        """Each step's own keys, as JSON data."""
        return {
            name: {key: value for key, value in step if value is not None and key != "deadline"}
            | ({"deadline": step.deadline} if isinstance(step.deadline, float) else {})
            | ({"within": self.within[name]} if name in self.within else {})
            for name, step in self.steps.items()
        }

    @cached_property
    def rules(self) -> Rules:
        """What it says of alerts on people."""
        document = self.document
        everyone = Party.model_construct(name="", members=[], base=document.base)
        groups = []
        for party in (everyone, *self.parties.values()):
            apart = document.apart if party.apart is None else party.apart
            still = document.stationary if party.stationary is None else party.stationary
            base = np.zeros((0, 2))
            if party.base:
                base = place(
                    self.landmarks[party.base], self._within(party.base, None, AROUND_A_BASE)
                )
            groups.append(Group(party.name, party.members, apart, still or math.inf, base))
        return Rules(groups, document.silence, document.battery)

    def _within(self, landmark: str, given: float | None, usual: float) -> float:
        return given if given is not None else 0.0 if self.landmarks[landmark].outline else usual

    def _check_names(self) -> None:
        landmarks, no_map = self.landmarks, "give landmarks with --landmarks FILE"
        _known("base", "landmark", self.document.base, landmarks, no_map)
        for party in self.parties.values():
            _known(party.name, "landmark", party.base, landmarks, no_map)
            if party.due is not None and party.base is None:
                raise InputError(f'"{party.name}" has a due time, but no base to be back at')
        for task in self.tasks:
            _known(task.name, "landmark", task.at, landmarks, no_map)
            _known(task.name, "party", task.party, self.parties, "declare it in a [[party]]")
            no_labels = "this model has none: try --model field"
            _known(task.name, "activity", task.activity, self.labels, no_labels)
            if (
                task.at
                and task.covers
                and not (landmarks[task.at].outline or landmarks[task.at].line)
            ):
                raise InputError(
                    f'"{task.name}" needs an area or a line, and "{task.at}" is a point'
                )

    def passed_over(self, done: set[str]) -> set[str]:
        """The steps on branches not taken, with those that only lead to them or follow them."""
        passed: set[str] = set()
        wanted: dict[str, bool] = {}  # by any step that waits for it
        for name in reversed(self.steps):
            choices = self.choices_of[name]
            if choices:
                needless = all(choice in done or choice in passed for choice in choices)
            else:
                needless = not wanted.get(name, True)
            if needless and name not in done:
                passed.add(name)
            for need in self.needs[name]:
                wanted[need] = wanted.get(need, False) or name not in passed
        for name, step in self.steps.items():
            no_way = isinstance(step, Choice) and passed.issuperset(step.of)
            if name not in done and (no_way or not passed.isdisjoint(self.needs[name])):
                passed.add(name)
        return passed


def parse_plan(
    text: str,
    landmarks: Landmarks | None,
    names: Mapping[str, Sequence[str]],
    squads: Sequence[str] | None = None,
    name: str = "the plan",
    reassigned: Mapping[str, str | None] | None = None,
) -> Plan:
    """`names` are the model's labels, by column. `squads` are given where no more can join.

    `reassigned` has the parties that tasks have since been given to.
    """
    document = _document(text, name)
    if reassigned:
        tasks = [
            task.model_copy(update={"party": reassigned[task.name], "squad": None})
            if task.name in reassigned
            else task
            for task in document.task
        ]
        document = document.model_copy(update={"task": tasks})
    try:
        for task in document.task if squads is not None else ():
            _known(
                task.name, "squad", task.squad, set(squads or ()) - {""}, "no subject has a squad"
            )
        return Plan(document, landmarks or {}, names)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


@lru_cache(8)  # a site restores its plan for every late fix
def _document(text: str, name: str) -> Document:
    return parse_toml(text, Document, name)


def read_plan(
    path: PathLike,
    landmarks: Landmarks | None,
    names: Mapping[str, Sequence[str]],
    squads: Sequence[str] | None = None,
) -> Plan:
    return parse_plan(read_document(Path(path)), landmarks, names, squads, str(path))


def plan_entry(
    time: int,
    path: PathLike,
    landmarks: Landmarks | None,
    names: Mapping[str, Sequence[str]],
    squads: Sequence[str] | None = None,
) -> Entry:
    """The entry by which a plan takes effect. A file with a fault is refused."""
    text = read_document(Path(path))
    plan = parse_plan(text, landmarks, names, squads, str(path))
    moments = [step.deadline for step in plan.steps.values()] + [
        p.due for p in plan.parties.values()
    ]
    if time < _FIRST_DATE and (clock := next((m for m in moments if isinstance(m, str)), None)):
        raise InputError(
            f"{path}: {clock} is a time of day, but the recording has no dates: "
            'give the time from its start, such as "2 h"'
        )
    parties = {name: party.members for name, party in plan.parties.items()}
    return Entry(time, "plan", None, {"text": text, "parties": parties})


def _alike(task: Task, other: Task) -> bool:
    """Whether being at another task could look like being at this one."""
    if task.at:
        return other is not task and other.at == task.at
    return other is not task and task.activity in (None, other.activity)


def _in_order(steps: dict[str, Step]) -> dict[str, Step]:
    graph = {name: list(step.after) for name, step in steps.items()}
    for step in steps.values():
        branches = step.of if isinstance(step, Choice) else []
        for other in step.after + branches:
            _known(step.name, "task", other, steps)
        graph[step.name] += branches
    for step in steps.values():
        for branch in _branches(step, steps):
            graph[branch] += step.after
    try:
        return {name: steps[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        cycle = " -> ".join(f'"{name}"' for name in error.args[1])
        raise InputError(f"these wait for each other in a cycle: {cycle}") from error


def _branches(step: Step, steps: dict[str, Step]) -> list[str]:
    """All that a choice offers, through the choices within it."""
    found: dict[str, None] = {}
    pending = [step]
    while pending:
        if isinstance(choice := pending.pop(), Choice):
            pending += [steps[name] for name in choice.of if name not in found]
            found |= dict.fromkeys(choice.of)
    return list(found)


def _known(owner: str, kind: str, name: str | None, known: Iterable[str], hint: str = "") -> None:
    if name is not None and name not in known:
        offer = f"known: {', '.join(sorted(known)[:20])}" if known else hint
        raise InputError(f'"{owner}" names the unknown {kind} "{name}" ({offer})')


def _distinct(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'two {what} "{name}"')
