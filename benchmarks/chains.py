"""Chain inference and training against hmmlearn, python-crfsuite and the paper's equation 9."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pycrfsuite
from hmmlearn import _hmmc
from threadpoolctl import threadpool_limits

from benchmarks import equation9, timing
from benchmarks.timing import table
from host.chain import CRF, Chain
from host.chain.losses import joint_loss
from host.chain.rank_one import RankOneWindow
from host.chain.window import Window

Rows = Iterator[tuple[object, ...]]
# By the wall clock, a busy machine would interrupt the slower contestant more often.
race = partial(timing.race, clock=time.thread_time)


def compared(peer: float, ours: float, unit: float) -> tuple[str, ...]:
    times = (f"{took:,.{int(took < 100)}f}" for took in (peer / unit, ours / unit))
    return *times, f"{peer / ours:.1f}x"


def against_hmmlearn(labels: int, ticks: int = 3600) -> Rows:
    """From log scores to marginals or labels, by hmmlearn's faster (scaling) kernels."""
    rng = np.random.default_rng(labels)
    scores = rng.normal(size=(ticks, labels))
    transition = rng.dirichlet(np.ones(labels), labels) / 2 + np.eye(labels) / 2
    start = np.full(labels, 1 / labels)
    chain = Chain(np.log(transition), np.log(start))

    def their_marginals() -> object:
        likelihood = np.exp(scores)
        _, past, scaling = _hmmc.forward_scaling(start, transition, likelihood)
        joint = past * _hmmc.backward_scaling(start, transition, likelihood, scaling)
        return joint / joint.sum(1, keepdims=True)

    contests = {
        "Forward-backward": (their_marginals, lambda: chain.marginals(scores)),
        "Viterbi": (
            lambda: _hmmc.viterbi(start, transition, scores)[1],
            lambda: chain.viterbi(scores),
        ),
    }
    for name, (theirs, ours) in contests.items():
        np.testing.assert_allclose(ours(), theirs(), atol=1e-10)
        yield name, labels, *compared(*race(theirs, ours, rounds=30), ticks * 1e-9)


def against_crfsuite(sequences: int = 40, ticks: int = 500, cues: int = 40, size: int = 6) -> Rows:
    """One model for both: dense features, a bias and a start. Their inputs are converted ahead."""
    rng = np.random.default_rng(0)
    jumps = rng.integers(size, size=(sequences, ticks)) * (rng.random((sequences, ticks)) < 0.1)
    labels = jumps.cumsum(1) % size
    drift = rng.normal(size=(size, cues))[labels] * 0.2 + rng.normal(size=(*labels.shape, cues))
    features = 1 / (1 + np.exp(-drift))
    rows, lengths = features.reshape(-1, cues), [ticks] * sequences
    items = [
        pycrfsuite.ItemSequence(
            [
                {str(cue): value for cue, value in enumerate(row)} | {"bias": 1, "start": t == 0}
                for t, row in enumerate(sequence.tolist())
            ]
        )
        for sequence in features
    ]
    options = {"c2": 1.0, "feature.possible_states": True, "feature.possible_transitions": True}
    trainer, tagger = pycrfsuite.Trainer("lbfgs", options, verbose=False), pycrfsuite.Tagger()
    for sequence, names in zip(items, labels.astype(str), strict=True):
        trainer.append(sequence, names)

    def train() -> CRF:
        return CRF.fit(list(features), list(labels))

    crf = train()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "model")
        times = race(lambda: trainer.train(path), train, rounds=2)
        tagger.open(path)
    model = crf.chain.transition, crf.chain.start
    loss = joint_loss(crf.scores(rows), np.cumsum([0, *lengths]), *model, labels.ravel()).value
    loss += sum(np.square(part).sum() for part in (crf.weights, crf.bias, *model))
    their_loss = trainer.logparser.last_iteration["loss"]
    assert their_loss * 0.999 < loss < their_loss * 1.00001, (loss, their_loss)
    yield f"Training, ms (loss {their_loss:.1f}; {loss:.1f})", *compared(*times, 1e-3)

    def their_tags() -> list[list[str]]:
        return [tagger.tag(sequence) for sequence in items]

    same = np.mean(np.array(their_tags(), int).ravel() == crf.predict(rows, lengths))
    assert same > 0.998, same
    times = race(their_tags, lambda: crf.predict(rows, lengths))
    yield f"Tagging, ns a row ({same:.2%} equal)", *compared(*times, len(rows) * 1e-9)


def against_equation9(half_width: int, subjects: int = 20, ticks: int = 300) -> tuple[object, ...]:
    size = subjects + 1
    scores = np.random.default_rng(0).normal(size=(ticks, subjects, 2, size))
    scores[:, :, 1] = 3 + scores[:, :, 1] / 2
    tick, chain = np.divmod(np.arange(ticks * subjects), subjects)
    rows, fresh = scores.reshape(-1, 2, size), tick == 0

    def ours(block: int = ticks) -> list[np.ndarray]:
        window, parts = RankOneWindow(size, half_width), []
        for low in range(0, ticks, block):
            part = slice(low * subjects, (low + block) * subjects)
            window.push(chain[part], tick[part], fresh[part], rows[part])
            parts.append(window.pull(low + block - 1).probabilities)
        return parts

    theirs, resets = equation9.window_marginals(scores, half_width)
    errors = np.abs(theirs - ours()[0].reshape(-1, subjects, size)[half_width:]).max(2)
    assert errors[0].max() < 1e-12  # equal until its first update; then its errors build up
    peer, block, single = race(
        lambda: equation9.window_marginals(scores, half_width), ours, lambda: ours(1)
    )
    peer *= ticks / len(theirs)
    return (
        half_width,
        *compared(peer, block, ticks * 1e-6),
        *compared(peer, single, ticks * 1e-6)[1:],
        f"{resets:.0%}",
        f"{errors.max():.2f}",
    )


def dense_window(half_widths: tuple[int, ...], ticks: int = 4000, size: int = 6) -> list[str]:
    rng = np.random.default_rng(0)
    scores, transition = rng.normal(size=(ticks, size)), rng.normal(size=(size, size))
    tick = np.arange(ticks)

    def run(half_width: int) -> None:
        window = Window(transition, np.zeros(size), half_width)
        window.push(np.zeros_like(tick), tick, tick == 0, scores)
        window.pull(None)

    times = race(*(lambda w=half_width: run(w) for half_width in half_widths))
    return [f"{took / ticks * 1e9:.0f}" for took in times]


def main() -> None:
    with threadpool_limits(1):
        table(
            "One sequence of 3,600 ticks, in ns a tick",
            ["Work", "Labels", "hmmlearn", "teamcue", "Speed-up"],
            (row for labels in (6, 21, 64) for row in against_hmmlearn(labels)),
        )
        table(
            "20,000 rows of 40 features and 6 labels",
            ["Work", "python-crfsuite", "teamcue", "Speed-up"],
            against_crfsuite(),
        )
        header = ["W", "Equation 9", "teamcue, in a block", "Speed-up", "A call a tick", "Speed-up"]
        table(
            "The teammate window of 20 subjects, in microseconds a tick",
            [*header, "Its resets", "Its worst error"],
            map(against_equation9, (1, 4, 15, 60)),
        )
        widths = (1, 4, 15, 60, 600)
        table(
            "The dense window of 6 labels, in ns a tick",
            [f"W = {half_width}" for half_width in widths],
            [dense_window(widths)],
        )


if __name__ == "__main__":
    main()
