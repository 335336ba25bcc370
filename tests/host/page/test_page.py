"""The page in real Chromium, on a file and on a live host."""

import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect

import host
from firmware_sim.exercises import Exercise, Gait
from host.live.enrolment import enrol
from host.live.server import serving
from host.live.site import Site
from host.page.debrief import Debrief
from host.page.server import run_viewer
from host.pipeline import Playback
from host.recognition.options import Options

HOSTILE = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
PLAN = f"""
[[task]]
name = "meet"
at = "base"
lasts = 30
[[task]]
name = "{HOSTILE}"
at = "hut"
lasts = 20
after = ["meet"]
deadline = 100
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Three wait at base, then walk to the hut and are late. Two stay far away."""

    def session(origin=None):
        return Playback.of(replace(recording, origin=origin), "field", landmarks, plan=plan)

    exercise = Exercise(0, Gait(0.2, 0))
    exercise.party(["a", "b", HOSTILE], 0j).rest(60).travel(200).rest(60)
    exercise.party(["c", "d"], 400j)
    recording, landmarks = exercise.recording(), {"base": [0, 0], "hut": [200, 0], HOSTILE: [9, 99]}
    plan = tmp_path_factory.mktemp("plan") / "plan.toml"
    plan.write_text(PLAN)
    return session


@pytest.fixture(scope="module")
def address(session):
    with run_viewer(Debrief(session(), Options())) as address:
        yield address


def visit(page, address):
    page.goto(address)
    expect(page.locator("#counts")).to_contain_text("5 subjects")


def scrub(page, t):
    page.locator("#scrubber").fill(str(t))
    expect(page.locator("#clock")).to_have_text(f"{t // 60:02}:{t % 60:02}")


def picture(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("document.querySelector('#map').toDataURL()")


def test_scrubbing_winds_the_map_the_plan_and_the_feed(page, address):
    visit(page, address)
    scrub(page, 20)
    early = picture(page)
    expect(page.locator(".step.active")).to_contain_text("meet")
    scrub(page, 150)
    assert picture(page) != early
    expect(page.locator(".step.done")).to_contain_text("meet")
    expect(page.locator("#standing mark")).to_have_text("late")
    scrub(page, 260)
    expect(page.locator(".step.done")).to_have_count(2)
    expect(page.locator("#standing li")).to_have_count(0)

    page.locator("#events .deviation", has_text="is late").get_by_role("button").click()
    expect(page.locator("#clock")).to_have_text("01:40")
    expect(page.locator("#events .plan_done")).to_have_count(0)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#clock")).not_to_have_text("01:40")


def test_names_stay_text_and_no_other_server_is_asked(page, address):
    asked = []
    page.on("request", lambda request: asked.append(httpx.URL(request.url).netloc))
    visit(page, address)
    scrub(page, 200)
    page.locator("#names").get_by_role("button", name=HOSTILE).click()
    for part in "#details", "#events", "#steps":
        expect(page.locator(part)).to_contain_text(HOSTILE)
    assert page.locator("body script, img[onerror]").count() == 0
    assert page.evaluate("window.hacked") is None
    assert set(asked) == {httpx.URL(address).netloc}


@pytest.mark.parametrize("query", ["", "?token=wrong"])
def test_no_token_means_no_data(page, address, query):
    root, answers = address.partition("?")[0], []
    page.on("response", lambda answer: "/api/" in answer.url and answers.append(answer.status))
    page.goto(root + query)
    expect(page.locator("#notice")).to_contain_text("token")
    expect(page.locator("#map")).to_be_hidden()
    assert set(answers) == {401}
    assert httpx.post(f"{root}api/labelled", json={"marks": []}).status_code == 401


def test_labels_set_on_the_page_train_a_model(page, address):
    visit(page, address)
    page.get_by_role("button", name="Label", exact=True).click()
    bars = page.locator("#bars canvas").bounding_box()
    page.mouse.move(bars["x"] + bars["width"] * 0.3, bars["y"] + 5)
    page.mouse.down()
    page.mouse.move(bars["x"] + bars["width"] * 0.6, bars["y"] + 5, steps=3)
    page.mouse.up()
    for names, team, activity in (["a", "b"], "red", "walk"), (["c", "d"], "blue", "=wait"):
        for name in names:
            page.locator("#names").get_by_role("button", name=name, exact=True).click()
        page.locator("[name=team]").fill(team)
        page.locator("[name=activity]").fill(activity)
        page.get_by_role("button", name="Add label").click()
    page.reload()
    page.get_by_role("button", name="Label", exact=True).click()
    expect(page.locator("#marks li")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export recording").click()

    table = pd.read_csv(download.value.path(), keep_default_na=False)
    assert (table.t.min(), table.t.max()) == pytest.approx((0.3 * 273, 0.6 * 273), abs=3)
    assert set(zip(table.subject, table.team, table.activity, strict=True)) == {
        *(("a", "red", "walk"), ("b", "red", "walk"), (HOSTILE, "", "")),
        *(("c", "blue", "'=wait"), ("d", "blue", "'=wait")),
    }
    assert host.train([table]).names["activity"] == ("=wait", "walk")


def test_a_phone_needs_no_sideways_scrolling(page, address):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, address)
    scrub(page, 150)
    for tab, part in ("Events", "#events"), ("Timeline", "#bars"), ("Label", "#mark"):
        page.get_by_role("button", name=tab, exact=True).click()
        expect(page.locator(part)).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_named_basemap_is_asked_for_the_sites_tiles(page, session):
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(tuple(map(int, self.path.split("/")[1:])))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        template = f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}"
        with run_viewer(Debrief(session((46.5, 8.0)), Options(), template)) as address:
            visit(page, address)
            page.wait_for_load_state("networkidle")
        tiles.shutdown()
    # In Web Mercator, that origin lies 0.522222 of the way east and 0.353753 of the way south.
    z = asked[-1][0]
    assert (z, int(0.522222 * 2**z), int(0.353753 * 2**z)) in asked


def test_the_live_page_updates_starts_the_plan_and_outlasts_the_host(page, tmp_path):
    (tmp_path / "plan.toml").write_text('[[task]]\nname = "report in"\nlasts = 0')
    with Site.create(tmp_path / "site", "field", plan=tmp_path / "plan.toml", port=0) as site:
        phones = [enrol(site, name)["osmand_url"] for name in "ab"]

        def report(phone):
            fix = {"lat": 46.5, "lon": 8.0, "timestamp": int(time.time())}
            httpx.get(phone, params=fix).raise_for_status()

        with serving(site.folder):
            page.goto(site.page_url)
            page.get_by_role("button", name="Start the plan").click()
            report(phones[0])
            expect(page.locator("#counts")).to_contain_text("1 subject")
            expect(page.locator(".step.done")).to_contain_text("report in")
            expect(page.locator("#link")).to_have_text("Live")
        expect(page.locator("#link")).to_have_text("Stale")
        with serving(site.folder):
            for phone in phones:
                report(phone)
            expect(page.locator("#counts")).to_contain_text("2 subjects")
            expect(page.locator("#link")).to_have_text("Live")
            expect(page.locator(".step.done")).to_contain_text("report in")
