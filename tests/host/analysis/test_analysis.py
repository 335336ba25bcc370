import runpy
from collections import Counter
from itertools import combinations, pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pandas
import pytest

from host.analysis import Analysis
from host.errors import InputError
from host.formats import read_recording
from host.recording import Labelling


def analysis(rows):
    frame = pandas.DataFrame(rows, columns=["t", "subject", "team", "activity"]).assign(x=1, y=2)
    recording = read_recording(frame, labels=True)
    return Analysis(Labelling(recording, recording.labels, {}))


def random_day(seed):
    """Subjects with rates of their own, who change teams and fall silent for a while."""
    random, rows = np.random.default_rng(seed), []
    for subject in "edcba":
        rate, start, quiet, team = *random.integers((1, 0, 40), (6, 30, 200)), 0
        for t in range(start, 240, rate):
            team = random.integers(3) if random.random() < 0.15 else team
            if not quiet < t < quiet + 70:
                rows.append((t, subject, f"T{team}", random.choice(["walk", "rest"])))
    return [rows[index] for index in random.permutation(len(rows))]


def second_by_second(rows):
    seconds = [{} for _ in range(240)]
    for subject in "abcde":
        own = sorted(row for row in rows if row[1] == subject)
        for row, following in pairwise(own):
            for t in range(row[0], following[0]) if following[0] - row[0] < 60 else ():
                seconds[t][subject] = row[2:]
    return seconds


@pytest.mark.parametrize("seed", range(6))
def test_groups_pairs_and_changes_agree_with_counting_each_second(seed):
    rows = random_day(seed)
    result, seconds = analysis(rows), second_by_second(rows)

    def is_pair(now, a, b):
        return a in now and b in now and now[a][0] == now[b][0]

    expected = [
        (a, b, together, sum(a in now and b in now for now in seconds))
        for a, b in combinations("abcde", 2)
        if (together := sum(is_pair(now, a, b) for now in seconds))
    ]
    assert list(result.pairs().itertuples(index=False, name=None)) == expected

    groups, stated = result.groups(), set()
    for team, members, start, end, length, activity in groups.itertuples(index=False):
        assert length == end - start
        stated |= {(t, team, members) for t in range(start, end)}
        doing = Counter(seconds[t][m][1] for t in range(start, end) for m in members.split(";"))
        assert doing[activity] == max(doing.values())
    teams = [
        (t, team, ";".join(sorted(name for name in now if now[name][0] == team)))
        for t, now in enumerate(seconds)
        for team in ("T0", "T1", "T2")
    ]
    assert stated == {team for team in teams if ";" in team[2]}
    assert len(groups) == sum((t - 1, *rest) not in stated for t, *rest in stated)

    told = set()
    for t, kind, _, members, others in result.changes().itertuples(index=False):
        told.add((t, kind))
        for a, b in ((a, b) for a in members.split(";") for b in others.split(";")):
            assert is_pair(seconds[t], a, b) == (kind == "join") != is_pair(seconds[t - 1], a, b)
    assert told == {
        (t, "join" if is_pair(seconds[t], a, b) else "split")
        for t in range(1, 240)
        for a, b in combinations(seconds[t].keys() & seconds[t - 1].keys(), 2)
        if is_pair(seconds[t], a, b) != is_pair(seconds[t - 1], a, b)
    }


def test_files_and_a_plot_keep_the_users_dates(tmp_path):
    rows = [
        (
            f"2026-05-14 09:{minute:02}",
            name,
            "far" if name == "$c" and minute > 15 else "T1",
            "walk",
        )
        for minute in (0, 15, 30, 45)
        for name in ("=a", "b", "$c")
    ]
    result = analysis(rows)
    for table in "groups", "pairs", "changes":
        result.write(table, tmp_path / f"{table}.csv")
    assert (tmp_path / "groups.csv").read_text().splitlines() == [
        "team,members,from,to,seconds,activity",
        "T1,$c;=a;b,2026-05-14 09:00,2026-05-14 09:30,1800.0,walk",
        "T1,'=a;b,2026-05-14 09:30,2026-05-14 09:45,900.0,walk",
    ]
    assert (tmp_path / "pairs.csv").read_text().split()[:2] == [
        "a,b,together,both_seen",
        "$c,'=a,1800.0,2700.0",
    ]
    assert "2026-05-14 09:30,split,T1,$c,'=a;b" in (tmp_path / "changes.csv").read_text()
    assert result.labels()[["x", "y"]].iloc[0].tolist() == [1, 2]
    result.plot(tmp_path / "plot.svg")
    assert "<!-- $c -->" in (tmp_path / "plot.svg").read_text()


def test_nobody_together_gives_empty_tables_and_no_teams_an_error(tmp_path):
    alone = analysis([(0, "a", "T1", "walk")])
    assert [len(table) for table in (alone.groups(), alone.pairs(), alone.changes())] == [0, 0, 0]
    alone.plot(tmp_path / "plot.png")
    with pytest.raises(InputError, match="knows no teams"):
        Analysis(Labelling(alone.labelling.recording, {}, {})).pairs()


def test_the_example_finds_the_herds_and_the_animal_that_changes():
    example = Path(__file__).parents[3] / "examples/association.py"
    with mock.patch("sys.argv", [example]):
        index = runpy.run_path(example)["pairs"].set_index(["a", "b"])["association"]
    assert min(index["Ash", "Birch"], index["Dock", "Elm"]) > 0.9
    assert index.get(("Ash", "Dock"), 0) < 0.1
    assert [index["Ash", "Fern"], index["Elm", "Fern"]] == pytest.approx([0.5, 0.5], abs=0.1)
