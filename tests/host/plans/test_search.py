"""Tasks that are judged by the ground covered."""

import math

import numpy as np
import pytest
import shapely
from shapely.geometry import shape

from host.plans.coverage import shapes
from host.plans.monitor import coverage_grids
from host.recording import Landmark
from tests.support.watched import LANDMARKS, Scene, along, causes, party, plan, times

SEARCH = 'name = "search", party = "p", at = "field", covers = 0.8, width = 20'
LANES = {0: -70 + 150j, 50: -70 + 200j, 450: -70 + 400j, 550: -10 + 400j, 950: -10 + 200j}
MORE_LANES = LANES | {1050: 50 + 200j, 1450: 50 + 400j}


def abreast(way, seconds, every=5, task=SEARCH):
    scene = Scene(seconds)
    for name, side in zip("abc", (-20, 0, 20), strict=True):
        t = np.arange(0, seconds, every)
        scene.fixes(name, t, along(way, t) + side)
    return scene.follow(plan(task, more=party("abc")))


def step(scene):
    return scene.status["plan"]["steps"][0]


@pytest.mark.parametrize("every", [1, 30])
def test_a_search_is_done_by_its_share_and_goes_on_counting(every):
    scene = abreast(MORE_LANES | {1500: 50 + 460j}, 1500, every)
    events = scene.play()
    assert [e.kind for e in events[1:]] == ["task_started", "task_done", "plan_done"]
    assert events[1].details["began"] == step(scene)["began"] <= 50 < events[1].t
    assert 0.8 <= events[2].details["covered"] < 0.83
    assert step(scene)["covered"] == pytest.approx(0.9, abs=0.02)


def test_the_same_ground_again_adds_effort_and_never_finishes():
    to_and_fro = {400 * n: -70 + (200j, 400j)[n % 2] for n in range(5)}
    scene = abreast(to_and_fro | {1900: -70 - 100j}, 2000)
    events = scene.play()
    assert causes(events) == ["abandoned"]
    assert 1650 < times(events, "abandoned")[0] < 1750
    assert events[-1].details["covered"] == step(scene)["covered"] == pytest.approx(0.3, abs=0.01)
    assert step(scene)["coverage"] == pytest.approx(20 * 3 * 4 * 200 / 200**2, rel=0.05)
    assert step(scene)["pod"] == pytest.approx(0.3 * (1 - math.exp(-4)), abs=0.01)


def test_a_party_that_comes_back_takes_up_where_it_left():
    again = {1200: -10 - 100j, 1500: -10 - 100j, 1800: 50 + 200j, 2200: 50 + 400j}
    events = abreast(LANES | again, 2300).play()
    assert causes(events) == ["abandoned"]
    assert times(events, "deviation_cleared")[0] <= times(events, "task_done")[0] < 2200


@pytest.mark.parametrize("every", [1, 15, 60])
@pytest.mark.parametrize(
    "way",
    [
        {0: -250 + 50j, 600: 250 + 550j},
        {0: -100, 600: -100 + 600j},
        {0: 0, 250: 300j, 1000: 300j, 1250: 600j},
        {0: -3000j, 400: 3000j},
    ],
    ids=["across", "along the edge", "with a rest", "by car"],
)
def test_passing_through_raises_nothing(way, every):
    scene, random = Scene(1400), np.random.default_rng(every)
    for rank, name in enumerate("abcde"):
        t = np.arange(random.uniform(0, every), 1400, every)
        error = np.interp(t, np.arange(25) * 60, 4 * random.normal(size=50).view(complex))
        scene.fixes(name, t, along(way, t - 2 * rank) + error, 6)
    assert scene.follow(plan(SEARCH, more=party("abcde"))).play()[1:] == []


def test_nothing_is_covered_across_a_silence_or_by_others():
    scene = Scene(700).walk(at=[*range(50), *range(650, 700)], a={0: 100j, 700: 500j})
    scene.walk(b=LANES).follow(plan(SEARCH, more=party("a"))).play()
    assert step(scene)["covered"] == 0


def test_a_dead_phone_in_the_area_does_not_keep_the_task_open():
    way = LANES | {1300: -10 - 200j}
    scene = abreast(way, 1400)
    scene.rows[0] = scene.rows[0][:150]
    assert causes(scene.play()) == ["silent", "abandoned"]


def test_an_edit_keeps_the_ground():
    text = plan(SEARCH.replace("0.8", "0.95"), more=party("abc"))
    scene = abreast(LANES, 1000).enter(990, "plan", text=text)
    scene.play()
    assert step(scene)["covered"] == pytest.approx(0.6, abs=0.03)


def test_a_line_is_covered_along_its_length():
    task = 'name = "trail", at = "trail", covers = 0.9, width = 20'
    scene = Scene(500).walk(5, a={0: 400 + 5j, 300: 700 + 5j, 400: 700 + 105j}).follow(plan(task))
    assert times(scene.play(), "task_done") == []
    assert step(scene)["covered"] == pytest.approx(0.78, abs=0.03)
    gaps = shape(shapes(coverage_grids([scene.watcher])["trail"])["gaps"])
    assert gaps.bounds == pytest.approx((690, 110, 710, 200), abs=8)


@pytest.mark.parametrize("seed", range(5))
def test_the_share_and_the_shapes_agree_with_buffered_tracks(seed):
    random = np.random.default_rng(seed)
    outline = ((0, 0), (300, 30), (180, 150), (320, 280), (-20, 250))
    corners = random.uniform(-30, 330, (8, 2))
    scene = Scene(1500, landmarks=LANDMARKS | {"field": Landmark(150, 150, outline)})
    scene.fixes("a", np.arange(8) * 200, corners @ [1, 1j])
    scene.follow(plan(SEARCH, more=party("a"))).play()
    area = shapely.Polygon(outline)
    truth = area.intersection(shapely.LineString(corners).buffer(10))
    assert step(scene)["covered"] == pytest.approx(truth.area / area.area, abs=0.005)
    found = {
        name: shape(one) for name, one in shapes(coverage_grids([scene.watcher])["search"]).items()
    }
    assert found["covered"].symmetric_difference(truth).area < 1.2 * truth.length  # metres
    assert found["covered"].area + found["gaps"].area == pytest.approx(area.area, rel=0.001)


def edited(first, then, t, seconds=1500):
    """Three walk the lanes under one plan, which is edited on the way."""
    scene = abreast(MORE_LANES, seconds, task=first)
    return scene.enter(t, "plan", text=plan(*then, more=party("abc")))


@pytest.mark.parametrize("t", [700, 1480])
@pytest.mark.parametrize(
    "first",
    [
        'name = "other", at = "hut", lasts = 60',
        SEARCH.replace("width = 20", "width = 5"),
        SEARCH.replace('"field"', '"trail"'),
        SEARCH.replace('"search"', '"misspelt"').replace("0.8", "1"),
    ],
    ids=["added", "wider", "elsewhere", "renamed"],
)
def test_a_search_that_is_written_late_counts_the_ground_already_walked(first, t):
    whole, late = abreast(MORE_LANES, 1500), edited(first, [SEARCH], t)
    whole.play()
    assert causes(late.play(cuts=[300, 900])) == []
    assert step(late)["state"] == "done"
    for figure in "covered", "coverage":
        assert step(late)[figure] == pytest.approx(step(whole)[figure], abs=0.02)


def test_earlier_tracks_of_others_or_along_a_line_do_not_count():
    scene = Scene(700).walk(a={0: 500, 200: 700, 400: 700 + 200j}, b=LANES)
    scene.follow(plan(more=party("a")))
    trail = 'name = "trail", party = "p", at = "trail", covers = 0.8, width = 20'
    scene.enter(600, "plan", text=plan(SEARCH, trail, more=party("a"))).play()
    assert [one["covered"] for one in scene.status["plan"]["steps"]] == [0, 0]


def test_a_second_search_of_the_same_ground_needs_tracks_of_its_own():
    again = SEARCH.replace('"search"', '"again"')
    added = edited(SEARCH, [again], 1480)
    planned = edited(SEARCH, [SEARCH, f'{again}, after = ["search"]'], 1)
    for scene in added, planned:
        assert causes(scene.play(cuts=[900])) == []
        second = scene.status["plan"]["steps"][-1]
        assert second["state"] == "waiting"
        assert second["covered"] < 0.15


def test_only_the_latest_strides_are_kept(monkeypatch):
    monkeypatch.setattr("host.plans.strides.KEPT", 42)
    scene = edited('name = "other", at = "hut", lasts = 60', [SEARCH], 1450, 1451)
    scene.play(cuts=[300, 900])
    # Three searchers have 14 strides each, of 12 to 15 m, on the last lanes.
    assert step(scene)["coverage"] == pytest.approx(20 * 42 * 13.5 / 200**2, abs=0.04)
