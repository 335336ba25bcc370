import re
import subprocess
import sys
import time

from tests.support.page import client


def test_the_demo_shows_teams_a_mishap_and_a_score_above_the_baseline(teamcue, tmp_path):
    shown = teamcue("demo", "--speed", 1000, cwd=tmp_path).stdout
    assert re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", shown)
    for news in "crane, finch, heron and kite are a team", "is separated", "the plan is complete":
        assert news in shown
    scores = re.findall(r"\) +(\d\.\d\d) +(\d\.\d\d) \(", shown)
    assert [float(ours) > float(baseline) for ours, baseline in scores] == [True, True]
    assert list(tmp_path.iterdir()) == []


def test_the_demo_stays_live_for_a_viewer():
    command = [sys.executable, "-u", "-m", "host", "demo", "--speed", "1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line for line in demo.stdout if "Watch the page" in line).split()[-1]
            with client(link) as api:
                for line in demo.stdout:
                    api.get("page/status").raise_for_status()
                    if "stays open" in line:
                        break
                ended = time.time()
                while (state := api.get("state").json())["t"] < ended + 3:
                    time.sleep(0.2)
                assert api.get("page/site").json()["terrain"]
                assert api.get("page/coverage").json().keys() == {"sweep meadow", "sweep woods"}
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert (len(state["subjects"]), state["alerts"]) == (8, [])
