from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from host import snapshot
from host.chain import CRF, Chain, Decoded, RankOneChain
from host.chain.losses import joint_loss
from host.errors import InputError

STICKY = Chain(2 * np.eye(3) + np.arange(9).reshape(3, 3) / 10)
streams = pytest.mark.parametrize("kind", ["fixed_lag", "window", "incremental_viterbi"])


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 3))


def streamed(stream, scores, block):
    parts = [stream.push(scores[low : low + block]) for low in range(0, len(scores), block)]
    return Decoded.join([*parts, stream.finish()])


@pytest.mark.parametrize(("size", "count"), [(1, 4), (3, 1), (3, 6), (7, 4)])
@pytest.mark.parametrize("scale", [1e-9, 1, 40, 1000])
def test_whole_sequences_equal_enumeration(enumerated, size, count, scale):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(count + size + 1, size)) * scale
        scores, transition, start = table[:count], table[count:-1], table[-1]
        if seed % 2:
            transition[np.tril_indices(size, -1)] = -np.inf
        chain, paths = Chain(transition, start), enumerated(scores, transition, start)
        twice, lengths = np.vstack([scores, scores]), [count, 0, count]
        expected = np.vstack([paths.marginals] * 2)
        np.testing.assert_allclose(chain.marginals(twice, lengths), expected, atol=1e-10)
        assert chain.log_partition(twice, lengths) == pytest.approx(2 * paths.log_partition)
        assert chain.viterbi(twice, lengths).tolist() == paths.best.tolist() * 2


@streams
def test_rows_may_come_singly_in_sevens_or_at_once(kind):
    stream = getattr(STICKY, kind)(4)
    whole, *others = (streamed(stream, noise(200), block) for block in (200, 7, 1))
    assert len(whole) == 200
    for other in others:
        np.testing.assert_array_equal(other.label, whole.label)
        np.testing.assert_array_equal(other.probabilities, whole.probabilities)


@pytest.mark.parametrize("cap", [None, 200])
def test_viterbi_with_room_emits_the_batch_path_as_it_goes(cap):
    stream = STICKY.incremental_viterbi(cap)
    early, rest = stream.push(noise(200)), stream.finish()
    assert len(early) > 170 and not early.forced.any()
    assert [*early.label, *rest.label] == STICKY.viterbi(noise(200)).tolist()


def test_paths_that_never_merge_are_forced_at_the_cap():
    stream = Chain([[0, -np.inf], [-np.inf, 0]]).incremental_viterbi(5)
    assert len(stream.push([[0, 0.1]] * 5)) == 0
    decided = stream.push([0, 0.1])
    assert decided.label.tolist() == [1] * 6
    assert decided.forced.tolist() == [True] + [False] * 5


@streams
def test_memory_is_flat_over_100_000_rows(kind):
    stream, sizes = getattr(STICKY, kind)(8), []
    for seed in range(100):
        stream.push(noise(1000, seed))
        sizes.append(len(snapshot.save(stream._decoder)))
    assert max(sizes[50:]) < 1.05 * max(sizes[:50])  # it varies with the rows that are open


def test_huge_scores_over_10_000_rows_give_probabilities():
    scores = 1000 * np.sign(noise(10_000))
    for found in STICKY.marginals(scores), streamed(STICKY.window(50), scores, 999).probabilities:
        np.testing.assert_allclose(found.sum(1), 1)
        assert (found[scores < scores.max(1, keepdims=True)] == 0).all()


def test_a_nan_deep_in_a_block_leaves_the_stream_as_it_was():
    stream, spoilt = STICKY.fixed_lag(2), noise(30_000)
    spoilt[25000, 1] = np.nan
    with pytest.raises(InputError, match="row 25000 of the scores"):
        stream.push(spoilt)
    np.testing.assert_allclose(
        streamed(stream, noise(3), 1).probabilities, STICKY.marginals(noise(3))
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Chain(np.zeros((2, 3))), "the transition must be rows"),
        (lambda: Chain([[np.nan]]), "the transition holds NaN"),
        (lambda: Chain(np.zeros((600, 600))), "1 to 512 labels"),
        (lambda: Chain(np.eye(2), [0, 0, 0]), "the start must be"),
        (lambda: Chain([[0, -np.inf], [0, 0]]).window(1), "a finite score"),
        (lambda: RankOneChain(1).marginals([[[0], [200]]]), "within ±125"),
        (lambda: STICKY.window(-1), "cannot look -1"),
        (lambda: STICKY.viterbi(np.zeros((4, 2))), r"shape \(3,\)"),
        (lambda: STICKY.viterbi([[0, np.inf, 0]]), "row 0"),
        (lambda: STICKY.marginals(noise(4), [1, 2]), "add up to the 4 rows"),
        (lambda: Chain(np.where(np.eye(3), 0, -np.inf)).viterbi(barred()), "is possible"),
        (lambda: Chain(np.where(np.eye(3), 0, -np.inf)).marginals(barred()), "is possible"),
        (lambda: CRF.fit([noise(2)], [[0]]), "a label for each row"),
        (lambda: CRF.fit([noise(2)], [["a", "b"]]), "must be integers"),
        (lambda: CRF.fit([noise(2)], [[-1, -1]]), "not all -1"),
        (lambda: CRF.fit([noise(2)], [[0, 3]], 3), "label 3"),
        (lambda: CRF.fit([[[0], [np.nan]]], [[0, 1]]), "row 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def barred():
    return np.where(np.eye(3), 0, -np.inf)


def sticky_data(seed):
    rng = np.random.default_rng(seed)
    labels = np.cumsum(rng.random(600) < 0.04) % 2
    return labels[:, None] + rng.normal(size=(600, 2)) * 1.2, labels


@pytest.fixture(scope="module")
def crf():
    features, labels = sticky_data(0)
    return CRF.fit([features], [labels], n_labels=3)


def test_training_finds_the_optimum_and_beats_labelling_rows_alone(crf):
    features, labels = sticky_data(0)
    chain = crf.chain
    loss = joint_loss(
        crf.scores(features), np.array([0, 600]), chain.transition, chain.start, labels
    )
    np.testing.assert_allclose(features.T @ loss.scores, -2 * crf.weights, atol=0.02)
    np.testing.assert_allclose(loss.transition, -2 * chain.transition, atol=0.02)
    features, labels = sticky_data(1)
    assert (crf.predict(features) == labels).mean() > 0.88
    assert ((features.mean(1) > 0.5) == labels).mean() < 0.78


def test_a_label_never_seen_is_reported_and_unlikely(crf):
    assert crf.unseen == (2,)
    assert 0 < crf.chain.marginals(crf.scores(sticky_data(1)[0]))[:, 2].max() < 0.2


@pytest.mark.parametrize("objective", ["joint", "live"])
def test_training_with_most_labels_missing(objective):
    features, labels = sticky_data(0)
    labels[np.arange(600) % 3 > 0], told = -1, []
    crf = CRF.fit([features], [labels], objective=objective, progress=lambda *at: told.append(at))
    features, labels = sticky_data(1)
    assert (crf.predict(features) == labels).mean() > 0.85
    assert told[:2] == [(1, 200), (2, 200)]


def test_eight_threads_share_one_model(crf):
    def decode(seed):
        scores = crf.scores(sticky_data(seed)[0])
        window = streamed(crf.chain.window(3), scores, 50).probabilities
        return np.column_stack([window, crf.chain.marginals(scores), crf.chain.viterbi(scores)])

    before = crf.chain.transition.copy()
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(decode, range(32)))
    np.testing.assert_array_equal(together, [decode(seed) for seed in range(32)])
    np.testing.assert_array_equal(crf.chain.transition, before)
