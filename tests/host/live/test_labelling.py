import pytest

from host.live.protocols.messages import Report
from host.page import shapes


def together(history, one, other):
    teams = history.pivot(index="t", columns="name", values="team")
    return teams[one] == teams[other]


def test_heartbeats_keep_contact_while_the_position_goes_stale(bench):
    bench.fix("a", 0, 0)
    for t in range(0, 601, 60):
        bench.at(t)
        bench.report("a", Report(battery=50))
    news = bench.devices()["a"]
    assert (news["heard_age"], news["fix_age"], list(bench.present())) == (0, 600, ["a"])


def test_a_jump_at_lock_on_is_no_sprint(bench):
    for t in range(11):
        bench.at(t)
        bench.fix("a", t, 400 if t == 0 else t % 2)
    bench.at(12)
    history = bench.history()
    assert history.vx.abs().max() < 3
    assert history.x.iloc[2:].abs().max() < 3  # once a second fix has confirmed it


def test_a_team_across_the_antimeridian_is_centred_on_it(make_bench):
    bench = make_bench(origin=None)
    for t in range(40):
        bench.at(t)
        for name, lon in ("a", 179.99998), ("b", -179.99998):
            bench.report(name, Report(1 + t * 1.2e-5, lon, bench.ms(t)))
    bench.label()
    (team,) = shapes.state(bench.source)["teams"]
    assert abs(team["lon"]) == pytest.approx(180, abs=1e-5)


def test_a_new_squad_counts_at_once(bench):
    bench.walk(range(40), a=0, b=3)
    assert together(bench.history(37, 37), "a", "b").all()
    bench.site.registry.enrol("b", "blue")
    bench.walk([40], a=0, b=3)
    assert not together(bench.history(38, 38), "a", "b").any()
