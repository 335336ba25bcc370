"""What receivers say of their fixes, and the origin, from a file to the engine and back."""

import numpy as np
import pytest

from host.formats import Reading, read_recording, write_recording
from host.positions import MEASURES, Positions, Source
from host.recording import Coded, Recording


def measures(recording):
    return {name: values.round(3).tolist() for name, values in recording.measures.items()}


@pytest.mark.parametrize(
    ("names", "cells", "expected"),
    [
        ("accuracy,speed", "8,3", {"accuracy": [8]}),
        ("Horizontal Accuracy (ft),Speed (km/h)", "10,18", {"accuracy": [3.048], "speed": [5]}),
        ("hdop,speed in m/s,bearing", "1.2,5,90", {"accuracy": [6], "speed": [5], "course": [0]}),
        ("HDOP,fix quality,accuracy", "1,4,", {"accuracy": [0.05]}),
        ("SOG,COG", "9.72,180", {"speed": [5], "course": [270]}),
        ("accuracy,speed_mps,course,vx,pace", "0,-1,-1,2,5", {}),
        ("accuracy,course", "good,blue", {}),
    ],
)
def test_a_tables_measures_are_read_where_their_unit_is_certain(read, names, cells, expected):
    assert measures(read(f"t,lat,lon,{names}\n0,46,13,{cells}\n")) == expected


def test_a_receivers_sentences_of_one_time_are_joined(read):
    log = (
        "$GPRMC,120000,A,1230.000,N,04515.000,W,9.72,180,010326,,,A\n"
        "$GPGGA,120000,1230.000,N,04515.000,W,2,09,1.6,565.2,M,0.0,M,,\n"
    )
    assert measures(read(log)) == {"accuracy": [4], "speed": [5], "course": [270]}


def test_measures_of_several_files_stay_with_their_rows(save):
    point = "<time>2026-03-01T00:00:00Z</time><hdop>2</hdop><speed>1.5</speed><course>0</course>"
    gpx = f'<gpx><trk><trkseg><trkpt lat="46" lon="13">{point}</trkpt></trkseg></trk></gpx>'
    recording = read_recording([save("t,lat,lon,accuracy\n0,46,13,7\n"), save(gpx, "b.gpx")])
    expected = {"accuracy": [7, 10], "speed": [np.nan, 1.5], "course": [np.nan, 90]}
    np.testing.assert_equal(recording.measures, expected)


@pytest.mark.parametrize("name", ["out [1].csv", "out.parquet"])
@pytest.mark.parametrize("origin", [None, (46.0, 13.0)])
def test_blocks_of_positions_read_back_the_same(tmp_path, name, origin):
    random = np.random.default_rng(0)
    known = {measure: random.uniform(1, 300, 4) for measure in MEASURES}
    blocks = [
        Positions.of([1, 1], [1000, 2001], [1, 2], [3, 4]),
        Positions.of([0, 1, 2, 0], [3000, 3000, 4000, 5000], 5, 6, Source.FRAME, **known),
        Positions.of(2, 6000, 7, 8, accuracy=12.5),
    ]
    names, squads = ["ann", "bob", "cy"], ["red", "", "blue"]

    def recordings():
        for number, block in enumerate(blocks):
            team = Coded(np.zeros(len(block), int), (f"T{number}",))
            yield Recording.of_positions("site", block, names, squads, origin, {"team": team})

    write_recording(recordings(), tmp_path / name)
    back = read_recording(tmp_path / name, Reading(origin=origin), labels=True)
    numbers = np.array([names.index(name) for name in back.subject.names])
    for column, values in vars(Positions.join(blocks)).items():
        np.testing.assert_allclose(getattr(back.positions(numbers), column), values, atol=1e-3)
    assert back.squads == ("", "red", "blue")
    assert back.labels["team"].text().tolist() == ["T0"] * 2 + ["T1"] * 4 + ["T2"]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("wild", ["0.001,0.001", "22.5,114.1", "-39,74.9"])
def test_a_wild_first_row_is_kept_but_is_no_origin(read, wild):
    rows = "".join(f"{t},{39 + t * 0.00045},-105\n" for t in range(1, 6))
    recording = read(f"t,lat,lon\n0,{wild}\n{rows}")
    assert (len(recording), recording.origin) == (6, (39.00045, -105))
    assert np.diff(recording.y[1:]) == pytest.approx(49.96, abs=0.01)


def test_later_rows_do_not_move_the_origin(read):
    drive = [f"{t},{39 + t * 0.001},-105\n" for t in range(1500)]
    flight = [f"{t},50,8\n" for t in range(9000, 12000)]
    for rows in drive[:1], drive[:2], drive[:300], drive, drive + flight:
        assert read("t,lat,lon\n" + "".join(rows)).origin == (39, -105)
