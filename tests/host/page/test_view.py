import subprocess
import sys

import httpx
import pytest


@pytest.fixture
def recording(tmp_path):
    rows = (f"{t},{name},{t},{y}" for t in range(20) for y, name in enumerate(("a", "b", "ball")))
    (tmp_path / "walk.csv").write_text("\n".join(["t,subject,x,y", *rows]))
    return tmp_path / "walk.csv"


def test_view_serves_a_file_until_it_is_stopped(recording):
    command = [sys.executable, "-m", "host", "view", recording, "--object", "ball"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view:
        try:
            root, token = view.stdout.readline().split()[-1].split("?token=")
            answer = httpx.get(f"{root}api/state", headers={"authorization": f"Bearer {token}"})
        finally:
            view.terminate()
    assert view.returncode == 0
    assert [one["is_object"] for one in answer.json()["subjects"]] == [False, False, True]


def test_a_basemap_is_refused_for_a_recording_in_metres(teamcue, recording):
    refused = teamcue("view", recording, "--basemap", "http://127.0.0.1/{z}/{x}/{y}", status=2)
    assert "needs latitude and longitude" in refused.stderr
