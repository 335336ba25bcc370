import pytest

from host.errors import InputError
from host.plans.plan import read_plan
from host.recording import Landmark


def task(name, more=""):
    return f'[[task]]\nname = "{name}"\nlasts = 10\n{more}\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "plan.toml").write_text(text)
        return read_plan(tmp_path / "plan.toml", {"base": Landmark(0, 0)}, {"activity": ["sweep"]})

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"no \[\[task\]\]"),
        (task("a", 'after = ["b"]') + task("b", 'after = ["a"]'), 'cycle: "a" -> "b" -> "a"'),
        (task("a", 'after = ["a"]'), "cycle"),
        (task("a", 'after = ["c"]') + '[[choice]]\nname = "c"\nof = ["a"]', "cycle"),
        (task("a") + '[[choice]]\nname = "c"\nof = ["a"]\nafter = ["a"]', "cycle"),
        ('[[choice]]\nname = "c"\nof = ["c"]', "cycle"),
        (task("a", 'after = ["nap"]'), '"a" names the unknown task "nap"'),
        ('[[choice]]\nname = "c"\nof = ["ford"]', 'unknown task "ford"'),
        (task("a", 'at = "moon"'), r'unknown landmark "moon" \(known: base\)'),
        (task("a", 'activity = "dance"'), r'unknown activity "dance" \(known: sweep\)'),
        (task("a", 'party = "alpha"'), 'unknown party "alpha"'),
        (task("a") + task("a"), 'two tasks or choices are called "a"'),
        (task("a", "size = [4, 2]"), r'task "a": size is \[least, most\]'),
        (task("a", "within = 5"), "within needs a landmark"),
        (task("a", "dedline = 5"), "dedline is not a known key"),
        (task("a", "deadline = nan"), "deadline"),
        (task("a", "deadline = -1"), "deadline"),
        ('[[task]]\nname = "a"', 'task "a": lasts is missing'),
    ],
)
def test_a_faulty_plan_is_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=rf"plan\.toml.*{message}"):
        read(text)


def test_a_branch_not_taken_takes_its_own_steps_with_it(read):
    plan = read(
        task("start")
        + task("rope", 'after = ["start"]')
        + task("ford", 'after = ["rope"]')
        + task("dry off", 'after = ["ford"]')
        + task("bridge", 'after = ["start"]')
        + task("camp", 'after = ["cross"]')
        + '[[choice]]\nname = "cross"\nof = ["ford", "bridge"]'
    )
    assert plan.passed_over({"start"}) == set()
    assert plan.passed_over({"start", "bridge", "cross"}) == {"rope", "ford", "dry off"}
    assert plan.passed_over({"start", "rope", "ford", "cross"}) == {"bridge"}


def test_a_misspelt_squad_is_refused_where_all_squads_are_known(tmp_path):
    path = tmp_path / "plan.toml"
    path.write_text('[[task]]\nname = "wait"\nsquad = "rde"\nlasts = 5\n')
    assert read_plan(path, None, {}).tasks[0].squad == "rde"
    with pytest.raises(InputError, match=r'unknown squad "rde" \(known: red\)'):
        read_plan(path, None, {}, ["red", ""])
