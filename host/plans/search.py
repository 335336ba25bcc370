"""A task that is done once a share of its area or line has been covered."""

import math
from typing import Any

import numpy as np

from host.alerts.kinds import SILENT, listing
from host.alerts.places import covers, diameter
from host.alerts.tracks import Records
from host.plans import coverage
from host.plans.crews import Crews
from host.plans.plan import Plan, Task
from host.plans.progress import Progress

_TURNING = 50.0  # metres outside the ground within which searchers may be turning for the next lane
_TO_LEAVE = 60.0  # seconds for which all must be further out than that
_ABREAST, _TO_AND_FRO = 1.25, 1.5  # multiples of what one crossing gives


class Search(Progress):
    """Tracks go on counting once it is done, so that its figures are of the whole search."""

    state = (*Progress.state, "bits", "passes", "visit_gain", "visit_effort", "attended")

    def __init__(self, task: Task, plan: Plan, crews: Crews) -> None:
        super().__init__(task, plan, crews)
        assert task.at is not None and task.width is not None and task.covers is not None
        self.task, self.width, self.goal = task, task.width, task.covers
        self.landmark, self.place = plan.landmarks[task.at], plan.places[task.name]
        self.samples = coverage.samples(self.landmark, self.width)
        self.covered, self.count = np.zeros(len(self.samples.cells), bool), 0
        self.passes = 0  # over all the samples
        # Since the searchers came: the share newly covered, and the coverage by one of them.
        self.visit_gain = self.visit_effort = 0.0
        self.attended = -math.inf  # when any of them was last there
        self._crossing = coverage.crossing(self.landmark, self.width, diameter(self.place))
        self._margin = _TURNING + self.width / 2
        self._present, self._error = 0, 0.0

    @property
    def bits(self) -> bytes:
        return np.packbits(self.covered).tobytes()

    @bits.setter
    def bits(self, saved: bytes) -> None:
        self.covered = np.unpackbits(np.frombuffer(saved, np.uint8), count=len(self.covered)) > 0
        self.count = int(self.covered.sum())

    @property
    def share(self) -> float:
        return self.count / len(self.covered)

    def carries_over_to(self, new: Progress) -> bool:
        return isinstance(new, Search) and (new.landmark, new.width) == (self.landmark, self.width)

    def measures(self) -> dict[str, Any]:
        effort = self.passes / len(self.covered)
        shares = {"covered": self.share, "coverage": effort, "pod": 1 - math.exp(-effort)}
        return {name: round(share, 3) for name, share in shares.items()}

    def packed(self) -> bytes:
        return coverage.pack(self.landmark, self.width, self.covered)

    def paint(self, strides: Records) -> None:
        searchers = self.crews.eligible(self.task, self.plan)
        if self.task.activity:
            self.crews.read_labels(self.alerts.now)
            searchers = searchers[self.crews.chance(self.task, self.plan, searchers) > 0.4]
        grid = self.samples
        new, passes, self._present, errors = coverage.paint(
            self.people.table,
            strides,
            searchers,
            self.place,
            self._margin,
            grid.points,
            grid.cells,
            grid[2:6],
            self.width / 2,
            self.covered,
        )
        self.count, self.passes = self.count + new, self.passes + passes
        if self._present:
            self.attended, self._error = self.alerts.now, errors / self._present
        if new or passes:
            self.visit_gain += new / len(self.covered)
            self.visit_effort += passes / len(self.covered) / max(self._present, 1)

    def look(self, waits_for: list[str]) -> float:
        """After `paint`."""
        if not self.is_open:
            return math.inf
        if self.stage == "waiting" and self._present and self._is_searching():
            self.begin(self._searchers(), waits_for)
        if self.ready and self.share >= self.goal:
            by = f", by {listing(self.members)}" if self.members else ""
            self.end("done", "task_done", f'"{self.name}" is done{by}: {self.share:.0%} is covered')
        elif not self._present and (self.stage == "active" or self.visit_gain or self.visit_effort):
            left = self.attended + _TO_LEAVE + self.task.pause - self.alerts.now
            if left > 0 or self._is_unseen():
                return left if left > 0 else math.inf
            self.visit_gain = self.visit_effort = 0.0
            if self.stage == "active":
                self.stop("left", self.share)
        return math.inf

    def _is_searching(self) -> bool:
        """Whether this visit has done more than walking through in file could."""
        gain, effort, crossing = self.visit_gain, self.visit_effort, self._crossing
        in_file = min(effort, crossing) * (1 + 4 * self._error / self.width)  # errors spread it
        is_abreast = gain > max(crossing, _ABREAST * in_file)
        return is_abreast or effort > _TO_AND_FRO * crossing or gain >= self.goal / 2

    def _searchers(self) -> list[str]:
        numbers = self.crews.eligible(self.task, self.plan)
        people = self.people.table[numbers]
        is_there = [covers(self.place, one["x"], one["y"], self._margin) for one in people]
        return self.people.names(numbers[np.array(is_there, bool)])

    def _is_unseen(self) -> bool:
        """Silent devices are no evidence that work has stopped."""
        found = self.people.table["found"][self.people.numbers(self.members)]
        return bool(self.stage == "active" and (found & SILENT).all())
