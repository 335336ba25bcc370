"""The terrain under the map: raster tiles from a file, or from the one other server allowed."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from host.errors import InputError

_TEMPLATE = re.compile(
    r"(https?://[\w.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+", re.ASCII
)
_MEDIA_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "webp": "image/webp",
    "avif": "image/avif",
}


class Tiles(NamedTuple):
    get: Callable[[int, int, int], bytes | None]  # of z, x and y, with rows from the north
    format: str
    zooms: tuple[int, int]  # the least and the most
    bounds: list[float]  # west, south, east, north; empty if the file states none
    credit: str

    @property
    def media_type(self) -> str:
        return _MEDIA_TYPES[self.format]


def tile_server(template: str) -> str:
    match = _TEMPLATE.fullmatch(template)
    if not match:
        raise InputError("a basemap should be like https://tiles.example.org/{z}/{x}/{y}.png")
    return match[1]


@lru_cache(maxsize=4)
def open_tiles(path: Path) -> Tiles:
    try:
        with path.open("rb") as file:
            magic = file.read(7)
        if magic not in _READERS:
            raise InputError(f"{path} is neither an MBTiles nor a PMTiles file")
        tiles = _READERS[magic](path)
    except InputError:
        raise
    except (OSError, sqlite3.Error, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the tiles in {path}: {cause}") from error
    if tiles.format not in _MEDIA_TYPES:
        raise InputError(
            f"{path} holds {tiles.format} tiles, and the page draws only pictures:"
            " export the map as PNG, JPEG or WebP tiles"
        )
    return tiles


def _mbtiles(path: Path) -> Tiles:
    def query(sql: str, *values: int) -> list[tuple[bytes, ...]]:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql, values).fetchall()

    def get(z: int, x: int, y: int) -> bytes | None:
        where = "zoom_level = ? AND tile_column = ? AND tile_row = ?"
        found = query(f"SELECT tile_data FROM tiles WHERE {where}", z, x, 2**z - 1 - y)
        return found[0][0] if found else None

    facts = {str(name): str(value) for name, value in query("SELECT name, value FROM metadata")}
    least, most = (query(f"SELECT {end}(zoom_level) FROM tiles")[0][0] for end in ("min", "max"))
    if least is None:
        raise ValueError("it has none")
    bounds = [float(edge) for edge in facts["bounds"].split(",")] if facts.get("bounds") else []
    kind = facts.get("format", "png").lower().removeprefix("image/")
    return Tiles(get, kind, (int(least), int(most)), bounds, facts.get("attribution", ""))


def _pmtiles(path: Path) -> Tiles:
    from pmtiles.reader import Reader
    from pmtiles.tile import SpecVersionUnsupported

    def read(offset: int, length: int) -> bytes:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)

    reader = Reader(read)
    try:
        header = reader.header()
    except IndexError as error:
        raise ValueError("the file is cut short") from error
    except SpecVersionUnsupported as error:
        raise ValueError("only version 3 of PMTiles is read") from error
    bounds = [header[f"{edge}_e7"] / 1e7 for edge in ("min_lon", "min_lat", "max_lon", "max_lat")]
    zooms, kind = (header["min_zoom"], header["max_zoom"]), header["tile_type"].name.lower()
    return Tiles(reader.get, kind, zooms, bounds, reader.metadata().get("attribution", ""))


_READERS = {b"SQLite ": _mbtiles, b"PMTiles": _pmtiles}
