"""The same walk in each format: whole, cut short anywhere, restarted, and too large."""

import gzip
import signal
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest

from host.errors import InputError
from host.formats import Reading, read_landmarks, read_recording, write_recording
from host.formats.projection import to_degrees
from tests.support import tracks

LOGGED = [tracks.csv, tracks.gpx, tracks.tcx, tracks.kml_track, tracks.rec, tracks.fit]
CUTTABLE = [*LOGGED, tracks.kml_points, tracks.caltopo_track, tracks.geojson_points]


def check_walk(recording):
    lat, lon = to_degrees(recording.x, recording.y, recording.origin)
    expected = [(t, north, tracks.LON) for t, _, north in tracks.walk(len(recording))]
    np.testing.assert_allclose(np.column_stack((recording.t, lat, lon)), expected, 0, 1e-7)
    assert recording.subject.names == ("walk",)


@pytest.mark.parametrize("form", [*CUTTABLE, tracks.geojson_line])
def test_each_format_gives_the_walk(read, caplog, form):
    for content in form(9), gzip.compress(form(9)):
        check_walk(recording := read(content))
        assert len(recording) == 9
    assert not caplog.text


@pytest.mark.parametrize("form", CUTTABLE)
def test_a_log_cut_anywhere_gives_only_true_fixes(read, caplog, form):
    whole, row = form(12), len(form(12)) - len(form(11))
    for end in np.random.default_rng(0).choice(row, min(row, 12), replace=False):
        check_walk(recording := read(whole[: len(whole) * 2 // 3 + end].rstrip(b"0123456789")))
        assert 6 <= len(recording) < 12
    assert "cut short" in caplog.text or "damaged" in caplog.text


@pytest.mark.parametrize("form", [tracks.csv, tracks.gpx, tracks.tcx, tracks.kml_track])
def test_a_logger_may_restart_in_mid_write(read, form):
    recording = read(form(12)[: len(form(12)) * 2 // 3] + form(3).replace(b"T09:", b"T10:"))
    assert len(recording) >= 9
    check_walk(recording[:-3])
    assert (recording.t[-3:] - tracks.START).tolist() == [3600, 3601, 3602]


def test_a_gzip_file_that_is_cut_short_gives_what_it_holds(read, caplog):
    packed = gzip.compress(tracks.csv(300))
    check_walk(recording := read(packed[: len(packed) // 2]))
    assert len(recording) > 50
    assert caplog.text.count("gzip file is cut short") == 1


def test_a_watch_that_died_has_not_written_the_length(read, caplog):
    content = tracks.fit(6)[:-5]
    check_walk(recording := read(content[:4] + bytes(4) + content[8:]))
    assert (len(recording), "not finished" in caplog.text) == (5, True)


def test_a_stray_byte_in_a_name_loses_no_points(read):
    assert len(read(tracks.gpx(5).replace(b"<trk>", b"<trk><name>J\xf6rg & Co</name>"))) == 5


def test_phones_and_watches_give_their_accuracy(read):
    phone, watch = read(tracks.rec(1)).measures, read(tracks.fit(1)).measures
    assert {name: v[0] for name, v in phone.items()} == {"accuracy": 8, "speed": 5, "course": 90}
    assert watch["accuracy"].tolist() == [8]


def test_the_recorders_months_are_one_phone(tmp_path):
    (folder := tmp_path / "rec/ann/phone").mkdir(parents=True)
    for month, line in enumerate(tracks.rec(2).splitlines(), 5):
        (folder / f"2026-0{month}.rec").write_bytes(line)
    assert read_recording(sorted(folder.iterdir())).subject.names == ("ann/phone",)


def test_our_own_geojson_reads_back(read, tmp_path):
    recording = read(
        "t,subject,lat,lon,accuracy,team\n1,007,46,13,5,a\n1,b,46.1,13,,\n", labels=True
    )
    write_recording(recording, tmp_path / "out.geojson")
    back = read_recording(tmp_path / "out.geojson", labels=True)
    assert (back.subject.names, back.labels["team"].text().tolist()) == (("007", "b"), ["a", ""])
    np.testing.assert_allclose([back.y, back.measures["accuracy"]], [recording.y, [5, np.nan]])


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_tracks_that_nobody_could_join_are_subjects_in_the_declared_encoding(save, encoding):
    def track(name, lat, minute):
        times = (f"2026-05-14T09:0{minute}:{second}Z" for second in (10, 55))
        points = "".join(f'<trkpt lat="{lat}" lon="8"><time>{t}</time></trkpt>' for t in times)
        return f"<trk><name>{name}</name>{points}</trk>"

    def subjects(lat, **options):
        body = track("Jörg", 46, 0) + track("Zoë", lat, 1)
        text = f'<?xml version="1.0" encoding="{encoding}"?><gpx>{body}</gpx>'
        return read_recording(save(text.encode(encoding)), Reading(**options)).subject.names

    assert subjects(46.1) == subjects(46, columns={"subject": "track"}) == ("Jörg", "Zoë")
    assert subjects(46) == ("walk",)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'{"locations": [{"latitudeE7": 1}]}', "JSON other than GeoJSON"),
        (b'<?xml version="1.0"?><osm/>', "XML other than GPX"),
        (b"<!DOCTYPE html><p>Sign in", "a web page"),
        (b"SQLite format 3\0" + bytes(52) + b"GPKG", "a GeoPackage"),
        (b"AXCT7ce\r\nHFDTE140526\r\n", "an IGC flight log"),
        (b"%PDF-1.7", "a PDF"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, content, name):
    with pytest.raises(InputError, match=f"is {name}.*which is not read"):
        read(content)


def test_what_unpacks_beyond_reason_is_refused(read, tmp_path):
    content = b"t,x,y\n" + b"0,1,1\n" * 4_000_000
    with pytest.raises(InputError, match="limit of 100 times"):
        read(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "map.kmz", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("doc.kml", content)
    for reader in read_recording, read_landmarks:
        with pytest.raises(InputError, match="limit of 100 times"):
            reader(tmp_path / "map.kmz")


def test_a_stray_cell_is_refused_but_a_stray_style_is_harmless(tmp_path):
    book = openpyxl.Workbook()
    for row in ["t", "x", "y"], [0, 1, 2]:
        book.active.append(row)
    book.active["CQ1048576"].number_format = "0.0"
    book.save(path := tmp_path / "walk.xlsx")
    assert len(read_recording(path)) == 1
    book.active["CQ1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="row 1,048,576 and column 95"):
        read_recording(path)


def test_a_stray_cell_in_an_open_document_is_refused(tmp_path):
    rows = '<table:table-row table:number-rows-repeated="1048570"></table:table-row>'
    rows += '<table:table-row><table:table-cell table:number-columns-repeated="94"/>'
    with zipfile.ZipFile(tmp_path / "walk.ods", "w") as zipped:
        zipped.writestr("content.xml", rows + '<table:table-cell office:value-type="float"/>')
    with pytest.raises(InputError, match="row 1,048,571 and column 95"):
        read_recording(tmp_path / "walk.ods")


def test_xml_entities_read_no_other_file(read, save):
    secret = save("private", "secret.txt")
    kind = f'<!DOCTYPE gpx [<!ENTITY e SYSTEM "{secret.as_uri()}">]>\n<gpx'.encode()
    content = tracks.gpx(2).replace(b"<gpx", kind).replace(b"<trk>", b"<trk><name>a&e;</name>")
    assert read(content, columns={"subject": "track"}).subject.names == ("a",)


def test_escape_codes_in_names_are_spelt_out(read):
    assert read("t,subject,x,y\n0,\x1b[2Ja\uffff,1,1\n").subject.names == (r"\x1b[2Ja\uffff",)
    with pytest.raises(InputError, match=r"columns are \\x1b"):
        read("\x1b[2J,x\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_in_mid_query_leaves_no_file(tmp_path, number):
    script = """
import signal, sys
from host.formats.staging import database
from host.formats.output import replacing
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with replacing(sys.argv[1]) as path, database() as (connection, _):
        path.write_text("half")
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(int(sys.argv[2])))
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        while True:
            connection.execute("select sum(hash(range)) from range(50000000)")
except KeyboardInterrupt:
    sys.exit(130)
"""
    command = [sys.executable, "-c", script, tmp_path / "out.csv", str(int(number))]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (130 if number == signal.SIGINT else -number, "")
    assert not list(tmp_path.iterdir())
