"""Whole days: generated here, generated elsewhere, and real."""

import numpy as np
import pytest

from host.formats import read_recording
from host.pipeline import Playback
from tests.support.search_days import MIXED, judge, search_day
from tests.support.watched import keys, party


@pytest.mark.parametrize("intervals", [(5,), (30,), (120,), MIXED])
def test_each_mishap_of_a_generated_day_is_told_and_little_else(intervals):
    day = search_day(500, intervals)
    events = day.scene.play()
    delays, false_alerts = judge(day, events)
    assert np.isfinite(delays).all()
    assert np.mean([d <= one.limit for d, one in zip(delays, day.planted, strict=True)]) >= 0.9
    assert len(false_alerts) <= 2
    assert {e.details["task"] for e in events if e.kind == "task_done"} == day.covered


@pytest.mark.parametrize(("day", "stray", "dead"), [("30", 30, 30), ("mixed", 60, 120)])
def test_the_search_days(shared, day, stray, dead):
    folder = shared / "data" / "gps"
    recording = read_recording(folder / f"search-day-{day}.csv.gz")
    files = {"landmarks": folder / "search-day.geojson", "plan": folder / "search-day.toml"}
    events = Playback.of(recording, "field", **files).recognise()[1]
    told = {e.details["key"]: e.t - recording.t.min() for e in events if e.kind == "deviation"}
    assert sorted(keys(events)) == [
        *("abandoned:sweep A2", "abandoned:sweep E2", "overdue:charlie", "overdue:delta"),
        *("separated:bravo6", "silent:charlie1", "stationary:delta1", "stationary:delta2"),
    ]
    assert 0 < told["separated:bravo6"] - 14_455 <= 90 + 2 * stray
    assert 0 < told["silent:charlie1"] - 17_000 <= 300 + 4 * dead
    done = sorted(e.details["task"][-2:] for e in events if e.kind == "task_done")
    assert done == ["A1", "B1", "B2", "C1", "C2", "E1"]


@pytest.mark.parametrize(
    ("squad", "behind"), [("a", ["A1", "A6"]), ("b", ["B5", "B6", "B6", "B7"]), ("c", [])]
)
def test_real_squads_are_separated_only_where_the_tracks_part(shared, tmp_path, squad, behind):
    recording = read_recording(shared / "data" / "gps" / f"squad-{squad}.csv.gz")
    (tmp_path / "plan.toml").write_text(party(recording.subject.names))
    events = Playback.of(recording, "field", plan=tmp_path / "plan.toml").recognise()[1]
    assert sorted(key[10:] for key in keys(events) if key.startswith("separated")) == behind
