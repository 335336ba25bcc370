from dataclasses import replace

import numpy as np
import pytest

from edge import cues
from host.cues.resample import LONGEST_STAY, Resampler
from host.cues.sensing import Sensing
from host.cues.tracker import Tracker
from host.positions import Positions, Source
from host.ticks import Poses

SENSING = Sensing(0.01, tick=500, span=300, window=4000, gap=2000, top_speed=1000, patience=1000)


def random_positions(random, count=150):
    subjects = random.integers(0, 4, count)
    times = np.cumsum(random.choice([1, 40, 250, 500, 9000], count, p=[0.2, 0.3, 0.3, 0.17, 0.03]))
    x, y = np.cumsum(random.normal(0, 0.1, (2, count)), axis=1)
    return Positions.of(subjects, times, x, y)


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
    positions = random_positions(random)
    subjects, frames = positions.subject, Tracker(SENSING).frames(positions)
    names = "x", "y", "vx", "vy", "acceleration", "turn", "pace"
    motion = dict(zip(names, frames.T[cues.X : cues.FACING] * SENSING.unit, strict=True))
    framed = Positions.of(subjects, frames[:, cues.TIME], source=Source.FRAME, **motion)
    resampler, parts = Resampler(SENSING), []
    for block in np.array_split(np.arange(len(frames)), random.integers(1, 100)):
        shuffled = random.permutation(np.tile(block, 2))
        assert resampler.add(framed[shuffled]).all()
        parts.append(resampler.close(frames[block[-1], 0] - 1))
    poses = Poses.join([*parts, resampler.close(resampler.horizon)])
    np.testing.assert_allclose(
        np.transpose([poses.time, poses.subject, poses.x]), brute_force(subjects, frames)
    )


def test_a_late_frame_is_marked_and_never_replaces_a_newer_one():
    times = np.array([100_000, 130_000, 110_000])
    fixes, resampler = Positions.of(0, times, times / 1000, 0), Resampler(SENSING)
    resampler.add(fixes[:2])
    resampler.close(130_000)
    assert not resampler.add(fixes[2:]).any()
    assert resampler.close(130_500).x.tolist() == [130]


def test_an_idle_year_costs_no_rows():
    times, subjects = np.array([0, 365 * 86_400_000]), np.arange(2)
    resampler = Resampler(SENSING)
    resampler.add(Positions.of(subjects, times, 0, 0))
    assert resampler.close(resampler.horizon).time.tolist() == [0, 500, 1000, times[1]]


def test_a_jump_at_lock_on_is_no_sprint_and_spoils_no_later_fix():
    x = np.array([400.0, *np.arange(10)])
    sensing = replace(SENSING, unit=0.1, top_speed=400)
    frames = Tracker(sensing).frames(Positions.of(0, np.arange(11) * 1000, x, 0))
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
    assert (
        Tracker(SENSING).frames(Positions.of(0, times, x, y, heading=heading)).tolist() == expected
    )
