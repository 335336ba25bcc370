"""Who walked with whom, from one GPX file for each hiker.

python examples/hikers.py tracks/*.gpx      with no files, it makes up an outing
"""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import gpxpy.gpx

import host


def made_up_outing(folder: Path) -> list[Path]:
    """Three hikers set off north together, and after ten minutes the last turns east."""
    start, paths = datetime(2026, 6, 1, 9, tzinfo=UTC), []
    for number in range(3):
        segment = gpxpy.gpx.GPXTrackSegment()
        for second in range(0, 1200, 5):
            astray = max(second - 600, 0) if number == 2 else 0
            lat = 46.4 + (second - astray - 4 * number) * 1.1e-5
            lon = 13.7 + astray * 1.6e-5
            time = start + timedelta(seconds=second)
            segment.points.append(gpxpy.gpx.GPXTrackPoint(lat, lon, time=time))
        gpx = gpxpy.gpx.GPX()
        gpx.tracks.append(gpxpy.gpx.GPXTrack())
        gpx.tracks[0].segments.append(segment)
        paths.append(folder / f"hiker{number + 1}.gpx")
        paths[-1].write_text(gpx.to_xml())
    return paths


with tempfile.TemporaryDirectory() as scratch:
    labels = host.recognise(sys.argv[1:] or made_up_outing(Path(scratch)), hindsight=True)

print(labels.groupby(["team", "subject"])["t"].agg(["min", "max"]))
