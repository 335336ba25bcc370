"""Exact marginals over a sliding window, at a cost a tick that does not depend on its length.

The product of the last W factors is kept as two stacks. Every W rows, each waiting row is given the
product of the factors from it up to that point (its `suffix`), and the product of those that come
later (the slot's `prefix`) starts afresh. Nothing is ever divided out, so no error builds up. The
one product is the future of the row W ticks ago and the past of the newest row.
"""

from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, grown
from host.chain import passes
from host.chain.decoder import Decoder, Filter
from host.chain.simd import Width, filled, load, store, total, width
from host.compiled import kernel

_COUNT, _OLDEST, _NEWEST = range(3)  # of a slot's unbroken run; the last two are row numbers
_BEFORE, _AFTER = range(2)  # how many rows away a row's neighbours in its chain are


class _Rows(NamedTuple):
    tick: Ints
    factors: Floats
    probabilities: Floats  # given the past, and once the row is done, the future too
    suffix: Floats
    links: Ints


class _Model(NamedTuple):
    transition: Floats
    start: Floats
    identity: Floats
    scratch: Floats
    labels: Width


class FixedLag(Decoder):
    """p(y_t | x_1..t+ahead). A gap in a chain's ticks ends the look ahead."""

    state = (*Decoder.state, "runs", "prefix")
    centred = False
    ahead: int

    def __init__(self, transition: Floats, start: Floats, ahead: int) -> None:
        size = len(start)
        factors, links = np.empty((0, size)), np.empty((0, 2), np.int64)
        self.runs: Ints = np.empty((0, 3), np.int64)
        self.prefix: Floats = np.empty((0, size, size))
        super().__init__(size, ahead, factors=factors, suffix=self.prefix, links=links)
        self.filter = Filter(transition, start)

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        factors = passes.evidence(scores)[0]
        past = self.filter.forward(chain, fresh | self.centred, factors.copy()).filtered
        self.rows.append(tick, factors=factors, probabilities=past)
        if self.ahead:
            self.runs = grown(self.runs, len(self.filter.predicted))
            self.prefix = grown(self.prefix, len(self.filter.predicted))
            _slide(
                np.ascontiguousarray(chain),
                np.ascontiguousarray(fresh),
                self._waiting(),
                self.rows.first,
                self.runs,
                self.prefix,
                self._model(),
                self.ahead,
                self.centred,
            )

    def _settle(self, now: int | None, due: int) -> None:
        if self.ahead:
            now = np.iinfo(np.int64).max if now is None else now
            _close_silent(self._waiting(), self.rows.first, self.runs, self._model(), now)

    def _model(self) -> _Model:
        transition, start = self.filter.transition, self.filter.start
        identity, scratch = np.eye(len(start)), np.empty_like(start)
        return _Model(transition, start, identity, scratch, width(len(start)))

    def _waiting(self) -> _Rows:
        return _Rows(*(self.rows[name] for name in _Rows._fields))


class Window(FixedLag):
    """p(y_t | x_t-W..t+W), as if that window were the whole chain. A gap ends it on both sides."""

    centred = True


@kernel
def _slide(
    chain: Ints,
    fresh: Flags,
    rows: _Rows,
    first: int,
    runs: Ints,
    prefix: Floats,
    model: _Model,
    ahead: int,
    centred: bool,
) -> None:
    labels = model.labels
    for k in range(len(chain)):
        slot, row = chain[k], len(rows.tick) - len(chain) + k
        newest = runs[slot, _NEWEST] - first
        if runs[slot, _COUNT] and (fresh[k] or rows.tick[newest] + 1 < rows.tick[row]):
            _close(rows, first, runs, slot, model)
        age = runs[slot, _COUNT]
        runs[slot, _COUNT], runs[slot, _NEWEST] = age + 1, row + first
        rows.links[row, _BEFORE] = row - newest
        if age == 0:
            runs[slot, _OLDEST] = row + first
        flips = age % ahead == 0
        if flips:
            _flip(rows, row, min(age, ahead), model)
        _extend(prefix, slot, load(rows.factors, row, labels), flips, model)
        oldest = runs[slot, _OLDEST] - first
        if centred:
            past = load(model.start, 0, labels) * load(rows.factors, oldest, labels)
            past = _from_left(past / total(past), rows.suffix, oldest, model)
            past = _from_left(past / total(past), prefix, slot, model)
            store(rows.probabilities, row, past / total(past))
        if age >= ahead:
            future = _from_right(prefix, slot, filled(1.0, labels), model)
            _weigh(rows, oldest, _from_right(rows.suffix, oldest, future, model), labels)
            runs[slot, _OLDEST] += rows.links[oldest, _AFTER]


@kernel
def _extend(prefix: Floats, slot: int, factors: Floats, afresh: bool, model: _Model) -> None:
    """Multiply a slot's prefix by one more factor, or make it the identity."""
    labels, mass = model.labels, 0.0
    for i in range(len(labels)):
        line = load(model.identity, i, labels)
        if not afresh:
            line = load(prefix, slot * len(labels) + i, labels)
            line = _from_left(line, model.transition, 0, model) * factors
        store(prefix, slot * len(labels) + i, line)
        mass += total(line)
    _rescale(prefix, slot, mass, labels)


@kernel
def _flip(rows: _Rows, row: int, count: int, model: _Model) -> None:
    """Give this row, and `count` rows before it, the product of the factors from there to here."""
    labels = model.labels
    for i in range(len(labels)):
        store(rows.suffix, row * len(labels) + i, load(model.identity, i, labels))
    for _ in range(count):
        before, mass = row - rows.links[row, _BEFORE], 0.0
        for i in range(len(labels)):
            line = load(model.transition, i, labels) * load(rows.factors, row, labels)
            line = _from_left(line, rows.suffix, row, model)
            store(rows.suffix, before * len(labels) + i, line)
            mass += total(line)
        _rescale(rows.suffix, before, mass, labels)
        rows.links[before, _AFTER], row = row - before, before


@kernel
def _close_silent(rows: _Rows, first: int, runs: Ints, model: _Model, now: int) -> None:
    for slot in range(len(runs)):
        if runs[slot, _COUNT] and rows.tick[runs[slot, _NEWEST] - first] < now:
            _close(rows, first, runs, slot, model)


@kernel
def _close(rows: _Rows, first: int, runs: Ints, slot: int, model: _Model) -> None:
    """End a run: its waiting rows make do with the future that they have."""
    row = runs[slot, _NEWEST] - first
    future = filled(1.0, model.labels)
    while row > runs[slot, _OLDEST] - first:
        future = future * load(rows.factors, row, model.labels)
        future = _from_right(model.transition, 0, future, model)
        row -= rows.links[row, _BEFORE]
        _weigh(rows, row, future, model.labels)
    runs[slot, _COUNT] = 0


@kernel
def _from_left(vector: Floats, matrices: Floats, which: int, model: _Model) -> Floats:
    labels = model.labels
    store(model.scratch, 0, vector)
    product = filled(0.0, labels)
    for i in range(len(labels)):
        product = product + load(matrices, which * len(labels) + i, labels) * model.scratch[i]
    return product


@kernel
def _from_right(matrices: Floats, which: int, vector: Floats, model: _Model) -> Floats:
    labels = model.labels
    for i in range(len(labels)):
        model.scratch[i] = total(load(matrices, which * len(labels) + i, labels) * vector)
    product = load(model.scratch, 0, labels)
    return product / total(product)


@kernel
def _rescale(matrices: Floats, which: int, mass: float, labels: Width) -> None:
    for i in range(which * len(labels), (which + 1) * len(labels)):
        store(matrices, i, load(matrices, i, labels) * (1 / mass))


@kernel
def _weigh(rows: _Rows, row: int, future: Floats, labels: Width) -> None:
    joint = load(rows.probabilities, row, labels) * future
    store(rows.probabilities, row, joint / total(joint))
