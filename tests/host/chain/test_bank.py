import numpy as np
import pytest

from host import snapshot
from host.chain.decoder import Decoded, Filter, Hindsight
from host.chain.rank_one import RankOneLag, RankOneWindow
from host.chain.viterbi import RankOneViterbi, Viterbi
from host.chain.window import FixedLag, Window
from host.errors import InputError

DECODERS = {
    "no lag": lambda *model: FixedLag(*model, 0),
    "lag": lambda *model: FixedLag(*model, 3),
    "window": lambda *model: Window(*model, 2),
    "hindsight": Hindsight,
    "viterbi": lambda *model: Viterbi(*model, 2),
    "uncapped viterbi": lambda *model: Viterbi(*model, None),
    "rank one lag": lambda *_: RankOneLag(3, 3),
    "rank one window": lambda *_: RankOneWindow(3, 2),
    "rank one hindsight": lambda *_: RankOneLag(3, None),
    "rank one viterbi": lambda *_: RankOneViterbi(3, 2),
}
each_decoder = pytest.mark.parametrize("make", DECODERS.values(), ids=DECODERS)


class Feed:
    """Three slots whose chains skip ticks, and are replaced after at most `longest` rows."""

    def __init__(self, seed, size=3, scale=1.0, ticks=30, longest=7):
        rng = np.random.default_rng(seed)
        steep = min(scale, 50)
        self.model = rng.uniform(-2, 2, (size, size)) * steep, rng.uniform(-2, 2, size) * steep
        self.tick, self.chain = np.nonzero(rng.random((ticks, 3)) < 0.85)
        self.scores = rng.normal(size=(len(self.tick), size)) * scale
        self.chains = []
        for slot in range(3):
            rows = np.flatnonzero(self.chain == slot)
            cuts = np.cumsum(rng.integers(1, longest + 1, len(rows)))
            self.chains += np.split(rows, cuts[cuts < len(rows)])
        self.fresh = np.isin(np.arange(len(self.tick)), [rows[0] for rows in self.chains])

    def push(self, decoder, rows):
        scores = self.scores[rows]
        if isinstance(decoder, RankOneLag | RankOneViterbi):
            scores = np.stack([scores, 2 - scores], 1)
        decoder.push(self.chain[rows], self.tick[rows], self.fresh[rows], scores)

    def decode(self, decoder):
        self.push(decoder, slice(None))
        return decoder.pull(None)

    def reach(self, rows, at, step, limit):
        """How far a chain goes from a row in one direction, with no gap."""
        end = at
        while abs(end - at) < limit and 0 <= end + step < len(rows):
            if self.tick[rows[end + step]] != self.tick[rows[end]] + step:
                break
            end += step
        return end


def assert_same(one, other):
    for name in vars(one):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize(("size", "scale"), [(1, 1), (3, 1e-9), (3, 1), (3, 1000)])
@pytest.mark.parametrize("ahead", [0, 1, 2, 3, 50])
@pytest.mark.parametrize("kind", [FixedLag, Window])
def test_windows_equal_enumeration(enumerated, kind, ahead, size, scale):
    feed = Feed(ahead, size, scale)
    found = feed.decode(kind(*feed.model, ahead)).probabilities
    for rows in feed.chains:
        for at, row in enumerate(rows):
            low = feed.reach(rows, at, -1, ahead) if kind is Window else 0
            seen = rows[low : feed.reach(rows, at, 1, ahead) + 1]
            expected = enumerated(feed.scores[seen], *feed.model).marginals[at - low]
            np.testing.assert_allclose(found[row], expected, atol=1e-10)


@pytest.mark.parametrize(("size", "scale"), [(1, 1), (3, 1), (3, 1000)])
def test_hindsight_and_uncapped_viterbi_equal_enumeration(enumerated, size, scale):
    feed = Feed(0, size, scale)
    smoothed, best = feed.decode(Hindsight(*feed.model)), feed.decode(Viterbi(*feed.model, None))
    assert not best.forced.any()
    for rows in feed.chains:
        paths = enumerated(feed.scores[rows], *feed.model)
        np.testing.assert_allclose(smoothed.probabilities[rows], paths.marginals, atol=1e-10)
        np.testing.assert_array_equal(best.label[rows], paths.best)


def capped_by_hand(ticks, scores, transition, start, cap):
    """Keep every survivor whole, and force each row as it falls due."""
    paths = [(start[j] + scores[0, j], [j]) for j in range(len(start))]
    forced = []
    for at, due in enumerate([*(ticks[1:] - 1), np.inf]):
        while len(forced) <= at and ticks[len(forced)] + cap <= min(due, ticks[-1]):
            row = len(forced)
            agreeing = [path for path in paths if path[1][row] == max(paths)[1][row]]
            forced.append(len(agreeing) < len(paths))
            paths = agreeing
        if at + 1 < len(ticks):
            paths = [
                max((total + transition[path[-1], j] + score, [*path, j]) for total, path in paths)
                for j, score in enumerate(scores[at + 1])
            ]
    return max(paths)[1], forced


@pytest.mark.parametrize("cap", [0, 1, 2, 5])
def test_capped_viterbi_equals_keeping_whole_paths(cap):
    feed = Feed(cap, scale=0.5, ticks=100, longest=40)
    feed.model = 1.5 * np.eye(3) + feed.model[0] / 4, feed.model[1]
    found = feed.decode(Viterbi(*feed.model, cap))
    assert found.forced.any()
    for rows in feed.chains:
        labels, forced = capped_by_hand(feed.tick[rows], feed.scores[rows], *feed.model, cap)
        assert found.label[rows].tolist() == labels
        assert found.forced[rows][: len(forced)].tolist() == forced


@each_decoder
@pytest.mark.parametrize("block", [1, 7])
def test_blocks_and_snapshots_change_no_bit(make, block):
    feed = Feed(3, ticks=200, longest=60)
    decoder, parts = make(*feed.model), []
    for low in range(0, 200, block):
        now = min(low + block, 200) - 1
        feed.push(decoder, (feed.tick >= low) & (feed.tick <= now))
        parts.append(decoder.pull(now))
        due = 0 if decoder.ahead is None else (feed.tick <= now - decoder.ahead).sum()
        assert sum(map(len, parts)) == due
        saved, decoder = snapshot.save(decoder), make(*feed.model)
        snapshot.restore(decoder, saved)
    assert_same(Decoded.join([*parts, decoder.pull(None)]), feed.decode(make(*feed.model)))


@pytest.mark.parametrize(
    "name", ["no lag", "lag", "window", "viterbi", "rank one lag", "rank one window"]
)
def test_no_row_depends_on_a_tick_past_its_lag(name):
    feed = Feed(4, ticks=100, longest=60)
    decoder = DECODERS[name](*feed.model)
    one = feed.decode(decoder)
    feed.scores[feed.tick > 50] *= -5
    other = feed.decode(DECODERS[name](*feed.model))
    settled = feed.tick <= 50 - decoder.ahead
    assert_same(one[settled], other[settled])
    assert (one.label != other.label).any()


@each_decoder
def test_a_nan_is_refused_and_leaves_the_decoder_as_it_was(make):
    feed = Feed(5)
    decoder = make(*feed.model)
    feed.push(decoder, slice(20))
    spoilt = Feed(5)
    spoilt.scores[21, 1] = np.nan
    with pytest.raises(InputError, match="row 1 of the scores holds NaN"):
        spoilt.push(decoder, slice(20, 30))
    feed.push(decoder, slice(20, None))
    assert_same(decoder.pull(None), feed.decode(make(*feed.model)))


@each_decoder
def test_blocks_may_be_empty(make):
    feed = Feed(7)
    decoder = make(*feed.model)
    feed.push(decoder, slice(0))
    assert len(decoder.pull(-1)) == len(decoder.pull(None)) == 0
    feed.push(decoder, slice(None))
    feed.push(decoder, slice(0))
    assert_same(decoder.pull(None), feed.decode(make(*feed.model)))


def test_the_filter_is_the_decoder_with_no_lag():
    feed = Feed(6)
    filtered = Filter(*feed.model).step(feed.chain, feed.fresh, feed.scores)
    np.testing.assert_array_equal(filtered, feed.decode(FixedLag(*feed.model, 0)).probabilities)
