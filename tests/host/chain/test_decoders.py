import numpy as np
import pytest

from host import snapshot
from host.chain.decoder import Decoded, Filter, Hindsight
from host.chain.rank_one import RankOneLag, RankOneWindow, viterbi
from host.chain.viterbi import Viterbi
from host.chain.window import FixedLag, Window
from host.errors import InputError


def capped(transition, start, cap, steadiness=0.0):
    window = Hindsight(transition, start) if cap is None else FixedLag(transition, start, cap)
    return Viterbi(transition, start, cap, window, steadiness)


DECODERS = {
    "no lag": lambda *model: FixedLag(*model, 0),
    "lag": lambda *model: FixedLag(*model, 3),
    "window": lambda *model: Window(*model, 2),
    "hindsight": Hindsight,
    "viterbi": lambda *model: capped(*model, 2),
    "uncapped viterbi": lambda *model: capped(*model, None),
    "rank one lag": lambda *_: RankOneLag(3, 3),
    "rank one window": lambda *_: RankOneWindow(3, 2),
    "rank one hindsight": lambda *_: RankOneLag(3, None),
    "rank one viterbi": lambda *_: viterbi(3, 2, 2),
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
        if isinstance(getattr(decoder, "marginals", decoder), RankOneLag):
            scores = np.stack([scores, 2 - scores], 1)
        decoder.push(self.chain[rows], self.tick[rows], self.fresh[rows], scores)

    def decode(self, decoder):
        self.push(decoder, slice(None))
        return decoder.pull(None)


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
            offset = feed.tick[rows] - feed.tick[row]
            low = np.argmax(offset >= -ahead) if kind is Window else 0
            seen = rows[low : np.count_nonzero(offset <= ahead)]
            expected = enumerated(feed.scores[seen], *feed.model).marginals[at - low]
            np.testing.assert_allclose(found[row], expected, atol=1e-10)


@pytest.mark.parametrize(("size", "scale"), [(1, 1), (3, 1), (3, 1000)])
def test_hindsight_and_uncapped_viterbi_equal_enumeration(enumerated, size, scale):
    feed = Feed(0, size, scale)
    smoothed, best = feed.decode(Hindsight(*feed.model)), feed.decode(capped(*feed.model, None))
    assert not best.forced.any()
    for rows in feed.chains:
        paths = enumerated(feed.scores[rows], *feed.model)
        np.testing.assert_allclose(smoothed.probabilities[rows], paths.marginals, atol=1e-10)
        np.testing.assert_array_equal(best.label[rows], paths.best)


def capped_by_hand(ticks, scores, transition, start, cap, steadiness):
    """Keep every survivor whole, and force each row as it falls due."""
    paths = [(start[j] + scores[0, j], [j]) for j in range(len(start))]
    labels, forced = [], []
    for at, due in enumerate([*(ticks[1:] - 1), np.inf]):
        while len(forced) <= at and ticks[len(forced)] + cap <= min(due, ticks[-1]):
            row = len(forced)
            roots = [
                (total + steadiness * (p[row : row + 1] == labels[-1:]), p[row])
                for total, p in paths
            ]
            labels.append(max(roots)[1])
            forced.append(len({root for _, root in roots}) > 1)
        if at + 1 < len(ticks):
            paths = [
                max((total + transition[path[-1], j] + score, [*path, j]) for total, path in paths)
                for j, score in enumerate(scores[at + 1])
            ]
    return labels + max(paths)[1][len(labels) :], forced


@pytest.mark.parametrize("cap", [0, 1, 2, 5])
@pytest.mark.parametrize("steadiness", [0.0, 0.7])
def test_capped_viterbi_equals_keeping_whole_paths(cap, steadiness):
    feed = Feed(cap, scale=0.5, ticks=100, longest=40)
    feed.model = 1.5 * np.eye(3) + feed.model[0] / 4, feed.model[1]
    found = feed.decode(capped(*feed.model, cap, steadiness))
    assert found.forced.any()
    for rows in feed.chains:
        labels, forced = capped_by_hand(
            feed.tick[rows], feed.scores[rows], *feed.model, cap, steadiness
        )
        known = len(forced) if steadiness else len(rows)
        assert found.label[rows][:known].tolist() == labels[:known]
        assert found.forced[rows][: len(forced)].tolist() == forced


@pytest.mark.parametrize("forbidden", [-40.0, -np.inf])
@pytest.mark.parametrize("cap", [0, 1, 3])
def test_a_short_cap_does_not_freeze_a_sticky_chain(cap, forbidden):
    transition = 8.0 * np.eye(3)
    transition[0, 2] = forbidden
    truth = np.repeat([0, 1, 2, 0], 40)
    decoder, tick = capped(transition, np.zeros(3), cap), np.arange(len(truth))
    decoder.push(0 * tick, tick, tick == 0, np.eye(3)[truth])
    assert decoder.pull(None).label[20::40].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize("cap", [0, 1, 2, 5])
@pytest.mark.parametrize("seed", range(5))
def test_a_capped_path_takes_no_forbidden_transition(cap, seed):
    feed = Feed(seed, size=4, ticks=200, longest=80)
    transition = np.where(np.eye(4) + np.roll(np.eye(4), 1, axis=1), 2 * np.eye(4), -np.inf)
    label = feed.decode(capped(transition, np.zeros(4), cap)).label
    for rows in feed.chains:
        assert np.isfinite(transition[label[rows[:-1]], label[rows[1:]]]).all()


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
