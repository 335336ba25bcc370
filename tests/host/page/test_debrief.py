"""The page on a recording, in real Chromium."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import host
from host.formats import read_recording
from host.page.debrief import Debrief
from host.page.marks import Mark, Marks
from host.page.server import run_viewer
from host.pipeline import Playback
from host.recording import Coded
from tests.support.page import HOSTILE, PHONE, client, find, press

MIDNIGHT = 1_780_783_200  # of 7 June 2026 in Oslo


@pytest.fixture(scope="module")
def link(walk, tmp_path_factory):
    marks = tmp_path_factory.mktemp("marks") / "marks.json"
    with run_viewer(Debrief(walk(), marks=marks)) as link:
        yield link


@pytest.fixture
def page(visit, link):
    return opened(visit(link))


def opened(page):
    expect(page.locator("#people .person").first).to_be_visible()
    return page


def go_to(page, time):
    find(page, time)
    expect(page.locator("#clock")).to_have_text(time)


def test_the_plan_and_the_alerts_wind_back_and_events_are_stepped_through(page):
    press(page, "Plan")
    go_to(page, "00:20")
    expect(page.locator(".task.active")).to_contain_text("meet")
    expect(page.locator(".task.active")).to_contain_text("s of 30 s")
    go_to(page, "02:30")
    expect(page.locator(".task.done")).to_contain_text("meet")
    expect(page.locator("#alerts mark")).to_have_text("late")
    go_to(page, "04:25")
    expect(page.locator(".task.done")).to_have_count(2)
    expect(page.locator("#alerts li")).to_have_count(0)

    go_to(page, "00:00")
    press(page, "Events")
    expect(page.locator(".event.plan_done.later")).to_be_visible()
    expect(page.locator(".event.team")).to_have_count(0)
    press(page, "Team changes")
    expect(page.locator(".event.team").first).to_be_visible()
    page.locator("#event-filter").fill("is late")
    press(page, "Next event")
    expect(page.locator("#clock")).to_have_text("01:40")

    page.locator("#event-filter").fill("")
    page.locator("#speed").select_option("1")
    press(page, "Play")
    page.locator(".event.plan_started button").click()
    expect(page.locator("#clock")).to_contain_text("00:0")


def test_names_stay_text_and_no_other_server_is_asked(page, link):
    asked = []
    page.on("request", lambda request: asked.append(httpx.URL(request.url).netloc))
    page.reload()
    find(opened(page), "<script>")
    expect(page.locator(".person.picked")).to_contain_text(HOSTILE)
    for tab in "Plan", "Events":
        press(page, tab)
        expect(page.locator(f"#{tab.lower()}")).to_contain_text(HOSTILE)
    assert page.locator("body script, img[onerror]").count() == 0
    assert page.evaluate("window.hacked") is None
    assert set(asked) == {httpx.URL(link).netloc}


def test_no_token_means_no_data(visit, link):
    page = visit(link.partition("=")[0] + "=wrong")
    expect(page.locator("#notice")).to_contain_text("token")
    expect(page.locator("#map")).to_be_hidden()


def test_a_phone_needs_no_sideways_scrolling_and_nothing_covers_the_map(visit, link):
    page = opened(visit(link, PHONE))
    go_to(page, "02:30")
    page.locator(".person button").first.tap()
    expect(page.locator(".person dl")).to_be_visible()
    alerts, ground, panel = (page.locator(p).bounding_box() for p in ("#alerts", "#map", "#panels"))
    assert alerts["y"] + alerts["height"] <= ground["y"] <= panel["y"] - ground["height"]
    for tab, part in ("Plan", "#plan"), ("Timeline", "#bars"), ("Label", "#mark"):
        press(page, tab)
        expect(page.locator(part)).to_be_in_viewport()
        assert page.locator("#panels").evaluate("one => one.scrollWidth") == 360
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_labels_outlast_a_restart_and_two_tabs_and_train_a_model(visit, walk, tmp_path):
    def add(page, names, team, activity):
        press(page, "Label")
        bars = page.locator("#axis").bounding_box()
        page.mouse.move(bars["x"] + bars["width"] * 0.3, bars["y"] + 5)
        page.mouse.down()
        page.mouse.move(bars["x"] + bars["width"] * 0.6, bars["y"] + 5, steps=3)
        page.mouse.up()
        for name in names:
            press(page, name, "#names")
        page.locator("[name=team]").fill(team)
        page.locator("[name=activity]").fill(activity)
        press(page, "Add label")
        expect(page.locator("#marks")).to_contain_text(team)

    debrief = Debrief(walk(), marks=tmp_path / "marks.json", model="field")
    with run_viewer(debrief) as link:
        one, other = opened(visit(link)), opened(visit(link))
        add(one, "ab", "red", "run")
        add(other, "cd", "NA", "=wait")
        expect(one.locator("#marks li")).to_have_count(2)
    with run_viewer(debrief) as link:
        one.goto(link)
        press(page := opened(one), "Label")
        page.locator("#marks").get_by_role("button", name="Remove").first.dblclick(delay=150)
        expect(page.locator("#marks li")).to_have_count(1)
        press(page, "Edit", "#marks")
        page.locator("[name=activity]").fill("walk")
        press(page, "Undo")
        expect(page.locator("#marks li")).to_have_count(2)
        press(page, "Save label")
        expect(page.locator("#marks")).to_contain_text("red · walk")
        expect(page.locator("#train")).to_contain_text("--from field")
        with page.expect_download() as download:
            press(page, "Export recording")
        download.value.save_as(tmp_path / "labelled.csv")

    read = read_recording([tmp_path / "labelled.csv"], labels=True)
    assert (read.t.min(), read.t.max()) == pytest.approx((0.3 * 273, 0.6 * 273), abs=3)
    columns = read.subject, read.labels["team"], read.labels["activity"]
    assert set(zip(*(column.text() for column in columns), strict=True)) == {
        *(("a", "red", "walk"), ("b", "red", "walk"), (HOSTILE, "", "")),
        *(("c", "NA", "=wait"), ("d", "NA", "=wait")),
    }
    assert host.train([tmp_path / "labelled.csv"]).names["activity"] == ("=wait", "walk")


def test_a_files_own_labels_are_drawn_and_kept_under_new_ones(walk, tmp_path):
    playback = walk()
    early = Coded(np.where(playback.recording.t < 50, 0, -1), ("old",))
    playback = replace(playback, recording=replace(playback.recording, labels={"team": early}))
    Marks(tmp_path / "marks.json").put(None, Mark(subjects=["a"], start=40, end=60, team="new"))
    with run_viewer(Debrief(playback, marks=tmp_path / "marks.json")) as link, client(link) as api:
        bars = api.get("page/timeline", params={"subjects": 0, "start": 0, "end": 99}).json()
        (tmp_path / "out.csv").write_bytes(api.get("labelled").content)
    assert bars["given"] == [[0, 0, 50, "old"]]
    own = pd.read_csv(tmp_path / "out.csv").query("subject == 'a'").groupby("team").t
    assert own.agg(["min", "max"]).to_numpy().tolist() == [[40, 60], [0, 39]]


def test_an_erased_name_leaves_the_labels(tmp_path):
    marks = Marks(tmp_path / "marks.json")
    for subjects in ["Ann"], ["Ann", "Mary Ann"]:
        marks.put(None, Mark(subjects=subjects, start=0, end=1, team="x"))
    marks.forget("Ann")
    assert [(n, mark.subjects) for n, mark in marks.all().items()] == [(2, ["Mary Ann"])]


def test_dates_the_zone_coordinates_and_a_basemap(visit, walk):
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(tuple(map(int, self.path.split("/")[1:])))
            self.send_error(404)

    playback = walk((12.5, 45.25), MIDNIGHT - 100, zone="Europe/Oslo")
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        template = f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}"
        with run_viewer(Debrief(playback, basemap=template)) as link:
            page = opened(visit(link))
            expect(page.locator("#date")).to_have_text("Sat 6 Jun 2026 · GMT+2")
            expect(page.locator("#people")).to_contain_text("38P 5271")
            page.locator("#grid").select_option("mgrs")
            expect(page.locator("#people")).to_contain_text("38P NU 271")
            go_to(page, "00:01:00")
            expect(page.locator("#date")).to_contain_text("Sun 7 Jun")
            press(page, "Zoom the timeline in")
            expect(page.locator("#scrubber")).not_to_have_attribute("min", str(MIDNIGHT - 100))
            find(page, "38P NU 2716 8185")
            expect(page.locator(".leaflet-popup")).to_be_in_viewport()
        tiles.shutdown()
    # In Web Mercator, that origin lies 0.625694 of the way east and 0.464999 of the way south.
    assert any(
        (x, y) == (int(0.625694 * 2**z), int(0.464999 * 2**z)) for z, x, y in asked if z > 14
    )


def test_a_stray_early_fix_does_not_squeeze_the_timeline(visit, walk):
    recording = walk((12.5, 45.25), MIDNIGHT).recording
    recording.t[0] -= 2 * 86_400
    with run_viewer(Debrief(Playback.of(recording, "field", zone="Europe/Oslo"))) as link:
        page = opened(visit(link))
        expect(page.locator("#date")).to_contain_text("Sun 7 Jun")
        assert float(page.locator("#scrubber").get_attribute("min")) > MIDNIGHT - 3600


def test_a_match_shows_its_sides_its_ball_and_behaviours(visit, shared):
    recording = read_recording([shared / "data/robocup/sim2d_v6_470_cycles.rcg.gz"])
    with run_viewer(Debrief(Playback.of(recording))) as link:
        page = visit(link)
        expect(page.locator("#key span")).to_have_text(
            [*sorted(set(recording.squads) - {""}), "ball"]
        )
        expect(page.locator("#lane-key")).to_contain_text("go to ball")
        expect(page.locator("#tracks")).to_have_value("3")
        go_to(page, "00:20.0")


@pytest.mark.parametrize(
    ("path", "body", "fault"),
    [
        ("labelled", "{", "Invalid JSON"),
        ("labelled", "[" * 100_000, "Invalid JSON"),
        ("labelled", " " * 2_000_001, "more than"),
        ("labelled", {"marks": []}, "at least 1"),
        ("labelled", {"marks": [{"subjects": ["z"], "start": 0, "end": 9, "team": "x"}]}, "no fix"),
        ("marks", {"mark": {"subjects": ["a"], "start": 0, "end": 9}}, "give a team"),
        ("marks", {"mark": {"subjects": ["a"], "start": 9, "end": 0, "team": "x"}}, "ends before"),
        ("marks", {"id": 7}, "no label 7"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_faulty_labels_are_refused(link, path, body, fault):
    with client(link) as api:
        answer = api.post(path, content=body if isinstance(body, str) else json.dumps(body))
    assert (answer.status_code, fault in answer.json()["error"]) == (400, True)


@pytest.mark.parametrize("path", ["history", "page/tracks", "page/timeline", "page/people"])
@pytest.mark.parametrize(
    "query",
    ["", "start=9&end=1&t=-1e9", "start=1e12&t=1e12&step=1e12&subjects=99", "step=-1&t=nan"],
)
def test_odd_queries_are_answered_or_refused(link, path, query):
    with client(link) as api:
        assert api.get(f"{path}?{query}").status_code in (200, 400)


def test_the_report_and_the_lines_are_served(walk):
    with run_viewer(Debrief(walk((12.5, 45.25), MIDNIGHT))) as link, client(link) as api:
        report, lines = api.get("report"), api.get("lines?format=geojson").json()
    assert "meet" in report.text and HOSTILE not in report.text
    assert "default-src 'none'" in report.headers["content-security-policy"]
    assert "LineString" in {one["geometry"]["type"][-10:] for one in lines["features"]}
