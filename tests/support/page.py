"""A browser, and small tile files, for the page's tests and its benchmark."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import httpx
from playwright.sync_api import sync_playwright
from pmtiles.tile import Compression, TileType, zxy_to_tileid
from pmtiles.writer import write

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}
HOSTILE = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1>"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def client(link, **options):
    """For the API, with the token of a page's link."""
    root, token = link.split("?token=")
    headers = {"authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{root}api/", headers=headers, timeout=60, **options)


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def find(page, text):
    page.locator("#search").fill(text)
    page.locator("#search").press("Enter")


def write_mbtiles(path, tiles, **facts):
    """`tiles` go by z, x and y, with rows from the north."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE metadata (name, value)")
        database.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        database.executemany("INSERT INTO metadata VALUES (?, ?)", facts.items())
        rows = [(z, x, 2**z - 1 - y, content) for (z, x, y), content in tiles.items()]
        database.executemany("INSERT INTO tiles VALUES (?, ?, ?, ?)", rows)
    return path


def write_pmtiles(path, tiles, format="png", **facts):
    with write(path) as writer:
        for number, content in sorted((zxy_to_tileid(*key), one) for key, one in tiles.items()):
            writer.write_tile(number, content)
        kind = {"png": TileType.PNG, "pbf": TileType.MVT}[format]
        writer.finalize({"tile_type": kind, "tile_compression": Compression.NONE}, facts)
    return path
