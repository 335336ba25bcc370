import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from host.live.export import positions
from host.live.labelling.labeller import Labeller
from host.live.site import Site

FORMAT_1 = Path(__file__).parent / "format1"
START = 1_799_063_484_000


def test_a_format_1_site_opens_whole(tmp_path):
    """Never remake these files: they stand for what users have stored."""
    Site.create(folder := tmp_path / "site").close()
    for name in ("record", "labels"):
        (folder / f"{name}.db").unlink()
        with closing(sqlite3.connect(folder / f"{name}.db")) as sql:
            sql.executescript((FORMAT_1 / f"{name}.sql").read_text())

    with Site(folder) as site, site.open_labels() as labels:
        assert site.origin == (12.5, 45.25)
        assert site.registry.phone("bob").key == b"phone 2"
        Labeller(site, labels).catch_up()
        assert [told.event.text for told in labels.log.events(0, 9)] == [
            "ann and bob are a team (travel)"
        ]
        ann, bob, cy = labels.history.latest(START + 9000)["team"]
        assert ann == bob != cy
        recording = positions(site)
    assert recording.subject.text().tolist() == ["ann", "bob", "cy"] * 8
    assert recording.milliseconds[::3].tolist() == list(range(START, START + 8000, 1000))
    assert recording.y[-3:] == pytest.approx([0, 3, 400], abs=0.01)
