import gzip
import random
import subprocess
import sys
from datetime import datetime

import duckdb
import numpy as np
import openpyxl
import pandas
import polars
import pytest

from host.errors import InputError
from host.formats import Reading, read_recording
from host.formats.projection import to_degrees

CLEAN = """\
t,subject,squad,x,y,heading
0.0,Zoë,red,14.69,1140.13,88.5
0.0,007,,-15.85,96.61,
0.5,Zoë,red,14.79,1140.53,88.5
"""
HEADER = "t,subject,x,y\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def check_clean(recording):
    assert recording.t.tolist() == [0, 0, 0.5]
    assert recording.subject.text().tolist() == ["Zoë", "007", "Zoë"]
    assert recording.squads == ("red", "")
    assert recording.x.tolist() == [14.69, -15.85, 14.79]
    assert recording.y.tolist() == [1140.13, 96.61, 1140.53]
    np.testing.assert_array_equal(recording.heading, [88.5, np.nan, 88.5])
    assert recording.origin is None


FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte order mark": "\ufeff" + CLEAN,
    "Excel on Windows": CLEAN.encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "no last line end": CLEAN.strip(),
    "header again": CLEAN.replace("0.5,", "t,subject,squad,x,y,heading\n0.5,"),
    "zeros at the end": CLEAN + "\0" * 512,
    "tabs": CLEAN.replace(",", "\t"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1140", "1.140"),
    "thousands spaces": EUROPEAN.replace("1140", "1\N{NO-BREAK SPACE}140"),
    "thousands commas": CLEAN.replace("1140.13", '"1,140.13"'),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "title": 'Time, x and y of the 5" robots\n\nsep=,\n' + CLEAN,
    "empty rows": CLEAN.replace("88.5\n", "88.5\n\n  \n,,,,,\n"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Zoë", ' "Zoë" '),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "  "),
    "trailing separator": CLEAN.replace("88.5\n", "88.5,\n"),
    "short row": CLEAN.replace("96.61,", "96.61"),
    "usual names": CLEAN.replace("t,subject,squad,x,y", "Time (s),ID,Squad,PosX,Y [m]"),
    "units row": CLEAN.replace("heading\n", "heading\ns,,,m,m,deg\n"),
    "one name decomposed": CLEAN.replace("ë", "e\N{COMBINING DIAERESIS}", 1),
    "written by R": CLEAN.replace("007,,", '"007",NA,').replace("96.61,", "96.61,NA"),
    "failed fix": CLEAN + "0.5,ghost,blue,,,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_recording(read, form):
    check_clean(read(FORMS[form]))


def test_any_mix_of_line_ends_loses_nothing(read):
    for seed in range(8):
        ends = random.Random(seed).choices(["\n", "\r\n", "\r"], k=8)
        lines = [
            '"A title',
            'in two lines"',
            "",
            "t,subject,x,y",
            *(f"{t},a,1,2" for t in (11, 12, 13, 14)),
        ]
        assert read("".join(map(str.__add__, lines, ends))).t.tolist() == [11, 12, 13, 14]


FAULTS = {
    "": "is empty",
    HEADER: "has no position",
    "t,subject,x\n0,a,1\n": "no column y: the columns are t, subject, x",
    "t,subject,x,x,y\n0,a,1,2,3\n": "could each be x",
    "t,x,y\n0,1,1\n0,2,2\n": "No column is called subject",
    HEADER + "0,a,1,1\n\n1,a,inf,1\n": "line 4: x is 'inf'",
    HEADER + "0,a,nan,1\n": "line 2: x is 'nan'",
    HEADER + "0,a,1,1\n1,a,1,about 2\n": "line 3: y is 'about 2'",
    HEADER + "0,a,1,1\nNaN,a,1,1\n": "line 3: t is 'NaN'",
    HEADER + "0,a,1e300,1\n": "beyond any site",
    HEADER + "0,,1,1\n": "line 2: subject is empty",
    "title\n" + HEADER + '0,"a\nb",1,1\n0,c,1,1\n0,c,2,1\n': "line 5 and line 6: 'c' is in two",
    HEADER + "0,a,1,5,2,5\n": "line 2 has 6 cells",
    HEADER + '0,a,1,1\n1,"a,1,1\n2,a,1,1\n': "line 3: the quotes",
    HEADER + '0,a,"1,234",1\n': "decimals or thousands",
    "t;subject;x;y\n0;a;1,5;1\n1;a;1.5;1\n": "line 3: x is '1.5'",
    "t,subject,squad,x,y\n0,7,red,1,1\n1,7,blue,1,1\n": "'7' is in two squads",
    "t,subject,lat,lon\n0,a,95,1\n": "between -90 and 90",
    HEADER + "45364.500002894,a,1,1\n45364.500697338,a,1,1\n": "--time-unit excel",
    "frame,id,x,y\n1,a,1,1\n": "--rate",
    "id,t,x,y\n" + "".join(f"{n},{n},{n},0\n" for n in range(12)): "id differs in every row",
    (HEADER + "0,a,1,1\n" * 300_000 + "0,Zoë,1,1\n").encode("cp1252"): "is not UTF-8",
    HEADER.encode("utf-16-le"): "not a table of text",
    "X,Y,time\n7.9,46.5,0\n7.904,46.503,60\n": "--column lon=X --column lat=Y",
    "date,time,x,y\n2026-05-14,32400,1,1\n": "or a count of seconds",
    "date,time,x,y\n140526,090000,1,1\n": "day or month first",
    "t,x,y\n2026-05-14 10:00:00 BST,1,1\n": "BST can mean several zones",
    "date,time,x,y\nMonday,09:00:00,1,1\n": "'Monday 09:00:00' is not a date",
    "t,lat,N/S,lon\n0,46,W,13\n": "N/S is 'W', not N or S",
    "t,lat,lon\n0,46 N,13 N\n": "lon is '13 N'",
    "t,x,y\n" + "".join(f"{n % 9 + n // 9 / 2},{n},0\n" for n in range(18)): "line 11: time starts",
    gzip.compress(CLEAN.encode())[:-8] + b"\1" * 8: "damaged",
    b"PAR1 and no more": "as Parquet",
    b"PK\x03\x04 and no more": "as a spreadsheet",
}


@pytest.mark.parametrize(("content", "message"), FAULTS.items(), ids=FAULTS.values())
def test_a_fault_is_named_with_its_file_and_place(read, content, message):
    with pytest.raises(InputError, match=r"walk\.csv") as caught:
        read(content)
    assert message in str(caught.value)


def test_copies_and_unsorted_rows_stay_as_they_are(read):
    assert read(HEADER + "2,a,1,1\n1,a,0,0\n2,a,1,1\n").t.tolist() == [2, 1, 2]


def test_labels_and_unknown_columns_are_not_read_unless_wanted(read):
    text = "t,subject,x,y,team,team,speed,altitude\n0,a,1,1,g,h,fast,12 m\n"
    assert read(text).labels == {}
    labelled = read("t,subject,x,y,team,Behavior\n0,a,1,1,g,\n1,a,1,1,,run\n", labels=True)
    assert {name: column.codes.tolist() for name, column in labelled.labels.items()} == {
        "team": [0, -1],
        "behaviour": [-1, 0],
    }


def test_options_name_columns_and_units(read):
    recording = read(
        "Bild,Läufer,id,a,b\n50,ann,1,1500,-20\n",
        columns={"frame": "bild", "subject": "Läufer", "x": "a", "y": "b"},
        unit="mm",
        rate=25,
    )
    assert (recording.t[0], recording.x[0], recording.y[0]) == (2, 1.5, -0.02)
    assert recording.subject.names == ("ann",)
    assert recording.stamps.tolist() == [50]


def test_units_in_the_header_count(read):
    recording = read("ts in ms,x_cm,y (ft),heading [rad]\n1500,20,10,3.141592653589793\n")
    found = recording.t[0], recording.x[0], recording.y[0], recording.heading[0]
    assert found == pytest.approx((1.5, 0.2, 3.048, 180))
    assert recording.subject.names == ("walk",)


NOON = 1_710_331_200  # 2024-03-13 12:00 UTC


@pytest.mark.parametrize(
    ("time", "options"),
    [
        (f"{NOON}.25", {}),
        (f"{NOON}250", {}),
        (f"{NOON}250000001", {}),
        ("2024-03-13T12:00:00.25Z", {}),
        ("2024-03-13 17:30:00.250+05:30", {}),
        ("2024-03-13 13:00:00.25 +0100", {}),
        ("2024/03/13 12:00:00.25", {}),
        ("2024-03-13 13:00:00.25", {"zone": "Europe/Oslo"}),
        ("13.03.2024 12:00:00.25", {}),
        ("13/03/24 12:00:00.25", {}),
        ("3/13/2024 12:00:00.25 PM", {}),
        ("2024-03-13 17:30:00.25", {"zone": "+05:30"}),
        ("2024-03-13 12:00:00.25Z", {"zone": "Europe/Oslo"}),
        ("2024-03-13 13:00:00.25 CET", {"zone": "Europe/Oslo"}),
        ("20240313T120000.25Z", {}),
        ("20240313120000.25", {}),
        ("45364.54166956", {"time_unit": "excel", "zone": "Europe/Oslo"}),
        ("45364.500002894", {"time_unit": "excel"}),
        ("20240313 120000.25", {"dates": "%Y%m%d %H%M%S.%f"}),
    ],
)
def test_times_become_seconds_and_keep_their_spelling(read, time, options):
    recording = read(f"{HEADER}{time},a,1,1\n,,,\n", **options)
    assert recording.milliseconds.tolist() == [NOON * 1000 + 250]
    own = recording.t if recording.stamps is None else recording.stamps
    assert own.astype(str).tolist() == [time]


def test_a_date_that_reads_two_ways_is_refused_until_its_form_is_given(read):
    text = HEADER + "01/02/2024 12:00:00,a,1,1\n"
    with pytest.raises(InputError, match="day or month first"):
        read(text)
    assert read(text, dates="%d/%m/%Y %H:%M:%S").t[0] == 1_706_788_800


@pytest.mark.parametrize("time", ["2024-03-13T12:00:00,25Z", "13.03.2024 12:00:00,25"])
def test_a_date_may_have_a_decimal_comma(read, time):
    assert read(f"t;x;y\n{time};1,5;2\n").t[0] == NOON + 0.25


def test_movebank_rows_on_no_animal_or_at_a_repeated_time_are_left_out(read):
    header = "timestamp,location-long,location-lat,individual-local-identifier\n"
    assert read(header + "1,13,46,\n2,13,46,a\n2,13.1,46,a\n").t.tolist() == [2]


def test_a_bad_date_among_good_ones_is_found(read):
    with pytest.raises(InputError, match="line 3: t is 'noon'"):
        read(HEADER + "13.03.2024 12:00,a,1,1\nnoon,a,1,1\n")


def test_date_and_time_may_have_a_column_each(read):
    assert read("Date,Time,x,y\n2024-03-13,12:00:01,1,1\n").t[0] == NOON + 1


def test_times_of_day_run_on_over_midnight(read):
    assert read(HEADER + "23:59:59,a,1,1\n00:00:01.5,a,1,1\n").t.tolist() == [86399, 86401.5]


def test_degrees_are_projected_across_the_antimeridian_without_the_null_fix(read):
    recording = read("t,id,Latitude,LNG\n10,a,0,-179.9999\n5,a,0,0\n0,a,0,179.9999\n")
    assert recording.origin == (0, 179.9999)
    assert recording.x == pytest.approx([22.264, 0], abs=1e-3)


def test_several_tables_are_one_recording(save):
    first = save("t,subject,x,y,team\n0,a,1,1,g\n", "one [1].csv")
    second = save("t,subject,squad,x,y\n1,b,red,2,2\n1,a,red,3,3\n", "two.csv")
    recording = read_recording([first, second], labels=True)
    assert recording.subject.text().tolist() == ["a", "b", "a"]
    assert recording.squads == ("red", "red")
    assert recording.labels["team"].text().tolist() == ["g", "", ""]

    with pytest.raises(InputError, match=r"\[1\].csv, line 2 and .*three.csv, line 2"):
        read_recording([first, save(HEADER + "0,a,5,5\n", "three.csv")])


def test_degrees_and_metres_only_join_at_a_stated_origin(save):
    files = [save(HEADER + "0,a,0,100\n", "a.csv"), save("t,lat,lon\n0,46,13\n", "b.csv")]
    with pytest.raises(InputError, match="--origin"):
        read_recording(files)
    assert read_recording(files, Reading(origin=(46, 13))).y == pytest.approx([100, 0], abs=1e-6)


def test_a_workbook_is_read_from_the_sheet_with_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the exercise"])
    sheet = book.create_sheet("Tracks")
    when = datetime(2024, 3, 13, 12, 0, 0, 250_000)
    for row in ["Title"], [], ["Time", "ID", "x", "y"], [when, 7, 1.5, 2], [], [when, "007", 3, 4]:
        sheet.append(row)
    book.save(path := tmp_path / "walk.xlsx")
    recording = read_recording(path)
    assert recording.subject.names == ("7", "007")
    assert (recording.t.tolist(), recording.x.tolist()) == ([NOON + 0.25] * 2, [1.5, 3])

    sheet["B4"], sheet["C6"] = "two\r\nlines", "left"
    book.save(path)
    with pytest.raises(InputError, match="sheet Tracks, row 6: x is 'left'"):
        read_recording(path)


def test_a_long_workbook_keeps_every_row_and_its_number(tmp_path):
    frame = pandas.DataFrame({"t": range(1200), "id": [7] * 700 + ["ann"] * 500, "x": 0.1, "y": 2})
    frame.to_excel(path := tmp_path / "long.xlsx", index=False)
    recording = read_recording(path)
    assert recording.t.tolist() == list(range(1200))
    assert recording.subject.text().tolist() == ["7"] * 700 + ["ann"] * 500

    frame.assign(x=[0.1] * 1100 + ["left"] * 100).to_excel(path, index=False)
    with pytest.raises(InputError, match="row 1102: x is 'left'"):
        read_recording(path)


def test_frames_and_parquet_read_as_the_text_does(save, tmp_path):
    table = pandas.read_csv(save(CLEAN), dtype={"subject": "category"})
    table["unknown"] = [{}, [], object()]
    check_clean(read_recording(table))
    check_clean(read_recording(table.set_index("t")))
    check_clean(read_recording(table.astype({"x": "float32"})))
    frame = polars.read_csv(save(CLEAN), schema_overrides={"subject": polars.Categorical})
    check_clean(read_recording(frame))
    check_clean(read_recording(frame.lazy().with_columns(z=None)))
    frame.write_parquet(tmp_path / "walk.parquet")
    check_clean(read_recording(tmp_path / "walk.parquet"))
    assert read_recording(table.iloc[::-2]).t.tolist() == [0.5, 0]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_typed_times_are_read(zone):
    times = pandas.to_datetime([NOON], unit="s", utc=True).tz_convert(zone)
    assert read_recording(pandas.DataFrame({"t": times, "x": 1, "y": 1})).t[0] == NOON


def test_reading_and_writing_a_csv_imports_nothing_heavy(save, tmp_path):
    script = (
        "import sys; from host.formats import *; "
        "write_recording(read_recording(sys.argv[1]), sys.argv[2]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, save(CLEAN), tmp_path / "out.csv"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert duckdb.__name__ in modules
    assert not modules & {"pandas", "pyproj", "pydantic"}


@pytest.mark.parametrize(
    ("name", "rows", "subjects"), [("leroy", 919, 1), ("fishersSubset", 1200, 2)]
)
def test_movebank_exports(shared, name, rows, subjects):
    recording = read_recording(shared / f"data/formats/movebank/{name}.csv.gz")
    assert (len(recording), len(recording.subject.names)) == (rows, subjects)
    first = to_degrees(recording.x[0], recording.y[0], recording.origin)
    assert first == pytest.approx((42.7437001, -73.8987953), abs=1e-9)
    assert recording.heading is None


def test_a_kinexon_export(shared):
    recording = read_recording(shared / "data/formats/sports/kinexon_handball.csv")
    assert (len(recording), len(recording.subject.names), recording.t.max()) == (6499, 11, 38.6)
    assert len(set(recording.squads)) == 3
