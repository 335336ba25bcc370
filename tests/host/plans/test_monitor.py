"""The monitor on ticks written by hand, so that no model's errors come into it."""

import json
import tomllib
from itertools import pairwise

import numpy as np
import pytest

from host import snapshot
from host.plans.monitor import Monitor
from host.plans.plan import Document, Plan
from host.recording import Landmark
from host.ticks import Roster, Ticks

NAMES = {"activity": ("still", "sweep")}
FIELD = ((-100, 200), (100, 200), (100, 400), (-100, 400))
LANDMARKS = {
    "base": Landmark(0, 0),
    "hut": Landmark(300, 0),
    "ford": Landmark(-300, 0),
    "field": Landmark(0, 300, FIELD),
}
AWAY = -500j


def plan(*tasks, more=""):
    """Tasks as the insides of inline tables."""
    text = f"task = [{','.join('{' + task + '}' for task in tasks)}]\n{more}"
    return Plan(Document(**tomllib.loads(text)), LANDMARKS, NAMES)


def scene(seconds, **ways):
    """Each way is {time: place}. Those whose names start alike are a team and a squad."""
    roster, t = Roster(), np.arange(seconds)
    for name in ways:
        roster.enrol(name, name[0])
    paths = [np.interp(t, list(way), list(way.values())) for way in ways.values()]
    place = np.stack(paths, 1) + 2.0 * np.arange(len(ways)) + 0j
    place, velocity = place.ravel(), np.diff(place, axis=0, prepend=place[:1]).ravel()
    subject, rows = np.tile(np.arange(len(ways)), seconds), len(place)
    labels = {
        "team": np.array([ord(name[0]) for name in ways])[subject],
        "activity": np.zeros(rows, int),
    }
    confidence = {column: np.full(rows, 0.9) for column in labels}
    motion = [place.real, place.imag, velocity.real, velocity.imag, *np.zeros((6, rows))]
    time = np.repeat(t * 1000, len(ways))
    return Ticks(
        time, subject, *motion, time + 999, labels, confidence, np.zeros(rows, bool)
    ), roster


def team(letter, size, way):
    return {f"{letter}{number}": way for number in range(size)}


def watch(plan, ticks, roster):
    return Monitor(plan).follow(ticks, roster, int(ticks.time[-1]))


def times(events, kind, task=None):
    """When events of a kind, or deviations of a cause, were told."""
    return [
        e.t
        for e in events
        if (e.details["cause"] if e.kind == "deviation" else e.kind) == kind
        and task in (None, e.details["task"])
    ]


def causes(events):
    return [e.details["cause"] for e in events if e.kind == "deviation"]


def near(*seconds, by=5):
    return pytest.approx(list(seconds), abs=by)


MEET = 'name = "meet", at = "base", within = 30, size = [3, 4], lasts = 60'
SHELTER = 'name = "shelter", at = "hut", within = 30, lasts = 60, after = ["meet"]'
SWEEP = 'name = "sweep", at = "field", activity = "sweep", lasts = 100'
BASE_THEN_HUT = {0: 0, 100: 0, 300: 300}


def test_a_plan_on_track_raises_nothing():
    events = watch(
        plan(MEET, SHELTER + ", deadline = 400"), *scene(500, **team("a", 3, BASE_THEN_HUT))
    )
    assert [(e.kind, e.details["task"]) for e in events] == [
        ("plan_started", None),
        ("task_started", "meet"),
        ("task_done", "meet"),
        ("task_ready", "shelter"),
        ("task_started", "shelter"),
        ("task_done", "shelter"),
        ("plan_done", None),
    ]
    assert times(events, "task_done") == near(60, 340)
    assert events[2].details["members"] == ["a0", "a1", "a2"]


def test_a_crew_that_the_model_cuts_into_pieces_still_counts():
    ticks, roster = scene(100, a={0: -20}, b={0: 20j}, c={0: 20})
    assert times(watch(plan(MEET), ticks, roster), "task_done") == []  # three squads
    roster.squads = ["", "", ""]
    assert times(watch(plan(MEET), ticks, roster), "task_done") == near(60)


def test_only_the_named_squad_or_party_counts():
    ticks, roster = scene(100, **team("a", 3, {0: 0}), **team("b", 3, {0: AWAY}))
    party = 'party = [{name = "p", members = ["%s0", "%s1", "%s2"]}]'
    for letter, done in ("a", 1), ("b", 0):
        by_squad = plan(f'{MEET}, squad = "{letter}"')
        by_party = plan(f'{MEET}, party = "p"', more=party % (letter, letter, letter))
        assert len(times(watch(by_squad, ticks, roster), "task_done")) == done
        assert len(times(watch(by_party, ticks, roster), "task_done")) == done


@pytest.mark.parametrize(("size", "word"), [(2, "too small"), (6, "too large")])
def test_a_team_of_the_wrong_size_is_reported_once_and_finishes_nothing(size, word):
    events = watch(plan(MEET), *scene(200, **team("a", size, {0: 0})))
    assert causes(events) == ["size"]
    assert word in events[-1].text
    assert events[-1].t < 30


def test_a_team_that_is_still_arriving_is_not_too_small():
    arriving = {0: 130, 100: 0}
    events = watch(plan(MEET), *scene(200, **team("a", 2, {0: 0}), a2=arriving))
    assert causes(events) == []
    assert times(events, "task_done") == near(140)


def test_a_size_deviation_clears_when_the_team_is_made_up():
    latecomer = {0: AWAY, 100: AWAY, 101: 0}
    events = watch(plan(MEET), *scene(200, **team("a", 2, {0: 0}), a2=latecomer))
    assert causes(events) == ["size"]
    assert 100 < times(events, "deviation_cleared")[0] < 120 < times(events, "task_done")[0]


def test_a_task_begun_too_early_is_out_of_order_and_not_done():
    events = watch(plan(MEET, SHELTER), *scene(500, **team("a", 3, {0: 300, 100: 300, 300: 0})))
    assert causes(events) == ["order"]
    assert times(events, "order", "shelter")[0] < 30
    assert len(times(events, "deviation_cleared", "shelter")) == 1
    assert [e.details["task"] for e in events if e.kind == "task_done"] == ["meet"]


def test_walking_through_a_place_is_neither_early_nor_abandoned():
    through = {0: 450, 600: -450}
    events = watch(plan(MEET, SHELTER), *scene(600, **team("a", 3, through)))
    assert causes(events) == times(events, "task_done") == []


def test_waiting_at_base_is_not_an_early_return_to_it():
    back = 'name = "back", at = "base", lasts = 30, after = ["shelter"]'
    round_trip = {0: 0, 200: 0, 400: 300, 480: 300, 680: 0}
    events = watch(plan(MEET, SHELTER, back), *scene(750, **team("a", 3, round_trip)))
    assert causes(events) == []
    assert times(events, "task_done", "back")[0] > 680


def test_leaving_abandons_a_task_and_its_progress():
    way = {0: 0, 40: 0, 41: AWAY, 100: AWAY, 101: 0}
    events = watch(plan(MEET), *scene(200, **team("a", 3, way)))
    assert causes(events) == ["abandoned"]
    assert 41 < times(events, "abandoned")[0] < 70
    assert times(events, "task_done") == near(161)


def test_lateness_is_foreseen_then_reported_then_cleared():
    events = watch(
        plan(MEET + ", deadline = 100"), *scene(300, **team("a", 3, {0: AWAY, 150: AWAY, 151: 0}))
    )
    assert causes(events) == ["at_risk", "late"]
    assert times(events, "at_risk") == near(50)
    assert times(events, "late") == [100]
    assert times(events, "deviation_cleared")[-1] == times(events, "task_done")[0]


def test_a_choice_follows_the_branch_taken_and_drops_the_other():
    ford = 'name = "ford", at = "ford", lasts = 30, deadline = 200'
    bridge = 'name = "bridge", at = "base", lasts = 30'
    onwards = 'name = "onwards", at = "hut", lasts = 30, after = ["cross"]'
    choice = 'choice = [{name = "cross", of = ["ford", "bridge"]}]'
    monitor = Monitor(plan(ford, bridge, onwards, more=choice))
    ticks, roster = scene(400, a=BASE_THEN_HUT)
    events = monitor.follow(ticks[:20], roster, 19_000)
    cross = next(step for step in monitor.status()["steps"] if step["name"] == "cross")
    assert (cross["state"], cross["taken"]) == ("active", "bridge")
    events += monitor.follow(ticks[20:], roster, 399_000)
    assert causes(events) == []
    assert (
        times(events, "task_skipped", "ford") == times(events, "choice_made", "cross") == near(30)
    )
    assert events[-1].kind == "plan_done"


def test_one_wrong_tick_neither_finishes_a_task_nor_raises_an_alarm():
    ticks, roster = scene(200, **team("a", 3, {0: 300j}))
    activity, blip = ticks.labels["activity"], ticks.time == 50_000
    activity[:] = blip
    assert watch(plan(SWEEP.replace("100", "0")), ticks, roster)[1:] == []
    activity[:] = ~blip
    ticks.x[ticks.time == 70_000] += 1000
    events = watch(plan(SWEEP), ticks, roster)
    assert causes(events) == []
    assert times(events, "task_done") == near(100)


@pytest.mark.parametrize(("pause", "expected"), [(0, ["abandoned"]), (60, [])])
def test_a_break_at_the_place_keeps_progress_and_may_be_allowed(pause, expected):
    ticks, roster = scene(200, **team("a", 3, {0: 300j}))
    ticks.labels["activity"][:] = (ticks.time < 50_000) | (ticks.time >= 100_000)
    events = watch(plan(f"{SWEEP}, pause = {pause}"), ticks, roster)
    assert causes(events) == expected
    assert times(events, "task_done") == near(145, by=10)


def test_doubtful_labels_take_longer_to_convince():
    def start(confidence):
        ticks, roster = scene(100, a={0: 300j})
        ticks.labels["activity"][:], ticks.confidence["activity"][:] = 1, confidence
        return times(watch(plan(SWEEP), ticks, roster), "task_started")[0]

    assert start(0.95) + 10 < start(0.45)


@pytest.mark.parametrize("declared", [False, True])
def test_a_member_who_strays_is_separated_until_back(declared):
    party = 'party = [{name = "p", members = ["a0", "a1", "a2"]}]' * declared
    stray = {0: 0, 50: 0, 200: -150j, 350: 0}
    long_wait = plan('name = "wait", at = "base", lasts = 900', more=party)
    events = watch(long_wait, *scene(400, **team("a", 2, {0: 0}), a2=stray))
    assert causes(events) == ["separated"]
    assert 125 < times(events, "separated", "wait")[0] < 145
    assert (events[-1].kind, events[-1].details["subject"]) == ("deviation_cleared", "a2")


def test_silence_is_reported_and_is_no_abandonment():
    ticks, roster = scene(300, a={0: 0}, b={0: AWAY})
    heard = (ticks.subject == 1) | (ticks.time < 30_000) | (ticks.time >= 200_000)
    events = watch(plan('name = "wait", at = "base", lasts = 60'), ticks[heard], roster)
    assert causes(events) == ["silent"]
    assert times(events, "silent", "wait") == near(50)
    assert events[2].details["last_fix"] == {"t": 29, "x": 0, "y": 0}
    assert times(events, "deviation_cleared") == [200]
    assert times(events, "task_done") == near(230)


def test_another_crew_can_finish_what_a_silent_one_began():
    ticks, roster = scene(200, a={0: 0}, b={0: AWAY, 99: AWAY, 100: 0})
    heard = ticks[(ticks.subject == 1) | (ticks.time < 30_000)]
    events = watch(plan('name = "wait", at = "base", lasts = 60'), heard, roster)
    assert [e.details["members"] for e in events if e.kind == "task_done"] == [["b"]]


def test_an_edit_that_drops_a_size_frees_the_task():
    ticks, roster = scene(200, a={0: 0})
    monitor = Monitor(plan(MEET))
    assert causes(monitor.follow(ticks[:50], roster, 49_000)) == ["size"]
    monitor.revise(plan(MEET.replace("size = [3, 4],", "")))
    assert times(monitor.follow(ticks[50:], roster, 199_000), "task_done") == near(110)


def test_a_member_never_heard_from_is_missed():
    party = 'party = [{name = "p", members = ["a", "typo"]}]'
    events = watch(plan(more=party), *scene(200, a={0: 0}))
    assert [e.details["subject"] for e in events if e.kind == "deviation"] == ["typo"]


def test_a_deadline_passes_on_an_empty_site_and_a_year_costs_little():
    monitor = Monitor(plan(MEET + ", deadline = 1_000_000"), waits=True)
    nobody, roster = scene(1, a={0: 0})
    assert monitor.follow(nobody, roster, 5000) == []
    monitor.start(10_000)
    assert times(monitor.follow(nobody[:0], roster, 365 * 86_400_000), "late") == [1_000_010]


def test_an_edit_keeps_progress_and_can_grant_more_time():
    ticks, roster = scene(100, **team("a", 3, {0: 0}))
    monitor = Monitor(plan(MEET + ", deadline = 20", SWEEP))
    assert "late" in causes(monitor.follow(ticks[:120], roster, 39_000))
    monitor.revise(plan(MEET + ", deadline = 200", SHELTER))
    events = monitor.follow(ticks[120:], roster, 99_000)
    assert times(events, "deviation_cleared", "meet") == [40]
    assert times(events, "task_done") == near(60)
    assert [step["name"] for step in monitor.status()["steps"]] == ["meet", "shelter"]


@pytest.mark.parametrize("seed", range(4))
def test_cuts_and_restarts_change_nothing(seed):
    random = np.random.default_rng(seed)
    stray = {0: 0, 30: 0, 130: -150j, 300: 300}
    ticks, roster = scene(700, **team("a", 3, BASE_THEN_HUT), a3=stray, b={0: 300})
    ticks = ticks[((ticks.time < 350_000) | (ticks.time > 600_000)) & (random.random(3500) < 0.9)]
    whole = plan(MEET, SHELTER, SWEEP + ", deadline = 555")
    expected = watch(whole, ticks, roster)
    assert {"order", "late", "silent"} <= set(causes(expected))

    events, saved = [], snapshot.save(Monitor(whole))
    for begin, until in pairwise([-1, *np.sort(random.integers(0, 699_000, 40)), 699_000]):
        monitor = Monitor(whole)
        snapshot.restore(monitor, saved)
        events += monitor.follow(ticks[(ticks.time > begin) & (ticks.time <= until)], roster, until)
        saved = snapshot.save(monitor)
    assert events == expected
    json.dumps([monitor.status(), *(event.as_json() for event in events)], allow_nan=False)
