"""Chains whose factors are a diagonal plus rank one, so that a step costs O(labels).

`scores[t, 0, j]` is the log score of label j whatever came before, and `scores[t, 1, j]` is added
if j came before as well. The decoders have the interface of `decoder`.
"""

from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, grown
from host.chain import passes
from host.chain.decoder import Decoder
from host.chain.losses import first_rows
from host.chain.queues import AFTER, BEFORE
from host.chain.simd import Width, above, filled, larger, load, peak, store, total, width
from host.chain.viterbi import Viterbi
from host.compiled import kernel

MOST_GAIN = passes.STEEPEST / 2  # what keeping a label can gain or lose; more counts as this


class _Rows(NamedTuple):
    tick: Ints
    factors: Floats
    probabilities: Floats  # given the past, and once the row is done, the future too
    links: Ints  # as in `queues`, with 0 for no neighbour


def factors_of(scores: Floats) -> tuple[Floats, Floats]:
    """Scores as factors, and the log of what was taken out of each row."""
    return passes.lowered_by(_lower, scores)


class RankOneFilter:
    """p(y_t | x_1..t)."""

    state = ("filtered",)

    def __init__(self, size: int) -> None:
        self.filtered: Floats = np.empty((0, size))

    def step(self, chain: Ints, fresh: Flags, scores: Floats) -> Floats:
        return self.forward(chain, fresh, factors_of(scores)[0])[0]

    def forward(self, chain: Ints, fresh: Flags, factors: Floats) -> tuple[Floats, Floats]:
        """The filtered probabilities, and what each row was divided by."""
        size = self.filtered.shape[1]
        self.filtered = grown(self.filtered, chain.max(initial=-1) + 1, 1 / size)
        filtered, totals = np.empty((len(chain), size)), np.empty(len(chain))
        chain, fresh = np.ascontiguousarray(chain), np.ascontiguousarray(fresh)
        _forward(chain, fresh, factors, self.filtered, filtered, totals, width(size))
        return filtered, totals


class RankOneLag(Decoder):
    """p(y_t | x_1..t+ahead), or with None, given the whole chain. A row costs O(ahead)."""

    state = (*Decoder.state, "newest")
    centred = False

    def __init__(self, size: int, ahead: int | None) -> None:
        factors, links = np.empty((0, 2, size)), np.empty((0, 2), np.int64)
        super().__init__(size, ahead, factors=factors, links=links)
        self.filter = RankOneFilter(size)
        self.labels = width(size)
        self.newest: Ints = np.empty(0, np.int64)  # row numbers

    def push(self, chain: Ints, tick: Ints, fresh: Flags, scores: Floats) -> None:
        factors = factors_of(scores)[0]
        chain, fresh = np.ascontiguousarray(chain), np.ascontiguousarray(fresh)
        self.newest = grown(self.newest, chain.max(initial=-1) + 1, -1)
        self.rows.append(tick, factors=factors)
        rows = self._waiting()
        _link(chain, fresh, rows.links, self.rows.first, self.newest)
        if self.centred:
            _look_back(rows, len(chain), self.ahead or 0, self.labels)
        elif len(chain):
            rows.probabilities[-len(chain) :] = self.filter.forward(chain, fresh, factors)[0]

    def _settle(self, due: int) -> None:
        if self.ahead:
            _look_ahead(self._waiting(), due, self.ahead, self.labels)
        elif self.ahead is None and due:
            _smooth(self._waiting(), np.empty_like(self.rows["probabilities"]), self.labels)

    def _waiting(self) -> _Rows:
        return _Rows(*(self.rows[name] for name in _Rows._fields))


class RankOneWindow(RankOneLag):
    """p(y_t | x_t-W..t+W), as if that window were the whole chain."""

    centred = True


def viterbi(size: int, cap: int | None, ahead: int | None) -> Viterbi:
    """The best path, with marginals that look so far ahead."""
    return Viterbi(np.zeros((size, size)), np.zeros(size), cap, RankOneLag(size, ahead))


def log_partition(scores: Floats, offsets: Ints) -> tuple[float, Floats]:
    """log Z, and its derivatives: the probability of each label, and of keeping it."""
    factors, peaks = factors_of(scores)
    chain, fresh, size = np.zeros(len(scores), np.int64), first_rows(offsets), scores.shape[2]
    marginals, totals = RankOneFilter(size).forward(chain, fresh, factors)
    links = np.column_stack([~fresh, ~np.roll(fresh, -1)]).astype(np.int64)
    kept = np.zeros_like(marginals)
    _smooth(_Rows(chain, factors, marginals, links), kept, width(size))
    return float(np.log(totals).sum() + peaks.sum()), np.stack([marginals, kept], 1)


def loss(scores: Floats, offsets: Ints, allowed: Flags) -> tuple[float, Floats]:
    """-log of the probability that every row takes an `allowed` label, and its derivatives."""
    held = scores.copy()
    held[:, 0][~allowed] = -np.inf
    (free_value, free), (held_value, held) = (log_partition(s, offsets) for s in (scores, held))
    return free_value - held_value, free - held


@kernel
def _lower(scores: Floats, lowered: Floats, peaks: Floats, labels: Width) -> int:
    for t in range(len(scores)):
        row, stay = load(scores, 2 * t, labels), load(scores, 2 * t + 1, labels)
        peaks[t] = highest = peak(row)
        store(lowered, 2 * t, row - highest)
        capped = larger(stay * -1.0, -MOST_GAIN) * -1.0
        store(lowered, 2 * t + 1, larger(capped, -MOST_GAIN))
        if np.isnan(total(row - highest) + total(stay)):
            return t
    return -1


@kernel
def _cross(weights: Floats, factors: Floats, row: int, labels: Width) -> Floats:
    """Carry weights, as shares, over a row's transition, which is the same in both directions."""
    keep = load(factors, 2 * row + 1, labels)
    if peak(keep * -1.0) < -1e-3:
        return weights * (keep - 1.0) * (1 / total(weights)) + 1.0
    # That subtraction would lose digits here, so a share of more than half is summed apart.
    shares = _shares(weights)
    major = above(shares, 0.5)
    minor = shares - major
    return shares * keep - (minor - total(minor)) - (major - total(major))


@kernel
def _shares(values: Floats) -> Floats:
    return values * (1 / total(values))


@kernel
def _forward(
    chain: Ints,
    fresh: Flags,
    factors: Floats,
    state: Floats,
    filtered: Floats,
    totals: Floats,
    labels: Width,
) -> None:
    for t in range(len(chain)):
        joint = load(factors, 2 * t, labels)
        if not fresh[t]:
            joint = joint * _cross(load(state, chain[t], labels), factors, t, labels)
        totals[t] = total(joint)
        store(filtered, t, _shares(joint))
        store(state, chain[t], _shares(joint))


@kernel
def _link(chain: Ints, fresh: Flags, links: Ints, first: int, newest: Ints) -> None:
    for k in range(len(chain)):
        row, before = len(links) - len(chain) + k, newest[chain[k]] - first
        links[row, BEFORE] = links[row, AFTER] = 0
        if before >= 0 and not fresh[k]:
            links[row, BEFORE] = links[before, AFTER] = row - before
        newest[chain[k]] = row + first


@kernel
def _look_back(rows: _Rows, count: int, reach: int, labels: Width) -> None:
    tick, factors, probabilities, links = rows
    for row in range(len(tick) - count, len(tick)):
        at = row
        while 0 < links[at, BEFORE] <= at and tick[at - links[at, BEFORE]] >= tick[row] - reach:
            at -= links[at, BEFORE]
        past = load(factors, 2 * at, labels)
        while at < row:
            at += links[at, AFTER]
            past = _cross(past, factors, at, labels) * load(factors, 2 * at, labels)
        store(probabilities, row, _shares(past))


@kernel
def _look_ahead(rows: _Rows, count: int, reach: int, labels: Width) -> None:
    tick, factors, probabilities, links = rows
    for row in range(count):
        at = row
        while links[at, AFTER] and tick[at + links[at, AFTER]] <= tick[row] + reach:
            at += links[at, AFTER]
        future = filled(1.0, labels)
        while at > row:
            future = _cross(future * load(factors, 2 * at, labels), factors, at, labels)
            at -= links[at, BEFORE]
        store(probabilities, row, _shares(load(probabilities, row, labels) * future))


@kernel
def _smooth(rows: _Rows, kept: Floats, labels: Width) -> None:
    """Turn filtered probabilities into marginals, and give those of keeping each label."""
    _, factors, probabilities, links = rows
    for row in range(len(links) - 1, -1, -1):
        if links[row, AFTER]:
            after, filtered = row + links[row, AFTER], load(probabilities, row, labels)
            ratio = load(probabilities, after, labels) / _cross(filtered, factors, after, labels)
            store(kept, after, filtered * load(factors, 2 * after + 1, labels) * ratio)
            marginal = filtered * _cross(ratio, factors, after, labels)
            store(probabilities, row, _shares(marginal))
