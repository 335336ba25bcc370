import numpy as np
import pytest

from host.recording import Coded, Recording
from host.training.as_frames import as_frames, with_frames


def walks(interval):
    """Two subjects that each stand for 30 s and then walk at 2 m/s, over and over."""
    t = np.tile(np.arange(0, 301.0, interval), 2)
    x = t // 60 * 60 + np.maximum(t % 60 - 30, 0) * 2
    who = Coded(np.repeat([0, 1], len(t) // 2), ("a", "b"))
    labels = {"activity": Coded((t > 100).astype(int), ("early", "late"))}
    return Recording("walks", t, who, ("", ""), x, t * 0, labels=labels)


def test_frames_have_their_fixes_labels_and_the_averages_of_those_between():
    frames = as_frames(walks(1), 60_000, start=20_000)
    assert frames.t.tolist() == [0, 40, 100, 160, 220, 280] * 2
    assert frames.labels["activity"].codes.tolist() == [0, 0, 0, 1, 1, 1] * 2
    for name, value in {"mean_speed": 1, "peak_speed": 2, "still": 0.5}.items():
        assert frames.measures[name][frames.t > 40] == pytest.approx(value)


def test_only_dense_fixes_are_also_taken_as_frames():
    assert len(with_frames([walks(5)])) == 4
    assert len(with_frames([walks(60), as_frames(walks(1), 5000)])) == 2
