import math
import random
from array import array

import pytest

from edge import cues

SETTINGS = [(750, 8000, 3500, 500), (75, 800, 350, 16000), (5000, 2000, 90000, 16000)]


def run(fixes, settings=SETTINGS[0]):
    state, frame = array("i", [77] * cues.STATE_SIZE), array("i", [77] * cues.FIELDS)
    cues.start(state, *settings)
    frames = []
    for time, x, y in fixes:
        assert cues.step(state, frame, time & cues.TICK_MASK, x, y, cues.UNKNOWN)
        frames.append(list(frame))
    return frames


def rough_walk(seed, top_speed, count=600):
    """Stretches at very different rates, with pauses and jumps, across the wrap of the ticks."""
    rng = random.Random(seed)
    time, x, y = 2**30 - rng.randrange(60000), 0.0, 0.0
    for index in range(count):
        if index % 60 == 0:
            period = rng.choice([3, 20, 100, 1000, 20000])
            speed = rng.choice([0, 0.05, 0.6, 0.99]) * top_speed
        interval = rng.randint(period // 2, period * 2) if rng.random() > 0.01 else 10**8
        course = rng.gauss(index / 20, 0.3)
        time += interval
        x += speed * math.cos(course) * min(interval, 30000) / 1000
        y += speed * math.sin(course) * min(interval, 30000) / 1000
        yield time, round(x) + (10**8 if rng.random() < 0.01 else 0), round(y)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("seed", range(8))
def test_every_cue_is_its_definition_over_the_whole_history(settings, seed):
    span, window, gap, top_speed = settings
    fixes = list(rough_walk(seed, top_speed))
    marks, steps, last, previous = [], [], None, 0
    for (time, x, y), frame in zip(fixes, run(fixes, settings), strict=True):
        assert frame[:3] == [time % 2**30, x, y]
        vx, vy, acceleration, turn, pace = frame[3:8]
        speed = cues.length(abs(vx), abs(vy))
        interval = 0 if last is None else time - last
        afresh = last is None or (interval > gap and interval // 3 > previous)
        last, previous = time, interval
        if not afresh:
            then, x0, y0, vx0, vy0, speed0 = (
                [marks[0]] + [mark for mark in marks if time - mark[0] >= span]
            )[-1]
            seconds = (time - then) / 1000
            true_speed = math.hypot(x - x0, y - y0) / seconds
            afresh = true_speed > top_speed or max(abs(x - x0), abs(y - y0)) >= 500000
            if abs(true_speed - top_speed) < 2:
                afresh = pace == cues.UNKNOWN
        if afresh:
            assert frame[3:8] == [0, 0, 0, 0, cues.UNKNOWN]
            marks, steps = [(time, x, y, 0, 0, None)], []
            continue

        assert (vx, vy) == pytest.approx(((x - x0) / seconds, (y - y0) / seconds), abs=0.501)
        change = 0 if speed0 is None else speed - speed0
        assert acceleration == pytest.approx(change / seconds, abs=0.501)
        left = (vx0 * vy - vy0 * vx) / speed if speed else 0
        assert turn == pytest.approx(left / seconds, abs=0.501 + 0.5 / seconds)
        steps.append((time, speed * interval))
        since = next((mark[0] for mark in marks if time - mark[0] <= window), None)
        mean = speed if since is None else sum(p for t, p in steps if t > since) / (time - since)
        assert pace == pytest.approx(mean, abs=0.501)
        if time - marks[-1][0] > max(span, window) // 14:
            marks.append((time, x, y, vx, vy, speed))


def test_length_is_right_to_one_unit():
    rng = random.Random(0)
    large = [(rng.randint(0, 16000), rng.randint(0, 16000)) for _ in range(20000)]
    for x, y in [*large, *((x, y) for x in range(60) for y in range(60))]:
        assert abs(cues.length(x, y) - math.hypot(x, y)) <= 1


@pytest.mark.parametrize("period", [10, 40, 100, 1000])
def test_pace_covers_the_window_at_any_rate(period):
    stops_at_20_s = [(t, min(t, 20000) // 10, 0) for t in range(0, 24001, period)]
    assert run(stops_at_20_s)[-1][cues.PACE] == pytest.approx(50, abs=7)


def test_a_left_turn_is_positive_and_speed_squared_over_radius():
    circle = [
        (1000 * i, round(2000 * math.cos(i / 10)), round(2000 * math.sin(i / 10))) for i in range(9)
    ]
    assert run(circle)[-1][cues.ACCELERATION : cues.FACING] == pytest.approx([0, 20, 200], abs=1)


def test_ticks_across_the_wrap_are_200_ms_apart():
    assert run([(1073741724, 0, 0), (100, 20, 0)])[1][cues.VX] == 100


def test_an_outlier_at_lock_on_is_no_sprint_and_spoils_no_later_fix():
    frames = run([(0, 4000, 0)] + [(1000 * i, 10 * i, 0) for i in range(1, 11)])
    assert [frame[cues.VX] for frame in frames] == [0, 0] + [10] * 9


def test_a_repeated_time_changes_nothing():
    state, frame = array("i", [0] * cues.STATE_SIZE), array("i", [0] * cues.FIELDS)
    cues.start(state, *SETTINGS[0])
    cues.step(state, frame, 5, 1, 2, 3)
    before = list(state), list(frame)
    assert not cues.step(state, frame, 5, 9, 9, 9)
    assert (list(state), list(frame)) == before
