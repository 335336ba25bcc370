import pytest
from pydantic import BaseModel

from host.errors import InputError
from host.formats.settings import read_toml


class Task(BaseModel, extra="forbid"):
    name: str
    lasts: float


class Plan(BaseModel):
    task: list[Task]


def test_a_file_saved_on_windows_or_a_mac_reads_the_same(save):
    text = '\ufeff[[task]]\r\nname = "cafe\N{COMBINING ACUTE ACCENT}"\rlasts\xa0= 60'
    assert read_toml(save(text), Plan).task == [Task(name="café", lasts=60)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[task]]\nname = "sweep"\nlasts = "long"', "task \"sweep\", lasts: should be .* 'long'"),
        ("[[task]]\nlasts = 1\nlast = 2", "task 1, name is missing; task 1, last is not a known"),
        ("[[task]]\nname = sweep", "not valid TOML.*line 2"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=["value", "keys", "syntax", "depth"],
)
def test_a_fault_is_named_with_its_key(save, text, message):
    with pytest.raises(InputError, match=rf"plan\.toml.*{message}"):
        read_toml(save(text, "plan.toml"), Plan)
