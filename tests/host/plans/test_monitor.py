"""What people do to a running plan, and that cuts and restarts change nothing."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.support.watched import Scene, along, causes, keys, party, plan, team, times

MEET = 'name = "meet", at = "base", within = 30, size = [3, 4], lasts = 60'
SHELTER = 'name = "shelter", at = "hut", lasts = 60, after = ["meet"]'
SEARCH = 'name = "search", at = "field", covers = 0.8, width = 20'
OSLO = ZoneInfo("Europe/Oslo")


def states(scene):
    return {step["name"]: step["state"] for step in scene.status["plan"]["steps"]}


def test_an_edit_keeps_progress_and_can_grant_more_time():
    scene = Scene(100).walk(**team("a", 3, {0: 0})).follow(plan(MEET + ", deadline = 20", SEARCH))
    events = scene.enter(40, "plan", text=plan(MEET + ", deadline = 200", SHELTER)).play()
    assert times(events, "late") == [20]
    assert times(events, "deviation_cleared", "meet")[-1] == 40
    assert times(events, "task_done") == [pytest.approx(60, abs=4)]
    assert states(scene) == {"meet": "done", "shelter": "waiting"}


def test_an_edit_that_drops_a_size_frees_the_task():
    scene = Scene(200).walk(a={0: 0}).follow(plan(MEET))
    events = scene.enter(50, "plan", text=plan(MEET.replace("size = [3, 4],", ""))).play()
    assert causes(events) == ["size"]
    assert times(events, "task_done") == [pytest.approx(110, abs=4)]


def test_a_plan_that_no_longer_fits_is_told_and_changes_nothing():
    scene = Scene(20).follow(plan(MEET)).enter(5, "plan", text=plan(MEET.replace("base", "moon")))
    assert 'unknown landmark "moon"' in scene.play()[-1].text
    assert states(scene) == {"meet": "waiting"}


def test_removing_the_plan_lifts_its_alerts_alone():
    text = plan(MEET + ", deadline = 5", more=party("ab", 'base = "hut"\ndue = 10'))
    scene = Scene(100).walk(at=range(9), a={0: 0}).walk(b={0: 0}).follow(text).enter(90, "plan")
    assert {"late", "overdue"} < set(causes(scene.play()))
    assert [alert["key"] for alert in scene.status["alerts"]] == ["silent:a"]
    assert scene.status["plan"] is None


@pytest.mark.parametrize(("kind", "state"), [("close", "done"), ("cancel", "cancelled")])
def test_a_person_can_end_a_task_and_free_the_next(kind, state):
    scene = Scene(100).walk(a={0: 300}).follow(plan(MEET + ", deadline = 5", SHELTER))
    for t in 10, 20:
        scene.enter(t, kind, task="meet", who="Kim", note="by radio")
    ended = [event for event in scene.play() if event.details.get("who")]
    assert [(e.t, e.kind) for e in ended] == [(10, f"task_{state}")]
    assert scene.status["plan"]["steps"][0]["closed"] == {"t": 10, "who": "Kim", "note": "by radio"}
    assert states(scene) == {"meet": state, "shelter": "done"}
    assert scene.status["alerts"] == []


def test_a_task_goes_to_another_party_until_the_file_says_otherwise():
    def text(name, more=""):
        task = f'name = "wait", at = "hut", lasts = 60, party = "{name}"{more}'
        return plan(task, more=party("a") + party("b", name="q") + party("c", name="r"))

    scene = Scene(200).walk(a={0: 0}, b={0: 300}, c={0: 0}).follow(text("p"))
    scene.enter(10, "reassign", task="wait", party="q", who="Kim")
    events = scene.enter(20, "plan", text=text("p", ", pause = 5")).play()
    assert [e.details["members"] for e in events if e.kind == "task_done"] == [["b"]]
    assert times(scene.enter(30, "plan", text=text("r")).play(), "task_done") == []


def test_starting_again_begins_the_tasks_afresh_and_keeps_alerts_on_people():
    text = plan(MEET, more=party(["z"], 'base = "hut"\ndue = 50'))
    scene = Scene(120).walk(**team("a", 3, {0: 0})).walk(at=range(9), z={0: 900}).follow(text)
    assert keys(scene.enter(100, "start").play()) == ["silent:z", "overdue:p"]
    assert len(scene.status["alerts"]) == 2
    assert states(scene) == {"meet": "active"}


@pytest.mark.parametrize(
    ("start", "edit", "written", "due"),
    [
        ("03-10 09:00", None, '"17:00"', "03-10 17:00"),
        ("03-10 22:00", None, '"6:30 am"', "03-11 06:30"),
        ("03-30 22:00", None, "06:00:00", "03-31 06:00"),  # the clocks go forward that night
        ("03-10 09:00", None, '"2030-03-12 17:00"', "03-12 17:00"),
        ("03-10 09:00", None, '"1 h 30 min"', "03-10 10:30"),
        ("03-10 09:00", "03-12 08:00", '"17:00"', "03-12 17:00"),
        ("03-10 09:00", "03-12 17:05", '"17:00"', "03-12 17:00"),
    ],
)
def test_times_of_day_follow_the_zone_over_days(start, edit, written, due):
    def unix(text):
        return datetime.fromisoformat(f"2030-{text}").replace(tzinfo=OSLO).timestamp()

    scene = Scene(4 * 86400, unix(start), zone="Europe/Oslo").follow(plan(MEET))
    text = plan(f"{MEET}, deadline = {written}", more=party("a", f'base = "hut"\ndue = {written}'))
    events = scene.enter(unix(edit or start) - unix(start), "plan", text=text).play()
    assert times(events, "late") == times(events, "overdue") == [max(unix(due), unix(edit or due))]
    assert scene.status["plan"]["returns"]["p"] == {"base": "hut", "due": unix(due), "out": ["a"]}


@pytest.mark.parametrize("seed", range(6))
def test_cuts_and_restarts_change_nothing(seed):
    random = np.random.default_rng(seed)
    way = {0: 0, 100: 0, 300: 300, 400: 300, 700: 200j, 900: 400j, 950: 400j + 60, 1200: 60 + 150j}
    ways = team("a", 4, way) | {"a4": {0: 0, 30: 0, 130: -250j, 300: 300}, "b": {0: 390, 60: 300}}
    scene = Scene(1900, activity=lambda t: t > 700)
    for name, way in (ways | team("c", 3, {0: -300, 200: -600})).items():
        t = np.cumsum(random.uniform(0.5, 1.5, 4000) * random.choice([0.7, 3, 20])).round(3)
        t = t[(t < 1900) & ((t < 1000) | (t > 1300) | (name[0] == "a"))]
        scene.fixes(name, t, along(way, t) + 3 * random.normal(size=(len(t), 2)) @ [1, 1j])
    sweep = 'name = "sweep", at = "field", activity = "sweep", lasts = 900, deadline = 555'
    parties = party(team("c", 3, 0), 'base = "base"\ndue = 800') + party(["x", "y"], name="q")
    meet = MEET.replace("4]", "5]")
    scene.follow(plan(meet, SHELTER, sweep, SEARCH, more="stationary = 400\n" + parties))
    scene.enter(500.5, "sos", "b").enter(600, "acknowledge", alert="sos:b", who="Kim")
    scene.enter(850, "plan", text=plan(meet, sweep, SEARCH, more="stationary = 400\n" + parties))
    scene.enter(1500, "outage", until=1_530_000).enter(1600, "heartbeat", "x")
    expected, status = scene.play(), scene.status
    assert {"late", "silent", "overdue", "stationary", "sos"} <= set(causes(expected))
    assert scene.play(cuts=np.sort(random.uniform(0, 1900, 60).round(seed % 4))) == expected
    assert scene.status == status
    json.dumps([status, *(event.as_json() for event in expected)], allow_nan=False)
