import json
import sys
import zipfile

import numpy as np
import pytest

from host.errors import InputError
from host.formats import landmarks_origin, read_landmarks
from host.formats.projection import FirstFix, to_degrees, to_metres
from host.recording import Landmark

ORIGIN = (46.0, 13.0)
NORTH = pytest.approx((0, 111.151), abs=1e-3)  # a thousandth of a degree


def geojson(kind, coordinates):
    geometry = {"type": kind, "coordinates": coordinates}
    feature = {"type": "Feature", "properties": {"Name": "hut"}, "geometry": geometry}
    return json.dumps({"type": "FeatureCollection", "features": [feature]})


def ring(*corners):
    return [to_degrees(x, y, ORIGIN)[::-1] for x, y in (*corners, corners[0])]


def test_the_projection_keeps_distances_and_comes_back():
    assert to_metres(46.001, 13.0, ORIGIN) == NORTH
    assert to_metres(89.999, 180.0, (89.999, 0.0)) == pytest.approx((0, 223.39), abs=0.01)
    assert to_degrees(*to_metres(-17.0, -179.9, (-17, 179.9)), (-17, 179.9)) == pytest.approx(
        (-17, -179.9)
    )


def test_plain_points_and_areas(save):
    path = save('\ufeff{"red_base": [0, 170.5], "pen": [[0, 0], [6, 0], [0, 3]]}', "marks.json")
    assert read_landmarks(path) == {
        "red_base": Landmark(0, 170.5),
        "pen": Landmark(2, 1, ((0, 0), (6, 0), (0, 3))),
    }


@pytest.mark.parametrize(
    "content",
    [
        '{"hut": {"lat": 46.001, "lon": 13}}',
        '{"hut": [13, 46.001]}',
        '{"hut": [46.001, 13]}',
        geojson("Point", [13, 46.001, 1200]),
        geojson("MultiPoint", [[13, 46.001]]),
        '<gpx><wpt lat="46.001" lon="13"><name>hut</name></wpt></gpx>',
    ],
)
def test_each_form_in_degrees(save, content):
    hut = read_landmarks(save(content), FirstFix(*ORIGIN))["hut"]
    assert (hut.x, hut.y) == NORTH


def kml(*placemarks):
    marks = "".join(f"<Placemark><name>hut</name>{mark}</Placemark>" for mark in placemarks)
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{marks}</Folder></kml>'


def coordinates(positions):
    text = "\n ".join(f"{lon}, {lat},0" for lon, lat in positions)
    return f"<coordinates>{text}</coordinates>"


TRAIL = ring((0, 0), (0, 30), (10, 30))[:-1]
ROUTE = "".join(f'<rtept lat="{lat}" lon="{lon}"/>' for lon, lat in TRAIL)


@pytest.mark.parametrize(
    "content",
    [
        geojson("LineString", [[*position, 0, 0] for position in TRAIL]),
        geojson("MultiLineString", [TRAIL]),
        kml(f"<LineString>{coordinates(TRAIL)}</LineString>"),
        f"<gpx><rte><name>hut</name>{ROUTE}</rte></gpx>",
        '{"hut": {"line": [[0, 0], [0, 30], [10, 30]]}}',
    ],
)
def test_a_line_is_placed_half_way_along(save, content):
    trail = read_landmarks(save(content), ORIGIN)["hut"]
    np.testing.assert_allclose(trail.line, [(0, 0), (0, 30), (10, 30)], atol=1e-3)
    assert (trail.x, trail.y, trail.outline) == (pytest.approx(0, abs=1e-3), pytest.approx(20), ())


def test_a_zipped_map_has_areas_and_numbers_its_namesakes(tmp_path):
    edge = f"<outerBoundaryIs>{coordinates(ring((0, 0), (6, 0), (0, 3)))}</outerBoundaryIs>"
    point = f"<Point>{coordinates([(13, 46.001)])}</Point>"
    area = f"<MultiGeometry>{point}<Polygon>{edge}</Polygon></MultiGeometry>"
    with zipfile.ZipFile(tmp_path / "map.kmz", "w") as zipped:
        zipped.writestr("doc.kml", kml(area, point, point))
    marks = read_landmarks(tmp_path / "map.kmz", ORIGIN)
    assert list(marks) == ["hut 1", "hut 2"]
    assert (marks["hut 1"].x, marks["hut 1"].y) == pytest.approx((2, 1), abs=1e-3)
    assert (marks["hut 2"].x, marks["hut 2"].y) == NORTH


def test_a_search_map_from_caltopo(shared):
    marks = read_landmarks(shared / "data/gps/search-day.geojson", (46.2, -121.5))
    assert (len(marks), len(marks["Ridge Trail"].line), len(marks["A1"].outline)) == (12, 7, 4)


def test_metres_need_an_origin_that_somebody_chose():
    assert read_landmarks({"hut": (5, 6)}, ORIGIN) == {"hut": Landmark(5, 6)}
    with pytest.raises(InputError, match="--origin"):
        read_landmarks({"hut": (5, 6)}, FirstFix(*ORIGIN))


def test_landmarks_in_degrees_suggest_an_origin(save):
    assert landmarks_origin(save(geojson("Point", [13, 46]))) == ORIGIN
    assert landmarks_origin(save('{"hut": [13, 46]}')) is None


def test_a_hole_is_no_part_of_an_area(save):
    square = ring((0, 0), (40, 0), (40, 40), (0, 40))
    hole = ring((20, 10), (30, 10), (30, 30), (20, 30))
    area = read_landmarks(save(geojson("Polygon", [square, hole])), ORIGIN)["hut"]
    assert (area.x, area.y) == pytest.approx(((1600 * 20 - 200 * 25) / 1400, 20), abs=1e-3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ('{"a": [1, 2],}', f"line 1 column {14 if sys.version_info < (3, 13) else 13} "),
        ("[1, 2]", "names and positions"),
        ('{"a": [NaN, 2]}', "'a' should be two finite numbers"),
        ('{"a": [null, 2]}', "'a' should be two finite numbers"),
        ('{"a": [1]}', "'a' should be two finite numbers"),
        ('{"a": [1, 2], "a": [3, 4]}', "'a' is given twice"),
        ("[" * 100_000, "nested too deeply"),
        ('{"type": "FeatureCollection", "features": [3]}', "not valid GeoJSON"),
        (geojson("Point", [13, 46]), "--origin"),
        ("<gpx></gpx>", "no waypoints"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named(save, content, message):
    with pytest.raises(InputError, match=r"marks\.json") as caught:
        read_landmarks(save(content, "marks.json"))
    assert message in str(caught.value)
