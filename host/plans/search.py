"""A task that is done once a share of its area or line has been covered."""

import math
from typing import Any

import numpy as np

from host.alerts.kinds import SILENT, listing
from host.alerts.places import covers, diameter
from host.plans import coverage
from host.plans.crews import Crews
from host.plans.plan import Plan, Task
from host.plans.progress import Progress
from host.plans.strides import Strides

_TURNING = 50.0  # metres outside the ground within which searchers may be turning for the next lane
_TO_LEAVE = 60.0  # seconds for which all must be further out than that
_TO_ARRIVE = 120.0  # seconds in which a vehicle has driven through
_MOST = 2 / 3  # of a task, which nobody does in passing
_ABREAST, _TO_AND_FRO = 1.1, 1.5  # multiples of what one crossing gives


class Search(Progress):
    """Tracks go on counting once it is done, so that its figures are of the whole search."""

    state = (
        *Progress.state,
        *("since", "bits", "passes", "visit_gain", "visit_effort", "arrived", "attended"),
    )

    def __init__(self, task: Task, plan: Plan, crews: Crews) -> None:
        super().__init__(task, plan, crews)
        assert task.at is not None and task.width is not None and task.covers is not None
        self.task, self.width, self.goal = task, task.width, task.covers
        self.landmark, self.place = plan.landmarks[task.at], plan.places[task.name]
        self.samples = coverage.samples(self.landmark, self.width)
        self.covered, self.count = np.zeros(len(self.samples.cells), bool), 0
        self.passes = 0  # over all the samples
        self.since = 0  # strides that were taken before any could count
        self.is_held = False  # its searchers' tracks belong to an earlier search of this ground
        # Since the searchers came: the ground visited, its share, and the coverage by one of them.
        self.visited = self.covered.copy()
        self.visit_gain = self.visit_effort = 0.0
        self.arrived = math.inf
        self.attended = -math.inf  # when any of them was last there
        self._crossing = coverage.crossing(self.landmark, self.width, diameter(self.place))
        # Finishing the lanes of an earlier search of this ground does not begin this one.
        earlier = (one for one in plan.tasks if one.name in task.after and one.at == task.at)
        self._leftover = max((1 - one.covers for one in earlier if one.covers), default=0.0)
        self._margin = _TURNING + self.width / 2
        self._present, self._error = 0, 0.0

    @property
    def bits(self) -> bytes:
        return np.packbits([self.covered, self.visited]).tobytes()

    @bits.setter
    def bits(self, saved: bytes) -> None:
        bits = np.unpackbits(np.frombuffer(saved, np.uint8), count=2 * len(self.covered))
        self.covered, self.visited = bits.reshape(2, -1) > 0
        self.count = int(self.covered.sum())

    @property
    def share(self) -> float:
        return self.count / len(self.covered)

    def carries_over_to(self, new: Progress) -> bool:
        return isinstance(new, Search) and (new.landmark, new.width) == (self.landmark, self.width)

    def measures(self) -> dict[str, Any]:
        effort = self.passes / len(self.covered)
        pod = self.share * (1 - math.exp(-effort / self.share)) if self.count else 0.0
        shares = {"covered": self.share, "coverage": effort, "pod": pod}
        return {name: round(share, 3) for name, share in shares.items()}

    def packed(self) -> bytes:
        return coverage.pack(self.landmark, self.width, self.covered)

    def repeats(self, other: Progress) -> bool:
        """Whether it must wait while the same people may be at another search of its ground."""
        if self.ready or not isinstance(other, Search) or other.stage in ("cancelled", "skipped"):
            return False
        whose = (self.task.party, other.task.party), (self.task.squad, other.task.squad)
        return other.ready and all(None in pair or pair[0] == pair[1] for pair in whose)

    def catch_up(self, strides: Strides, since: int) -> None:
        """Count the strides from before it was written. They have no activity to go by."""
        task, grid = self.task, self.samples
        self.since, earlier = since, strides.since(since)
        if task.party or task.squad:
            earlier = earlier[np.isin(earlier[:, 0], self.crews.eligible(task, self.plan))]
        if len(earlier) and not task.activity:
            self.passes = coverage.paint_earlier(
                earlier, grid.points, grid.cells, grid[2:6], self.width / 2, self.covered
            )
            self.count = int(self.covered.sum())

    def paint(self, strides: Strides) -> None:
        searchers = self.crews.eligible(self.task, self.plan)
        if self.task.activity:
            self.crews.read_labels(self.alerts.now)
            searchers = searchers[self.crews.chance(self.task, self.plan, searchers) > 0.4]
        grid = self.samples
        new, visited, passes, self._present, errors = coverage.paint(
            self.people.table,
            strides.latest,
            searchers,
            self.place,
            self._margin,
            grid.points,
            grid.cells,
            grid[2:6],
            self.width / 2,
            self.covered,
            self.visited,
        )
        self.count, self.passes = self.count + new, self.passes + passes
        if self._present:
            self.arrived = min(self.arrived, self.alerts.now)
            self.attended, self._error = self.alerts.now, errors / self._present
        if visited or passes:
            self.visit_gain += visited / len(self.covered)
            self.visit_effort += passes / len(self.covered) / max(self._present, 1)

    def look(self, waits_for: list[str]) -> float:
        """After `paint`."""
        if not self.is_open:
            return math.inf
        if self.stage == "waiting" and self._present and self._is_searching():
            self.begin(self._searchers(), waits_for, self.arrived)
        if self.ready and self.share >= self.goal:
            by = f", by {listing(self.members)}" if self.members else ""
            self.end("done", "task_done", f'"{self.name}" is done{by}: {self.share:.0%} is covered')
        elif not self._present and (self.stage == "active" or self.arrived < math.inf):
            left = self.attended + _TO_LEAVE + self.task.pause - self.alerts.now
            if left > 0 or self._is_unseen():
                return left if left > 0 else math.inf
            self.visit_gain, self.visit_effort, self.arrived = 0.0, 0.0, math.inf
            self.visited[:] = False
            if self.stage == "active":
                self.stop("left", self.share)
        return math.inf

    def _is_searching(self) -> bool:
        """Whether this visit has done more than walking through in file could."""
        if self.alerts.now - self.arrived < _TO_ARRIVE and self.share < self.goal:
            return False
        if self.share <= self._leftover and self.ready:
            return False
        gain, effort, crossing = self.visit_gain, self.visit_effort, self._crossing
        in_file = min(effort, crossing) * (1 + 4 * self._error / self.width)  # errors spread it
        is_abreast = gain > max(crossing * 3 / 4, _ABREAST * in_file)
        return is_abreast or effort > _TO_AND_FRO * crossing or gain >= self.goal * _MOST

    def _searchers(self) -> list[str]:
        numbers = self.crews.eligible(self.task, self.plan)
        if self.task.party:
            return self.people.names(numbers[self.people.table["t"][numbers] > -math.inf])
        people = self.people.table[numbers]
        is_there = [covers(self.place, one["x"], one["y"], self._margin) for one in people]
        return self.people.names(numbers[np.array(is_there, bool)])

    def _is_unseen(self) -> bool:
        """Silent devices are no evidence that work has stopped."""
        found = self.people.table["found"][self.people.numbers(self.members)]
        return bool(self.stage == "active" and (found & SILENT).all())
