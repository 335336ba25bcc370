"""Silence, stillness, returns, and what devices say."""

import numpy as np
import pytest

from tests.support.watched import Scene, along, causes, keys, party, team, times

OUT = {0: 0, 600: 900}  # and there they stay


def texts(scene):
    return [alert["text"] for alert in scene.status["alerts"]]


def by_distance(way, seconds, stride=50, heartbeat=900):
    """The times at which a phone reports that is paced by distance."""
    places, rows = along(way, np.arange(seconds)), [0]
    for t in range(seconds):
        if abs(places[t] - places[rows[-1]]) >= stride or t - rows[-1] >= heartbeat:
            rows.append(t)
    return rows


@pytest.mark.parametrize("every", [1, 5, 30, 120, 600])
def test_a_device_is_silent_by_its_own_habit_with_no_plan(every):
    t = np.arange(30) * every
    scene = Scene(60 * every + 60).walk(at=np.delete(t, [10, 20, 21]), a={0: 0, 1e5: 1e5})
    (alert,) = scene.play()
    assert 3 * every < alert.t - t[-1] <= min(300 + 4 * every, max(25, 9 * every))
    assert alert.details["last_fix"] == {"t": t[-1], "x": t[-1], "y": 0, "accuracy": None}
    assert scene.status["plan"] is None


def test_the_text_stays_current_and_the_next_fix_ends_it():
    scene = Scene(3700).walk(at=[*range(60), *range(3600, 3700)], a={0: 0})
    scene.play(659)
    assert texts(scene) == ["a has been silent for 10 min"]
    assert times(scene.play(), "deviation_cleared") == [3600]
    assert texts(scene) == []


@pytest.mark.parametrize(
    "t",
    [
        [*range(100), *range(700, 20_000, 600)],
        [burst + second for burst in range(0, 20_000, 600) for second in range(5)],
    ],
    ids=["a slower rate", "bursts"],
)
def test_a_new_habit_is_learnt(t):
    assert max(times(Scene(20_000).walk(at=t, a={0: 0, 1e5: 1e5}).play(), "silent")) < 1500


def test_a_phone_that_reports_by_distance_is_not_silent_at_rest():
    way = {0: 0, 400: 0, 900: 600, 1700: 600, 2400: 1000, 3000: 1000, 3600: 1800}
    events = Scene(7000).walk(at=by_distance(way, 3600), a=way).play()
    assert causes(events) == ["silent"]
    assert events[0].t > 3600


def test_such_a_phone_is_missed_when_its_party_moves_on_without_it():
    way = {0: 0, 400: 0, 2400: 2000}
    scene = Scene(2400).walk(at=by_distance(way, 1200), a=way).walk(10, b=way, c=way)
    events = scene.follow(party("abc")).play()
    assert keys(events) == ["silent:a"]
    assert events[-1].t < 1500


def test_in_a_party_of_two_the_alert_says_that_such_a_phone_may_have_died():
    way = {0: 0, 400: 0, 2400: 2000}
    scene = Scene(1600).walk(at=by_distance(way, 1200), a=way).walk(10, b=way)
    (alert,) = scene.follow(party("ab")).play()[1:]
    assert alert.t < 1500
    assert "or a's phone has died, as it was last heard" in alert.text


def test_signs_of_life_put_off_silence_but_not_for_ever():
    scene = Scene(1500).walk(at=range(0, 100, 10), a={0: 0})
    for t in range(100, 1500, 60):
        scene.enter(t, "heartbeat", "a")
    (alert,) = scene.play()
    assert (alert.t, alert.text) == (1290, "a has sent no usable position for 20 min")


def test_a_party_that_loses_its_signal_is_one_alert_and_a_dead_phone_outlasts_it():
    scene = Scene(2000)
    for name, every in zip("abcd", (5, 15, 30, 60), strict=True):
        t = np.arange(0, 2000, every)
        scene.walk(at=t[(t < 600) | (t > 1200) & (name != "b")], **{name: {0: 0}})
    events = scene.follow(party("abcd")).play()
    assert keys(events) == ["silent:party p", "silent:b"]
    assert events[1].details["members"] == list("abcd")
    assert [alert["key"] for alert in scene.status["alerts"]] == ["silent:b"]


def test_a_crowd_that_falls_quiet_is_one_alert_and_a_few_are_each_their_own():
    crowd = team("a", 30, {0: 0})
    assert keys(Scene(200).walk(at=range(60), **crowd).play()) == ["silent:many people"]
    scene = Scene(200).walk(**crowd).walk(at=range(60), **team("b", 12, {0: 0}))
    assert len(keys(scene.play())) == 12


def test_the_hosts_outage_is_one_event_and_blames_nobody():
    t = [*range(100), *range(400, 500)]
    scene = Scene(500).walk(at=t, a={0: 0}).walk(at=range(9), b={0: 0}).walk(at=t[:100], c={0: 0})
    events = scene.enter(100, "outage", until=400_000).play()
    assert [(e.t, e.kind, e.details.get("subject")) for e in events] == [
        (33, "deviation", "b"),
        (100, "outage", None),
        (425, "deviation", "c"),
    ]


@pytest.mark.parametrize(("every", "most"), [(0.4, 0), (5, 10)])
def test_passers_by_are_not_missed(every, most):
    scene = Scene(20_000)
    for number in range(100):
        scene.walk(at=np.arange(0, 60, every) + 150 * number, **{f"p{number}": {0: 0}})
    assert len(scene.play()) == most


def test_objects_raise_nothing():
    scene = Scene(3000).walk(at=range(2500), ball=OUT)
    scene.roster.is_object[0] = True
    assert scene.play() == []


def test_those_never_heard_from_are_missed_whether_enrolled_or_not():
    scene = Scene(400).walk(a={0: 0}).walk(at=range(300, 400), b={0: 0})
    events = scene.follow(party(["a", "b", "typo"]) + party("xyz", name="q")).play()
    assert keys(events) == ["silent:b", "silent:typo", "silent:party q"]
    assert times(events, "silent") == [150] * 3
    assert times(events, "deviation_cleared") == [300]


@pytest.mark.parametrize("every", [1, 30, 120])
def test_twenty_minutes_still_is_stationary_through_noise_and_jumps(every):
    t = np.arange(0, 3600, every)
    error = 6 * np.random.default_rng(0).normal(size=2 * len(t)).view(complex)
    error[len(t) // 3] += 120
    way = OUT | {3000: 900, 3600: 1800}
    events = Scene(3600).fixes("a", t, along(way, t) + error, 9).play()
    assert [e.kind for e in events] == ["deviation", "deviation_cleared"]
    assert 1750 < times(events, "stationary")[0] < 1900 + 2 * every


def test_a_rest_or_a_wait_at_base_or_at_the_start_is_not_stationary():
    rest = OUT | {1500: 900, 4000: 1900}
    scene = Scene(4000).walk(30, a=rest, b={0: 5000}, c={0: 900, 500: 300}, d={0: 2000, 900: 300})
    assert causes(scene.follow(party("c", 'base = "hut"')).play()) == []


@pytest.mark.parametrize(("limit", "expected"), [('"5 min"', [900]), (0, [])])
def test_a_plan_sets_how_long_is_stationary(limit, expected):
    events = Scene(4000).walk(10, a=OUT).follow(f"stationary = {limit}").play()
    assert times(events, "stationary") == pytest.approx(expected, abs=30)


def test_a_party_is_overdue_until_each_has_been_back():
    back = {0: 0, 300: 500, 600: 0}
    scene = Scene(1500).walk(10, a=back | {900: 0, 1500: 900}, b=back, c=back | {600: 500, 1100: 0})
    scene.follow(party("abc", 'base = "base"\ndue = "12 min"\napart = 2000'))
    scene.play(800)
    assert texts(scene) == ["p is overdue: c is not back at base"]
    events = scene.play()
    assert (times(events, "overdue"), times(events, "deviation_cleared")) == ([720], [1010])
    assert scene.status["plan"]["returns"]["p"]["out"] == ["a"]


def test_a_base_that_is_named_later_counts_those_already_there():
    scene = Scene(200).walk(at=[0], a={0: 0}).follow(party("a", 'base = "base"\ndue = 10'), 100)
    assert causes(scene.play()) == []


def test_an_sos_is_told_at_once_and_stands_until_a_person_clears_it():
    scene = Scene(900).walk(a={0: 50}).enter(10.25, "sos", "a", text="leg").enter(20, "sos", "a")
    scene.enter(30, "acknowledge", alert="sos:a", who="Kim", note="on our way")
    scene.enter(40, "sos_withdrawn", "a").enter(5, "battery", "a", percent=3)
    events = scene.play()
    assert [(e.t, e.kind) for e in events[1:]] == [
        (10.25, "deviation"),
        (30, "acknowledged"),
        (40, "sos_withdrawn"),
    ]
    assert texts(scene) == ["SOS from a: leg (withdrawn on the device)", "a's battery is at 3%"]
    assert scene.status["alerts"][0]["acknowledged"] == {
        "t": 30,
        "who": "Kim",
        "note": "on our way",
    }
    events = scene.enter(50, "sos", "a").enter(60, "clear", alert="sos:a", who="Kim").play()
    assert times(events, "sos") == [10.25, 50]
    assert (events[-1].kind, events[-1].details["who"]) == ("deviation_cleared", "Kim")
    assert len(texts(scene)) == 1


def test_an_sos_needs_no_fix():
    assert Scene(5).enter(1, "sos", "a").play()[0].text == "SOS from a"


def test_a_low_battery_is_told_once_until_it_has_charged():
    scene = Scene(100)
    for t, percent in enumerate([40, 15, 16, 14, 3, 19, 30]):
        scene.enter(t, "battery", "a", percent=percent)
    assert [(e.t, e.kind) for e in scene.play()] == [(1, "deviation"), (6, "deviation_cleared")]


def test_a_cleared_alert_stays_away_until_its_cause_comes_again():
    scene = Scene(1000).walk(at=[*range(50), *range(200, 500)], a={0: 0})
    events = scene.enter(100, "clear", alert="silent:a", who="Kim").play()
    assert [e.kind for e in events] == ["deviation", "deviation_cleared", "deviation"]
    assert events[1].t == 100 < 500 < events[2].t
