"""Tasks that last a time, with choices and deadlines."""

import numpy as np
import pytest

from tests.support.watched import Scene, causes, party, plan, team, times

AWAY = -500j
MEET = 'name = "meet", at = "base", within = 30, size = [3, 4], lasts = 60'
SHELTER = 'name = "shelter", at = "hut", within = 30, lasts = 60, after = ["meet"]'
SWEEP = 'name = "sweep", at = "field", activity = "sweep", lasts = 100'
WAIT = 'name = "wait", at = "base", lasts = 60'
BASE_THEN_HUT = {0: 0, 100: 0, 300: 300}


def near(*seconds, by=6):
    return pytest.approx(list(seconds), abs=by)


def watch(text, seconds, **ways):
    return Scene(seconds).walk(**ways).follow(text).play()


@pytest.mark.parametrize("every", [1, 10, 30])
def test_a_plan_on_track_raises_nothing(every):
    events = watch(
        plan(MEET, SHELTER + ", deadline = 420"), 500, every=every, **team("a", 3, BASE_THEN_HUT)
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
    assert times(events, "task_done") == near(60, 340, by=5 + every)
    assert events[2].details["members"] == ["a0", "a1", "a2"]


def test_a_crew_that_the_model_cuts_into_pieces_still_counts():
    scene = Scene(100).walk(a={0: -20}, b={0: 20j}, c={0: 20}).follow(plan(MEET))
    assert times(scene.play(), "task_done") == []  # three squads
    scene.roster.squads = ["", "", ""]
    assert times(scene.play(), "task_done") == near(60)


def test_one_of_two_teams_at_a_place_can_be_its_crew():
    scene = Scene(100).walk(**team("a", 3, {0: -20}), **team("b", 5, {0: 5})).follow(plan(MEET))
    scene.roster.squads = [""] * 8
    assert [e.details["members"] for e in scene.play() if e.kind == "task_done"] == [
        ["a0", "a1", "a2"]
    ]


@pytest.mark.parametrize(("letter", "done"), [("a", 1), ("b", 0)])
def test_only_the_named_squad_or_party_counts(letter, done):
    ways = team("a", 3, {0: 0}) | team("b", 3, {0: AWAY})
    by_party = plan(f'{MEET}, party = "p"', more=party(team(letter, 3, None)))
    for text in plan(f'{MEET}, squad = "{letter}"'), by_party:
        assert len(times(watch(text, 100, **ways), "task_done")) == done


def test_a_party_is_not_there_until_all_of_it_is():
    text = plan(f'{WAIT}, party = "p", deadline = "5 min"', more=party("abc"))
    scene = Scene(700).walk(a={0: 0}, b={0: 0}, c={0: 900, 400: 900, 550: 0}).follow(text)
    late = scene.play(400)[-1]
    assert (late.t, late.text, late.details["members"]) == (
        300,
        '"wait" is late: c is not there',
        ["c"],
    )
    assert times(scene.play(), "task_done") == near(606)


@pytest.mark.parametrize(("size", "word"), [(2, "too small"), (6, "too large")])
def test_a_team_of_the_wrong_size_is_reported_once_and_finishes_nothing(size, word):
    events = watch(plan(MEET), 200, **team("a", size, {0: 0}))
    assert causes(events) == ["size"]
    assert word in events[-1].text
    assert events[-1].t < 30


def test_a_team_that_is_still_arriving_is_not_too_small():
    events = watch(plan(MEET), 200, **team("a", 2, {0: 0}), a2={0: 130, 100: 0})
    assert causes(events) == []
    assert times(events, "task_done") == near(140)


def test_a_size_deviation_clears_when_the_team_is_made_up():
    events = watch(plan(MEET), 200, **team("a", 2, {0: 0}), a2={0: AWAY, 100: AWAY, 101: 0})
    assert causes(events) == ["size"]
    assert 100 < times(events, "deviation_cleared")[0] < 120 < times(events, "task_done")[0]


def test_a_task_begun_too_early_is_out_of_order_and_not_done():
    events = watch(plan(MEET, SHELTER), 500, **team("a", 3, {0: 400, 70: 300, 150: 300, 350: 0}))
    assert causes(events) == ["order"]
    assert 70 < times(events, "order", "shelter")[0] < 100
    assert len(times(events, "deviation_cleared", "shelter")) == 1
    assert [e.details["task"] for e in events if e.kind == "task_done"] == ["meet"]


def test_walking_through_a_place_raises_nothing():
    assert watch(plan(MEET, SHELTER), 600, **team("a", 3, {0: 450, 600: -450}))[1:] == []
    long_stay = plan('name = "stay", at = "field", lasts = "1 h"')
    assert watch(long_stay, 400, **team("a", 3, {0: 100j - 150, 400: 500j + 150}))[1:] == []


def test_being_where_one_started_is_not_an_early_return():
    out = 'name = "out", at = "hut", lasts = 60'
    back = 'name = "back", at = "base", lasts = 30, after = ["out"]'
    events = watch(plan(out, back), 750, **team("a", 3, {0: 0, 200: 0, 400: 300, 480: 300, 680: 0}))
    assert causes(events) == []
    assert times(events, "task_done", "back")[0] > 680


def test_leaving_abandons_a_task_and_its_progress():
    events = watch(plan(MEET), 200, **team("a", 3, {0: 0, 40: 0, 41: AWAY, 100: AWAY, 101: 0}))
    assert causes(events) == ["abandoned"]
    assert 41 < times(events, "abandoned")[0] < 70
    assert times(events, "task_done") == near(161)


def test_one_fix_of_a_slow_device_neither_finishes_a_task_nor_abandons_it():
    assert watch(plan(WAIT), 600, every=120, a={0: -340, 600: 510})[1:] == []
    blip = {0: 0, 120: 0, 150: AWAY, 180: 0}
    assert causes(watch(plan(WAIT.replace("60", "400")), 600, every=30, a=blip)) == []


def test_lateness_is_foreseen_then_reported_then_cleared():
    ways = team("a", 3, {0: AWAY, 150: AWAY, 151: 0})
    events = watch(plan(MEET + ", deadline = 100"), 300, **ways)
    assert causes(events) == ["at_risk", "late"]
    assert times(events, "at_risk") == near(50)
    assert times(events, "late") == [100]
    assert times(events, "deviation_cleared")[-1] == times(events, "task_done")[0]


def test_a_choice_follows_the_branch_taken_and_drops_the_other():
    ford = 'name = "ford", at = "ford", lasts = 30, deadline = 200'
    bridge = 'name = "bridge", at = "base", lasts = 30'
    onwards = 'name = "onwards", at = "hut", lasts = 30, after = ["cross"]'
    choice = 'choice = [{name = "cross", of = ["ford", "bridge"]}]'
    scene = Scene(400).walk(a=BASE_THEN_HUT).follow(plan(ford, bridge, onwards, more=choice))
    scene.play(19)
    cross = next(step for step in scene.status["plan"]["steps"] if step["name"] == "cross")
    assert (cross["state"], cross["taken"]) == ("active", "bridge")
    events = scene.play()
    assert causes(events) == []
    assert times(events, "task_skipped", "ford") == times(events, "choice_made") == near(30)
    assert events[-1].kind == "plan_done"


def test_one_wrong_label_or_fix_neither_finishes_a_task_nor_raises_an_alarm():
    scene = Scene(200, activity=lambda t: t == 51).walk(**team("a", 3, {0: 300j}))
    assert scene.follow(plan(SWEEP.replace("100", "0"))).play()[1:] == []
    ways = team("a", 3, {0: 300j, 68: 300j, 69: 1000, 70: 300j})
    events = Scene(200, activity=lambda t: t != 51).walk(**ways).follow(plan(SWEEP)).play()
    assert causes(events) == []
    assert times(events, "task_done") == near(103)


@pytest.mark.parametrize(("pause", "expected"), [(0, ["abandoned"]), ('"2 min"', [])])
def test_a_break_at_the_place_keeps_progress_and_may_be_allowed(pause, expected):
    scene = Scene(300, activity=lambda t: (t < 50) | (t >= 140)).walk(**team("a", 3, {0: 300j}))
    events = scene.follow(plan(f"{SWEEP}, pause = {pause}")).play()
    assert causes(events) == expected
    assert times(events, "task_done") == near(185, by=12)


def test_doubtful_labels_take_longer_to_convince():
    def start(confidence):
        scene = Scene(100, activity=np.ones_like, confidence=confidence).walk(a={0: 300j})
        return times(scene.follow(plan(SWEEP)).play(), "task_started")[0]

    assert start(0.95) + 10 < start(0.45)


@pytest.mark.parametrize("declared", [False, True])
def test_a_member_who_strays_from_a_task_is_separated_until_back(declared):
    text = plan(WAIT.replace("60", "900"), more=party(["a0", "a1", "a2"]) * declared)
    events = watch(text, 400, **team("a", 2, {0: 0}), a2={0: 0, 50: 0, 200: -150j, 350: 0})
    assert causes(events) == ["separated"]
    assert 125 < times(events, "separated", "wait")[0] < 150
    assert (events[-1].kind, events[-1].details["subject"]) == ("deviation_cleared", "a2")


def test_whoever_is_posted_at_a_place_is_not_stationary():
    text = plan('name = "watch", at = "hut", lasts = "1 h"')
    assert causes(watch(text, 4000, every=10, a={0: 0, 200: 300})) == []


def test_silence_is_reported_and_is_no_abandonment():
    scene = Scene(300).walk(at=[*range(30), *range(200, 300)], a={0: 0}).walk(b={0: AWAY})
    events = scene.follow(plan(WAIT)).play()
    assert causes(events) == ["silent"]
    assert times(events, "silent", "wait") == near(55)
    assert events[2].details["last_fix"] == {"t": 29, "x": 0, "y": 0, "accuracy": None}
    assert times(events, "deviation_cleared") == [200]
    assert times(events, "task_done") == near(230)


def test_another_crew_can_finish_what_a_silent_one_began():
    scene = Scene(200).walk(at=range(30), a={0: 0}).walk(b={0: AWAY, 99: AWAY, 100: 0})
    events = scene.follow(plan(WAIT)).play()
    assert [e.details["members"] for e in events if e.kind == "task_done"] == [["b"]]


def test_a_deadline_passes_on_an_empty_site_and_a_year_costs_little():
    scene = Scene(365 * 86400).follow(plan(MEET + ", deadline = 1_000_000"), 10)
    assert times(scene.play(), "late") == [1_000_010]


def test_a_task_with_no_place_begins_at_once_even_on_the_move():
    events = watch(plan('name = "patrol", lasts = 600'), 20, a={0: 0, 20: 30})
    assert times(events, "task_started") == near(4, by=3)


def test_a_late_label_loses_a_steady_crew_no_time_and_a_lapse_abandons_nothing():
    scene = Scene(400, activity=lambda t: (t > 100) & ((t < 130) | (t > 190)))
    scene.walk(**team("a", 3, {0: 200j, 400: 400j})).follow(plan(SWEEP.replace("100", "250")))
    events = scene.play()
    assert causes(events) == []
    assert times(events, "task_done") == near(255, by=10)
