import tomllib

import pytest

from host.errors import InputError
from host.plans.editing import edit_plan, written

TEXT = """\
apart = 50  # in forest

[[party]]
name = "alpha"
members = ["ann", "bob"]
due = 17:00:00

# The first sweep
[[task]]
name = "north"
party = "alpha"
lasts = "45 min"  # ask Kim

[[task]]
name = "south"
lasts = 60
after = ["north"]
"""


def test_an_edit_changes_what_it_says_and_keeps_the_comments():
    fields = written(TEXT)["task"][0] | {"party": "", "deadline": "17:00"}
    edited = edit_plan(TEXT, "task", "north", fields)
    assert written(edited)["task"][0] == {"name": "north", "lasts": "45 min", "deadline": "17:00"}
    assert all(comment in edited for comment in ("# in forest", "# The first sweep", "# ask Kim"))
    assert written(edited)["party"][0]["due"] == "17:00:00"


def test_references_follow_a_new_name_or_a_removal():
    edited = edit_plan(TEXT, "party", "alpha", {"name": "bravo", "members": ["ann"]})
    edited = edit_plan(edited, "task", "north", written(edited)["task"][0] | {"name": "east"})
    east, south = written(edited)["task"]
    assert (east["party"], south["after"]) == ("bravo", ["east"])
    (south,) = written(edit_plan(edited, "task", "east", None))["task"]
    assert south["after"] == []


@pytest.mark.parametrize("text", ["", TEXT, TEXT.rstrip(), 'task = [{name = "a", lasts = 1}]'])
@pytest.mark.parametrize("table", ["task", "party", "choice"])
def test_an_addition_stays_text_in_any_layout(text, table):
    fields = {"name": 'x"\n[[task]]\nname = "y', "size": [1, 2]}
    expected = tomllib.loads(text)
    expected.setdefault(table, []).append(fields)
    assert tomllib.loads(edit_plan(text, table, None, fields)) == expected


@pytest.mark.parametrize(
    ("text", "name", "fields", "message"),
    [
        (TEXT, "west", None, 'no task "west"'),
        ("[[task", None, {"name": "a"}, "not valid TOML"),
        ("task = 3", None, {"name": "a"}, r"under \[\[task\]\]"),
        (TEXT, None, {"name": "a", "after": [None]}, "cannot be written"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(text, name, fields, message):
    with pytest.raises(InputError, match=message):
        edit_plan(text, "task", name, fields)
