from tests.support import faults


def test_kills_lose_nothing_and_change_no_label(tmp_path):
    figures = faults.kills(tmp_path / "site", count=2, seconds=600)
    assert figures["Labelled rows"] > 10_000 and figures["Events"] > 3
    assert figures["Positions lost"] == figures["Rows unlike an unbroken run's"] == 0
    assert figures["Kills during the replay"] > 0 and not figures["Events differ"]


def test_mutated_input_crashes_nothing_and_forges_nothing(tmp_path):
    figures = faults.fuzz(tmp_path / "site", 8000)
    assert figures["Forgeries let in or stored"] == figures["Crashes, and answers of 500"] == 0
    assert figures["Positions that still parsed, all labelled"] > 50
