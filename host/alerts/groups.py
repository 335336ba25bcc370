"""Who should stay with whom, and their limits, as a plan gives them and as kernels read them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from host.alerts.tracks import NEVER, Records, blank
from host.arrays import Floats, Ints

# `begin` and `end` are rows of the members, and `base_begin` and `base_end` rows of the bases.
_GROUP = blank(
    begin=0, end=0, base_begin=0, base_end=0, apart=0.0, stationary=0.0, is_crew=False, judged=NEVER
)


class Group(NamedTuple):
    """A party, or the crew of a task."""

    name: str
    members: Sequence[str] = ()
    apart: float = 75.0  # metres
    stationary: float = 1200.0  # seconds
    base: Floats = np.zeros((0, 2))  # a place, or no rows
    is_crew: bool = False

    @property
    def party(self) -> str | None:
        return None if self.is_crew else self.name or None


class Rules(NamedTuple):
    """The first group has no members. Its limits are those of everyone who is in no other."""

    groups: Sequence[Group] = (Group(""),)
    silence: float | None = None  # seconds, in place of each device's habit
    battery: float = 15.0  # percent

    def with_crews(self, crews: Mapping[str, Sequence[str]]) -> list[Group]:
        """The parties, and then the crews of tasks, less whoever is in an earlier group."""
        groups = list(self.groups)
        taken = {name for group in groups for name in group.members}
        for task, crew in crews.items():
            members = [name for name in crew if name not in taken]
            groups.append(groups[0]._replace(name=task, members=members, is_crew=True))
            taken.update(members)
        return groups


class Layout(NamedTuple):
    groups: Records
    members: Ints  # of each group in turn
    bases: Floats


def lay_out(groups: Sequence[Group], numbers: Callable[[Sequence[str]], Ints]) -> Layout:
    members = [numbers(group.members) for group in groups]
    bases = [group.base for group in groups]
    table = np.repeat(_GROUP, len(groups))
    for prefix, parts in ("", members), ("base_", bases):
        ends = np.cumsum([0, *map(len, parts)])
        table[f"{prefix}begin"], table[f"{prefix}end"] = ends[:-1], ends[1:]
    for field in "apart", "stationary", "is_crew":
        table[field] = [getattr(group, field) for group in groups]
    return Layout(table, np.concatenate(members), np.concatenate(bases))
