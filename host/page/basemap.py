"""The address of map tiles, which is the one other server that the page may reach."""

import re

from host.errors import InputError

_TEMPLATE = re.compile(
    r"(https?://[\w.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+", re.ASCII
)


def tile_server(template: str) -> str:
    match = _TEMPLATE.fullmatch(template)
    if not match:
        raise InputError("a basemap should be like https://tiles.example.org/{z}/{x}/{y}.png")
    return match[1]
