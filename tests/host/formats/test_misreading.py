"""What a source says of its own rows is honoured, and what is hard to believe is told."""

import json

import numpy as np
import openpyxl
import pytest

from host.errors import InputError
from host.formats import Reading, read_landmarks, read_recording, write_recording
from host.formats.projection import to_degrees

NINE = 1_778_749_200  # 2026-05-14 09:00 UTC


def table(header, *rows):
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("LATITUDE,N/S,LONGITUDE,E/W", "33.4,S,70.6,W"),
        ("lat,lat_dir,lon,lon_dir", "-33.4,South,70.6,west"),
        ("LATITUDE N/S,LONGITUDE E/W", "33.400000S,070.600000W"),
        ("lat,lon", "S 33° 24',W 70° 36'"),
        ("lat,lon", '"33°24\'00.0""S",-70.6°'),
    ],
)
def test_a_hemisphere_gives_the_sign(read, header, row):
    assert read(table(f"t,{header}", f"0,{row}")).origin == pytest.approx((-33.4, -70.6))


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("Valid", "True", "False"),
        ("VALID", "SPS", "NO FIX"),
        ("fix_quality", "1", "0"),
        ("gps:fix-type", "3D", "none"),
        ("status", "none", "V"),
        ("manually-marked-outlier,algorithm-marked-outlier", ",", ",true"),
    ],
)
def test_rows_marked_as_bad_are_left_out_and_counted(read, caplog, column, good, bad):
    text = table(f"t,lat,lon,{column}", f"0,46,13,{good}", f"1,999,,{bad}", f"2,46,13,{good}")
    assert read(text).t.tolist() == [0, 2]
    assert "left out 1 rows" in caplog.text


def test_columns_that_only_sound_like_marks_drop_nothing(read):
    rows = (f"{n},46,13,{n},false" for n in range(12))
    assert len(read(table("t,lat,lon,fix,visible", *rows))) == 12


@pytest.mark.parametrize(
    ("columns", "first", "second", "subjects"),
    [
        ("Name,MMSI", "PILOT,1", "PILOT,2", ("1", "2")),
        ("player,tag_id", "Smith,1", "Smith,2", ("1", "2")),
        ("player,tag_id", "Smith,1", "Jones,2", ("Smith", "Jones")),
        ("icao24,track", "4b1,90", "4b1,91", ("4b1",)),
        ("TAG,track", "T,90.5", "C,91.5", ("walk",)),
        ("id,name", ",ann", ",bob", ("ann", "bob")),
        ("name,callsign", "Unknown,A", "AUK,B", ("A", "B")),
    ],
)
def test_subjects_go_by_a_column_that_tells_them_apart(read, columns, first, second, subjects):
    rows = (f"{t},{t % 2 * 50},0,{second if t % 2 else first}" for t in range(6))
    assert read(table(f"t,x,y,{columns}", *rows)).subject.names == subjects


def test_row_numbers_empty_columns_and_a_change_of_device_make_no_subjects(read):
    rows = [f"{t},{t},0,{t},ann,{t // 6}" for t in range(12)]
    assert read(table("t,x,y,id,name,tag", *rows)).subject.names == ("ann",)
    assert read(table("t,x,y,name", "0,1,1,")).subject.names == ("walk",)


def test_a_compass_heading_is_turned(read, caplog):
    north = [f"{t},{46 + t / 1e4},13,{511 if t == 4 else 0}" for t in range(5)]
    np.testing.assert_equal(
        read(table("time,lat,lon,heading", *north)).heading, [90] * 4 + [np.nan]
    )
    assert "do not fit" not in caplog.text
    assert read(table("t,lat,lon,heading", *north[:4])).heading[0] == 0
    assert "--column compass=" in caplog.text
    assert read(table("t,lat,lon,heading", *north), columns={"compass": "heading"}).heading[0] == 90


@pytest.mark.parametrize(
    ("header", "times", "zone"),
    [
        ("date,time", ["20260514,090059", "20260514,090100"], "UTC"),
        ("date,time", ["20260514.0,90059.0", "20260514.0,90100.0"], "UTC"),
        ("date,time", ["2026-05-14,110059", "2026-05-14,110100"], "Europe/Oslo"),
        ("time", ["20260514090059", "20260514090100"], "UTC"),
        ("Time (UTC)", ["2026-05-14 09:00:59", "2026-05-14 09:01:00"], "Europe/Oslo"),
        ("Time (GMT-07:00)", ["2026-05-14 02:00:59", "2026-05-14 02:01:00"], "UTC"),
        ("time,tz", ["2026-05-14 11:00:59,Europe/Oslo", "2026-05-14 08:01:00,-01:00"], "UTC"),
    ],
)
def test_packed_times_and_stated_zones(read, header, times, zone):
    recording = read(table(f"{header},x,y", *(f"{time},1,1" for time in times)), zone=zone)
    assert (recording.t - NINE).tolist() == [59, 60]


def test_a_packed_clock_is_told_from_a_count_by_its_minutes(read):
    def seconds(*times):
        return read(table("time,x,y", *(f"{time},1,1" for time in times))).t.tolist()

    assert seconds(90058, 90059, 90100, 90101) == [32458, 32459, 32460, 32461]
    assert seconds(10058, 10059, 10060, 10061) == [10058, 10059, 10060, 10061]
    assert seconds(10000, 10050, 10100, 10150) == [10000, 10050, 10100, 10150]


def test_the_advice_on_a_short_packed_date_works(read):
    text = table("date,time,x,y", "260514,090057,1,1")
    assert read(text, dates="%y%m%d %H:%M:%S").t[0] == NINE + 57


def test_seconds_of_the_day_run_on_into_the_next(read):
    text = table("date,seconds,x,y", "2026-05-14,86399,1,1", "2026-05-15,1,1,1")
    assert (read(text).t - NINE).tolist() == [53999, 54001]


@pytest.mark.parametrize(("zone", "hour"), [("Europe/Oslo", 2), ("Europe/London", 1)])
@pytest.mark.parametrize("form", ["table", "newest first", "gpx"])
def test_the_repeated_hour_is_passed_twice(read, zone, hour, form):
    clocks = [(hour - 1, 50), (hour, 10), (hour, 50), (hour, 10), (hour, 50), (hour + 1, 10)]
    times = [f"2026-10-25T{h:02}:{m}:00" for h, m in clocks]
    rows = [f"{time},{who},46,13" for time in times for who in ("ann", "bob")]
    points = "".join(f'<trkpt lat="46" lon="13"><time>{time}</time></trkpt>' for time in times)
    text = {
        "table": table("time,name,lat,lon", *rows),
        "newest first": table("time,name,lat,lon", *rows[::-1]),
        "gpx": f"<gpx><trk>{points}</trk></gpx>",
    }[form]
    t = np.unique(read(text, zone=zone).t)
    assert (t[0], (np.diff(t) / 60).tolist()) == (1_792_885_800, [20, 40, 20, 40, 20])


def test_halves_are_put_in_sequence(read):
    rows = [(half, t + half / 4, half * 40 + t) for half in (1, 2) for t in range(8)]
    expected = [t + (half - 1) * 67 for half, t, _ in rows]
    assert read(table("half,t,x,y", *(f"{h},{t},{x},0" for h, t, x in rows))).t.tolist() == expected
    bare = table("t,x,y", *(f"{t},{x},0" for _, t, x in rows))
    assert read(bare, in_sequence=True).t.tolist() == expected
    running = table("half,t,x,y", *(f"{1 + t // 4},{t},1,0" for t in range(8)))
    assert read(running).t.tolist() == list(range(8))


def test_every_sheet_is_read(tmp_path):
    book = openpyxl.Workbook()
    for name, lat in ("Ann", 46), ("Bob", 46.1), ("Cy", None):
        sheet = book.create_sheet(name)
        for row in ["Device:", name], ["Time", "Latitude", "Longitude"], [5, lat, lat and 13]:
            sheet.append(row)
    book.save(tmp_path / "report.xlsx")
    assert read_recording(tmp_path / "report.xlsx").subject.text().tolist() == ["Ann", "Bob"]


WALK = [f"{NINE + t},{46 + t / 1e5},13" for t in range(20)]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            table("t,lat,lon", *WALK, *(f"{NINE + t}.5,46.02,13" for t in range(5))),
            "2.22 km and back",
        ),
        (
            table("t,lat,lon", "315964800,46,13", *WALK),
            "1 row(s) at 1980-01-06 00:00:00Z lie 46.4 y",
        ),
        (table("t,lat,lon", *WALK, f"{NINE + 99},-46,13"), "1 fixes lie over 1,000 km"),
        (table("t,x,y", *(f"{t},{t * 1400},0" for t in range(9))), "faster than sound"),
        (table("t,x,y", *(f"{t / 25},{t % 2 * 40},0" for t in range(9))), "40 m and back"),
        (table("t,x,y", "0,7.9,46.5", "60,7.904,46.503"), "look like degrees"),
    ],
)
def test_what_is_not_credible_is_told(read, caplog, text, told):
    read(text)
    assert told in caplog.text


def test_an_ordinary_file_gets_one_line(teamcue, save, tmp_path):
    result = teamcue("convert", save(table("t,lat,lon", *WALK)), "--out", tmp_path / "out.csv")
    summary, _ = result.stderr.splitlines()
    assert summary.endswith(
        "1 subject(s), 20 rows, 19 s from 2026-05-14 09:00:00Z, over 0 m by 21.1 m."
    )


def test_a_team_called_na_is_read_back(save, tmp_path):
    recording = read_recording(save("t,subject,x,y,team\n0,NA,1,1,'NA\n1,NA,1,1,NA\n"), labels=True)
    for name in "out.csv", "out.parquet":
        write_recording(recording, tmp_path / name)
        back = read_recording(tmp_path / name, labels=True)
        assert (back.subject.names, back.labels["team"].text().tolist()) == (("NA",), ["NA", ""])


@pytest.mark.parametrize(
    ("name", "rows", "subjects", "first"),
    [
        ("traccar_route_report.xlsx", 30, 3, None),
        ("staggered_teams.gpx", 40, 2, (46.5, 7.9)),
        ("hemisphere_columns.csv", 5, 1, (-33.4, -70.6)),
        ("ais_dk.csv", 12, 3, (55, 11)),
        ("compact_date_time.csv", 6, 1, None),
        ("halves_reset.csv", 24, 2, None),
        ("dst_autumn.csv", 6, 1, None),
        ("movebank_outlier.csv", 4, 1, None),
        ("cut_last_number.csv", 8, 1, None),
        ("cut.gpx", 5, 1, None),
        ("killed.mcap", 19, 1, (46.5, 7.9)),
        ("latin1_names.gpx", 6, 2, None),
        ("excel_cp1252.csv", 4, 1, None),
        ("caltopo_track.json", 5, 1, (46.5, 7.9)),
        ("garmin-edge-800.fit", 1286, 1, (48.189526, 11.858895)),
        ("kona2013.tcx", 5, 1, (19.640108, -155.997019)),
        ("opentracks.kml", 2, 1, (48.503537, 8.970803)),
        ("demo-iphone.rec", 23, 1, (52.378886, 10.027857)),
    ],
)
def test_files_that_were_once_misread(shared, name, rows, subjects, first):
    recording = read_recording(shared / "cases/files" / name, Reading(zone="Europe/Oslo"))
    assert (len(recording), len(recording.subject.names)) == (rows, subjects)
    assert (np.diff(recording.t[recording.subject.codes == 0]) > 0).all()
    if first:
        assert to_degrees(recording.x[0], recording.y[0], recording.origin) == pytest.approx(first)


def test_caltopos_markers(shared):
    def names(file):
        return list(read_landmarks(shared / "cases/files" / file, (46.5, 7.9)))

    assert names("caltopo_marker.json") == ["IPP", "AA"]
    assert names("two_clues.json") == ["Footprint 1", "Footprint 2"]


def test_metres_in_two_utm_zones_are_refused_but_other_zones_are_ignored(read):
    rows = "0,735900,5150000,31T", "1,735910,5150000,31U", "2,264100,5150000,32T"
    assert len(read(table("t,easting,northing,zone", *rows[:2]))) == 2
    assert len(read(table("t,x,y,zone", *rows))) == 3
    with pytest.raises(InputError):
        read(table("t,easting,northing,zone"))
    with pytest.raises(InputError, match=r"line 4: zone is '32T'.*another UTM zone"):
        read(table("t,easting,northing,zone", *rows))


def test_one_axis_shows_that_the_others_points_mark_thousands(read):
    fixes = read(table("t;easting;northing", "0;735.900;5.150.000", "1;735.910;5.150.000"))
    assert (fixes.x.tolist(), fixes.y[0]) == ([735_900, 735_910], 5_150_000)


def test_a_ships_marks_for_unknown_are_no_speed_or_course(read):
    ship = read(table("t,lat,lon,SOG,COG", "0,55,12,102.3,360", "1,55,12,0,90"))
    for measure in "speed", "course":
        assert ship.measures[measure] == pytest.approx([np.nan, 0], nan_ok=True)


def test_a_kml_point_that_says_it_has_no_fix_is_left_out(read, caplog):
    marks = "".join(
        f"<Placemark><TimeStamp><when>2026-05-14T09:00:0{n}Z</when></TimeStamp><ExtendedData>"
        f'<Data name="Valid GPS Fix"><value>{n != 1}</value></Data></ExtendedData>'
        "<Point><coordinates>13,46</coordinates></Point></Placemark>"
        for n in range(3)
    )
    kml = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{marks}</Folder></kml>'
    assert read(kml, "feed.kml").t.tolist() == [NINE, NINE + 2]
    assert "left out 1 track points" in caplog.text


@pytest.mark.parametrize(("ids", "subjects"), [("abab", ("a", "b")), ("abcd", ("walk",))])
def test_geojson_points_go_by_ids_that_repeat(read, ids, subjects):
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [13, 46]}}
    features = [point | {"id": name, "properties": {"time": t}} for t, name in enumerate(ids)]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    assert read(text, "walk.geojson").subject.names == subjects
