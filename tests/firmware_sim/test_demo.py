import re


def test_the_demo_shows_teams_a_mishap_and_a_score_above_the_baseline(teamcue, tmp_path):
    shown = teamcue("demo", "--speed", 1000, cwd=tmp_path).stdout
    assert re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", shown)
    for news in "crane, finch, heron and kite are a team", "is separated", "the plan is complete":
        assert news in shown
    scores = re.findall(r"\) +(\d\.\d\d) +(\d\.\d\d) \(", shown)
    assert [float(ours) > float(baseline) for ours, baseline in scores] == [True, True]
    assert list(tmp_path.iterdir()) == []
