"""Invented terrain for the demo, as an MBTiles file: contours, a wood and a river."""

import math
import sqlite3
import struct
import zlib
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firmware_sim.exercises.rescue import BRIDGE, FORD, WOODS
from host.arrays import Floats
from host.formats.projection import Origin

ZOOMS = (16, 17, 18)
REACH = 620  # metres from the origin
CONTOURS = 4.0  # metres apart
_EQUATOR = 40_075_017  # metres
_SIDE = 256  # pixels of a tile


def write_terrain(path: Path, origin: Origin) -> None:
    lat, lon = math.radians(origin[0]), origin[1]
    # The origin's place in Web Mercator, as shares of the world from its west and south edges.
    east, north = lon / 360 + 0.5, math.asinh(math.tan(lat)) / math.tau + 0.5
    with closing(sqlite3.connect(path)) as tiles, tiles:
        tiles.execute("CREATE TABLE metadata (name, value)")
        tiles.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        facts = {"name": "demo", "format": "png", "attribution": "Invented terrain"}
        tiles.executemany("INSERT INTO metadata VALUES (?, ?)", facts.items())
        for zoom in ZOOMS:
            side = _EQUATOR * math.cos(lat) / 2**zoom  # metres
            centre = np.array([east, north]) * 2**zoom
            low, high = (centre - REACH / side).astype(int), (centre + REACH / side).astype(int)
            for column, row in product(*map(range, low, high + 1)):
                corner = np.array([column, row]) - centre
                x, y = np.linspace(corner, corner + 1, _SIDE + 1).T * side
                picture = _png(_draw(x, y[::-1, None]))
                tiles.execute("INSERT INTO tiles VALUES (?, ?, ?, ?)", (zoom, column, row, picture))


_COLOURS = {
    "open": (244, 241, 226),
    "wood": (214, 230, 196),
    "contour": (214, 190, 155),
    "river": (160, 204, 232),
}


def _draw(x: Floats, y: Floats) -> NDArray[np.uint8]:
    """Indices into the colours. The last row and column serve only to find the contours."""
    slope = (BRIDGE.real - FORD.real) / (BRIDGE.imag - FORD.imag)
    bend = np.sin((y - FORD.imag) * math.tau / (BRIDGE.imag - FORD.imag) / 2)
    river = BRIDGE.real + slope * (y - BRIDGE.imag) + 9 * bend
    river += 165 * (1 + np.tanh((y - 10) / 12))  # it runs east between the wood and the meadow
    hills = 14 * np.sin(x / 130 + 1) * np.cos(y / 105) + 5 * np.sin(x / 47 + y / 61) + y / 30
    level = hills // CONTOURS
    is_contour = (level != np.roll(level, -1, 0)) | (level != np.roll(level, -1, 1))
    edge = 1 + 0.15 * np.sin(x / 23) * np.cos(y / 17)
    is_wood = np.hypot((x - WOODS.real - 95) / 150, (y - WOODS.imag + 25) / 85) < edge
    steepness = np.hypot(1, np.gradient(river[:, 0], y[:, 0]))[:, None]
    is_river = np.abs(x - river) < 3.5 * steepness
    return np.select([is_river, is_contour, is_wood], [3, 2, 1]).astype(np.uint8)[:-1, :-1]


def _png(pixels: NDArray[np.uint8]) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        checksum = zlib.crc32(kind + content)
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)

    rows = np.pad(pixels, ((0, 0), (1, 0)))  # each begins with its filter, and 0 is none
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 3, 0, 0, 0))  # 8 bits, a palette
        + chunk(b"PLTE", bytes(value for colour in _COLOURS.values() for value in colour))
        + chunk(b"IDAT", zlib.compress(rows.tobytes(), 1))
        + chunk(b"IEND", b"")
    )
