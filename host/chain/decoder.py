"""Many interleaved streaming chains that share one transition.

Rows come in blocks, in the order of their ticks. `chain` is each row's slot, and `fresh` marks the
rows at which a slot starts a new chain. How rows are cut into blocks changes no bit of a result.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats, Ints, Table, grown
from host.chain import passes


@dataclass(frozen=True)
class Decoded(Table):
    label: Ints
    probabilities: Floats
    forced: Flags  # committed at Viterbi's cap on lag, before the paths had merged


class Filter:
    """p(y_t | x_1..t): what can be said with no lag."""

    state = ("predicted",)

    def __init__(self, transition: Floats, start: Floats) -> None:
        self.transition, self.start = passes.potentials(transition), passes.potentials(start)
        self.predicted: Floats = np.empty((0, len(start)))

    def step(self, chain: Ints, fresh: Flags, scores: Floats) -> Floats:
        return self.forward(chain, fresh, passes.evidence(scores)[0]).filtered

    def forward(self, chain: Ints, fresh: Flags, factors: Floats) -> passes.Forward:
        self.predicted = grown(self.predicted, chain.max(initial=-1) + 1, 1.0)
        chain, fresh = np.ascontiguousarray(chain), np.ascontiguousarray(fresh)
        return passes.forward(chain, fresh, factors, self.transition, self.start, self.predicted)


class Backlog:
    """Rows that were pushed and not yet pulled: `head` to `tail` of each column.

    A row's number is its index plus `dropped`, so it lasts when the columns are compacted.
    """

    state = ("held",)

    def __init__(self, **columns: NDArray[Any]) -> None:
        self.columns = columns
        self.dropped = self.head = self.tail = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name][self.head : self.tail]

    @property
    def first(self) -> int:
        """The number of the oldest row."""
        return self.dropped + self.head

    @property
    def held(self) -> dict[str, Any]:
        """What a snapshot needs, with no spare room."""
        return {"first": self.first, "columns": {name: self[name] for name in self.columns}}

    @held.setter
    def held(self, saved: dict[str, Any]) -> None:
        self.columns, self.dropped = saved["columns"], saved["first"]
        self.head, self.tail = 0, len(self.columns["tick"])

    def due(self, now: int | None, ahead: int | None) -> int:
        """How many rows have waited `ahead` ticks. With no `now`, all; with no `ahead`, none."""
        if now is None:
            return self.tail - self.head
        return 0 if ahead is None else int(self["tick"].searchsorted(now - ahead, "right"))

    def take(self, now: int | None, ahead: int | None) -> dict[str, NDArray[Any]]:
        """Remove the rows that are due, and give their columns but for `tick`."""
        due = self.due(now, ahead)
        taken = {name: self[name][:due].copy() for name in self.columns if name != "tick"}
        self.head += due
        return taken

    def append(self, tick: Ints, **values: NDArray[Any]) -> None:
        """Add rows. Columns that are not given are left for a kernel to fill."""
        if self.tail + len(tick) > len(self.columns["tick"]):
            self._make_room(len(tick))
        for name, value in {"tick": tick, **values}.items():
            self.columns[name][self.tail : self.tail + len(tick)] = value
        self.tail += len(tick)

    def _make_room(self, extra: int) -> None:
        held = self.tail - self.head
        for name, column in self.columns.items():
            roomier = column
            if len(column) < 1.5 * held + extra:
                roomier = np.zeros((2 * held + extra, *column.shape[1:]), column.dtype)
            roomier[:held] = self[name]
            self.columns[name] = roomier
        self.dropped, self.head, self.tail = self.first, 0, held


class Decoder:
    """Gives each row's marginals once `ahead` more ticks have passed; with None, at the end."""

    state: tuple[str, ...] = ("filter", "rows")

    def __init__(self, size: int, ahead: int | None, **columns: NDArray[Any]) -> None:
        self.ahead = ahead
        self.rows = Backlog(
            tick=np.empty(0, np.int64), probabilities=np.empty((0, size)), **columns
        )

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        raise NotImplementedError

    def pull(self, now: int | None) -> Decoded:
        """The rows with tick <= now - ahead, in the order pushed; all rows if `now` is None.

        Every row up to tick `now` must have been pushed.
        """
        due = self.rows.due(now, self.ahead)
        self._settle(due)
        probabilities = self.take(due)
        return Decoded(probabilities.argmax(1), probabilities, np.zeros(due, np.bool_))

    def take(self, count: int) -> Floats:
        """The oldest rows, as they stand."""
        probabilities = self.rows["probabilities"][:count].copy()
        self.rows.head += count
        return probabilities

    def _settle(self, due: int) -> None:
        """Finish the oldest `due` rows, whose chains may have fallen silent."""
        raise NotImplementedError


class Hindsight(Decoder):
    """p(y_t | the whole chain), across its gaps. Memory grows with the rows."""

    def __init__(self, transition: Floats, start: Floats) -> None:
        chain, fresh = np.empty(0, np.int64), np.empty(0, np.bool_)
        predicted = np.empty((0, len(start)))
        super().__init__(len(start), None, chain=chain, fresh=fresh, predicted=predicted)
        self.filter = Filter(transition, start)

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        filtered, predicted, _ = self.filter.forward(chain, fresh, passes.evidence(scores)[0])
        self.rows.append(
            tick, chain=chain, fresh=fresh, probabilities=filtered, predicted=predicted
        )

    def _settle(self, due: int) -> None:
        if due == 0:
            return
        chain, fresh, filtered = self.rows["chain"], self.rows["fresh"], self.rows["probabilities"]
        order = np.argsort(chain, kind="stable")
        ends = np.ones(len(chain), np.bool_)
        ends[order[:-1]] = fresh[order[1:]] | (np.diff(chain[order]) != 0)
        marginals = filtered * ends[:, None]
        passed = passes.Forward(filtered, self.rows["predicted"], np.empty(0))
        passes.backward(chain, fresh, passed, self.filter.transition, marginals)
        filtered[:] = marginals
