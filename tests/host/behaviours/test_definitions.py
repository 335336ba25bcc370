import pytest

from host.behaviours.definitions import load
from host.behaviours.narrator import Narrator
from host.behaviours.tables import onboard_settings
from host.errors import InputError

GOOD = """
field = 10
[behaviour.fetch]
object = "ball"
completed = "{subject} has the {object}"
[behaviour.fetch.regions]
near = { distance = [0, 1], speed = [0, 2], aim = [0, 30] }
far = { distance = [1, inf] }
[behaviour.fetch.states]
away = { kind = "initial", in = "far", next = "there" }
there = { kind = "accept", in = "near" }
"""


@pytest.fixture
def loaded(tmp_path):
    def write(text, field=None):
        (tmp_path / "b.toml").write_text(text)
        return load(tmp_path / "b.toml", field)

    return write


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('in = "far"', 'in = "afar"', "state 'away' is in 'afar', which is not a region"),
        ('next = "there"', 'next = "thre"', "state 'away' leads to 'thre'"),
        ('next = "there"', "next = { there = 0.8, away = 0.8 }", "state 'away' has chances"),
        ('next = "there"', "next = { there = 0 }", "states, away, next, there"),
        (', next = "there"', "", "state 'away' needs `next`"),
        (', in = "near"', "", "state 'there' needs `in`"),
        ('"accept"', '"acept"', "states, there, kind"),
        ('"accept"', '"reject"', 'no state has kind = "accept"'),
        ("there = {", 'odd = { in = "far", next = "there" }\nthere = {', "reaches state 'odd'"),
        ("[1, inf]", "[5, 1]", "region 'far' has 'distance' from 5 to 1"),
        ("[1, inf]", "[1, nan]", "region 'far'"),
        ("[1, inf]", "1", "regions, far, distance"),
        ("speed =", "sped =", "region 'near' has 'sped', which is not one of"),
        ("speed =", "off_line =", "region 'near' has 'off_line', so the behaviour needs a `place`"),
        ('object = "ball"', "", "needs an `object`"),
        ("{object}", "{place}", "nothing to fill {place}"),
        ("completed =", "timeout = 9999\ncompleted =", "timeout must be"),
        ("completed =", "complete =", "complete is not a known key"),
    ],
)
def test_a_mistake_is_named(loaded, old, new, words):
    with pytest.raises(InputError, match=r"b\.toml.*fetch") as fault:
        loaded(GOOD.replace(old, new))
    assert words in str(fault.value)


def test_a_larger_field_scales_lengths_and_speeds_but_not_angles(loaded):
    near = loaded(GOOD, field=40).behaviours["fetch"].regions["near"]
    assert near == {"distance": (0, 4), "speed": (0, 4), "aim": (0, 30)}


def test_states_that_never_reach_acceptance_forecast_nothing(loaded):
    loop = 'a = { in = "far", next = { b = 1 } }\nb = { in = "far", next = { a = 1 } }'
    text = GOOD.replace('next = "there"', 'next = ["there", "a"]') + loop
    (table,) = onboard_settings(loaded(text), 100)["behaviours"]
    assert table["outlook"][0] == [0, 1, 0, 0, 0, 0]


def test_a_missing_place_is_named():
    for build in (Narrator, lambda tick, definitions: onboard_settings(definitions, tick)):
        with pytest.raises(InputError, match="'go_behind_ball' needs the landmark '<squad>_goal'"):
            build(100, load("soccer"))
