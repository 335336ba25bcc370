"""Who walked with whom, from one GPX file for each hiker.

python examples/hikers.py tracks/*.gpx      with no files, it makes up an outing
"""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import host


def made_up_outing(folder: Path) -> list[Path]:
    """Three hikers set off north together, and after ten minutes the last turns east."""
    start, paths = datetime(2026, 6, 1, 9, tzinfo=UTC), []
    for number in range(3):
        points = []
        for second in range(0, 1200, 5):
            astray = max(second - 600, 0) if number == 2 else 0
            lat = 46.4 + (second - astray - 4 * number) * 1.1e-5
            lon = 13.7 + astray * 1.6e-5
            time = (start + timedelta(seconds=second)).isoformat()
            points.append(f'<trkpt lat="{lat}" lon="{lon}"><time>{time}</time></trkpt>')
        paths.append(folder / f"hiker{number + 1}.gpx")
        paths[-1].write_text(f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>")
    return paths


with tempfile.TemporaryDirectory() as scratch:
    labels = host.recognise(sys.argv[1:] or made_up_outing(Path(scratch)), hindsight=True)

print(labels.groupby(["team", "subject"])["t"].agg(["min", "max"]))
