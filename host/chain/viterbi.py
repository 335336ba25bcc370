"""The best path: of whole sequences, or incrementally, as paths merge or a cap forces a label.

Viterbi keeps one survivor for each label: the best path that ends in it. A row is open until all
survivors give it the same label, or until the cap, when it takes the best survivor's. None is
dropped then. A sticky chain charges for each change, so a challenger starts behind, and would
never catch up if it were dropped for disagreeing.

To see a survivor's label at the oldest open row, its root, takes all the back pointers between.
They are composed in two halves that meet at a pivot row, as `window` does with its factors: each
open row up to the pivot has a `suffix` from labels at the pivot to its own, and each slot has a
`prefix` from survivors to labels at the pivot. So a row costs the same at any cap.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats, Ints, grown
from host.chain.decoder import Backlog, Decoded, Decoder
from host.chain.queues import BEFORE, NEWEST, OLDEST, PIVOT, dequeue, enqueue
from host.chain.simd import Width, exceeds, filled, larger, load, peak, store, width
from host.compiled import lean_kernel

_NEVER = 2**61  # ticks
_BARRED = -1e12  # in place of -inf, so that a chain is never left with no path
_LAST = 3  # a slot's marks are those of `queues`, and then its last label, or -1
Pointers = NDArray[np.int16]


class _Rows(NamedTuple):
    tick: Ints
    chain: Ints
    label: Ints
    forced: Flags
    origin: Pointers  # for each label, the best label of the row before
    suffix: Pointers
    links: Ints


class _Slots(NamedTuple):
    best: Floats  # the score of each survivor
    standing: Floats  # and the score by which one is chosen at the cap
    prefix: Pointers
    marks: Ints


class _Model(NamedTuple):
    transition: Floats
    start: Floats
    steadiness: float
    forbids: bool
    scratch: Floats
    labels: Width


def best_paths(scores: Floats, offsets: Ints, transition: Floats, start: Floats) -> Ints:
    """The best labels of whole sequences; -1 throughout one that has no possible path."""
    path = np.empty(len(scores), np.int64)
    _best_paths(scores, offsets, transition, start, np.empty_like(scores), path, width(len(start)))
    return path


class Viterbi:
    """The best path, capped at `ahead` ticks. It is used like a `Decoder`, and holds one.

    `marginals` gives the probabilities that come out with the labels. At the cap, a survivor that
    would change the label must lead by the log score `steadiness`. Scores may also be those of
    `rank_one`, with a transition of zeros.
    """

    state = ("marginals", "rows", "slots")

    def __init__(
        self,
        transition: Floats,
        start: Floats,
        ahead: int | None,
        marginals: Decoder,
        steadiness: float = 0.0,
    ) -> None:
        size = len(start)
        numbers, pointers = np.empty(0, np.int64), np.empty((0, size), np.int16)
        flags, links = np.empty(0, np.bool_), np.empty((0, 2), np.int64)
        rows = _Rows(numbers, numbers, numbers, flags, pointers, pointers, links)
        self.ahead, self.marginals, self.rows = ahead, marginals, Backlog(**rows._asdict())
        self.cap = _NEVER if ahead is None else ahead
        scores, marks = np.empty((0, size)), np.empty((0, 4), np.int64)
        self.slots: list[Any] = [scores, scores, pointers, marks]
        transition, start = (np.fmax(logs, _BARRED, order="C") for logs in (transition, start))
        forbids, scratch = bool((transition == _BARRED).any()), np.empty((2, size))
        self.model = _Model(transition, start, float(steadiness), forbids, scratch, width(size))

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        self.marginals.push(chain, tick, fresh, scores)  # first, since it refuses bad scores
        self.extend(chain, tick, fresh, scores)

    def extend(
        self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats, beliefs: Floats | None = None
    ) -> None:
        """The path's own share of `push`.

        With log `beliefs` about each row, it is they that choose among survivors at the cap. They
        sum over all paths, so they turn sooner than a survivor, which is one path.
        """
        self.rows.append(tick, chain=chain)
        count = int(chain.max(initial=-1)) + 1
        self.slots = [grown(column, count, -1) for column in self.slots]
        scores = np.ascontiguousarray(scores, np.float64)
        _extend(np.ascontiguousarray(fresh), scores, beliefs, *self._state(), self.cap)

    def pull(self, now: int | None) -> Decoded:
        label, forced = self.commit(now)
        return Decoded(label, self.marginals.pull(now).probabilities, forced)

    def commit(self, now: int | None) -> tuple[Ints, Flags]:
        """The path's own share of `pull`: labels, and which were forced."""
        due = self.rows.due(now, self.ahead)
        latest = int(self.rows["tick"].max(initial=0)) if now is None else now
        _commit_due(*self._state(), due, latest - self.cap)
        return self._take(due)

    def pull_merged(self) -> Decoded:
        """The oldest rows, as far as they have labels. Its `marginals` must have no lag."""
        _commit_merged(*self._state(), int(self.rows["tick"].max(initial=0)) - self.cap)
        oldest = _Slots(*self.slots).marks[:, OLDEST]
        end = self.rows.first + len(self.rows["tick"])
        label, forced = self._take(int(oldest[oldest >= 0].min(initial=end)) - self.rows.first)
        return Decoded(label, self.marginals.take(len(label)), forced)

    def _take(self, count: int) -> tuple[Ints, Flags]:
        taken = self.rows["label"][:count].copy(), self.rows["forced"][:count].copy()
        self.rows.head += count
        return taken

    def _state(self) -> tuple[_Rows, int, _Slots, _Model]:
        rows = _Rows(*(self.rows[name] for name in _Rows._fields))
        return rows, self.rows.first, _Slots(*self.slots), self.model


@lean_kernel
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


@lean_kernel
def _extend(
    fresh: Flags,
    scores: Floats,
    beliefs: Floats | None,
    rows: _Rows,
    first: int,
    slots: _Slots,
    model: _Model,
    cap: int,
) -> None:
    """Take the last rows, which have just been appended. `first` is the number of row 0."""
    labels, marks, scratch = model.labels, slots.marks, model.scratch
    for k in range(len(fresh)):
        row = len(rows.tick) - len(fresh) + k
        slot, tick = rows.chain[row], rows.tick[row]
        begins = fresh[k] or marks[slot, NEWEST] < 0
        while marks[slot, OLDEST] >= 0:  # rows that must not see this one
            late = rows.tick[marks[slot, OLDEST] - first] < tick - cap
            if not (late or begins):
                break
            _commit(rows, first, slots, model, slot, late)

        if begins:
            marks[slot, _LAST] = -1
            store(scratch, 0, load(model.start, 0, labels))
            store(scratch, 1, filled(0.0, labels))
        elif scores.ndim == 3:
            _reach_rank_one(slots.best[slot], scores[k, 1], scratch)
        else:
            _reach(slots.best, slot, model)
        reached = load(scratch, 0, labels) + load(scores, k * (scores.ndim - 1), labels)
        store(slots.best, slot, reached - peak(reached))
        if beliefs is None:
            store(slots.standing, slot, reached - peak(reached))
        else:
            store(slots.standing, slot, load(beliefs, k, labels))
        for j in range(len(labels)):
            rows.origin[row, j] = np.int16(scratch[1, j])
        _compose(rows, first, slots, model, slot, row)


@lean_kernel
def _reach(best: Floats, slot: int, model: _Model) -> None:
    """The best score with which each label is reached, and from which label, as `scratch`."""
    labels = model.labels
    reached, origin = load(model.transition, 0, labels) + best[slot, 0], filled(0.0, labels)
    for i in range(1, len(labels)):
        score = load(model.transition, i, labels) + best[slot, i]
        origin = larger(exceeds(score, reached) * float(i), origin)
        reached = larger(score, reached)
    store(model.scratch, 0, reached)
    store(model.scratch, 1, origin)


@lean_kernel
def _reach_rank_one(best: Floats, gains: Floats, scratch: Floats) -> None:
    """The same, where a label is reached from itself, or else from the best of the others."""
    leader = second = 0
    for i in range(1, len(best)):
        if best[i] > best[leader]:
            leader, second = i, leader
        elif second == leader or best[i] > best[second]:
            second = i
    for j in range(len(best)):
        other, staying = second if j == leader else leader, best[j] + max(gains[j], _BARRED)
        moves = other != j and best[other] > staying
        scratch[0, j], scratch[1, j] = (best[other], other) if moves else (staying, j)


@lean_kernel
def _compose(rows: _Rows, first: int, slots: _Slots, model: _Model, slot: int, row: int) -> None:
    size = len(model.labels)
    if enqueue(slots.marks, rows.links, first, slot, row):
        _flip(rows, first, slots, model, slot)
        return
    for j in range(size):  # this row's suffix is not in use yet, and serves as scratch
        rows.suffix[row, j] = slots.prefix[slot, rows.origin[row, j]]
    for j in range(size):
        slots.prefix[slot, j] = rows.suffix[row, j]


@lean_kernel
def _flip(rows: _Rows, first: int, slots: _Slots, model: _Model, slot: int) -> None:
    """Make the newest row the pivot, now that the oldest is past the last one."""
    marks, size = slots.marks, len(model.labels)
    marks[slot, PIVOT] = marks[slot, NEWEST]
    row, oldest = marks[slot, NEWEST] - first, marks[slot, OLDEST] - first
    for j in range(size):
        slots.prefix[slot, j] = rows.suffix[row, j] = j
    while row > oldest:
        before = row - rows.links[row, BEFORE]
        for j in range(size):
            rows.suffix[before, j] = rows.origin[row, rows.suffix[row, j]]
        row = before
    # A path that could not follow the last label is barred, so that none ever has to.
    if model.forbids:
        _bar(rows, oldest, slots, model, slot)


@lean_kernel
def _bar(rows: _Rows, oldest: int, slots: _Slots, model: _Model, slot: int) -> None:
    last = slots.marks[slot, _LAST]
    for j in range(len(model.labels) if last >= 0 else 0):
        if model.transition[last, rows.suffix[oldest, slots.prefix[slot, j]]] <= _BARRED:
            slots.best[slot, j] = slots.standing[slot, j] = min(slots.best[slot, j], _BARRED)


@lean_kernel
def _merged(rows: _Rows, oldest: int, slots: _Slots, model: _Model, slot: int) -> bool:
    """Whether all survivors have one root."""
    lowest, highest = len(model.labels), -1
    for j in range(len(model.labels)):
        if slots.best[slot, j] > _BARRED / 2:
            root = rows.suffix[oldest, slots.prefix[slot, j]]
            lowest, highest = min(lowest, root), max(highest, root)
    return lowest == highest


@lean_kernel
def _commit(rows: _Rows, first: int, slots: _Slots, model: _Model, slot: int, late: bool) -> None:
    """Give a slot's oldest open row the best survivor's root."""
    marks = slots.marks
    oldest, last = marks[slot, OLDEST] - first, marks[slot, _LAST]
    label, highest = 0, -np.inf
    for j in range(len(model.labels)):
        root = rows.suffix[oldest, slots.prefix[slot, j]]
        score = slots.standing[slot, j] + (model.steadiness if root == last else 0.0)
        label, highest = root if score > highest else label, max(score, highest)
    rows.label[oldest] = marks[slot, _LAST] = label
    rows.forced[oldest] = late and not _merged(rows, oldest, slots, model, slot)

    if dequeue(marks, rows.links, first, slot):
        _flip(rows, first, slots, model, slot)
    elif model.forbids and marks[slot, OLDEST] >= 0:
        _bar(rows, marks[slot, OLDEST] - first, slots, model, slot)


@lean_kernel
def _commit_due(rows: _Rows, first: int, slots: _Slots, model: _Model, due: int, cap: int) -> None:
    """Commit those of the oldest `due` rows that are open. Up to the tick `cap`, they are late."""
    for row in range(due):
        if slots.marks[rows.chain[row], OLDEST] == row + first:
            _commit(rows, first, slots, model, rows.chain[row], rows.tick[row] <= cap)


@lean_kernel
def _commit_merged(rows: _Rows, first: int, slots: _Slots, model: _Model, cap: int) -> None:
    """Commit the rows on which all survivors agree, and those up to the tick `cap`."""
    for slot in range(len(slots.marks)):
        while slots.marks[slot, OLDEST] >= 0:
            oldest = slots.marks[slot, OLDEST] - first
            late = rows.tick[oldest] <= cap
            if not (late or _merged(rows, oldest, slots, model, slot)):
                break
            _commit(rows, first, slots, model, slot, late)
