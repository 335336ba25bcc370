from tests.support import faults
from tests.support.mixed_faults import mixed


def test_kills_lose_nothing_and_change_no_label(tmp_path):
    figures = faults.kills(tmp_path / "site", count=2, seconds=600)
    assert figures["Labelled rows"] > 3000 and figures["Events"] > 3
    assert figures["Positions lost"] == figures["Rows unlike an unbroken run's"] == 0
    assert figures["Kills during the replay"] > 0 and not figures["Events differ"]


def test_mutated_input_crashes_nothing_and_forges_nothing(tmp_path):
    figures = faults.fuzz(tmp_path / "site", 8000)
    assert figures["Forgeries let in or stored"] == figures["Crashes, and answers of 500"] == 0
    assert figures["Positions that still parsed, all labelled"] > 50


def test_a_round_of_each_fault_loses_misnames_and_leaks_nothing(tmp_path):
    figures = mixed(tmp_path / "trial", rounds=6)
    assert figures["Fixes acknowledged"] > 50 and figures["Rows shown"] > 50
    assert figures["Acknowledged fixes lost"] == figures["Rows under another name"] == 0
    assert figures["Erased values found in a file"] == 0
    assert figures["Rounds after which the host was not well"] == 0
