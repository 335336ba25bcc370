"""Behaviours as users write them: TOML files of regions and states."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from edge import regions
from host.errors import InputError
from host.formats.output import PathLike
from host.formats.settings import read_toml

SHIPPED = ("soccer", "people")
ANYONE = "anyone"
ANY_AREA = "any area"
MOST_INSTANCES = 256
BLANK = re.compile(r"\{(\w*)\}")

# On a field k times as long, lengths are k times as great, and speeds the root of k times.
_SPEEDS = {name for name in regions.MEASURES if name.endswith(("speed", "closing", "circling"))}
_ANGLES = {"aim", "bearing", "around"}
_OF_OBJECT = regions.TO_OBJECT.keys() | regions.TO_BOTH.keys()
_OF_PLACE = regions.TO_PLACE.keys() | regions.TO_BOTH.keys()

Kind = Literal["initial", "intermediate", "accept", "reject"]
Seconds = Annotated[float, Field(ge=0.001, le=86_400)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Confidence = Annotated[float, Field(ge=0.5, lt=1)]


Chances = dict[str, Annotated[float, Field(gt=0, le=1)]]


def _listed(chance: Callable[[int], float]) -> BeforeValidator:
    """Let a name or a list of names stand for a table, given the chance for each of so many."""

    def table(value: object) -> object:
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list):
            return {str(name): chance(len(names)) for name in names}
        return value

    return BeforeValidator(table)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class State(_Part):
    kind: Kind = "intermediate"
    regions: Annotated[Chances, _listed(lambda _: 1.0)] = Field(default={}, alias="in")
    next: Annotated[Chances, _listed(lambda count: 0.9 / count)] = {}
    lasts: Seconds | None = None

    @property
    def seconds(self) -> float:
        return self.lasts or (10.0 if self.kind == "accept" else 1.0)


class Behaviour(_Part):
    regions: dict[str, dict[str, tuple[float, float]]] = Field(min_length=1, max_length=64)
    states: dict[str, State] = Field(max_length=32)
    object: str | None = None
    place: str | None = None
    every: Seconds = 0.5
    timeout: Seconds = 8.0
    horizon: Seconds = 1.0
    start: Confidence = 0.7
    accept: Confidence = 0.5
    reject: Confidence = 0.9
    started: str | None = None
    completed: str | None = None
    abandoned: str | None = None

    @property
    def measures(self) -> list[str]:
        return sorted({measure for bounds in self.regions.values() for measure in bounds})

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_regions()
        self._check_states()
        if not 2 <= self.timeout / self.every <= MOST_INSTANCES:
            raise ValueError(f"timeout must be from 2 to {MOST_INSTANCES} times `every`")
        for sentence in filter(None, (self.started, self.completed, self.abandoned)):
            for word in BLANK.findall(sentence):
                if word != "subject" and not (word in ("object", "place") and getattr(self, word)):
                    raise ValueError(f"there is nothing to fill {{{word}}} with in '{sentence}'")
        return self

    def _check_regions(self) -> None:
        for name, bounds in self.regions.items():
            if not bounds:
                raise ValueError(f"region '{name}' bounds no measure")
            for measure, (low, high) in bounds.items():
                where = f"region '{name}' has '{measure}'"
                if measure not in regions.MEASURES:
                    raise ValueError(f"{where}, which is not one of {', '.join(regions.MEASURES)}")
                if not low < high:
                    raise ValueError(f"{where} from {low:g} to {high:g}: write [least, most]")
                if measure in _OF_OBJECT and not self.object:
                    raise ValueError(f"{where}, so the behaviour needs an `object`")
                if measure in _OF_PLACE and not self.place:
                    raise ValueError(f"{where}, so the behaviour needs a `place`")

    def _check_states(self) -> None:
        kinds = {state.kind for state in self.states.values()}
        for kind in sorted({"initial", "accept"} - kinds):
            raise ValueError(f'no state has kind = "{kind}"')
        for name, state in self.states.items():
            for region in sorted(state.regions.keys() - self.regions.keys()):
                raise ValueError(f"state '{name}' is in '{region}', which is not a region")
            for other in sorted(state.next.keys() - self.states.keys()):
                raise ValueError(f"state '{name}' leads to '{other}', which is not a state")
            if sum(state.next.values()) > 1 + 1e-9:
                raise ValueError(f"state '{name}' has chances in `next` that add up to over 1")
            if state.kind == "reject" and state.next:
                raise ValueError(f"state '{name}' rejects, so it can have no `next`")
            if state.kind != "reject" and not state.regions:
                raise ValueError(f"state '{name}' needs `in`, its region or regions")
            if state.kind in ("initial", "intermediate") and not state.next.keys() - {name}:
                raise ValueError(f"state '{name}' needs `next`, the states that can follow it")
        reached = {name for name, state in self.states.items() if state.kind == "initial"}
        for _ in self.states:
            reached |= {other for name in reached for other in self.states[name].next}
        for name, state in self.states.items():
            if name not in reached and state.kind != "reject":
                raise ValueError(f"no path from an initial state reaches state '{name}'")

    def scaled(self, factor: float) -> Self:
        def scale(measure: str, bound: float) -> float:
            return bound * factor ** (0 if measure in _ANGLES else 0.5 if measure in _SPEEDS else 1)

        resized = {
            name: {m: (scale(m, low), scale(m, high)) for m, (low, high) in bounds.items()}
            for name, bounds in self.regions.items()
        }
        return self.model_copy(update={"regions": resized})


class Definitions(_Part):
    behaviours: dict[str, Behaviour] = Field(alias="behaviour", min_length=1, max_length=64)
    field: Positive | None = None
    smoothing: Seconds = 0.3
    top_speed: Positive = 50.0

    @property
    def tick(self) -> int:
        """Milliseconds. It follows from the file alone, so every model tells the same."""
        return 100 * min(max(round(self.smoothing * 10 / 6), 1), 10)

    def on_field(self, length: float | None) -> Self:
        """The same behaviours on a field of another length, if the file states its own."""
        if length is None or self.field is None:
            return self
        factor = length / self.field
        behaviours = {name: one.scaled(factor) for name, one in self.behaviours.items()}
        top_speed = self.top_speed * math.sqrt(factor)
        return self.model_copy(
            update={"behaviours": behaviours, "field": length, "top_speed": top_speed}
        )


def load(source: PathLike, field: float | None = None) -> Definitions:
    """Read a file, or a shipped set by its name."""
    path = Path(__file__).with_name(f"{source}.toml") if source in SHIPPED else Path(source)
    if not path.exists():
        raise InputError(f"{source} is not a file, or a shipped set: {' or '.join(SHIPPED)}")
    return read_toml(path, Definitions).on_field(field)
