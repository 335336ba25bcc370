import math

import numpy as np
import pytest

from host.cues.scene import Observer
from host.pipeline import recognise
from host.recognition.engine import Engine
from host.recognition.model import load
from host.recognition.options import Options
from host.recognition.teammates import Seating, Teammates, merge
from host.recording import Coded, Recording
from host.ticks import Poses, Ticks
from host.training.metrics import score
from host.training.train import train


def strolls(seed, people=16, ticks=120):
    """Twosomes, and four people alone, who wander through one another and drop some fixes."""
    rng = np.random.default_rng(seed)
    team = np.maximum(np.arange(people) // 2, np.arange(people) - 6)
    bearing = rng.uniform(0, 7, people) + rng.normal(0, 0.3, (ticks, people)).cumsum(0)
    path = rng.uniform(0, 15, (people, 2)) @ [1, 1j] + 0.5 * np.exp(1j * bearing).cumsum(0)
    place = path[:, team] + 0.7 * (np.arange(people) % 2) + rng.normal(0, 0.02, path.shape)
    tick, who = np.nonzero(rng.random(path.shape) < 0.95)
    names = tuple(map(str, range(people)))
    x, y, labels = place[tick, who].real, place[tick, who].imag, {"team": Coded(team[who], names)}
    return Recording("strolls", tick / 2, Coded(who, names), ("",) * people, x, y, labels=labels)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("teammates") / "model.json"
    train([strolls(0), strolls(1, people=8)], method="teammates").save(path)
    return load(path)


@pytest.mark.parametrize(
    "options",
    [Options(), Options(2), Options(window=2), Options(math.inf), Options(2, "viterbi")],
    ids=["live", "lag", "window", "hindsight", "viterbi"],
)
def test_finds_teams_in_a_crowd_of_another_size_however_it_is_fed(model, options):
    assert isinstance(model.stages["team"], Teammates)
    crowd = strolls(2, people=24, ticks=40)
    assert score(recognise(crowd, model, options=options))["pair_f1"] > 0.85

    def fed(cuts):
        engine, parts = Engine(model, options=options), []
        for name in crowd.subject.names:
            engine.enrol(name)
        for rows in np.split(np.arange(len(crowd)), np.searchsorted(crowd.t, cuts)):
            fixes = crowd[rows]
            engine.add_fixes(fixes.subject.codes, fixes.milliseconds, fixes.x, fixes.y)
            parts.append(engine.advance(fixes.milliseconds[-1]).ticks)
            saved, engine = engine.save(), Engine(model, options=options)
            engine.restore(saved)
        return Ticks.join([*parts, engine.finish().ticks])

    whole, pieces = fed([]), fed(np.arange(1, 40) / 2)
    np.testing.assert_array_equal(pieces.labels["team"], whole.labels["team"])
    np.testing.assert_array_equal(pieces.confidence["team"], whole.confidence["team"])


def test_a_seat_goes_with_its_holder():
    rng = np.random.default_rng(0)
    observer = Observer(1000, (), (), {})
    for name in range(30):
        observer.enrol(str(name))
    tick, subject = np.nonzero(rng.random((20, 30)) < 0.8)
    x, y = rng.normal(size=(2, 20, 30)).cumsum(1)[:, tick, subject]
    seats = Seating().step(observer.observe(Poses(tick * 1000, subject, x, y, *[x * 0] * 8, tick)))
    holders, before = subject[seats.mate + np.arange(len(x))[:, None]][:, 1:], {}
    for row, own in enumerate(subject):
        distance = np.where(tick == tick[row], np.hypot(x - x[row], y - y[row]), np.inf)
        assert set(holders[row]) == set(subject[np.argsort(distance)[1:11]])
        earlier = before.get(own, np.full(10, -1))
        assert seats.stayed[row, 1:].tolist() == np.isin(holders[row], earlier).tolist()
        assert seats.stayed[row, 1:].tolist() == (holders[row] == earlier).tolist()
        before[own] = holders[row]


@pytest.mark.parametrize(("alone", "teams"), [(0.6, [0, 0, 0, 3, 3]), (0.9, [0, 0, 0, 3, 4])])
def test_pointers_merge_unless_their_target_is_surer_of_being_alone(alone, teams):
    chances = np.array([[0.2, 0.8]] * 4 + [[alone, 1 - alone]])
    mate = np.array([[0, 1], [0, -1], [0, -1], [0, 1], [0, -1]])
    team = merge(np.array([1, 1, 1, 1, 0]), chances, mate)
    assert [list(team).index(label) for label in team] == teams
