import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import connected_components

from host.alerts.places import covers, place
from host.alerts.separation import link
from host.recording import Landmark
from tests.support.watched import Scene, along, keys, party, times

WALK = {0: 0, 2000: 2400}


def staggered(seconds, every, **ways):
    scene = Scene(seconds)
    for rank, (name, way) in enumerate(ways.items()):
        scene.walk(at=np.arange(every * rank / len(ways), seconds, every), **{name: way})
    return scene.follow(party(ways))


@pytest.mark.parametrize("every", [5, 30, 120])
@pytest.mark.parametrize("names", ["ab", "abcd"])
def test_people_in_one_car_are_together(every, names):
    drive = {0: 0, 310: 0, 500: 3800, 650: 3800 + 3000j, 700: 3800 + 3000j, 1000: 0}
    assert staggered(1500, every, **dict.fromkeys(names, drive)).play()[1:] == []


@pytest.mark.parametrize(("metres", "accuracy"), [(110, np.nan), (1500, 2500), (5e6, np.nan)])
@pytest.mark.parametrize("every", [5, 60])
def test_one_wrong_fix_separates_nobody(metres, accuracy, every):
    """Not even when it is of the slow device that holds a wide line together."""
    t = np.arange(0, 1200, every)
    is_wrong = t == 600
    scene = Scene(1200).fixes(
        "b", t, along(WALK, t) + metres * is_wrong, np.where(is_wrong, accuracy, 5)
    )
    scene.walk(5, a={0: 50j, 2000: 2400 + 50j}, c={0: -50j, 2000: 2400 - 50j})
    assert scene.follow(party("abc")).play()[1:] == []


@pytest.mark.parametrize("every", [1, 5, 30, 120])
def test_a_stray_is_told_within_90_s_and_two_fixes_and_cleared(every):
    stray = {0: 0, 500: 600, 750: 900 + 300j, 1200: 1440 + 300j, 1450: 1740, 2000: 2400}
    scene = staggered(2000, every, a=stray, b=WALK, c=WALK)
    scene.play(1100)
    (alert,) = scene.status["alerts"]
    assert alert["text"] == "a is separated from p, by 300 m"
    events = scene.play()
    assert keys(events) == ["separated:a"]
    assert 0 < times(events, "separated")[0] - 562.5 <= min(90, 25 + every) + 2 * every
    assert 0 < times(events, "deviation_cleared")[0] - 1387.5 <= 20 + 2 * every


def test_a_slow_companion_does_not_hide_a_stray():
    scene = Scene(900).walk(5, a={0: 0, 480: 0, 780: 360}, b={0: 0}).walk(240, c={0: 20})
    assert times(scene.follow(party("abc")).play(), "separated")[0] < 560 + 90


@pytest.mark.parametrize(("mover", "other"), ["ab", "ba"])
def test_of_two_the_one_who_moved_is_named(mover, other):
    scene = Scene(600).walk(10, **{mover: {0: 0, 100: 0, 600: 600}, other: {0: 0}})
    (alert,) = scene.follow(party("ab")).play()[1:]
    assert alert.text.startswith(f"{mover} is separated from {other}")


def test_several_who_fall_behind_together_are_each_named():
    behind = {0: 0, 100: 120}
    scene = staggered(400, 5, a=WALK, b=behind, c=WALK, d=behind, e=WALK)
    assert sorted(keys(scene.play())) == ["separated:b", "separated:d"]


def test_nobody_is_separated_at_base_or_before_joining():
    scene = Scene(900).walk(10, a=WALK, b=WALK, c={0: 0}, d={0: 5000})
    assert scene.follow(party("abcd", 'base = "base"')).play()[1:] == []


def test_robots_may_have_a_limit_of_a_few_metres():
    scene = Scene(90).walk(0.2, a={0: 0}, b={0: 0}, c={0: 0, 20: 0, 30: 8})
    assert keys(scene.follow(party("abc", "apart = 4")).play()) == ["separated:c"]


@pytest.mark.parametrize("seed", range(20))
def test_linking_finds_the_connected_components(seed):
    random = np.random.default_rng(seed)
    (x, y), slack = random.uniform(0, 100, (2, 30)), random.uniform(0, 4, 30)
    bodies = random.integers(0, 200, 30)
    is_near = np.hypot(x[:, None] - x, y[:, None] - y) <= 9 + slack[:, None] + slack
    expected = connected_components(is_near | (bodies[:, None] == bodies))[1]
    link(x, y, slack, 9.0, bodies)
    assert ((bodies[:, None] == bodies) == (expected[:, None] == expected)).all()


@pytest.mark.parametrize("kind", ["outline", "line", "point"])
def test_places_agree_with_shapely(kind):
    corners = ((0, 0), (80, 10), (40, 40), (90, 90), (-10, 70))
    shape = {"outline": shapely.Polygon, "line": shapely.LineString}.get(kind)
    ground = place(Landmark(30, 30, **{kind: corners} if shape else {}), 6)
    points = np.random.default_rng(0).uniform(-30, 110, (2000, 2))
    distance = shapely.distance(
        shape(corners) if shape else shapely.Point(30, 30), shapely.points(points)
    )
    assert [covers(ground, x, y, 3.0) for x, y in points] == (distance <= 9).tolist()


@pytest.mark.parametrize(
    ("behind", "accuracy", "told"),
    [(450, 150, []), (450, 10, ["separated:a"]), (1500, 150, ["separated:a"])],
)
def test_a_coarse_fix_must_be_out_by_several_times_its_error(behind, accuracy, told):
    t = np.arange(0, 1500, 30)
    place = along(WALK, t) - behind * along({300: 0, 900: 1}, t)
    scene = Scene(1500).fixes("a", t, place, np.where(t < 300, 5, accuracy))
    assert keys(scene.walk(10, b=WALK, c=WALK).follow(party("abc")).play()) == told


def test_a_phone_that_repeats_the_place_of_a_mast_on_a_train_is_not_separated():
    t, train = np.arange(0, 1000, 30), {0: 0, 100: 0, 1000: 22_000}
    scene = Scene(1000).fixes("a", t, 300.0 * (t > 100), np.where(t < 100, 5, 1200))
    assert keys(scene.walk(10, b=train, c=train).follow(party("abc")).play()) == []
