"""Which declared party each subject is in, by the plan that stood at the time."""

from collections.abc import Mapping, Sequence

import numpy as np

from host.arrays import Ints
from host.ticks import Roster


class Parties:
    state = ("names", "plans")

    def __init__(self) -> None:
        self.names: list[str] = []  # every one so far, for `team_name`
        self.plans: list[tuple[int, dict[str, int]]] = []  # from when, and the party by member

    def declare(self, time: int, parties: Mapping[str, Sequence[str]]) -> None:
        self.names += [name for name in parties if name not in self.names]
        members = {member: self.names.index(name) for name in parties for member in parties[name]}
        self.plans.append((time, members))

    def of(self, roster: Roster, time: Ints, subject: Ints) -> Ints:
        """For each row an index into `names`, or -1. Rows come in the order of time."""
        party = np.full(len(time), -1)
        for start, members in self.plans:
            by_number = np.full(len(roster), -1)
            for member in members.keys() & roster.numbers.keys():
                by_number[roster.numbers[member]] = members[member]
            party[time >= start] = by_number[subject[time >= start]]
        while len(time) and len(self.plans) > 1 and self.plans[1][0] <= time[-1]:
            del self.plans[0]
        return party
