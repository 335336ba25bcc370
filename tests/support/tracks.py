"""One walk north, a fix a second, as each kind of device or program would save it."""

import json
import struct
from datetime import UTC, datetime

from fitdecode.utils import compute_crc

START = 1_778_749_200  # 2026-05-14 09:00 UTC
LON = 7.912345


def walk(count):
    """Unix time, ISO time and latitude."""
    for n in range(count):
        time = f"{datetime.fromtimestamp(START + n, UTC):%Y-%m-%dT%H:%M:%SZ}"
        yield START + n, time, round(46.512341 + n * 1e-5, 6)


def csv(count):
    rows = (f"{time},{lat:.6f},{LON}\n" for _, time, lat in walk(count))
    return ("time,lat,lon\n" + "".join(rows)).encode()


def gpx(count):
    points = "".join(
        f'<trkpt lat="{lat}" lon="{LON}"><ele>800</ele><time>{time}</time></trkpt>\n'
        for _, time, lat in walk(count)
    )
    root = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    return f'<?xml version="1.0"?>\n{root}<trk><trkseg>\n{points}</trkseg></trk></gpx>'.encode()


def tcx(count):
    points = "".join(
        f"<Trackpoint><Time>{time}</Time><Position><LatitudeDegrees>{lat}</LatitudeDegrees>"
        f"<LongitudeDegrees>{LON}</LongitudeDegrees></Position>"
        "<AltitudeMeters>800</AltitudeMeters></Trackpoint>\n"
        for _, time, lat in walk(count)
    )
    return (
        '<?xml version="1.0"?>\n<TrainingCenterDatabase '
        'xmlns="http://www.garmin.com/xmlschemas/TrainingCenterDatabase/v2"><Activities>'
        f'<Activity Sport="Other"><Lap><Track>\n{points}</Track></Lap></Activity>'
        "</Activities></TrainingCenterDatabase>"
    ).encode()


def _kml(content):
    spaces = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f'<?xml version="1.0"?>\n<kml {spaces}><Document>{content}</Document></kml>'.encode()


def kml_track(count):
    points = "".join(
        f"<when>{time}</when><gx:coord>{LON} {lat} 800</gx:coord>\n" for _, time, lat in walk(count)
    )
    return _kml(f"<Placemark><gx:Track>\n{points}</gx:Track></Placemark>")


def kml_points(count):
    return _kml(
        "".join(
            f"<Placemark><name>{time}</name><TimeStamp><when>{time}</when></TimeStamp>"
            f"<Point><coordinates>{LON},{lat}</coordinates></Point></Placemark>\n"
            for _, time, lat in walk(count)
        )
    )


def _geojson(*features):
    features = [
        {"type": "Feature", "properties": own, "geometry": {"type": kind, "coordinates": place}}
        for kind, place, own in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def caltopo_track(count):
    line = [[LON, lat, 800, t * 1000] for t, _, lat in walk(count)]
    return _geojson(("LineString", line, {"title": "Team 1"}))


def geojson_line(count):
    times = {"coordinateProperties": {"times": [[time for _, time, _ in walk(count)]]}}
    return _geojson(("MultiLineString", [[[LON, lat] for _, _, lat in walk(count)]], times))


def geojson_points(count):
    return _geojson(*(("Point", [LON, lat], {"time": time}) for _, time, lat in walk(count)))


def rec(count):
    fix = {"_type": "location", "lon": LON, "acc": 8, "vel": 18, "cog": 0}
    lines = (
        f"{time}\t*   \t{json.dumps(fix | {'tst': t, 'lat': lat})}\n"
        for t, time, lat in walk(count)
    )
    return "".join(lines).encode()


def fit(count):
    """A definition of `record` with a time, a latitude, a longitude and an accuracy, then data."""
    fields = bytes([253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85, 31, 1, 0x02])
    body = struct.pack("<BBBHB", 0x40, 0, 0, 20, 4) + fields
    body += b"".join(
        struct.pack("<BIiiB", 0, t - 631_065_600, *(round(d * 2**31 / 180) for d in (lat, LON)), 8)
        for t, _, lat in walk(count)
    )
    content = struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body
    return content + struct.pack("<H", compute_crc(content))
