"""Exact marginals over a sliding window, at a cost a tick that does not depend on its length.

The rows of a chain that still wait for their future form a queue, and the product of their factors
is kept as two stacks that meet at a pivot row. Each row up to the pivot has the product from it to
the pivot (its `suffix`), and the slot has the product of all later rows (its `prefix`). When the
oldest row passes the pivot, the newest becomes the pivot. Nothing is ever divided out, so no error
builds up. The one product is the future of the oldest row and the past of the newest.
"""

from typing import Any, NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, grown
from host.chain import passes
from host.chain.decoder import Decoder, Filter
from host.chain.queues import BEFORE, NEWEST, OLDEST, PIVOT, dequeue, enqueue
from host.chain.simd import Width, filled, load, store, total, width
from host.compiled import lean_kernel


class _Rows(NamedTuple):
    tick: Ints
    chain: Ints
    factors: Floats
    probabilities: Floats  # given the past, and once the row is done, the future too
    suffix: Floats
    links: Ints


class _Slots(NamedTuple):
    marks: Ints
    prefix: Floats


class _Model(NamedTuple):
    transition: Floats
    start: Floats
    identity: Floats
    scratch: Floats
    labels: Width


class FixedLag(Decoder):
    """p(y_t | x_1..t+ahead). A chain may skip ticks."""

    state = (*Decoder.state, "slots")
    centred = False
    ahead: int

    def __init__(self, transition: Floats, start: Floats, ahead: int) -> None:
        size = len(start)
        chain, links = np.empty(0, np.int64), np.empty((0, 2), np.int64)
        factors, products = np.empty((0, size)), np.empty((0, size, size))
        waiting = {"chain": chain, "factors": factors, "suffix": products, "links": links}
        super().__init__(size, ahead, **(waiting if ahead else {}))
        self.slots: list[Any] = [np.empty((0, 3), np.int64), products]
        self.filter = Filter(transition, start)
        potentials = self.filter.transition, self.filter.start
        self.model = _Model(*potentials, np.eye(size), np.empty(size), width(size))

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        factors = passes.evidence(scores)[0]
        past = self.filter.forward(chain, fresh | self.centred, factors.copy()).filtered
        if not self.ahead:
            self.rows.append(tick, probabilities=past)
            return
        self.rows.append(tick, chain=chain, factors=factors, probabilities=past)
        self.slots = [grown(column, len(self.filter.predicted), -1) for column in self.slots]
        _slide(np.ascontiguousarray(fresh), *self._state(), self.ahead, self.centred)

    def _settle(self, due: int) -> None:
        if self.ahead:
            _finish_due(*self._state(), due)

    def _state(self) -> tuple[_Rows, int, _Slots, _Model]:
        rows = _Rows(*(self.rows[name] for name in _Rows._fields))
        return rows, self.rows.first, _Slots(*self.slots), self.model


class Window(FixedLag):
    """p(y_t | x_t-W..t+W), as if that window were the whole chain."""

    centred = True


@lean_kernel
def _slide(
    fresh: Flags, rows: _Rows, first: int, slots: _Slots, model: _Model, ahead: int, centred: bool
) -> None:
    """Take the last rows, which have just been appended. `first` is the number of row 0."""
    labels, marks = model.labels, slots.marks
    for k in range(len(fresh)):
        row = len(rows.tick) - len(fresh) + k
        slot, reach = rows.chain[row], rows.tick[row] - ahead
        while marks[slot, OLDEST] >= 0:  # rows that must not see this one
            if not (fresh[k] or rows.tick[marks[slot, OLDEST] - first] < reach):
                break
            _finish(rows, first, slots, model, slot)

        if enqueue(marks, rows.links, first, slot, row):
            _flip(rows, first, slots, model, slot)
        else:
            _extend(slots.prefix, slot, load(rows.factors, row, labels), model)
        if centred:
            oldest = marks[slot, OLDEST] - first
            past = load(model.start, 0, labels) * load(rows.factors, oldest, labels)
            past = _from_left(past / total(past), rows.suffix, oldest, model)
            past = _from_left(past / total(past), slots.prefix, slot, model)
            store(rows.probabilities, row, past / total(past))


@lean_kernel
def _extend(prefix: Floats, slot: int, factors: Floats, model: _Model) -> None:
    """Multiply a slot's prefix by one more row."""
    labels, mass = model.labels, 0.0
    for i in range(slot * len(labels), (slot + 1) * len(labels)):
        line = _from_left(load(prefix, i, labels), model.transition, 0, model) * factors
        store(prefix, i, line)
        mass += total(line)
    _rescale(prefix, slot, mass, labels)


@lean_kernel
def _flip(rows: _Rows, first: int, slots: _Slots, model: _Model, slot: int) -> None:
    """Make the newest row the pivot."""
    labels, marks = model.labels, slots.marks
    marks[slot, PIVOT] = marks[slot, NEWEST]
    row = marks[slot, NEWEST] - first
    for i in range(len(labels)):
        store(rows.suffix, row * len(labels) + i, load(model.identity, i, labels))
        store(slots.prefix, slot * len(labels) + i, load(model.identity, i, labels))
    while row > marks[slot, OLDEST] - first:
        before, mass = row - rows.links[row, BEFORE], 0.0
        for i in range(len(labels)):
            line = load(model.transition, i, labels) * load(rows.factors, row, labels)
            line = _from_left(line, rows.suffix, row, model)
            store(rows.suffix, before * len(labels) + i, line)
            mass += total(line)
        _rescale(rows.suffix, before, mass, labels)
        row = before


@lean_kernel
def _finish(rows: _Rows, first: int, slots: _Slots, model: _Model, slot: int) -> None:
    """Weigh a slot's oldest row by the future that it has, and let it go."""
    labels, marks = model.labels, slots.marks
    oldest = marks[slot, OLDEST] - first
    future = _from_right(slots.prefix, slot, filled(1.0, labels), model)
    joint = load(rows.probabilities, oldest, labels)
    joint = joint * _from_right(rows.suffix, oldest, future, model)
    store(rows.probabilities, oldest, joint / total(joint))
    if dequeue(marks, rows.links, first, slot):
        _flip(rows, first, slots, model, slot)


@lean_kernel
def _finish_due(rows: _Rows, first: int, slots: _Slots, model: _Model, due: int) -> None:
    for row in range(due):
        if slots.marks[rows.chain[row], OLDEST] == row + first:
            _finish(rows, first, slots, model, rows.chain[row])


@lean_kernel
def _from_left(vector: Floats, matrices: Floats, which: int, model: _Model) -> Floats:
    labels = model.labels
    store(model.scratch, 0, vector)
    product = filled(0.0, labels)
    for i in range(len(labels)):
        product = product + load(matrices, which * len(labels) + i, labels) * model.scratch[i]
    return product


@lean_kernel
def _from_right(matrices: Floats, which: int, vector: Floats, model: _Model) -> Floats:
    labels = model.labels
    for i in range(len(labels)):
        model.scratch[i] = total(load(matrices, which * len(labels) + i, labels) * vector)
    product = load(model.scratch, 0, labels)
    return product / total(product)


@lean_kernel
def _rescale(matrices: Floats, which: int, mass: float, labels: Width) -> None:
    for i in range(which * len(labels), (which + 1) * len(labels)):
        store(matrices, i, load(matrices, i, labels) * (1 / mass))
