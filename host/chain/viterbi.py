"""The best path: of whole sequences, or incrementally, as paths merge or a cap forces a label."""

from typing import Any, NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, grown
from host.chain.decoder import Decoded, Decoder, Filter
from host.chain.rank_one import RankOneFilter
from host.chain.simd import Width, larger, load, store, width
from host.compiled import kernel

_NEVER = 2**61  # ticks
_BARRED = -1e12  # in place of -inf, so that forcing a label never leaves a chain with no path


class _Rows(NamedTuple):
    tick: Ints
    label: Ints  # -1 until it is committed
    forced: Flags
    origin: Ints  # for each label, the best label of the row before
    before: Ints  # how many rows back that row is


class _Slots(NamedTuple):
    best: Floats  # the score of the best path to each label
    root: Ints  # the label that each such path gives to the oldest open row
    oldest: Ints  # the number of that row, or -1
    newest: Ints


def best_paths(scores: Floats, offsets: Ints, transition: Floats, start: Floats) -> Ints:
    """The best labels of whole sequences; -1 throughout one that has no possible path."""
    path = np.empty(len(scores), np.int64)
    _best_paths(scores, offsets, transition, start, np.empty_like(scores), path, width(len(start)))
    return path


class Viterbi(Decoder):
    """The best path, with filtered probabilities as its confidence.

    A row that is still open after `ahead` ticks takes the label of the best path, and paths that
    disagree are dropped. With no cap, the labels are those of the whole chain's best path.
    """

    state = (*Decoder.state, "slots", "latest")

    def __init__(self, transition: Floats, start: Floats, ahead: int | None) -> None:
        numbers, table = np.empty(0, np.int64), np.empty((0, len(start)), np.int64)
        columns = _Rows(numbers, numbers, np.empty(0, np.bool_), table, numbers)._asdict()
        del columns["tick"]
        super().__init__(len(start), ahead, **columns)
        self.filter: Filter | RankOneFilter = Filter(transition, start)
        self.transition = np.ascontiguousarray(np.maximum(transition, _BARRED), np.float64)
        self.start = np.ascontiguousarray(np.maximum(start, _BARRED), np.float64)
        self.cap = _NEVER if ahead is None else ahead
        self.slots: list[Any] = list(_Slots(table.astype(np.float64), table, numbers, numbers))
        self.latest = 0

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        self.rows.append(tick, probabilities=self.filter.step(chain, fresh, scores))
        self.slots = [grown(column, chain.max(initial=-1) + 1, -1) for column in self.slots]
        self.latest = int(tick[-1]) if len(tick) else self.latest
        _extend(
            np.ascontiguousarray(chain),
            np.ascontiguousarray(fresh),
            np.ascontiguousarray(scores, np.float64),
            *self._state(),
            self.transition,
            self.start,
            self.cap,
        )

    def pull_merged(self) -> Decoded:
        """The oldest rows, as far as they are committed, whether or not they are due."""
        oldest = _Slots(*self.slots).oldest
        end = self.rows.first + len(self.rows["tick"])
        return self._take(int(oldest[oldest >= 0].min(initial=end)) - self.rows.first)

    def _settle(self, now: int | None, due: int) -> None:
        _force_all(*self._state(), (self.latest if now is None else now) - self.cap, now is None)

    def _take(self, count: int) -> Decoded:
        taken = (self.rows[name][:count].copy() for name in ("label", "probabilities", "forced"))
        decoded = Decoded(*taken)
        self.rows.head += count
        return decoded

    def _state(self) -> tuple[_Rows, int, _Slots]:
        rows = _Rows(*(self.rows[name] for name in _Rows._fields))
        return rows, self.rows.first, _Slots(*self.slots)


class RankOneViterbi(Viterbi):
    """The same for the diagonal-plus-rank-one scores of `rank_one`."""

    def __init__(self, size: int, ahead: int | None) -> None:
        super().__init__(np.zeros((size, size)), np.zeros(size), ahead)
        self.filter = RankOneFilter(size)


@kernel
def _best_paths(
    scores: Floats,
    offsets: Ints,
    transition: Floats,
    start: Floats,
    best: Floats,
    path: Ints,
    labels: Width,
) -> None:
    for k in range(len(offsets) - 1):
        reached = load(start, 0, labels)
        for t in range(offsets[k], offsets[k + 1]):
            store(best, t, reached + load(scores, t, labels))
            reached = load(transition, 0, labels) + best[t, 0]
            for i in range(1, len(labels)):
                reached = larger(load(transition, i, labels) + best[t, i], reached)
        # Finding each origin again on the way back is cheaper than noting them all.
        after = -1
        for t in range(offsets[k + 1] - 1, offsets[k] - 1, -1):
            label, highest = -1, -np.inf
            for i in range(len(labels)):
                score = best[t, i] + transition[i, after] if after >= 0 else best[t, i]
                label, highest = (i, score) if score > highest else (label, highest)
            path[t] = after = label


@kernel
def _extend(
    chain: Ints,
    fresh: Flags,
    scores: Floats,
    rows: _Rows,
    first: int,
    slots: _Slots,
    transition: Floats,
    start: Floats,
    cap: int,
) -> None:
    size = len(start)
    reached, root = np.empty(size), np.empty(size, np.int64)
    for k in range(len(chain)):
        slot, row = chain[k], len(rows.tick) - len(chain) + k
        begins = fresh[k] or slots.newest[slot] < 0
        _force(rows, first, slots, slot, rows.tick[row] - cap - 1, begins)
        if scores.ndim == 3:
            _reach_rank_one(slots.best[slot], scores[k], begins, reached, rows.origin[row])
        else:
            origin = rows.origin[row]
            _reach(slots.best[slot], scores[k], begins, reached, origin, transition, start)
        highest = -np.inf
        for j in range(size):
            root[j] = j if slots.oldest[slot] < 0 else slots.root[slot, rows.origin[row, j]]
            highest = max(highest, reached[j])
        for j in range(size):
            slots.best[slot, j], slots.root[slot, j] = reached[j] - highest, root[j]
        rows.before[row], rows.forced[row] = row + first - slots.newest[slot], False
        slots.newest[slot] = row + first
        if slots.oldest[slot] < 0:
            slots.oldest[slot] = row + first
        if _agree(slots.root, slots.best, slot):
            _commit(rows, first, slots, slot)
        _force(rows, first, slots, slot, rows.tick[row] - cap, False)


@kernel
def _reach(
    best: Floats,
    scores: Floats,
    begins: bool,
    reached: Floats,
    origin: Ints,
    transition: Floats,
    start: Floats,
) -> None:
    for j in range(len(best)):
        source, score = 0, start[j] if begins else -np.inf
        for i in range(0 if begins else len(best)):
            if best[i] + transition[i, j] > score:
                source, score = i, best[i] + transition[i, j]
        origin[j], reached[j] = source, score + scores[j]


@kernel
def _reach_rank_one(
    best: Floats, scores: Floats, begins: bool, reached: Floats, origin: Ints
) -> None:
    """A label is reached from itself, or else from the best of the others."""
    leader = second = 0
    for i in range(1, len(best)):
        if best[i] > best[leader]:
            leader, second = i, leader
        elif second == leader or best[i] > best[second]:
            second = i
    for j in range(len(best)):
        other, staying = second if j == leader else leader, best[j] + max(scores[1, j], _BARRED)
        origin[j] = other if other != j and best[other] > staying else j
        score = staying if origin[j] == j else best[other]
        reached[j] = scores[0, j] + (0.0 if begins else score)


@kernel
def _force_all(rows: _Rows, first: int, slots: _Slots, due: int, ending: bool) -> None:
    for slot in range(len(slots.best)):
        _force(rows, first, slots, slot, due, ending)


@kernel
def _force(rows: _Rows, first: int, slots: _Slots, slot: int, due: int, ending: bool) -> None:
    """Commit a slot's rows up to tick `due` by its best path, and if its chain ends, the rest."""
    while slots.oldest[slot] >= 0:
        oldest = slots.oldest[slot] - first
        rows.forced[oldest] = late = rows.tick[oldest] <= due
        if not (late or ending):
            return
        winner = 0
        for j in range(slots.best.shape[1]):
            if slots.best[slot, j] > slots.best[slot, winner]:
                winner = j
        for j in range(slots.best.shape[1]):
            if slots.root[slot, j] != slots.root[slot, winner] if late else j != winner:
                slots.best[slot, j] = -np.inf
        _commit(rows, first, slots, slot)


@kernel
def _commit(rows: _Rows, first: int, slots: _Slots, slot: int) -> None:
    """Trace the paths back to where they merge, and label the rows from there to the oldest."""
    row, oldest = slots.newest[slot] - first, slots.oldest[slot] - first
    root, size = slots.root, slots.root.shape[1]
    survivor, after = 0, -1
    for j in range(size):
        root[slot, j] = j
        if slots.best[slot, j] > -np.inf:
            survivor = j
    label = survivor
    while not _agree(root, slots.best, slot):
        label, merging = rows.origin[row, root[slot, survivor]], True
        for j in range(size):
            merging &= slots.best[slot, j] == -np.inf or rows.origin[row, root[slot, j]] == label
        after, row = row + first, row - rows.before[row]
        if merging:
            break
        for j in range(size):
            root[slot, j] = rows.origin[after - first, root[slot, j]]
    slots.oldest[slot] = after
    while row >= oldest:
        rows.label[row], label = label, rows.origin[row, label]
        row -= rows.before[row]


@kernel
def _agree(root: Ints, best: Floats, slot: int) -> bool:
    """Whether all surviving paths have one root."""
    common = -1
    for j in range(root.shape[1]):
        if best[slot, j] > -np.inf:
            if common >= 0 and root[slot, j] != common:
                return False
            common = root[slot, j]
    return True
