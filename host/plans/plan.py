"""A plan as its author writes it, checked against the site's landmarks and the model's labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from host.errors import InputError
from host.formats.output import PathLike
from host.formats.settings import read_toml
from host.formats.text import read_document, tidy
from host.plans.places import Place
from host.recording import Landmarks
from host.watching import Entry

MOST_STEPS = 500
_YEAR = 365 * 86400

Name = Annotated[str, AfterValidator(tidy), Field(min_length=1, max_length=200)]
Seconds = Annotated[float, Field(ge=0, le=_YEAR, strict=True)]
Metres = Annotated[float, Field(ge=0, le=1e6, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Names = Annotated[list[Name], Field(min_length=1)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Step(_Entry):
    name: Name
    after: list[Name] = []
    deadline: Seconds | None = None


class Task(Step):
    squad: Name | None = None
    party: Name | None = None
    activity: Name | None = None
    at: Name | None = None
    within: Metres | None = None
    size: Annotated[list[Count], Field(min_length=2, max_length=2)] | None = None
    lasts: Seconds
    pause: Seconds = 0  # for which its crew may break off

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size and self.size[0] > self.size[1]:
            raise ValueError(f"size is [least, most], not {self.size}")
        if self.within is not None and self.at is None:
            raise ValueError("within needs a landmark, given by at")
        return self

    def excess(self, least_seen: int, most_seen: int) -> int:
        """By how many a team is too large or, below zero, too small."""
        least, most = self.size or (1, most_seen)
        return min(least_seen - least, 0) or max(most_seen - most, 0)


class Choice(Step):
    of: Names


class Party(_Entry):
    name: Name
    members: Names
    apart: Metres | None = None


class Document(_Entry):
    apart: Metres = 75  # further than this from everyone else, a member is separated
    silence: Seconds | None = None
    task: Annotated[list[Task], Field(max_length=MOST_STEPS)] = []
    choice: Annotated[list[Choice], Field(max_length=MOST_STEPS)] = []
    party: Annotated[list[Party], Field(max_length=MOST_STEPS)] = []


class Plan:
    """`steps` holds tasks and choices by name, each after all that it depends on."""

    def __init__(
        self, document: Document, landmarks: Landmarks, names: Mapping[str, Sequence[str]]
    ) -> None:
        steps: list[Step] = [*document.task, *document.choice]
        if not steps and not document.party:
            raise InputError("it has no [[task]] and no [[party]]")
        _distinct("tasks or choices are called", (step.name for step in steps))
        _distinct("parties are called", (party.name for party in document.party))
        _distinct("parties have the member", (m for p in document.party for m in set(p.members)))
        self.apart, self.silence = document.apart, document.silence
        self.parties = {party.name: party for party in document.party}
        self.steps = _in_order({step.name: step for step in steps})
        self.tasks = [step for step in self.steps.values() if isinstance(step, Task)]

        self.choices_of: dict[str, list[str]] = {name: [] for name in self.steps}
        self.needs = {name: list(step.after) for name, step in self.steps.items()}
        for step in reversed(self.steps.values()):
            for branch in step.of if isinstance(step, Choice) else ():
                self.choices_of[branch].append(step.name)
                self.needs[branch] = list(dict.fromkeys(self.needs[branch] + self.needs[step.name]))

        labels = {
            label: (column, code)
            for column in ("behaviour", "activity")
            for code, label in enumerate(names.get(column, ()))
        }
        for task in self.tasks:
            _known(task, "landmark", task.at, landmarks, "give landmarks with --landmarks FILE")
            _known(task, "party", task.party, self.parties, "declare it in a [[party]]")
            _known(
                task, "activity", task.activity, labels, "this model has none: try --model field"
            )
        self.places = {t.name: Place(landmarks[t.at], t.within) for t in self.tasks if t.at}
        self.labels = {t.name: labels[t.activity] for t in self.tasks if t.activity}
        self.rivals = {t.name: [o.name for o in self.tasks if _alike(t, o)] for t in self.tasks}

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


def read_plan(
    path: PathLike,
    landmarks: Landmarks | None,
    names: Mapping[str, Sequence[str]],
    squads: Sequence[str] | None = None,
) -> Plan:
    """`names` are the model's labels, by column. `squads` are given where no more can join."""
    document = read_toml(path, Document)
    try:
        if squads is not None:
            for task in document.task:
                _known(task, "squad", task.squad, set(squads) - {""}, "no subject has a squad")
        return Plan(document, landmarks or {}, names)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def plan_entry(
    time: int,
    path: PathLike,
    landmarks: Landmarks | None,
    names: Mapping[str, Sequence[str]],
    squads: Sequence[str] | None = None,
) -> Entry:
    """The entry by which a plan takes effect. A file with a fault is refused."""
    plan = read_plan(path, landmarks, names, squads)
    parties = {name: party.members for name, party in plan.parties.items()}
    return Entry(time, "plan", None, {"text": read_document(Path(path)), "parties": parties})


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
            _known(step, "task", other, steps)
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


def _known(step: Step, kind: str, name: str | None, known: Iterable[str], hint: str = "") -> None:
    if name is not None and name not in known:
        offer = f"known: {', '.join(sorted(known)[:20])}" if known else hint
        raise InputError(f'"{step.name}" names the unknown {kind} "{name}" ({offer})')


def _distinct(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'two {what} "{name}"')
