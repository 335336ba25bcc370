import pytest

from host.errors import InputError
from host.formats import grid_references
from host.page.tiles import open_tiles
from tests.support.page import write_mbtiles, write_pmtiles

TILES = {(3, 1, 2): b"north", (3, 1, 5): b"south", (4, 0, 0): b"closer"}


@pytest.mark.parametrize("write", [write_mbtiles, write_pmtiles])
def test_both_files_give_the_same_tiles(tmp_path, write):
    tiles = open_tiles(write(tmp_path / "a map?#", TILES, format="png", attribution="Survey"))
    assert {key: tiles.get(*key) for key in TILES} == TILES
    assert tiles.get(3, 0, 0) is None
    assert (tiles.zooms, tiles.media_type, tiles.credit) == ((3, 4), "image/png", "Survey")


@pytest.mark.parametrize("write", [write_mbtiles, write_pmtiles])
def test_vector_tiles_and_cut_files_are_refused_by_name(tmp_path, write):
    path = write(tmp_path / "roads", TILES, format="pbf")
    with pytest.raises(InputError, match=r"roads holds .* draws only pictures"):
        open_tiles(path)
    for length in 0, 20, 130:
        (cut := tmp_path / f"cut{length}").write_bytes(path.read_bytes()[:length])
        with pytest.raises(InputError, match=cut.name):
            open_tiles(cut)


def test_grid_references_are_cut_short_and_not_rounded():
    written = [grid_references.written(12.5, 45.25, grid) for grid in ("utm", "mgrs", "degrees")]
    assert written == ["38P 527163E 1381856N", "38P NU 2716 8185", "12.50000, 45.25000"]


@pytest.mark.parametrize("grid", ["utm", "mgrs", "degrees"])
@pytest.mark.parametrize("place", [(-33.9, 18.4), (19.7, -155.1), (60.1, 5.2), (35, 139), (88, 9)])
def test_a_written_position_reads_back(place, grid):
    text = grid_references.written(*place, grid).lower()
    assert grid_references.read(text) == pytest.approx(place, abs=2e-4)


@pytest.mark.parametrize("text", ["95.0, 10.0", "99P 527163E 1381856N", "38PII1234", "the hut"])
def test_what_is_no_position_is_refused(text):
    with pytest.raises(InputError):
        grid_references.read(text)
