import numpy as np
import pandas
import pytest

import host
from host.live import export
from host.live.store.record import Fix
from tests.support.rehearsal import Rehearsal

START = 1_800_000_000_000


@pytest.fixture(params=[{}, {"lag": 0}, {"decoder": "window", "window": 20}])
def site(tmp_path, request):
    """Two walk together and then part, beside a flag. They were enrolled in another order."""
    settings = {"model": "field", "origin": (46.5, 7.9), **request.param}
    site = Rehearsal(tmp_path / "site", ["zed", "bo", "ann"], **settings)
    site.site.registry.enrol("flag", is_object=True)
    chance, fixes = np.random.default_rng(0), []
    for t in range(0, 900, 5):
        for who, north in (2, 0), (1, 3 + max(t - 400, 0)), (0, 900), (3, 1):
            lat, lon = 46.5 + north / 111_000, 7.9 + 1.3 * t / 76_000
            time, accuracy = START + 1000 * t + 300 * (2 - who) % 1200, chance.integers(30, 90) / 10
            fixes.append(Fix(time, who, round(lat, 7), round(lon, 7), accuracy, 1.3, 5.0))
    with site.record.transaction():
        site.record.add_fixes(fixes)
    site.fixes = pandas.DataFrame(fixes).sort_values(["time", "subject"], ignore_index=True)
    return site


def test_an_export_in_many_blocks_is_what_came_and_what_recognise_gives(
    site, tmp_path, monkeypatch
):
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 20)
    monkeypatch.setattr("host.live.labelling.feed._ROWS_A_BLOCK", 200)
    assert len(list(export.labelled(site.site))) > 5
    path = tmp_path / "out.csv"
    assert export.export(site.site, path) == (720, 4)
    table = pandas.read_csv(path)
    for column in "lat", "lon", "accuracy":
        assert table[column].tolist() == site.fixes[column].tolist()
    assert (table.speed_mps == 1.3).all() and (table.course_deg == 85).all()
    assert (table.team.isna() == (table.subject == "flag")).all()

    options = site.site.options()
    chosen = {name: getattr(options, name) for name in ("lag", "decoder", "window")}
    labels = host.recognise(path, "field", objects=["flag"], **chosen)
    people = table[table.subject != "flag"]
    for column in "team", "activity":
        assert people[column].tolist() == labels[column].tolist()
    assert people.team.nunique() >= 3


def test_an_export_of_a_stretch_is_that_part_of_the_whole(site, tmp_path):
    export.export(site.site, tmp_path / "all.csv")
    export.export(site.site, tmp_path / "part.csv", START + 420_000, START + 500_000)
    whole, part = (pandas.read_csv(tmp_path / name) for name in ("all.csv", "part.csv"))
    expected = whole[whole.t.between(START / 1000 + 420, START / 1000 + 500)]
    assert len(part) == 65 and part.equals(expected.reset_index(drop=True))


def test_an_empty_site_exports_a_header(tmp_path):
    site = Rehearsal(tmp_path / "site", origin=(46.5, 7.9))
    assert export.export(site.site, tmp_path / "none.csv") == (0, 0)
    assert (tmp_path / "none.csv").read_text() == "t,subject,lat,lon,team,activity\n"
