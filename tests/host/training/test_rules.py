import numpy as np

from host.training.rules import distance_rule, speed_rule
from tests.support.gps import tracks


def test_the_distance_rule_chains_those_of_one_moment():
    places = {"a": 0, "b": 40, "c": 80, "d": 200}
    fixes = tracks({name: lambda t, x=x: x + 0j * t for name, x in places.items()}, 10, 20, 0)
    fixes.t[:] //= 10
    teams = dict(zip(fixes.subject.text(), distance_rule(fixes, 50).codes, strict=True))
    assert teams["a"] == teams["b"] == teams["c"] != teams["d"]
    assert len(set(distance_rule(fixes, 30).codes)) == 4


def test_the_speed_rule_names_each_band():
    speeds = {"still": 0.1, "sweep": 0.5, "travel": 1.3}
    fixes = tracks({name: lambda t, v=v: v * t + 0j for name, v in speeds.items()}, 10, 600, 0)
    assert np.all((speed_rule(fixes, fixes).text() == fixes.subject.text())[fixes.t > 130])
