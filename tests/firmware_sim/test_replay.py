import time
from dataclasses import replace

import numpy as np
import pandas
import pytest

from firmware_sim import replay
from firmware_sim.exercises import degrade, random_exercise
from host.errors import InputError
from host.formats import read_recording, write_recording
from host.live import clock
from host.live.export import positions
from host.live.site import Site
from host.pipeline import recognise
from host.recognition.model import load
from host.training.as_frames import as_frames
from tests.support.hosting import served


@pytest.fixture(scope="module")
def recording():
    return degrade(random_exercise(1, seconds=400, walkers=8), 1, intervals=(1, 4))


@pytest.mark.parametrize("model", ["walkers", "field"])
def test_a_lossy_replay_exports_what_recognise_gives(recording, teamcue, tmp_path, model):
    values = np.random.default_rng(0).uniform([3, 0, 0], [30, 2, 360], (len(recording), 3))
    measures = dict(zip(["accuracy", "speed", "course"], values.T, strict=True))
    write_recording(replace(recording, measures=measures), tmp_path / "walk.csv")
    recording = read_recording(tmp_path / "walk.csv")
    site = Site.create(tmp_path / "site", model, port=0)
    with served(site):
        replay.replay(recording, site, loss=0.4)
    teamcue("export", "site", "--out=live.csv", cwd=tmp_path)
    live = pandas.read_csv(tmp_path / "live.csv")
    labelling = recognise(recording, load(model), options=site.options())
    wanted = pandas.DataFrame(
        {"t": recording.t, "subject": recording.subject.text(), "x": recording.x}
    ).assign(**recording.measures, **{name: one.text() for name, one in labelling.labels.items()})
    live, wanted = (table.sort_values(["subject", "t"]) for table in (live, wanted))
    assert all(live[name].tolist() == wanted[name].tolist() for name in labelling.labels)
    assert np.allclose(live.accuracy, wanted.accuracy, atol=0.051)
    assert np.ptp(live.t.to_numpy() - wanted.t.to_numpy()) < 0.0011
    assert np.allclose(live.x, wanted.x, atol=0.51 * load(model).sensing.unit)
    assert time.time() - 120 < live.t.max() < time.time()
    assert site.contacts.devices(0) == []  # its keys are revoked


def test_boards_frames_are_replayed_with_their_averages(recording, tmp_path):
    site, frames = Site.create(tmp_path / "site", "field", port=0), as_frames(recording, 30_000)
    with served(site, wait=False):
        replay.replay(frames, site)
    stored = site.record.between(0, 2**62)
    for name in "mean_speed", "peak_speed", "still", "vx", "pace":
        np.testing.assert_allclose(np.sort(getattr(stored, name)), np.sort(frames.measures[name]))


def test_a_second_replay_follows_the_first_and_keeps_its_pace(recording, tmp_path):
    site, short = Site.create(tmp_path / "site", "field", port=0), recording[recording.t < 20]
    with served(site, wait=False):
        first, began = replay.replay(short, site), clock.now()
        second = replay.replay(short, site, speed=40)
    assert clock.now() - began > 450
    assert second - first > 20_000 and (second - first) % site.model().sensing.tick == 0
    assert len(positions(site)) == 2 * len(short)


@pytest.mark.parametrize("stray", [-2e9, 4e9])
def test_a_lone_row_decades_away_is_left_out_by_name(recording, caplog, stray):
    t = np.append(stray, recording.t[1:])
    assert np.array_equal(replay.without_strays(replace(recording, t=t)).t, np.sort(t[1:]))
    assert recording.subject.text()[0] in caplog.text


def test_a_recording_that_spans_decades_is_refused(recording, tmp_path):
    halves = replace(recording, t=recording.t + 2e9 * (recording.t > 200))
    with pytest.raises(InputError, match="63 years"):
        replay.replay(halves, Site.create(tmp_path / "site", port=0))


def test_with_no_host_it_says_so(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "FIRST_PATIENCE", 0.1)
    with pytest.raises(InputError, match="teamcue serve"):
        replay.replay(recording, Site.create(tmp_path / "site", port=0))
