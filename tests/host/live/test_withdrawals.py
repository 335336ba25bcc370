import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from host.errors import InputError
from host.live import actions, backup, withdrawals
from host.live.export import positions
from host.live.folder import hosting
from host.live.protocols.messages import Report
from host.live.site import Site
from host.live.source import SiteSource

HOME = (12.5012345, 45.2567891)


def files_with(folder, *values):
    wanted = [struct.pack(">d", v) if isinstance(v, float) else v.encode() for v in values]
    return [p.name for p in folder.iterdir() if any(one in p.read_bytes() for one in wanted)]


def names(site):
    return set(positions(site).subject.text())


def test_an_erased_first_fix_is_no_longer_the_origin_and_no_byte_is_left(make_bench):
    bench = make_bench(origin=None)
    site = bench.site
    bench.report("Ann", Report(*HOME, bench.ms(0), alarm="sos", text="my own words"))
    bench.walk(range(1, 40), **{"Mary Ann": 0, "Bo": 3})
    bench.label()
    assert site.origin == HOME and files_with(site.folder, "my own words")
    assert withdrawals.erase(site, "Ann") == 1
    assert withdrawals.finish_erasures(site)
    assert files_with(site.folder, *HOME, "my own words") == []
    assert set(bench.present()) == {"Mary Ann", "Bo"} and bench.source.status()["alerts"] == []
    assert [event.details["members"] for event in bench.events()] == [["Bo", "Mary Ann"]]


def test_an_erasure_says_that_it_is_unfinished_while_a_reader_holds_the_bytes(bench, teamcue):
    folder = bench.site.folder
    bench.report("a", Report(*HOME, bench.ms(0)))
    bench.at(1)
    with closing(sqlite3.connect(folder / "record.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM positions").fetchall()
        assert "not finished" in teamcue("erase", folder, "a", "--yes", status=1).stderr
        assert files_with(folder, *HOME) and withdrawals.unfinished(bench.site)
    assert withdrawals.finish_erasures(bench.site)
    assert files_with(folder, *HOME) == withdrawals.unfinished(bench.site) == []


def test_a_fix_that_waits_for_its_commit_does_not_outlive_an_erasure(bench):
    bench.report("a", Report(*HOME, bench.ms(0)))
    withdrawals.erase(bench.site, "a")
    assert withdrawals.finish_erasures(bench.site)
    bench.at(1)
    assert withdrawals.finish_erasures(bench.site) and files_with(bench.site.folder, *HOME) == []


def test_revoking_a_board_revokes_the_keys_of_its_objects(bench):
    registry = bench.site.registry
    for name in ("robot", "ball", "other"):
        registry.enrol(name)
    board = registry.issue_board("robot", 0.1, {"carrier": None})
    registry.issue_board("ball", 0.1, {"carrier": board.number})
    other = registry.issue_board("other", 0.1, {"carrier": None})
    assert withdrawals.revoke(bench.site, [board]) == 2
    assert registry.boards() == [other]


@pytest.fixture
def backed_up(bench, tmp_path):
    """A stopped site, which has gone on since its backup."""
    bench.walk(range(20), a=0, gone=3, robbed=500, giver=900)
    assert backup.back_up(bench.site, tmp_path / "copy") == 80
    bench.walk(range(20, 30), a=0, newcomer=2000)
    bench.label()
    withdrawals.erase(bench.site, "gone")
    withdrawals.revoke(bench.site, [bench.phone("robbed")])
    withdrawals.hand_over(bench.site, [bench.phone("giver")], "taker")
    bench.source.close()
    bench.labels.sql.close()
    bench.site.close()
    return bench.site.folder, tmp_path / "copy"


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_older_record_brings_back_nothing_that_was_withdrawn(backed_up, by_hand):
    folder, copy = backed_up
    if by_hand:
        shutil.copy(copy / "record.db", folder)
    else:
        with pytest.raises(InputError, match="20 positions that the backup lacks"):
            backup.restore(folder, copy)
        assert backup.restore(folder, copy, may_lose=True) == 60
    with Site(folder) as site:
        withdrawals.reapply(site)  # as a host does when it starts
        assert names(site) == {"a", "robbed", "giver"}
        assert site.registry.held_by("robbed") == site.registry.held_by("giver") == []
        assert len(site.registry.held_by("taker")) == 1
    with closing(SiteSource(folder)) as source:  # "taker" has the number that "newcomer" had
        assert len(source.ticks(0, 2**60)) == 0


def test_a_lost_site_comes_back_from_its_backup_by_the_commands(bench, tmp_path, teamcue):
    bench.walk(range(5), a=0)
    bench.site.plan_path.write_text('[[party]]\nname = "one"\nmembers = ["a"]\n')
    actions.start_plan(bench.site)
    teamcue("backup", bench.site.folder, "--out", tmp_path / "copy")
    assert not any((tmp_path / p).stat().st_mode & 0o77 for p in ("copy", "copy/record.db"))
    teamcue("restore", tmp_path / "new", tmp_path / "copy")
    with Site(tmp_path / "new") as site:
        assert len(positions(site)) == 5 and site.viewer_token == bench.site.viewer_token
        assert site.registry.phone("a") == bench.phone("a") and site.record.last_entry("start")


def test_a_bad_backup_or_a_running_host_leaves_the_site_alone(backed_up):
    folder, copy = backed_up
    with hosting(folder), pytest.raises(InputError, match="being served"):
        backup.restore(folder, copy, may_lose=True)
    content = (copy / "record.db").read_bytes()
    for damaged in (b"", content[:9000], b"x" * 9000):
        (copy / "record.db").write_bytes(damaged)
        with pytest.raises(InputError, match=r"record\.db"):
            backup.restore(folder, copy, may_lose=True)
    with Site(folder) as site:
        assert "newcomer" in names(site)
