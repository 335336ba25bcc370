import json
from base64 import b64decode
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from host.errors import InputError
from host.live import addresses, clock, enrolment, roles, withdrawals
from host.live.actions import SiteActions
from host.live.protocols.messages import Report
from host.live.settings import Settings
from host.live.site import Site
from host.live.store.record import FOREVER

PLAN = """
[[party]]
name = "one"
members = ["a"]
[[party]]
name = "two"
members = ["b"]
[[task]]
name = "wait"
party = "one"
at = "hut"
lasts = 9999
[[task]]
name = "rest"
party = "one"
lasts = 9999
"""
HUT = {"type": "Feature", "properties": {"name": "hut"}}
HUT["geometry"] = {"type": "Point", "coordinates": [45.26, 12.5]}


@pytest.fixture
def desk(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: bench.now)
    (tmp_path / "map.geojson").write_text(json.dumps(HUT))
    made = SiteActions(bench.site, bench.source.status)
    assert made.import_landmarks(tmp_path / "map.geojson") == ["hut"]
    return made


def status(bench):
    bench.at((bench.now - bench.epoch) / 1000 + 2)
    bench.label()
    return bench.source.status()


def test_an_sos_stands_until_a_person_clears_it(bench, desk):
    bench.walk(range(5), a=0)
    bench.report("a", Report(alarm="sos"))
    assert [alert["key"] for alert in status(bench)["alerts"]] == ["sos:a"]
    with pytest.raises(InputError, match="no standing alert 'sos:b'; there is 'sos:a'"):
        desk.enter("clear", None, {"alert": "sos:b", "who": "Kim", "note": ""})
    desk.enter("acknowledge", None, {"alert": "sos:a", "who": "Kim", "note": "on my way"})
    assert status(bench)["alerts"][0]["acknowledged"]["note"] == "on my way"
    desk.enter("clear", None, {"alert": "sos:a", "who": "Kim", "note": ""})
    assert status(bench)["alerts"] == []
    withdrawals.erase(bench.site, "a")
    assert bench.site.record.entries(0, FOREVER) == []


def test_an_sos_that_could_not_be_stored_is_not_forgotten(bench):
    bench.report("a", Report(alarm="sos"))
    bench.site.record.sql.execute("PRAGMA query_only = ON")
    with pytest.raises(Exception, match="readonly"):
        bench.at(1)
    bench.site.record.sql.execute("PRAGMA query_only = OFF")
    assert bench.said[0].startswith("SOS from a.")
    assert [alert["key"] for alert in status(bench)["alerts"]] == ["sos:a"]


def test_batteries_and_heartbeats_are_entered_only_now_and_then(bench):
    for t in range(600):
        bench.at(t)
        bench.report("a", Report(battery=30 - t // 22))
    entries = bench.site.record.entries(0, FOREVER)
    percents = [entry.details["percent"] for entry in entries if entry.kind == "battery"]
    assert percents == [30, 25, *range(20, 2, -1)] and len(entries) - len(percents) == 10
    assert [alert["key"] for alert in status(bench)["alerts"]] == ["battery:a"]


def test_a_plan_is_edited_started_and_steered(bench, desk):
    bench.walk(range(5), a=0, b=900)
    desk.edit_plan(lambda _: PLAN)
    with pytest.raises(InputError, match="hat"):
        desk.edit_plan(lambda text: text.replace("hut", "hat"))
    with pytest.raises(InputError, match="the plan needs that place"):
        desk.set_landmark("hut", None)
    by = {"who": "Kim", "note": ""}
    with pytest.raises(InputError, match="no plan is running"):
        desk.enter("close", None, {"task": "wait", **by})
    assert (desk.plan_text(), desk.plan_fault()) == (PLAN, None)
    desk.enter("start", None, {})
    with pytest.raises(InputError, match="no party 'three'"):
        desk.enter("reassign", None, {"task": "wait", "party": "three", **by})
    desk.enter("reassign", None, {"task": "wait", "party": "two", **by})
    desk.enter("close", None, {"task": "wait", **by})
    desk.enter("cancel", None, {"task": "rest", **by})
    steps = {
        step["name"]: (step["party"], step["state"]) for step in status(bench)["plan"]["steps"]
    }
    assert steps == {"wait": ("two", "done"), "rest": ("one", "cancelled")}
    desk.edit_plan(lambda _: "")
    desk.set_landmark("hut", None)
    assert status(bench)["plan"] is None and bench.site.landmarks() == {}


def test_the_commands_act_as_the_page_does(bench, teamcue):
    folder = bench.site.folder
    bench.phone("a")
    teamcue("sos", folder, "a", "--note", "by radio")
    bench.at(3700)
    bench.label()
    teamcue("acknowledge", folder, "sos:a", "--who", "Kim")
    bench.label()
    listed = teamcue("alerts", folder).stdout
    assert "sos:a" in listed and "Kim" in listed


def test_imported_places_stay_put_when_the_origin_moves(bench, desk):
    (bench.site.folder / "site.toml").write_text("origin = [12.5, 45.26]")
    with Site(bench.site.folder) as site:
        hut = site.landmarks()["hut"]
    assert (hut.x, hut.y) == pytest.approx((0, 0), abs=0.001)


def test_each_token_has_its_own_role(bench, desk):
    site, (card,) = bench.site, desk.enrol(["a"])
    member, observer = (
        url.partition("token=")[2] for url in (card["member_url"], desk.links()["observer_url"])
    )
    tokens = site.viewer_token, observer, member
    found = [tuple(roles.identify(site, token)) for token in tokens]
    assert found == [("coordinator", None), ("observer", None), ("member", "a")]
    other = desk.enrol(["b"])[0]["device"]
    for wrong in ("", "-", "²-", card["secret"], member[:-1], f"{other}{member[1:]}", "\udcff"):
        assert roles.identify(site, wrong) is None
    assert site.registry.by_secret(member) is None
    withdrawals.revoke(site, [bench.phone("a")])
    assert roles.identify(site, member) is None


def test_the_codes_set_the_apps_to_report_by_time(bench):
    card = enrolment.enrol(bench.site, "Zoë ?>~")
    code = urlsplit(card["owntracks_qr"])
    settings = json.loads(b64decode(parse_qs(code.query)["inline"][0], validate=True))
    assert (code.scheme, code.path) == ("owntracks", "/config")
    wanted = {"_type": "configuration", "mode": 3, "monitoring": 2, "url": card["owntracks_url"]}
    assert settings.items() >= (wanted | {"moveModeLocatorInterval": 10}).items()
    address, _, query = card["traccar_qr"].partition("?")
    wanted = {"distance": ["0"], "interval": ["10"], "stop_detection": ["false"]}
    assert address == card["osmand_url"] and parse_qs(query).items() >= wanted.items()


def test_the_host_finds_its_own_address_on_the_local_network(monkeypatch):
    found = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "169.254.3.4", "wlan0": "10.0.0.9"}
    adapters = [
        SimpleNamespace(name=name, ips=[SimpleNamespace(ip=ip), SimpleNamespace(ip=("::1", 0, 0))])
        for name, ip in found.items()
    ]
    monkeypatch.setattr("ifaddr.get_adapters", lambda: adapters)
    settings = Settings(listen="0.0.0.0")
    assert addresses.base_url(settings) == "http://10.0.0.9:5055"
    advice = " ".join(addresses.advice(settings))
    assert "172.17.0.1" in advice and "OwnTracks on iOS needs HTTPS" in advice


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"lag": 0}, (0, "viterbi", None)),
        ({"lag": 7, "decoder": "window"}, (7, "window", None)),
        ({"window": 4}, (0, "viterbi", 4)),
    ],
)
def test_the_settings_choose_the_decoder(tmp_path, settings, wanted):
    options = Site.create(tmp_path / "site", **settings).options()
    assert (options.lag, options.decoder, options.window) == wanted


def test_by_default_a_site_settles_by_viterbi_at_its_models_lag(bench):
    options = bench.site.options()
    assert options.decoder == "viterbi" and options.lag == bench.site.model().lag > 0


def test_lost_labels_are_not_taken_to_mean_that_no_alert_stands(bench, teamcue):
    bench.walk(range(5), ann=0)
    bench.label()
    assert "No alert stands" in teamcue("alerts", bench.site.folder).stdout
    for file in bench.site.folder.glob("labels.db*"):
        file.unlink()
    assert "yet to be worked out" in teamcue("alerts", bench.site.folder, status=2).stderr
