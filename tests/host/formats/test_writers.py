import csv
import json
import os

import numpy as np
import pandas
import polars
import pytest

from host.analysis import Analysis
from host.errors import InputError
from host.formats import (
    check_output,
    labels_frame,
    read_recording,
    write_events,
    write_labels,
    write_recording,
)
from host.formats.output import replacing
from host.formats.tables import timestamps, writing
from host.recording import Coded, Labelling
from host.watching import Event

NAMES = ["007", "-3", "+4670123", "=1+1", "@ann", "-x", "'quoted", 'a,"b"']


def labelled(recording, activities=None):
    codes = np.array(activities or [0] * len(recording))
    confidence = {"activity": np.full(len(recording), 0.87654)}
    return Labelling(recording, {"activity": Coded(codes, ("still", "travel"))}, confidence)


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize(
    "stamps",
    [["0.5", "1.0"], ["3", "4"], ["1710331200250", "1710331200350"], ["9:00:00", "10:00:00"]],
)
def test_labels_keep_the_users_times(read, tmp_path, stamps):
    recording = read("t,subject,x,y\n" + "".join(f"{t},007,1,1\n" for t in stamps))
    write_labels(labelled(recording, [1, -1]), tmp_path / "labels.csv")
    assert rows(tmp_path / "labels.csv") == [
        ["t", "subject", "activity", "activity_confidence"],
        [stamps[0], "007", "travel", "0.877"],
        [stamps[1], "007", "", "0.877"],
    ]


def test_dates_stay_with_their_rows_across_blocks(read, tmp_path, monkeypatch):
    monkeypatch.setattr(timestamps, "ROWS_AT_ONCE", 70_000)
    monkeypatch.setattr(writing, "ROWS_AT_ONCE", 60_000)
    dates = np.arange(150_000).astype("M8[s]").astype(str)
    pairs = [[date, f"s{n % 7}"] for n, date in enumerate(dates)]
    recording = read("t,subject,x,y\n" + "".join(f"{t},{name},1,1\n" for t, name in pairs))
    write_labels(labelled(recording), tmp_path / "labels.csv")
    assert [row[:2] for row in rows(tmp_path / "labels.csv")[1:]] == pairs


def test_only_formulas_are_guarded_and_every_name_reads_back(tmp_path):
    recording = read_recording(pandas.DataFrame({"t": 0, "subject": NAMES, "x": 1, "y": 2}))
    write_recording(recording, tmp_path / "walk.csv")
    guarded = ["007", "-3", "+4670123", "'=1+1", "'@ann", "'-x", "'quoted", 'a,"b"']
    assert [row[1] for row in rows(tmp_path / "walk.csv")[1:]] == guarded
    for name in "walk.csv", "walk.tsv.gz", "walk.parquet":
        write_recording(recording, tmp_path / name)
        assert list(read_recording(tmp_path / name).subject.names) == NAMES
    assert polars.read_parquet(tmp_path / "walk.parquet")["subject"].to_list() == NAMES


def test_geojson_has_a_point_for_each_row(read, tmp_path):
    path = tmp_path / "labels.geojson"
    write_labels(labelled(read("t,id,lat,lon\n1,=a,46.1,179.9999\n2,=a,46.1,-179.9999\n")), path)
    features = json.loads(path.read_text())["features"]
    assert [f["geometry"]["coordinates"] for f in features] == [[179.9999, 46.1], [-179.9999, 46.1]]
    expected = {"t": 1, "subject": "=a", "activity": "still", "activity_confidence": 0.877}
    assert features[0]["properties"] == expected
    with pytest.raises(InputError, match="--origin"):
        write_labels(labelled(read("t,x,y\n1,1,1\n")), path)


def test_an_episode_ends_at_a_change_or_an_absence(read, tmp_path):
    seconds = [3, 0, 1, 2, 4, 100, 101]
    recording = read("t,subject,x,y\n" + "".join(f"{t},a,1,1\n" for t in seconds) + "1,b,1,1\n")
    labelling = labelled(recording, [1, 0, 0, 0, 1, 1, 1, 1])
    Analysis(labelling).write("episodes", tmp_path / "episodes.csv")
    assert (tmp_path / "episodes.csv").read_text().split() == [
        "who,kind,what,from,to,seconds",
        "a,activity,still,0,2,2.0",
        "b,activity,travel,1,1,0.0",
        "a,activity,travel,3,4,1.0",
        "a,activity,travel,100,101,1.0",
    ]


@pytest.mark.parametrize("name", ["labels.csv", "labels.parquet", "labels.geojson"])
def test_no_rows_give_an_empty_table(read, tmp_path, name):
    nothing = read("t,lat,lon\n2024-03-13,46,13\n")[:0]
    labelling = Labelling(nothing, {"team": Coded(np.zeros(0, int), ())}, {})
    write_labels(labelling, tmp_path / name)
    Analysis(labelling).write("episodes", tmp_path / "episodes.csv")
    assert (tmp_path / name).stat().st_size > 0
    assert len(rows(tmp_path / "episodes.csv")) == 1


@pytest.mark.parametrize(
    "t",
    [
        [0.1, 0.2],
        np.float32([0.1, 0.2]),
        ["2024-03-13T12:00:00Z", "2024-03-13T12:00:01Z"],
        pandas.to_datetime([1e9, 1e9 + 0.5], unit="s"),
        pandas.to_datetime([1e9, 1e9 + 0.5], unit="s", utc=True).tz_convert("Asia/Tokyo"),
        pandas.to_timedelta([100, 300], unit="ms"),
    ],
)
def test_the_frame_of_labels_merges_with_the_users_frame(t):
    table = pandas.DataFrame({"t": t, "subject": [7, 8], "x": 1, "y": 1})
    labels = labels_frame(labelled(read_recording(table), [1, 0]), like=table)
    assert table.merge(labels)["activity"].tolist() == ["travel", "still"]


def test_events_are_json_lines(tmp_path):
    write_events([Event(1.5, "deviation", "late\nagain", {"task": "a"})], tmp_path / "events")
    (line,) = (tmp_path / "events").read_text().splitlines()
    assert json.loads(line) == {"t": 1.5, "kind": "deviation", "text": "late\nagain", "task": "a"}


def test_a_new_file_is_private_and_a_failed_write_leaves_the_old_one(tmp_path):
    path = tmp_path / "out.csv"
    with replacing(path) as temporary:
        temporary.write_text("old")
    assert path.stat().st_mode & 0o777 == 0o600

    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_two_outputs_may_not_be_one_file(tmp_path):
    with pytest.raises(InputError, match="another output"):
        check_output(tmp_path / "new.csv", [tmp_path / "folder" / ".." / "new.csv"])


def test_names_of_files_survive_an_ascii_locale(teamcue, save, tmp_path):
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    out = tmp_path / "café.parquet"
    teamcue("convert", save("t,x,y\n0,1,2\n", "Zoë.csv"), "--out", out, env=locale)
    assert read_recording(out).subject.names == ("Zoë",)


def test_convert(teamcue, save, tmp_path):
    source = save("Zeit;Läufer;Breite;lng;team\n13.03.2024 13:00;007;46,5;13,25;g\n")
    columns = ["--column", "t=Zeit", "--column", "subject=Läufer", "--column", "lat=Breite"]
    out = tmp_path / "out.csv"
    teamcue("convert", source, "--out", out, "--zone", "Europe/Vienna", *columns)
    assert out.read_text() == "t,subject,lat,lon,team\n1710331200.0,007,46.5,13.25,g\n"
    assert "also an input" in teamcue("convert", out, "--out", out, status=2).stderr
