"""A bank of behaviour HMMs: staggered instances in fixed memory, and one event an execution.

One source for ulab and NumPy, so arrays have two dimensions at most. A lane is one subject with
one object; a robot has one lane, and a host many.
"""

from math import cos, radians, sin

from edge import TYPE_CHECKING
from edge.regions import UNSEEN, Kalman, View, likelihoods

if TYPE_CHECKING:
    import numpy as np

    from edge.regions import Table, Values

    Change = tuple[int, str, float, float]
else:
    from edge.regions import np

IDLE = 0
UNDER_WAY = 1
ACCEPTED = 2
_TINY = 1e-30


class Bank:
    """The instances of one behaviour.

    `belief` has a row for each state and a column for each slot of each lane; a column of zeros
    is a free slot. The slots are a ring, so starting an instance times out the oldest. The last
    state rejects.
    """

    def __init__(self, table: "Table", lanes: int) -> None:
        self.table = table
        self.lanes = lanes
        self.start = np.array(table["start"]).reshape((len(table["start"]), 1))
        self.inflow = np.array(table["inflow"])
        self.rejecting = np.array([table["rejecting"]])
        self.progress = np.array(table["progress"])
        self.outlook = np.array(table["outlook"])
        self.states = np.ones((1, len(self.start)))  # a product with ones is the quickest sum
        self.slots = np.ones(table["slots"])
        self.resume(np.zeros((len(self.start), lanes * table["slots"])), np.zeros(lanes))

    def resume(self, belief: "Values", level: "Values") -> None:
        self.belief = belief
        self.level = level
        # A level is hard to reach and easy to keep, so that noise does not split an execution.
        keep = 1 - self.table["reject"]
        reach = np.array(self.table["reach"]).reshape((2, 1))
        held = np.array([(level > IDLE) * 1.0, (level > UNDER_WAY) * 1.0])
        self.bars = (held * (reach * -1 + keep) + reach).reshape((2 * self.lanes, 1))
        self.held = held.reshape((2 * self.lanes,)) > 0

    def step(self, count: int, likelihood: "Values") -> "list[Change]":
        """Take tick number `count`, with a row of `likelihood` for each state of each lane.

        A lane whose likelihoods are zero is out of sight. Each change is a lane, a kind of
        event, and for a start its forecast.
        """
        slots, every = self.table["slots"], self.table["every"]
        shape = self.belief.shape
        belief = self.belief * (np.dot(self.rejecting, self.belief) < self.table["reject"])
        belief = np.dot(self.inflow, belief)
        if count % every == 0:
            belief[:, count // every % slots :: slots] = self.start
        belief = (belief.reshape((len(likelihood), slots)) * likelihood).reshape(shape)
        self.belief = belief / (np.dot(self.states, belief) + _TINY)

        progress = np.dot(self.progress, self.belief).reshape((2 * self.lanes, slots))
        reached = np.dot((progress > self.bars) * 1.0, self.slots) > 0
        if not len(np.nonzero(reached != self.held)[0]):
            return []
        return self._changes((reached * 1.0).reshape((2, self.lanes)))

    def forecast(self, lane: int) -> "tuple[float, float]":
        """The chance that a lane's execution completes, and in how many seconds if it does."""
        slots = self.table["slots"]
        belief = self.belief[:, lane * slots : (lane + 1) * slots]
        going = np.dot(self.progress, belief)[0]
        leader = np.argmax(going)
        chance, wait = np.dot(self.outlook, belief[:, leader])
        return float(chance / (going[leader] + _TINY)), float(wait / (chance + _TINY))

    def _changes(self, reached: "Values") -> "list[Change]":
        level = np.maximum(reached[0], reached[1] * ACCEPTED)
        moved: Values = np.nonzero(level != self.level)[0]
        changes = []
        for lane in moved:
            for kind in self._move(lane, level):
                chance, seconds = self.forecast(lane) if kind == "started" else (0.0, 0.0)
                changes.append((lane, kind, chance, seconds))
        self.resume(self.belief, level)
        return changes

    def _move(self, lane: int, level: "Values") -> "tuple[str, ...]":
        before, now = self.level[lane], level[lane]
        if before == ACCEPTED:
            # Instances that overlapped the finished execution must not report it again.
            first, last = lane * self.table["slots"], (lane + 1) * self.table["slots"]
            alive = np.sum(self.belief[:, first:last], axis=0)
            self.belief[:, first:last] = 0.0
            self.belief[len(self.start) - 1, first:last] = alive
            level[lane] = IDLE
            return ()
        if before == UNDER_WAY:
            return ("completed",) if now == ACCEPTED else ("abandoned",)
        return ("started",) if now == UNDER_WAY else ("started", "completed")


class Onboard:
    """A robot's own behaviours. Call `step` once every `tick` seconds."""

    def __init__(self, settings: "Table") -> None:
        self.tick = settings["tick"]
        self.kalman = Kalman(settings, 2)
        self.banks = [Bank(table, 1) for table in settings["behaviours"]]
        self.count = 0

    def step(
        self,
        x: float,
        y: float,
        heading: "float | None" = None,
        object_x: float = UNSEEN,
        object_y: float = UNSEEN,
    ) -> "list[tuple[str, str, float, float]]":
        """Events as (behaviour, kind, chance of completing, seconds until then)."""
        self.kalman.step(np.array([[x, object_x], [y, object_y]]))
        position, velocity = self.kalman.position, self.kalman.velocity
        own, other = [list(position[:, track]) + list(velocity[:, track]) for track in (0, 1)]
        own += own[2:] if heading is None else [cos(radians(heading)), sin(radians(heading))]
        events = []
        for bank in self.banks:
            table = bank.table
            likelihood = likelihoods(table, View(own, other, table["place"], table["horizon"]))
            if object_x == UNSEEN and table["needs_object"]:
                likelihood = likelihood * 0
            changes = bank.step(self.count, likelihood.reshape((len(likelihood), 1)))
            for _, kind, chance, seconds in changes:
                events.append((table["name"], kind, chance, seconds))
        self.count += 1
        return events
