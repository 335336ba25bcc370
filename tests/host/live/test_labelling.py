import numpy as np
import pandas
import pytest

from host.formats import write_recording
from host.live import actions, clock, withdrawals
from host.live.export import exported, positions
from host.live.protocols.messages import Report
from host.page import shapes

PLAN = '[[task]]\nname = "go"\nlasts = {}\n[[task]]\nname = "on"\nlasts = 9999\nafter = ["go"]\n'


def together(history, one, other):
    teams = history.pivot(index="t", columns="name", values="team")
    return teams[one] == teams[other]


def test_fixes_within_the_lateness_are_sorted_and_later_ones_leave_the_present_alone(make_bench):
    bench = make_bench(lateness=25)
    bench.at(130)
    for t in (106, 130, 110, 120):
        bench.fix("a", t, t)
    bench.at(155)
    assert (bench.present()["a"]["x"], bench.present()["a"]["vx"]) == (130, 1)
    bench.fix("a", 125, 500)
    bench.at(156)
    assert (bench.present()["a"]["x"], bench.present()["a"]["vx"]) == (131, 1)


def test_a_phone_that_is_always_late_is_still_present(bench):
    for t in range(60):
        bench.walk([t], a=0)
        bench.fix("b", t - 6, 1.4 * (t - 6), 3)
    a, b = bench.present().values()
    assert b["x"] == pytest.approx(a["x"], abs=0.5)
    assert (b["team"], b["age"]) == (a["team"], 5)


def test_a_backlog_is_labelled_at_its_own_time_and_leaves_the_present_alone(make_bench):
    bench, without = make_bench(), make_bench("without")
    without.epoch = bench.epoch
    for one in bench, without:
        one.site.registry.enrol("c", "blue")
        one.walk(range(400), a=0, c=900)
    before = bench.history()
    for t in range(20, 120):
        bench.fix("b", t, 1.4 * t, 3)
    for one in bench, without:
        one.walk(range(400, 405), a=0, c=900)
    assert bench.present() == without.present()
    assert together(bench.history(60, 119), "a", "b").all()
    after = bench.history(end=397)
    assert after[after.name == "c"].team.tolist() == before[before.name == "c"].team.tolist()
    assert bench.labels.one("SELECT count(*) FROM stale") == 0


@pytest.mark.parametrize("seed", range(2))
def test_restarts_at_any_moment_change_no_label_or_event(make_bench, seed):
    steady, broken = make_bench("steady"), make_bench("broken")
    broken.epoch, chance = steady.epoch, np.random.default_rng(seed)
    for t in range(90):
        delay, is_restart = int(chance.integers(0, 6)), chance.random() < 0.1
        for bench in steady, broken:
            bench.walk([t], a=0, b=3 + 4 * max(t - 30, 0))
            bench.fix("c", t - delay, 1.4 * (t - delay), -3)
            bench.at(t + 0.5)
        steady.label()
        if is_restart:
            broken.restart()
            broken.label()
    assert broken.present() == steady.present()
    assert broken.events() == steady.events()
    assert [event.kind for event in steady.events()][:1] == ["team"]
    assert ["b"] in [event.details["members"] for event in steady.events()]


def test_a_damaged_snapshot_costs_nothing_but_a_warm_up(bench):
    bench.walk(range(30), a=0, b=3)
    before = bench.present()
    path = bench.site.folder / "snapshot"
    path.write_bytes(path.read_bytes()[:-9])
    bench.restart()
    bench.walk([30], a=0, b=3)
    assert [one["team"] for one in bench.present().values()] == [before["a"]["team"]] * 2


def test_heartbeats_keep_contact_while_the_position_goes_stale(bench):
    bench.fix("a", 0, 0)
    for t in range(0, 601, 60):
        bench.at(t)
        bench.report("a", Report(battery=50))
    news = bench.devices()["a"]
    assert (news["heard_age"], news["fix_age"], bench.present()) == (0, 600, {})


def test_a_jump_at_lock_on_is_no_sprint(bench):
    for t in range(11):
        bench.at(t)
        bench.fix("a", t, 400 if t == 0 else t % 2)
    bench.at(12)
    history = bench.history()
    assert history.vx.abs().max() < 3
    assert history.x.iloc[1:].abs().max() < 3


def test_a_team_across_the_antimeridian_is_centred_on_it(make_bench):
    bench = make_bench(origin=None)
    for t in range(40):
        bench.at(t)
        for name, lon in ("a", 179.99998), ("b", -179.99998):
            bench.report(name, Report(1 + t * 1.2e-5, lon, bench.ms(t)))
    bench.label()
    (team,) = shapes.state(bench.source)["teams"]
    assert abs(team["lon"]) == pytest.approx(180, abs=1e-5)


def test_the_site_goes_on_after_the_hosts_clock_is_put_back(bench):
    bench.walk(range(1000, 1010), a=0)
    bench.label()
    for t in range(10):
        bench.walk([t], a=0)
        bench.label()
    assert bench.present()["a"]["t"] == bench.ms(7) / 1000


def test_an_erased_history_is_gone_from_every_file_and_cannot_come_back(bench):
    bench.walk(range(40), Ann=0, Bo=3)
    assert "Bo" in bench.events()[0].text
    trace = positions(bench.site).x[-1].byteswap().tobytes()
    assert trace in (bench.site.folder / "record.db-wal").read_bytes()
    assert withdrawals.erase(bench.site, "Bo") == 40
    assert withdrawals.finish_erasures(bench.site)
    bench.fix("Bo", 5, 7)
    bench.at(40)
    assert set(bench.history().name) == set(exported(bench.site).subject.names) == {"Ann"}
    assert len(bench.history(end=37)) == 38
    assert not [event for event in bench.events() if "Bo" in event.text]
    assert not [file for file in bench.site.folder.iterdir() if trace in file.read_bytes()]


def test_a_new_squad_counts_at_once(bench):
    bench.walk(range(40), a=0, b=3)
    assert together(bench.history(37, 37), "a", "b").all()
    bench.site.registry.enrol("b", "blue")
    bench.walk([40], a=0, b=3)
    assert not together(bench.history(38, 38), "a", "b").any()


def test_another_model_labels_all_of_history_again(make_bench):
    bench = make_bench(model="walkers")
    bench.walk(range(20), a=0)
    assert "activity" not in bench.history()
    bench.site.settings = bench.source._site.settings = bench.site.settings.model_copy(
        update={"model": "field"}
    )
    history = bench.history()
    assert history.t.tolist() == list(range(len(history))) and history.activity.notna().all()
    assert len(history) >= 17


def test_a_plan_survives_an_edit_a_fault_and_a_restart(bench):
    bench.site.plan_path.write_text(PLAN.format(500))
    bench.walk(range(10), a=0)
    assert bench.events() == [] and bench.source.plan()["started"] is None
    actions.start_plan(bench.site, bench.ms(10))
    bench.walk(range(10, 40), a=0)
    bench.label()
    bench.site.plan_path.write_text("[[task]]\nnmae = 1")
    bench.label()
    bench.restart()
    bench.label()
    bench.site.plan_path.write_text(PLAN.format(45))
    bench.walk(range(40, 70), a=0)
    kinds = pandas.Series([event.kind for event in bench.events()]).value_counts()
    assert (kinds["plan_started"], kinds["task_done"], kinds["bad_plan"]) == (1, 1, 2)


def test_only_a_live_hold_keeps_ticks_open(bench):
    bench.walk(range(5), a=0)
    clock.hold(bench.site.record, bench.ms(5), wall=bench.ms(20))
    closed = []
    for t in (20, 30, 9999):
        bench.at(t)
        closed.append(bench.site.record.fact("closed"))
    assert closed == [bench.ms(5), bench.ms(28), bench.ms(4) + clock.REST_AFTER]


def test_an_empty_site_exports_a_header(bench, tmp_path):
    write_recording(exported(bench.site), tmp_path / "none.csv")
    assert (tmp_path / "none.csv").read_text() == "t,subject,lat,lon,team,activity\n"


def test_behaviours_are_narrated_once_across_a_restart(make_bench):
    steady, broken = (make_bench(name, behaviours="people") for name in ("steady", "broken"))
    broken.epoch = steady.epoch
    for t in range(60):
        for bench in steady, broken:
            bench.at(t)
            bench.fix("a", t, 1.2 * t)
            bench.fix("b", t, 1.2 * t - 2.5)
            bench.at(t)
        if t % 9 == 0:
            broken.restart()
            broken.label()
    assert any("behaviour" in event.details for event in steady.events())
    told = [[(e.t, e.kind, e.text) for e in bench.events()] for bench in (steady, broken)]
    assert sorted(told[0]) == sorted(told[1])


def test_an_export_of_a_stretch_holds_objects_with_no_labels(bench):
    bench.site.registry.enrol("flag", is_object=True)
    bench.walk(range(30), a=0, flag=1)
    part = exported(bench.site, bench.ms(10), bench.ms(19))
    assert len(part) == 20
    assert ((part.labels["team"].codes < 0) == (part.subject.text() == "flag")).all()
