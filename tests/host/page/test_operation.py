"""An operation run from the page, in real Chromium, on a real host with HTTPS and a tile file."""

import json
import shutil
import ssl
import subprocess
import threading
import time
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from firmware_sim.terrain import write_terrain
from host.formats.projection import to_degrees
from host.live import actions
from host.live.enrolment import enrol
from host.live.server import serving
from host.live.site import Site
from tests.support.page import LAPTOP, PHONE, client, press

ORIGIN = 46.5, 8.0
PLAN = """
[[party]]
name = "alpha"
members = ["ann", "bob"]
base = "CP"
due = "4 h"
[[party]]
name = "zulu"
members = ["zed", "zoe"]
[[task]]
name = "sweep meadow"
party = "alpha"
at = "meadow"
covers = 0.8
width = 20
[[task]]
name = "watch the quarry"
party = "zulu"
at = "quarry"
lasts = "1 h"
[[task]]
name = "report in"
party = "alpha"
at = "CP"
lasts = 60
after = ["sweep meadow"]
"""
PLACES = {
    "CP": [-300, 0],
    "quarry": [400, 400],
    "meadow": [[0, 0], [200, 0], [200, 80], [0, 80]],
}


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """The settings of a site with HTTPS and terrain, and a client's trust in it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("secure")
    key, certificate, tiles = (str(folder / name) for name in ("key", "cert", "map.mbtiles"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=host -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    write_terrain(folder / "map.mbtiles", ORIGIN)
    settings = {"tls_key": key, "tls_certificate": certificate, "tiles": tiles, "port": 0}
    return settings, ssl.create_default_context(cafile=certificate)


@pytest.fixture(scope="module")
def search(secure, tmp_path_factory):
    """A plan that began ten minutes ago. Of its people, only zed has been heard from."""
    (settings, trust), folder = secure, tmp_path_factory.mktemp("search")
    (folder / "places.json").write_text(json.dumps(PLACES))
    (folder / "plan.toml").write_text(PLAN)
    files = folder / "places.json", folder / "plan.toml"
    with Site.create(folder / "site", "field", *files, origin=ORIGIN, **settings) as site:
        site.cards = {name: enrol(site, name) for name in ("ann", "bob", "zed", "zoe")}
        site.began, site.trust = int(time.time()) - 600, trust
        actions.start_plan(site, site.began * 1000)
        with serving(site.folder), httpx.Client(verify=trust) as phone:

            def report(name, t, x, y, **more):
                lat, lon = to_degrees(x, y, ORIGIN)
                fix = {"lat": lat, "lon": lon, "timestamp": int(t), "accuracy": 5, **more}
                phone.post(site.cards[name]["osmand_url"], data=fix).raise_for_status()

            site.report = report
            report("zed", time.time(), 400, 400, batt=64)
            with client(site.page_url, verify=trust) as api:
                site.observer_url = api.get("setup").json()["observer_url"]
            yield site


def submit(page, verb="Save", **fields):
    for name, value in fields.items():
        field = page.locator(f"dialog [name={name}]")
        is_select = field.evaluate("one => one.tagName") == "SELECT"
        field.select_option(value) if is_select else field.fill(value)
    press(page, verb, "dialog")
    expect(page.locator("dialog")).to_have_count(0)


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_an_operation_is_set_up_on_the_page_and_outlasts_its_host(visit, tmp_path, screen):
    (tmp_path / "map.gpx").write_text(
        '<gpx xmlns="http://www.topografix.com/GPX/1/1">'
        '<wpt lat="46.5" lon="8"><name>CP</name></wpt></gpx>'
    )
    with Site.create(tmp_path / "site", "field", port=0) as site:
        with serving(site.folder):
            page = visit(site.page_url, screen)
            expect(page.get_by_role("button", name="Import a map")).to_be_visible()
            page.locator("#map-file").set_input_files(tmp_path / "map.gpx")
            press(page, "Draw an area")
            for x, y in (100, 120), (250, 120), (250, 200):
                page.locator("#map").click(position={"x": x, "y": y})
            press(page, "Finish")
            submit(page, name="A1")
            press(page, "Add a party")
            submit(page, name="alpha", members="ann\nBø, Jr.", base="CP", due="4 h")
            press(page, "Add a task")
            submit(page, name="sweep", party="alpha", at="A1", covers="70")
            press(page, "ann", "#setup")
            press(page, "Team's view")
            expect(page.locator("dialog img")).to_be_visible()
            expect(page.locator("dialog a")).to_have_text(enrol(site, "ann")["member_url"])
            press(page, "Close")
            with page.expect_popup() as sheet:
                page.get_by_text("Print all").click()
            expect(sheet.value.locator("section")).to_have_count(2)
            sheet.value.close()

            written = tomllib.loads(site.plan_path.read_text())
            party = {"name": "alpha", "members": ["ann", "Bø, Jr."], "base": "CP", "due": "4 h"}
            task = {"name": "sweep", "party": "alpha", "at": "A1", "covers": 0.7, "width": 20}
            assert written == {"party": [party], "task": [task]}
            assert len(site.landmarks()["A1"].outline) in (3, 4)

            press(page, "Plan")
            press(page, "Start the plan")
            expect(page.locator(".task.ready")).to_contain_text("sweep")
            good = f"# by hand\n{site.plan_path.read_text()}"
            site.plan_path.write_text(good.replace('"A1"', '"A9"'))
            expect(page.locator("#plan .fault")).to_contain_text("A9")
            site.plan_path.write_text(f'{good}\n[[task]]\nname = "rest"\nlasts = 600\n')
            page.locator(".task", has_text="rest").click()
            press(page, "Cancel task")
            submit(page, "Cancel task", who="Kim", note="no time")
            expect(page.locator(".task.cancelled")).to_contain_text("Kim")
            page.locator(".task", has_text="sweep").click()
            press(page, "Edit", "#plan")
            submit(page, deadline="2 h")
            assert site.plan_path.read_text().startswith("# by hand")
            press(page, "Close as done")
            submit(page, "Close as done")
            expect(page.locator(".task.done")).to_contain_text("Closed by Kim")

            fix = {"lat": 46.5, "lon": 8.0, "timestamp": int(time.time())}
            httpx.post(enrol(site, "ann")["osmand_url"], data=fix).raise_for_status()
            press(page, "Board")
            expect(page.locator(".person", has_text="ann")).to_contain_text("32T 4232")
            expect(page.locator(".person", has_text="Bø")).to_contain_text("never heard from")
        page.clock.install()
        page.clock.fast_forward(50_000)
        expect(page.locator("#mode")).to_have_text("Stale")
        age = page.locator(".person", has_text="ann").locator(".note").inner_text()
        assert "min" in age or int(age.split()[0]) >= 50
        with serving(site.folder):
            expect(page.locator("#mode")).to_have_text("Live")


def test_a_backlog_finishes_a_sweep_on_both_pages(visit, search):
    def walk(start, lanes, heading):
        for step in range(21):
            for name, y in zip(("ann", "bob"), lanes, strict=True):
                search.report(
                    name, search.began + start + 10 * step, 100 + heading * (10 * step - 100), y
                )

    page, member = visit(search.page_url), visit(search.cards["ann"]["member_url"], PHONE)
    tiles = "one => one.naturalWidth"
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    assert page.locator(".leaflet-tile-loaded").first.evaluate(tiles) == 256
    expect(page.locator(".person", has_text="zed")).to_contain_text("battery 64%")
    expect(member.locator(".task.waiting")).to_contain_text("waits for sweep meadow")

    walk(10, (10, 30), 1)
    expect(member.locator("#tasks")).to_contain_text("% is left")
    expect(page.locator("#key")).to_contain_text("gaps")
    walk(250, (50, 70), -1)
    expect(member.locator(".task.done")).to_contain_text("sweep meadow")
    expect(member.locator(".task.ready")).to_contain_text("report in")
    expect(member.locator("#people")).to_contain_text("N of you")
    expect(member.locator("#sos")).to_be_in_viewport()
    assert member.locator(".leaflet-tile-loaded").first.evaluate(tiles) == 256
    press(page, "Plan")
    expect(page.locator(".task.done")).to_contain_text("sweep meadow")


def test_an_sos_reaches_a_coordinator_who_has_wound_back(visit, search):
    page, member = visit(search.page_url), visit(search.cards["bob"]["member_url"], PHONE)
    onlooker = visit(search.observer_url)
    expect(page.locator("#mode")).to_have_text("Live")
    page.evaluate(
        "() => { window.beeps = 0; OscillatorNode.prototype.start = () => window.beeps++ }"
    )
    page.evaluate("() => { OscillatorNode.prototype.stop = () => {} }")
    expect(page.locator("#names")).to_contain_text("zed")  # till then there is no past to go to
    page.locator("#axis").click(position={"x": 5, "y": 5})
    expect(page.locator("#mode")).to_have_text("Past")
    expect(page.locator("#sound")).to_have_text("Sound on")

    press(member, "SOS")
    submit(member, "Send SOS", text="broken ankle")
    for one in page, member, onlooker:
        expect(one.locator(".alert.urgency-3")).to_contain_text("broken ankle")
    expect(onlooker.get_by_role("button", name="Acknowledge")).to_have_count(0)
    expect(onlooker.get_by_role("button", name="Set up")).to_have_count(0)
    assert page.title().startswith("(")
    assert page.evaluate("window.beeps") >= 3

    press(page, "Acknowledge", ".alert.urgency-3")
    submit(page, "Acknowledge", who="Kim", note="medic on the way")
    expect(member.locator(".alert.seen")).to_contain_text("medic on the way")
    page.locator(".alert.seen .body").click()
    expect(page.locator(".person.picked")).to_contain_text("bob")
    press(page, "Clear", ".alert.seen")
    submit(page, "Clear")
    expect(member.locator(".alert", has_text="ankle")).to_have_count(0)


READS = ["state", "site", "history", "events", "devices", "health", "marks", "page/people"]
CHANGES = ["plan/start", "alert", "task", "marks", "setup/people", "setup/codes", "setup/map"]


def test_each_role_gets_only_what_it_may(search):
    def refused(link, method, paths):
        with client(link, verify=search.trust) as api:
            return {path for path in paths if api.request(method, path).status_code in (401, 403)}

    member, stranger = search.cards["ann"]["member_url"], f"{search.url}/?token=wrong"
    phone = f"{search.url}/?token={search.cards['ann']['secret']}"
    secrets, everything = {"setup", "setup/sheet"}, {*READS, "setup", "setup/sheet", "report"}
    assert refused(search.page_url, "GET", [*READS, *secrets]) == set()
    assert refused(search.observer_url, "GET", [*READS, *secrets]) == secrets
    assert refused(member, "GET", [*everything, "team", "tiles/1/0/0"]) == everything
    for link in stranger, phone:
        assert refused(link, "GET", ["team", "tiles/1/0/0"]) == {"team", "tiles/1/0/0"}
        assert refused(link, "GET", everything) == everything
    for link in search.observer_url, member, stranger:
        assert refused(link, "POST", CHANGES) == set(CHANGES)
    assert refused(search.observer_url, "POST", ["team/sos"]) == {"team/sos"}


def test_a_member_learns_nothing_of_another_party(search):
    with client(search.cards["zoe"]["member_url"], verify=search.trust) as api:
        assert "quarry" in api.get("team").text
    with client(search.cards["ann"]["member_url"], verify=search.trust) as api:
        told = api.get("team").text
    assert [word for word in ("bob", "zed", "zoe", "zulu", "quarry") if word in told] == ["bob"]


def test_a_reassigned_task_moves_to_the_other_partys_view(visit, search):
    page, member = visit(search.page_url), visit(search.cards["zoe"]["member_url"], PHONE)
    press(page, "Plan")
    page.locator(".task", has_text="report in").click()
    press(page, "Reassign")
    submit(page, "Reassign", party="zulu", who="Kim")
    expect(member.locator("#tasks")).to_contain_text("report in")


def test_another_sites_page_cannot_act_in_a_viewers_name(visit, search):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

    address, body = f"{search.url}/api/setup/people", json.dumps({"names": ["intruder"]})
    page = visit(search.page_url)
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        options = {"method": "POST", "body": body, "mode": "no-cors", "credentials": "include"}
        page.evaluate("([to, how]) => fetch(to, how).then(() => 0)", [address, options])
        other.shutdown()
    # Over plain HTTP on a local network, a browser names the origin and says nothing more.
    with httpx.Client(verify=search.trust) as browser:
        browser.get(search.page_url)
        assert browser.get(f"{search.url}/api/site").status_code == 200
        for origin in "http://elsewhere.example", "null":
            assert (
                browser.post(address, content=body, headers={"origin": origin}).status_code == 401
            )
    assert not search.registry.find("intruder")


@pytest.mark.parametrize(
    ("path", "content", "fault"),
    [
        (
            "setup/plan",
            {"table": "task", "fields": {"name": "x", "at": "moon", "lasts": 1}},
            "moon",
        ),
        ("setup/plan", {"table": "task", "name": "nothing"}, "no task"),
        ("setup/plan/text", {"text": "", "was": "older"}, "has changed"),
        ("setup/place", {"name": "meadow"}, "plan needs"),
        ("setup/place", {"name": "sliver", "corners": [[46.5, 8]]}, "sliver"),
        ("setup/map?name=map.gpx", "not a map", "map.gpx"),
        ("setup/map?name=../map.gpx", "", "name"),
        ("alert", {"action": "acknowledge", "alert": "none", "who": "Kim"}, "no standing alert"),
        ("task", {"action": "reassign", "task": "report in", "who": "Kim"}, "which party"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_faulty_change_is_refused_and_loses_nothing(search, path, content, fault):
    with client(search.page_url, verify=search.trust) as api:
        answer = api.post(path, json=content)
    assert answer.status_code == 400
    assert fault in answer.json()["error"]
    assert (search.plan_path.read_text(), search.landmarks().keys()) == (PLAN, PLACES.keys())
