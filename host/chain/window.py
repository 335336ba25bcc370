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
from host.chain.bank import Decoder
from host.compiled import kernel

_COUNT, _OLDEST, _NEWEST = range(3)  # of a slot's unbroken run; the last two are row numbers
_BEFORE, _AFTER = range(2)  # how many rows away a row's neighbours in its chain are


class _Rows(NamedTuple):
    tick: Ints
    factors: Floats
    probabilities: Floats  # given the past, and once the row is done, the future too
    suffix: Floats
    links: Ints


class FixedLag(Decoder):
    """p(y_t | x_1..t+ahead). A gap in a chain's ticks ends the look ahead."""

    kept = (*Decoder.kept, "runs", "prefix")
    centred = False
    ahead: int

    def __init__(self, transition: Floats, start: Floats, ahead: int) -> None:
        size = len(start)
        factors, links = np.empty((0, size)), np.empty((0, 2), np.int64)
        self.runs: Ints = np.empty((0, 3), np.int64)
        self.prefix: Floats = np.empty((0, size, size))
        super().__init__(transition, start, ahead, factors=factors, suffix=self.prefix, links=links)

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
                self.filter.transition,
                self.filter.start,
                self.ahead,
                self.centred,
            )

    def _settle(self, now: int | None) -> None:
        if self.ahead:
            now = np.iinfo(np.int64).max if now is None else now
            _close_silent(self._waiting(), self.rows.first, self.runs, self.filter.transition, now)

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
    transition: Floats,
    start: Floats,
    ahead: int,
    centred: bool,
) -> None:
    size = len(start)
    factor, product = np.empty((size, size)), np.empty((size, size))
    near, far = np.empty(size), np.empty(size)
    for k in range(len(chain)):
        run, recent, row = runs[chain[k]], prefix[chain[k]], len(rows.tick) - len(chain) + k
        if run[_COUNT] and (fresh[k] or rows.tick[run[_NEWEST] - first] + 1 < rows.tick[row]):
            _close(rows, first, run, transition)
        rows.links[row, _BEFORE] = row + first - run[_NEWEST]
        age = run[_COUNT]
        run[_COUNT], run[_NEWEST] = age + 1, row + first
        if age == 0:
            run[_OLDEST] = row + first
        if age % ahead == 0:
            _flip(rows, row, min(age, ahead), transition, factor)
            _identity(recent)
        else:
            _factor(transition, rows.factors[row], factor)
            _multiply(recent, factor, product)
            for i in range(size):
                for j in range(size):
                    recent[i, j] = product[i, j]
        oldest = run[_OLDEST] - first
        if centred:
            for j in range(size):
                far[j] = start[j] * rows.factors[oldest, j]
            _normalise(far)
            _from_left(far, rows.suffix[oldest], near)
            _from_left(near, recent, rows.probabilities[row])
        if age >= ahead:
            for j in range(size):
                far[j] = 1.0
            _from_right(recent, far, near)
            _from_right(rows.suffix[oldest], near, far)
            _weigh(rows.probabilities[oldest], far)
            run[_OLDEST] += rows.links[oldest, _AFTER]


@kernel
def _flip(rows: _Rows, row: int, count: int, transition: Floats, factor: Floats) -> None:
    """Give this row, and `count` rows before it, the product of the factors from there to here."""
    _identity(rows.suffix[row])
    for _ in range(count):
        before = row - rows.links[row, _BEFORE]
        rows.links[before, _AFTER] = row - before
        _factor(transition, rows.factors[row], factor)
        _multiply(factor, rows.suffix[row], rows.suffix[before])
        row = before


@kernel
def _close_silent(rows: _Rows, first: int, runs: Ints, transition: Floats, now: int) -> None:
    for slot in range(len(runs)):
        if runs[slot, _COUNT] and rows.tick[runs[slot, _NEWEST] - first] < now:
            _close(rows, first, runs[slot], transition)


@kernel
def _close(rows: _Rows, first: int, run: Ints, transition: Floats) -> None:
    """End a run: its waiting rows make do with the future that they have."""
    future, weighed = np.empty(len(transition)), np.empty(len(transition))
    for j in range(len(future)):
        future[j] = 1.0
    row = run[_NEWEST] - first
    while row > run[_OLDEST] - first:
        for j in range(len(future)):
            weighed[j] = future[j] * rows.factors[row, j]
        _from_right(transition, weighed, future)
        row -= rows.links[row, _BEFORE]
        _weigh(rows.probabilities[row], future)
    run[_COUNT] = 0


@kernel
def _identity(out: Floats) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = i == j


@kernel
def _factor(transition: Floats, factors: Floats, out: Floats) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = transition[i, j] * factors[j]


@kernel
def _multiply(left: Floats, right: Floats, out: Floats) -> None:
    total = 0.0
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = 0.0
        for k in range(len(out)):
            share = left[i, k]
            for j in range(len(out)):
                out[i, j] += share * right[k, j]
        for j in range(len(out)):
            total += out[i, j]
    scale = 1 / total
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] *= scale


@kernel
def _from_left(vector: Floats, matrix: Floats, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = 0.0
        for i in range(len(out)):
            out[j] += vector[i] * matrix[i, j]
    _normalise(out)


@kernel
def _from_right(matrix: Floats, vector: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
        for j in range(len(out)):
            out[i] += matrix[i, j] * vector[j]
    _normalise(out)


@kernel
def _weigh(vector: Floats, weights: Floats) -> None:
    for j in range(len(vector)):
        vector[j] *= weights[j]
    _normalise(vector)


@kernel
def _normalise(vector: Floats) -> None:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j]
    for j in range(len(vector)):
        vector[j] /= total
