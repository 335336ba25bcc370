"""From a stage's scores to its two labels: the live one at once, and the settled one a lag later.

The live label comes from a forward filter. The settled one comes from a second chain, which is
scored by the innovation: how each live belief differs from what the one before it predicted. So
that chain's own filter is exactly the live belief, and a lag can only add evidence to it. Scores
could not serve, since cues hold trailing means, and each tick repeats most of the last.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, grown
from host.chain.decoder import Backlog, Decoded, Decoder, Filter, Hindsight
from host.chain.viterbi import Viterbi
from host.chain.window import FixedLag, Window
from host.compiled import kernel
from host.recognition.options import Options

_LEAST_SETTLED = 1.8  # steadiness; with a lag, it no longer makes labels late
_FLOOR = 1e-4  # no belief is taken to be surer than this


@dataclass(frozen=True)
class Chains:
    """What a stage has learned of how its labels follow one another."""

    transition: Floats  # of the filter: log scores, [from, to]
    start: Floats
    changes: Floats  # of the settling chain: probabilities, [from, to]
    shares: Floats  # and its start
    preference: Floats  # of each label: its live probability is weighed by this in choosing
    steadiness: float  # how many times likelier a label must be to replace the last
    least_settled: float = _LEAST_SETTLED  # and at least this many, for a settled label

    def __post_init__(self) -> None:
        size = len(self.start)
        parts = self.transition, self.changes, self.start, self.shares, self.preference
        if [part.shape for part in parts] != [(size, size)] * 2 + [(size,)] * 3:
            raise ValueError("the parts of a chain differ in size")
        least = min(part.min() for part in (self.changes, self.shares, self.preference))
        if least <= 0 or self.steadiness < 1:
            raise ValueError("a chain's probabilities or its steadiness are too low")

    @property
    def settled_steadiness(self) -> float:
        return max(self.steadiness, self.least_settled)


class Live(NamedTuple):
    label: Ints
    probabilities: Floats


class Decoding:
    """The running state of many chains. Rows come in tick order, and a slot holds one chain."""

    state = ("filter", "hysteresis", "settling")

    def __init__(self, chains: Chains, options: Options, tick: int) -> None:
        self.chains = chains
        self.filter = Filter(chains.transition, chains.start)
        self.hysteresis = Hysteresis(chains.steadiness)
        self.settling = Settling(chains, options, tick) if options.settles else None

    def push(self, slots: Ints, ticks: Ints, fresh: Flags, scores: Floats) -> Live:
        live = self.filter.step(slots, fresh, scores)
        if self.settling:
            self.settling.push(slots, ticks, fresh, scores, live)
        return Live(self.hysteresis.choose(slots, fresh, live * self.chains.preference), live)

    def pull(self, now: int | None) -> Decoded:
        """The settled labels of the rows that are due at tick `now`, or at the end."""
        assert self.settling
        return self.settling.pull(now)


class Settling:
    state = ("innovation", "decoder", "rows", "hysteresis")

    def __init__(self, chains: Chains, options: Options, tick: int) -> None:
        self.preference, ahead = chains.preference, options.ahead(tick)
        # A centred window forgets the past, so it needs whole scores and not just what is new.
        self.centred = options.window is not None
        chain = np.log(chains.changes), np.log(chains.shares)
        marginals: Decoder
        if ahead is None:
            marginals = Hindsight(*chain)
        elif self.centred:
            marginals = Window(chains.transition, chains.start, ahead)
        else:
            marginals = FixedLag(*chain, ahead)
        self.decoder: Decoder | Viterbi = marginals
        if options.decoder == "viterbi":
            # To leave a label and come back costs the path what hysteresis would ask.
            steadiness = np.log(chains.settled_steadiness)
            steadier = chain[0] + steadiness / 2 * np.eye(len(chains.shares))
            self.decoder = Viterbi(steadier, chain[1], ahead, marginals, steadiness)
        self.innovation = Innovation(chains.changes, chains.shares)
        numbers = np.empty(0, np.int64)
        self.rows = Backlog(tick=numbers, slot=numbers, fresh=np.empty(0, np.bool_))
        self.hysteresis = Hysteresis(chains.settled_steadiness)

    def push(self, slots: Ints, ticks: Ints, fresh: Flags, scores: Floats, live: Floats) -> None:
        new = self.innovation.step(slots, fresh, live)
        if isinstance(self.decoder, Viterbi):
            self.decoder.marginals.push(slots, ticks, fresh, scores if self.centred else new)
            self.decoder.extend(slots, ticks, fresh, new, np.log(live * self.preference + _FLOOR))
        else:
            self.decoder.push(slots, ticks, fresh, scores if self.centred else new)
            self.rows.append(ticks, slot=slots, fresh=fresh)

    def pull(self, now: int | None) -> Decoded:
        decoded = self.decoder.pull(now)
        if isinstance(self.decoder, Viterbi):
            return decoded
        slots, fresh = self.rows["slot"][: len(decoded)], self.rows["fresh"][: len(decoded)]
        self.rows.head += len(decoded)
        label = self.hysteresis.choose(slots, fresh, decoded.probabilities)
        return Decoded(label, decoded.probabilities, decoded.forced)


class Innovation:
    """The log scores under which a chain's filter gives the beliefs that it is shown."""

    state = ("predicted",)

    def __init__(self, changes: Floats, shares: Floats) -> None:
        self.changes, self.shares = changes, shares
        self.predicted = np.empty((0, len(shares)))

    def step(self, slots: Ints, fresh: Flags, beliefs: Floats) -> Floats:
        self.predicted = grown(self.predicted, int(slots.max(initial=-1)) + 1, 1.0)
        ratios = np.empty_like(beliefs)
        _innovate(slots, fresh, beliefs, self.changes, self.shares, self.predicted, ratios)
        return np.log(ratios, out=ratios)


class Hysteresis:
    """Labels that do not flicker: one is kept until another is likelier by a factor."""

    state = ("held",)

    def __init__(self, factor: float) -> None:
        self.factor = factor
        self.held = np.zeros(0, np.int64)

    def choose(self, slots: Ints, fresh: Flags, weights: Floats) -> Ints:
        self.held = grown(self.held, int(slots.max(initial=-1)) + 1)
        labels = np.empty(len(slots), np.int64)
        _choose(slots, fresh, weights, self.factor, self.held, labels)
        return labels


@kernel
def _innovate(
    slots: Ints,
    fresh: Flags,
    beliefs: Floats,
    changes: Floats,
    shares: Floats,
    predicted: Floats,
    ratios: Floats,
) -> None:
    for row in range(len(slots)):
        slot = slots[row]
        for j in range(len(shares)):
            prior = shares[j] if fresh[row] else predicted[slot, j]
            ratios[row, j], predicted[slot, j] = (beliefs[row, j] + _FLOOR) / prior, 0.0
        for i in range(len(shares)):
            for j in range(len(shares)):
                predicted[slot, j] += (beliefs[row, i] + _FLOOR) * changes[i, j]


@kernel
def _choose(
    slots: Ints, fresh: Flags, weights: Floats, factor: float, held: Ints, labels: Ints
) -> None:
    for row in range(len(slots)):
        best, last = 0, held[slots[row]]
        for label in range(weights.shape[1]):
            if weights[row, label] > weights[row, best]:
                best = label
        if not fresh[row] and weights[row, last] * factor >= weights[row, best]:
            best = last
        labels[row] = held[slots[row]] = best
