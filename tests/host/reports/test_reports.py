import json
from dataclasses import replace

import lxml.etree
import lxml.html
import numpy as np
import pandas
import pytest

from host.errors import InputError
from host.formats import Reading, read_recording, write_recording
from host.formats.projection import to_degrees, to_metres
from host.plans.coverage import pack, samples
from host.recording import Landmark
from host.reports import Operation, lines_text, report_html, write_paperwork

ORIGIN, NINE = (46.5, 7.9), 1_778_749_200
BOB = "<script>&bob"
FIELD = Landmark(1000, 50, ((900, 0), (1100, 0), (1100, 100), (900, 100)))


@pytest.fixture(scope="module")
def operation():
    """Two rest for ten minutes and walk east. Ann's first fix is wild, and Bob falls silent."""
    rows = [
        (
            NINE + t,
            name,
            *to_degrees(max(t - 600.0, 0), y, ORIGIN),
            "still" if t < 600 else "travel",
        )
        for t in range(0, 1600, 10)
        for name, y in (("ann", 0.0), (BOB, 5.0))
        if name == "ann" or not 900 < t < 1200
    ]
    rows.append((NINE - 10, "ann", 46.9, 7.9, "still"))
    frame = pandas.DataFrame(rows, columns=["t", "subject", "lat", "lon", "activity"])
    about = {"key": f"silent:{BOB}", "members": [BOB], "text": f"{BOB} is silent"}
    events = [
        {"t": NINE + 1000, "kind": "deviation", **about},
        {"t": NINE + 1060, "kind": "acknowledged", **about, "who": "Kim", "note": "on\x1b radio"},
        {"t": NINE + 1200, "kind": "deviation_cleared", **about, "text": "heard again"},
        {"t": NINE + 1500, "kind": "task_started", "key": "task:a", "task": "a", "text": "began"},
        {"t": NINE + 1590, "kind": "deviation", **about},
    ]
    alert = {"t": NINE + 1590, **about, "urgency": 2, "acknowledged": None}
    step = {"name": "a", "party": "alpha", "state": "active", "covers": 0.8, "covered": 0.5}
    plan = {"zone": "Europe/Oslo", "steps": [step], "parties": {"alpha": ["ann", BOB, "cy"]}}
    return Operation(
        "Ridge </title>",
        read_recording(frame, Reading(origin=ORIGIN), labels=True),
        events,
        {"plan": plan, "alerts": [alert]},
        {"CP": Landmark(0, 0), "field": FIELD},
        coverage={"a": pack(FIELD, 20, samples(FIELD, 20).points[:, 0] < 1000)},
    )


def rows_under(page, heading):
    rows = page.xpath("//h2[.=$heading]/following-sibling::table[1]/tbody/tr", heading=heading)
    return [[cell.text_content() for cell in row] for row in rows]


def test_the_report_has_tasks_alerts_and_a_log_in_the_plans_zone(operation):
    page = lxml.html.fromstring(report_html(operation))
    assert page.findtext(".//title") == "Ridge </title>"
    assert not page.xpath("//script | //@src | //@href")
    assert rows_under(page, "Tasks and coverage") == [
        ["a", "alpha", "active", "11:25:00", "", "", "50%", "80%", "", ""]
    ]
    assert rows_under(page, "All alerts") == [
        ["11:16:40", f"{BOB} is silent", r"11:17:40 by Kim: on\x1b radio", "11:20:00"],
        ["11:26:30", f"{BOB} is silent", "", "still stands"],
    ]
    assert rows_under(page, "6. Resources assigned")[2][::3] == ["cy", "no usable fix"]
    log = rows_under(page, "7. Activity log")
    assert log[0] == ["11:00:00", "Still for 10 min, at CP", operation.reference(0, 5)]
    assert log[1][1] == "Travel for 16 min, from CP to field"
    assert [text for _, text, _ in log[4:6]] == ["heard again", "began"]
    assert "200 m" in page.xpath("(//svg)[1]/text/text()")  # the wild fix does not set the scale


def test_lines_hold_tracks_episodes_silences_and_gaps(operation):
    features = json.loads(lines_text(operation, "geojson"))["features"]
    names = [feature["properties"]["title"] for feature in features]
    assert names == [
        *(BOB, BOB, "ann"),
        *(f"{BOB}: still", f"{BOB}: travel", f"{BOB}: travel", "ann: still", "ann: travel"),
        *(f"{BOB}: no fix", "a: gap 1"),
    ]
    lon, lat = np.array(features[-1]["geometry"]["coordinates"]).T
    x, y = to_metres(lat, lon, ORIGIN)
    assert [x.min(), x.max(), y.min(), y.max()] == pytest.approx([1000, 1100, 0, 100], abs=0.05)
    kml = lxml.etree.fromstring(lines_text(operation, "kml").encode())
    assert [mark.findtext("{*}name") for mark in kml.iter("{*}Placemark")] == names


@pytest.mark.parametrize("name", ["lines.gpx", "lines.geojson"])
def test_the_tracks_read_back_without_the_wild_fix(operation, tmp_path, name):
    """The fix after it goes too, as a jump that only the next one confirms."""
    write_paperwork(operation, [tmp_path / name])
    back = read_recording(tmp_path / name, Reading(origin=ORIGIN))
    assert (len(back), set(back.subject.names)) == (len(operation.recording) - 2, {"ann", BOB})
    assert back.x.max() == pytest.approx(990, abs=0.02)


def test_metres_give_a_report_but_no_lines_and_then_no_file_at_all(operation, tmp_path):
    recording = replace(operation.recording, origin=None, t=operation.recording.t - NINE)
    bare = Operation("walk", recording, [], {}, {})
    log = rows_under(lxml.html.fromstring(report_html(bare)), "7. Activity log")
    assert ["0:00:00", f"{BOB}: Still for 10 min"] in [row[:2] for row in log]
    assert "0 tracked" in report_html(replace(bare, recording=_nobody(recording)))
    with pytest.raises(InputError, match="--origin"):
        write_paperwork(bare, [tmp_path / "report.html", tmp_path / "lines.kml"])
    assert not list(tmp_path.iterdir())


def _nobody(recording):
    empty = recording[:0]
    return replace(empty, subject=empty.subject._replace(names=()), squads=())


def test_the_command_reports_a_recording_with_its_plan(operation, teamcue, tmp_path):
    write_recording(operation.recording, tmp_path / "day.csv")
    (tmp_path / "map.json").write_text('{"CP": {"lat": 46.5, "lon": 7.9}}')
    plan = f'[[party]]\nname = "alpha"\nmembers = ["ann", "{BOB}"]\nbase = "CP"\ndue = 1500\n'
    (tmp_path / "plan.toml").write_text(plan)
    options = "--landmarks", "map.json", "--plan", "plan.toml", "--title", "Ridge"
    teamcue("report", "day.csv", *options, "--out", "r.html", "--out", "r.kml", cwd=tmp_path)
    page = lxml.html.parse(tmp_path / "r.html")
    assert page.xpath("//h1/text()") == ["Ridge", "Activity log: alpha"]
    assert any("alpha is overdue" in row[1] for row in rows_under(page, "Alerts that still stand"))
    assert "<Placemark>" in (tmp_path / "r.kml").read_text()
