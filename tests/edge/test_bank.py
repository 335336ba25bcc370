import itertools
from pathlib import Path

import numpy as np
import pytest
import shapely

import edge
from edge.bank import Bank, Onboard
from edge.regions import MEASURES, Kalman, View
from firmware_sim.interpreter import MicroPython
from host.behaviours.adapting import goals
from host.behaviours.definitions import load
from host.behaviours.narrator import Narrator
from host.behaviours.tables import chain_table, kalman_table, onboard_settings
from host.ticks import Poses, Roster

GOALS = goals(12, "red")
SETTINGS = onboard_settings(load("soccer"), 33, GOALS, "red")


def random_bank(random, lanes, **settings):
    transition = random.dirichlet(np.ones(4), 4)
    transition[3] = 0, 0, 0, 1
    start = random.dirichlet(np.ones(4))
    table = chain_table(["initial", "intermediate", "accept", "reject"], start, transition, 0.1)
    defaults = {"every": 2, "slots": 3, "reach": [2, 2], "reject": 2}
    return Bank(table | defaults | settings, lanes), start, transition


@pytest.mark.parametrize("seed", range(3))
def test_each_instance_agrees_with_every_path_since_its_birth(seed):
    random = np.random.default_rng(seed)
    bank, start, transition = random_bank(random, lanes=2, reject=0.999999)
    likelihood = random.uniform(0.1, 1, (9, 4, 2))
    for count, column in enumerate(likelihood):
        bank.step(count, column.reshape(-1, 1))
    # The instances born at 0 and 2 have timed out, and given their slots to those of 6 and 8.
    for lane, (slot, born) in itertools.product(range(2), [(0, 6), (1, 8), (2, 4)]):
        expected = np.zeros(4)
        for path in map(np.array, itertools.product(range(4), repeat=9 - born)):
            emitted = likelihood[np.arange(born, 9), path, lane].prod()
            expected[path[-1]] += start[path[0]] * transition[path[:-1], path[1:]].prod() * emitted
        assert bank.belief[:, lane * 3 + slot] == pytest.approx(expected / expected.sum())


def test_an_instance_past_the_reject_threshold_ends():
    bank, _, _ = random_bank(np.random.default_rng(0), lanes=1, every=100, reject=0.9)
    bank.step(0, np.array([[1e-3], [1e-3], [1e-3], [1.0]]))
    assert bank.belief[3, 0] > 0.9
    bank.step(1, np.ones((4, 1)))
    assert not bank.belief.any()


def test_forecasts_agree_with_sampled_futures():
    random = np.random.default_rng(1)
    transition = np.array([[0.8, 0.1, 0, 0.1], [0.2, 0.6, 0.15, 0.05], [0, 0, 1, 0], [0, 0, 0, 1]])
    table = chain_table(["intermediate"] * 2 + ["accept", "reject"], np.eye(4)[0], transition, 0.5)
    bank = Bank(table | {"every": 9, "slots": 2, "reach": [0.5, 0.5], "reject": 0.9}, 1)
    ((_, kind, chance, seconds),) = bank.step(0, np.ones((4, 1)))
    state, wait = np.zeros(40_000, int), np.zeros(40_000)
    for _ in range(150):
        wait += 0.5 * (state < 2)
        state = (random.random((len(state), 1)) > transition.cumsum(axis=1)[state]).sum(axis=1)
    assert kind == "started"
    assert chance == pytest.approx(np.mean(state == 2), abs=0.01)
    assert seconds == pytest.approx(wait[state == 2].mean(), rel=0.03)


def test_the_filter_is_what_a_full_kalman_filter_settles_to():
    tick, definitions = 0.033, load("soccer")
    kalman = Kalman(kalman_table(definitions, tick), 1)
    move, push = np.array([[1, tick], [0, 1]]), np.array([tick**2 / 2, tick])
    noise = np.outer(push, push) * (2 / definitions.smoothing) ** 4
    state, spread = np.zeros(2), np.eye(2)
    for seen in np.cumsum(np.random.default_rng(0).normal(0.05, 0.02, 300)):
        state, spread = move @ state, move @ spread @ move.T + noise
        gain = spread[0] / (spread[0, 0] + 1)
        state, spread = state + gain * (seen - state[0]), spread - np.outer(gain, spread[0])
        kalman.step(np.array([[seen], [0.0]]))
    assert [kalman.position[0, 0], kalman.velocity[0, 0]] == pytest.approx(state)
    kalman.step(np.array([[500.0], [0.0]]))
    assert [kalman.position[0, 0], kalman.velocity[0, 0]] == [500, 0]


def test_measures_of_a_known_scene():
    own, ball = [0, 0, 0, 2, 1, 0], [-3, 4, 1.5, 0]
    view = View(own, ball, [(-3, 0)], horizon=1)
    expected = {
        "x": 0, "y": 0, "speed": 2, "place_distance": 3, "place_closing": 0, "distance": 5,
        "closing": 1.6, "aim": 36.87, "bearing": 126.87, "object_speed": 1.5,
        "object_closing": 0.9, "relative_speed": 2.5, "ahead": 3, "aside": 4,
        "path_distance": 4.272, "miss": 2.5, "around": 36.87, "off_line": 3, "circling": 1.2,
    }  # fmt: skip
    assert {name: measure(view) for name, measure in MEASURES.items()} == pytest.approx(
        expected, abs=0.01
    )


def test_a_dead_straight_aim_is_finite_in_single_precision():
    x, y = np.random.default_rng(0).normal(size=(2, 1000)).astype(np.float32)
    assert MEASURES["aim"](View([0, 0, x, y, x, y], [3 * x, 3 * y, 0, 0], [], 1)).max() < 0.5


def test_distance_to_an_area_agrees_with_shapely():
    corners = [(0, 0), (6, 0), (6, 5), (3, 1), (0, 5)]
    x, y = np.random.default_rng(0).uniform(-2, 8, (2, 500))
    area = shapely.Polygon(corners)
    expected = shapely.distance(area.exterior, shapely.points(x, y))
    expected[shapely.contains_xy(area, x, y)] *= -1
    view = View([x, y, 0, 0, 0, 0], [0, 0, 0, 0], [(3, 2), *corners], 1)
    assert MEASURES["place_distance"](view) == pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module")
def play():
    """Fixes of a robot that rounds a ball, leaves, cuts off a pass, then keeps goal."""
    t = np.arange(0, 16, 0.033)
    robot = np.interp(
        t,
        [0, 1.5, 2, 2.5, 3, 4, 6, 7, 8, 9, 12, 13, 14],
        [2, 0.4 + 0.2j, 0.4j, -0.4, -0.1, -0.1, -3 + 1j, -3 + 1j, -3, -3, -5.6, -5.6, -5.6 + 0.3j],
    )
    ball = np.interp(t, [6.5, 8, 10, 12], [0, -2.9, -2.9, -4 + 1.8j])
    return np.array([robot.real, robot.imag, ball.real, ball.imag]).round(4).T.tolist()


RUN = """
def run(robot, play):
    told = []
    for count in range(len(play)):
        x, y, ball_x, ball_y = play[count]
        for name, kind, chance, seconds in robot.step(x, y, None, ball_x, ball_y):
            told.append((count, name, kind, round(chance * 1000), round(seconds * 100)))
    return told
"""


@pytest.fixture(scope="module")
def board(play):
    folder = Path(edge.__file__).parent
    names = "__init__.py", "bank.py", "regions.py"
    board = MicroPython({f"edge/{name}": (folder / name).read_bytes() for name in names})
    board.run(f"from edge.bank import Onboard\nsettings = {SETTINGS}\nplay = {play}\n{RUN}")
    return board


def test_a_board_and_the_host_tell_the_same_events(board, play):
    roster = Roster()
    roster.enrol("robot", "red"), roster.enrol("ball", is_object=True)
    x, y = np.reshape(play, (-1, 2)).T
    time, subject = np.divmod(np.arange(len(x)), 2)
    poses = Poses(time * 33, subject, x, y, *[x * 0] * 5, x * np.nan, x * 0, x * 0, time * 33)
    hosted = [
        (
            round(event.t / 0.033),
            event.details["behaviour"],
            event.kind,
            round(event.details.get("probability", 0) * 1000),
            round(event.details.get("expected_in", 0) * 100),
        )
        for event in Narrator(33, load("soccer"), GOALS).follow(poses, roster, time[-1] * 33)
    ]
    assert {name for _, name, kind, *_ in hosted if kind == "completed"} == set(
        load("soccer").behaviours
    )
    assert board.evaluate("run(Onboard(settings), play)") == hosted


@pytest.mark.parametrize("index", range(4))
def test_one_behaviour_fits_a_pico_2_w_with_a_flat_heap(board, play, index):
    assert SETTINGS["behaviours"][index]["slots"] == 16
    board.run(f"robot = Onboard(dict(settings, behaviours=[settings['behaviours'][{index}]]))")
    board.run("run(robot, play[:200])")
    # The most cautious fuel an instruction, at two cycles each and 150 MHz.
    assert board.fuel / 200 / 2.1 * 2 / 150e6 <= 0.005
    before = board.live_bytes()
    board.run("run(robot, play)")
    # One leaked block a step would be 7 KB. The collector's stale pointers pin a few blocks.
    assert board.live_bytes() - before <= 512


def test_losing_sight_of_the_object_abandons():
    robot = Onboard(SETTINGS)
    told = [event for step in range(50) for event in robot.step(2 - step / 33, 0, 180, 0, 0)]
    told += robot.step(0.5, 0)
    assert [event[:2] for event in told] == [("go_to_ball", "started"), ("go_to_ball", "abandoned")]
