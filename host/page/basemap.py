"""Moved to tiles.py."""

from host.page.tiles import tile_server

__all__ = ["tile_server"]
