import time

import numpy as np
import pandas
import pytest

from firmware_sim import replay
from firmware_sim.exercises import degrade, random_exercise
from host.errors import InputError
from host.formats import write_recording
from host.live import clock
from host.live.export import positions
from host.live.site import Site
from host.pipeline import recognise
from host.recognition.model import load
from tests.support.hosting import served


@pytest.fixture(scope="module")
def recording():
    return degrade(random_exercise(1, seconds=400, walkers=8), 1, intervals=(1, 4))


def test_a_lossy_replay_exports_what_recognise_gives(recording, teamcue, tmp_path):
    write_recording(recording, tmp_path / "walk.csv")
    site = Site.create(tmp_path / "site", port=0)
    with served(site):
        teamcue("replay", "walk.csv", "--site=site", "--speed=max", "--loss=0.4", cwd=tmp_path)
    teamcue("export", "site", "--out=live.csv", cwd=tmp_path)
    live = pandas.read_csv(tmp_path / "live.csv")
    labelling = recognise(recording, load("walkers"), options=site.options())
    wanted = pandas.DataFrame(
        {"t": recording.t, "subject": recording.subject.text(), "x": recording.x}
    ).assign(team=labelling.labels["team"].text())
    live, wanted = (table.sort_values(["subject", "t"]) for table in (live, wanted))
    assert live.team.tolist() == wanted.team.tolist()
    assert np.ptp(live.t.to_numpy() - wanted.t.to_numpy()) < 0.0011
    assert np.allclose(live.x, wanted.x, atol=0.0051)
    assert time.time() - 120 < live.t.max() < time.time()
    assert site.contacts.devices(0) == []  # its keys are revoked


def test_a_second_replay_follows_the_first_and_keeps_its_pace(recording, tmp_path):
    site, short = Site.create(tmp_path / "site", "field", port=0), recording[recording.t < 20]
    with served(site, wait=False):
        first, began = replay.replay(short, site), clock.now()
        second = replay.replay(short, site, speed=40)
    assert clock.now() - began > 450
    assert second - first > 20_000 and (second - first) % site.model().sensing.tick == 0
    assert len(positions(site)) == 2 * len(short)


def test_with_no_host_it_says_so(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "FIRST_PATIENCE", 0.1)
    with pytest.raises(InputError, match="teamcue serve"):
        replay.replay(recording, Site.create(tmp_path / "site", port=0))
