"""The timeline and the history against brute force, on sparse rows, and a debrief's past."""

from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest

from host.page import api
from host.page.debrief import Debrief
from host.page.source import Setting
from host.page.stretches import Stretches
from host.page.timeline import timeline
from host.ticks import Poses, Roster, Ticks

SUBJECTS, END = 6, 400


def sparse(seed):
    """A source whose rows come at any millisecond, and often expire before the next."""
    random = np.random.default_rng(seed)
    time, subject = np.divmod(np.sort(random.choice(END * SUBJECTS, 90, replace=False)), SUBJECTS)
    columns = {field.name: np.zeros(90) for field in fields(Poses)}
    columns |= {"time": time, "subject": subject, "x": np.arange(90.0)}
    columns["expires"] = time + random.integers(0, 60, 90)
    labels = {"team": random.integers(0, 3, 90), "activity": random.integers(0, 2, 90)}
    ticks = Ticks(**columns, labels=labels, confidence={}, forced=np.zeros(90, bool))
    roster = Roster()
    for number in range(SUBJECTS):
        roster.enrol(str(number))
    blocks = [Stretches.of(ticks[first : first + 20]) for first in range(0, 90, 20)]
    return ticks, SimpleNamespace(
        setting=lambda: Setting("", False, roster, {"activity": ("rest", "walk")}, 10, {}),
        span=lambda: (int(time[0]), END),
        latest=lambda when: ticks[time <= when].latest(),
        ticks=lambda start, end: ticks[(start <= time) & (time <= end)],
        stretches=lambda *_: Stretches.join(blocks[::-1]),
    )


def standing(ticks, when):
    """By subject."""
    last = {ticks.subject[row]: row for row in range(len(ticks)) if ticks.time[row] <= when}
    return {subject: row for subject, row in last.items() if ticks.expires[row] >= when}


def drawn(bars, when):
    return {number: text for number, start, end, text in bars if start <= when / 1000 < end}


@pytest.mark.parametrize("seed", range(8))
def test_the_timeline_is_true_at_every_millisecond(seed):
    ticks, source = sparse(seed)
    layers = timeline(source, 0, END, np.arange(4), END)
    for when in range(END):
        rows, (team, activity) = standing(ticks, when), ticks.labels.values()
        teams = [team[row] for row in rows.values()]
        rows = {subject: row for subject, row in rows.items() if subject < 4}
        assert drawn(layers["present"], when).keys() == rows.keys()
        assert drawn(layers["activity"], when) == {
            subject: ("rest", "walk")[activity[row]] for subject, row in rows.items()
        }
        assert drawn(layers["team"], when) == {
            subject: f"T{team[row] + 1}"
            for subject, row in rows.items()
            if teams.count(team[row]) > 1
        }


def test_a_narrow_timeline_leaves_out_only_what_shares_a_pixel():
    _, source = sparse(0)
    exact, narrow = (timeline(source, 0, END, np.arange(6), n)["activity"] for n in (END, 8))
    assert set(narrow) < set(exact)
    for number, start, end, _ in set(exact) - set(narrow):
        assert end - start < 0.05
        assert any(other == number and 0 < start - begins < 0.05 for other, begins, *_ in narrow)


@pytest.mark.parametrize(("seed", "step"), [(0, 0), (1, 10), (2, 30), (3, 70)])
@pytest.mark.parametrize("most", [7, 10_000])
def test_history_has_everyone_present_at_each_tick(seed, step, most, monkeypatch):
    monkeypatch.setattr(api, "MAX_ROWS", most)
    monkeypatch.setattr(api, "_LONG_STEP", 150)
    ticks, source = sparse(seed)
    found = api._history(source, 95, END, step)
    times = np.unique(found.time).tolist()
    assert len(found) >= most if most < 100 else times[-1] > END - max(step, 10)
    assert times == list(range(100, times[-1] + 1, max(step, 10)))
    for when in times:
        rows = found[found.time == when]
        assert dict(zip(rows.subject, rows.x, strict=True)) == standing(ticks, when)
        assert rows.age == pytest.approx((when - ticks.time[rows.x.astype(int)]) / 1000)


def test_a_debrief_tells_what_stood_at_any_moment_in_any_order(walk):
    playback = walk()
    debrief, recording = Debrief(playback), playback.recording
    for when in 150_000, 17_000, 21_000, 240_500, 99_000, 101_000:
        engine = playback.engine()
        numbers = np.array([engine.roster.numbers[name] for name in recording.subject.names])
        engine.add(recording[recording.milliseconds <= when].positions(numbers))
        latest = engine.advance(when).ticks.latest()
        assert debrief.status(when) == engine.status()
        assert debrief.latest(when).x.tolist() == latest.x.tolist()
    assert debrief.status(17_000) != debrief.status(21_000)
