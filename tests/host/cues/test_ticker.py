from dataclasses import replace

import numpy as np
import pytest

from edge import cues
from host.cues.sensing import Sensing
from host.cues.ticker import LONGEST_STAY, Ticker
from host.cues.tracker import Tracker
from host.ticks import Poses

SENSING = Sensing(0.01, tick=500, span=300, window=4000, gap=2000, top_speed=1000, patience=1000)


def random_frames(random, count=150):
    subjects = random.integers(0, 4, count)
    times = np.cumsum(random.choice([1, 40, 250, 500, 9000], count, p=[0.2, 0.3, 0.3, 0.17, 0.03]))
    x, y = np.cumsum(random.normal(0, 0.1, (2, count)), axis=1)
    return subjects, Tracker(SENSING).frames(subjects, times, x, y)


def brute_force(subjects, frames):
    rows = []
    for tick in range(frames[0, 0], frames[-1, 0] + SENSING.tick, SENSING.tick):
        for subject in range(4):
            own = frames[(subjects == subject) & (frames[:, 0] <= tick)]
            if len(own):
                interval = own[-1, 0] - own[-2, 0] if len(own) > 1 else 0
                age = tick - own[-1, 0]
                if age <= max(SENSING.patience, min(interval * 5 // 2, LONGEST_STAY)):
                    x = (own[-1, cues.X] + own[-1, cues.VX] * age / 1000) * SENSING.unit
                    rows.append((tick, subject, x))
    return np.array(rows)


@pytest.mark.parametrize("seed", range(8))
def test_poses_match_brute_force_in_any_blocks_order_and_repeats(seed):
    random = np.random.default_rng(seed)
    subjects, frames = random_frames(random)
    ticker, parts = Ticker(SENSING), []
    for block in np.array_split(np.arange(len(frames)), random.integers(1, 100)):
        shuffled = random.permutation(np.tile(block, 2))
        assert ticker.add(subjects[shuffled], frames[shuffled]).all()
        parts.append(ticker.close(frames[block[-1], 0] - 1))
    poses = Poses.join([*parts, ticker.close(ticker.horizon)])
    np.testing.assert_allclose(
        np.transpose([poses.time, poses.subject, poses.x]), brute_force(subjects, frames)
    )


def test_a_late_frame_is_marked_and_never_replaces_a_newer_one():
    times = np.array([100_000, 130_000, 110_000])
    frames = Tracker(SENSING).frames(np.arange(3), times, times / 1000, np.zeros(3))
    ticker, one = Ticker(SENSING), np.zeros(1, np.int64)
    ticker.add(np.zeros(2, np.int64), frames[:2])
    ticker.close(130_000)
    assert not ticker.add(one, frames[2:]).any()
    assert ticker.close(130_500).x.tolist() == [130]


def test_an_idle_year_costs_no_rows():
    times, subjects = np.array([0, 365 * 86_400_000]), np.arange(2)
    ticker = Ticker(SENSING)
    ticker.add(subjects, Tracker(SENSING).frames(subjects, times, np.zeros(2), np.zeros(2)))
    assert ticker.close(ticker.horizon).time.tolist() == [0, 500, 1000, times[1]]


def test_a_jump_at_lock_on_is_no_sprint_and_spoils_no_later_fix():
    x = np.array([400.0, *np.arange(10)])
    sensing = replace(SENSING, unit=0.1, top_speed=400)
    frames = Tracker(sensing).frames(np.zeros(11, np.int64), np.arange(11) * 1000, x, 0 * x)
    assert frames[:, cues.VX].tolist() == [0, 0, *[10] * 9]


def test_the_compiled_tracker_gives_what_the_device_source_does():
    random = np.random.default_rng(0)
    times = cues.TICK_MASK - 5000 + np.cumsum(random.integers(1, 900, 200))
    x, y, heading = np.cumsum(random.normal(0, 0.5, (3, 200)), axis=1)
    state, frame, expected = [0] * cues.STATE_SIZE, [0] * cues.FIELDS, []
    cues.start(state, SENSING.span, SENSING.window, SENSING.gap, SENSING.top_speed)
    for time, *fix in np.transpose([times, *SENSING.quantise(x, y, heading)]).tolist():
        cues.step(state, frame, time & cues.TICK_MASK, *fix)
        expected.append([time, *frame[1:]])
    assert Tracker(SENSING).frames(0 * times, times, x, y, heading).tolist() == expected
