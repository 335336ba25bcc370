"""Chains and trained CRFs on plain arrays. They never change, so threads can share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Floats, Ints
from host.chain import losses, passes, rank_one
from host.chain.decoder import Decoded, Decoder
from host.chain.fit import Progress, fit
from host.chain.log_space import LogRun
from host.chain.viterbi import Viterbi, best_paths
from host.chain.window import FixedLag, Window
from host.errors import InputError

MOST_LABELS = 512
_CELLS = 1 << 17  # at a time, since a window keeps a matrix for each row that it holds


class Stream:
    """One sequence, decoded as its rows arrive. Keep it to one thread."""

    def __init__(self, decoder: Decoder | Viterbi, shape: tuple[int, ...]) -> None:
        if decoder.ahead is not None and decoder.ahead < 0:
            raise InputError(f"cannot look {decoder.ahead} rows ahead")
        self._decoder, self._shape = decoder, shape
        self._tick = self._began = 0

    def push(self, scores: ArrayLike) -> Decoded:
        """Take one row or many, and return the next rows that are decided, if any."""
        scores = _checked(np.array(scores, ndmin=len(self._shape) + 1, copy=None), self._shape)
        most = 1 + _CELLS // self._shape[-1] ** 2
        if len(scores) <= most:
            return self._step(scores)
        blocks = np.split(scores, range(most, len(scores), most))
        return Decoded.join([self._step(block) for block in blocks])

    def finish(self) -> Decoded:
        """End the sequence and return its remaining rows. The next row starts another."""
        self._began = self._tick
        return self._decoder.pull(None)

    def _step(self, scores: Floats) -> Decoded:
        tick = np.arange(self._tick, self._tick + len(scores))
        self._decoder.push(np.zeros_like(tick), tick, tick == self._began, scores)
        self._tick += len(scores)
        if isinstance(self._decoder, Viterbi):
            return self._decoder.pull_merged()
        return self._decoder.pull(self._tick - 1)


class Chain:
    """Log scores for moving from label i to label j, and for starting; -inf forbids.

    Methods take log scores [rows, labels]: one sequence, or several end to end with `lengths`.
    """

    def __init__(self, transition: ArrayLike, start: ArrayLike | None = None) -> None:
        self.transition = np.array(transition, np.float64, order="C", ndmin=2)
        size = _checked_size(len(self.transition))
        self.start = np.zeros(size) if start is None else np.array(start, np.float64, ndmin=1)
        _checked(self.start[None], (size,), "the start")
        _shaped(self.transition, (size,), "the transition")
        _checked(self.transition.reshape(1, -1), (size * size,), "the transition")
        self._steep = max(np.ptp(self.transition), np.ptp(self.start)) > passes.STEEPEST

    def marginals(self, scores: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """p(y_t | the whole sequence)."""
        return self._run(scores, lengths).marginals()

    def log_partition(self, scores: ArrayLike, lengths: ArrayLike | None = None) -> float:
        return self._run(scores, lengths).log_partition()

    def viterbi(self, scores: ArrayLike, lengths: ArrayLike | None = None) -> Ints:
        """The most likely sequence of labels."""
        scores = _checked(scores, self.start.shape)
        path = best_paths(scores, _offsets(scores, lengths), self.transition, self.start)
        if path.min(initial=0) < 0:
            raise InputError("no sequence of labels is possible")
        return path

    def fixed_lag(self, ahead: int = 0) -> Stream:
        """Marginals given all the past and `ahead` rows of the future."""
        return Stream(FixedLag(*self._gentle(), ahead), self.start.shape)

    def window(self, half_width: int) -> Stream:
        """Marginals given `half_width` rows on each side."""
        return Stream(Window(*self._gentle(), half_width), self.start.shape)

    def incremental_viterbi(self, cap: int | None = None) -> Stream:
        """The best path, as soon as it is certain, or else forced after `cap` more rows."""
        chain = self.transition, self.start
        return Stream(Viterbi(*chain, cap, FixedLag(*chain, 0)), self.start.shape)

    def _gentle(self) -> tuple[Floats, Floats]:
        if self._steep:
            raise InputError(
                f"streamed marginals need transitions and starts within {passes.STEEPEST:g} of "
                "the largest: give forbidden ones a finite score, such as -100"
            )
        return self.transition, self.start

    def _run(self, scores: ArrayLike, lengths: ArrayLike | None) -> losses.Run | LogRun:
        scores = _checked(scores, self.start.shape)
        kind = LogRun if self._steep else losses.Run
        return kind(scores, _offsets(scores, lengths), self.transition, self.start)


class RankOneChain:
    """A chain that tells only keeping a label from changing it, at O(labels) a step.

    Scores are [rows, 2, labels]: each label's own, and what it gains if it came just before too.
    """

    def __init__(self, labels: int) -> None:
        self._size = _checked_size(labels)
        self._shape = (2, labels)

    def marginals(self, scores: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        scores = _checked(scores, self._shape)
        return rank_one.log_partition(scores, _offsets(scores, lengths))[1][:, 0]

    def viterbi(self, scores: ArrayLike) -> Ints:
        stream = self.incremental_viterbi()
        return np.concatenate([stream.push(scores).label, stream.finish().label])

    def fixed_lag(self, ahead: int = 0) -> Stream:
        return Stream(rank_one.RankOneLag(self._size, ahead), self._shape)

    def window(self, half_width: int) -> Stream:
        return Stream(rank_one.RankOneWindow(self._size, half_width), self._shape)

    def incremental_viterbi(self, cap: int | None = None) -> Stream:
        return Stream(rank_one.viterbi(self._size, cap, 0), self._shape)


@dataclass(frozen=True)
class CRF:
    """A chain whose scores are linear in features."""

    weights: Floats
    bias: Floats
    chain: Chain
    unseen: tuple[int, ...] = ()  # labels that the training data never showed

    @classmethod
    def fit(
        cls,
        features: Sequence[ArrayLike],
        labels: Sequence[ArrayLike],
        n_labels: int | None = None,
        l2: float = 1.0,
        objective: Literal["joint", "live"] = "joint",
        progress: Progress | None = None,
    ) -> "CRF":
        """Train on sequences of features [rows, features] and labels 0.., or -1 for unknown."""
        tables = [np.asarray(table, np.float64) for table in features]
        columns = [np.asarray(column) for column in labels]
        if not tables or [table.shape[:1] for table in tables] != [c.shape for c in columns]:
            raise InputError("give one or more sequences, each with a label for each row")
        shape = tables[0].shape[1:] if tables[0].ndim == 2 else (1,)
        rows = np.vstack([_checked_features(table, shape) for table in tables])
        known = np.concatenate([column for column in columns if len(column)] or [np.array([-1])])
        if known.dtype.kind not in "iu" or known.min() < -1 or known.max() < 0:
            raise InputError("labels must be integers from 0, or -1 for unknown, and not all -1")
        size = _checked_size(int(known.max()) + 1 if n_labels is None else n_labels)
        if known.max() >= size:
            raise InputError(f"label {known.max()} is not one of the {size} labels")
        offsets = _offsets(rows, [len(table) for table in tables])
        found = fit(rows, offsets, known.astype(np.int64), size, l2, objective, progress)
        unseen = tuple(np.setdiff1d(range(size), known).tolist())
        return cls(found.weights, found.bias, Chain(found.transition, found.start), unseen)

    def scores(self, features: ArrayLike) -> Floats:
        """What `chain` and its streams take."""
        scores = _shaped(features, self.weights.shape[:1], "the features") @ self.weights
        scores += self.bias
        return scores

    def predict(self, features: ArrayLike, lengths: ArrayLike | None = None) -> Ints:
        return self.chain.viterbi(self.scores(features), lengths)


def _checked_size(labels: int) -> int:
    if not 1 <= labels <= MOST_LABELS:
        raise InputError(f"a chain has 1 to {MOST_LABELS} labels, not {labels}")
    return labels


def _shaped(rows: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    table = np.ascontiguousarray(rows, np.float64)
    if table.shape[1:] != shape:
        raise InputError(f"{name} must be rows of shape {shape}, not an array of {table.shape}")
    return table


def _checked(rows: ArrayLike, shape: tuple[int, ...], name: str = "the scores") -> Floats:
    table = _shaped(rows, shape, name)
    if not np.isfinite(np.vdot(table, table)):  # by far the quickest way to see that all is finite
        own = table if table.ndim == 2 else table[:, 0]
        bad = ~(table < np.inf).reshape(len(table), -1).all(1) | (own == -np.inf).all(1)
        if bad.any():
            raise InputError(f"row {bad.argmax()} of {name} holds NaN or +inf, or nothing but -inf")
    if table.ndim == 3 and np.abs(table[:, 1]).max(initial=0) > rank_one.MOST_GAIN:
        raise InputError(f"the gain from keeping a label must be within ±{rank_one.MOST_GAIN:g}")
    return table


def _checked_features(rows: Floats, shape: tuple[int, ...]) -> Floats:
    bad = ~np.isfinite(_shaped(rows, shape, "the features")).all(1)
    if bad.any():
        raise InputError(f"row {bad.argmax()} of a sequence's features is not finite")
    return rows


def _offsets(rows: Floats, lengths: ArrayLike | None) -> Ints:
    if lengths is None:
        return np.array([0, len(rows)])
    counts = np.array(lengths, np.int64)
    if counts.ndim != 1 or counts.sum() != len(rows) or counts.min(initial=0) < 0:
        raise InputError(f"the lengths must add up to the {len(rows)} rows")
    return np.concatenate([[0], counts.cumsum()])
