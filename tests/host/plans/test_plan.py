import pytest

from host.errors import InputError
from host.plans.plan import plan_entry, read_plan
from host.recording import Landmark

SEARCH = '[[task]]\nname = "a"\nat = "base"\n'
PARTY = '[[party]]\nname = "p"\nmembers = ["ann"]\n'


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
        (task("a", 'deadline = "teatime"'), 'such as "90 min", "17:00"'),
        (task("a", 'deadline = "25:00"'), "not '25:00'"),
        (task("a", "deadline = 2030-06-01"), "not '2030-06-01'"),
        (task("a", 'pause = "45"'), 'seconds, or such as "45 min"'),
        (task("a", 'pause = "1:30"'), 'seconds, or such as "45 min"'),
        (task("a", "covers = 0.5"), "lasts or covers, not both"),
        (SEARCH + "covers = 80", "covers: should be less than or equal to 1"),
        (SEARCH + "covers = 0.8", "covers and width go together"),
        (SEARCH + "covers = 0.8\nwidth = 20", 'an area or a line, and "base" is a point'),
        (PARTY + "due = 60", "no base to be back at"),
        (PARTY + 'base = "moon"', '"p" names the unknown landmark "moon"'),
        ('zone = "Mars"', "not a time zone"),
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


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"45 min"', 2700),
        ('"1 h 30 min"', 5400),
        ('"1h30m"', 5400),
        ('"1.5 Hours"', 5400),
        ('"2 days, 5 s"', 172_805),
        ('"9:05"', "09:05:00"),
        ('"5 PM"', "17:00:00"),
        ("2030-06-01T17:00:00+02:00", "2030-06-01T17:00:00+02:00"),
    ],
)
def test_times_are_written_as_people_speak(read, written, meant):
    assert read(task("a", f"deadline = {written}")).steps["a"].deadline == meant


def test_a_time_of_day_is_refused_for_a_recording_with_no_dates(tmp_path):
    (tmp_path / "plan.toml").write_text(task("a", 'deadline = "17:00"'))
    with pytest.raises(InputError, match="no dates"):
        plan_entry(0, tmp_path / "plan.toml", None, {})
