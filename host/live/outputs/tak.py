"""Teams and their activities as Cursor-on-Target markers, for TAK."""

import asyncio
import socket
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, SubElement, tostring

from host.page import shapes
from host.page.source import Source

EVERY = 3.0  # seconds
FRESH_FOR = 15.0  # after which TAK lets a marker fade, as that of a team that has parted must
UNKNOWN = "9999999.0"


def marker(team: shapes.Json, site: str, t: float) -> bytes:
    stamp, stale = (
        datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        for time in (t, t + FRESH_FOR)
    )
    members, uid = team["members"], f"teamcue.{site}.{team['team']}"
    event = Element("event", version="2.0", uid=uid, type="a-f-G-U", how="m-f")
    event.attrib |= {"time": stamp, "start": stamp, "stale": stale}
    place = {axis: f"{team[axis]:.7f}" for axis in ("lat", "lon")}
    SubElement(event, "point", place, hae=UNKNOWN, ce=UNKNOWN, le=UNKNOWN)
    detail = SubElement(event, "detail")
    name = f"{members[0]} +{len(members) - 1}" if len(members) > 1 else members[0]
    SubElement(detail, "contact", callsign=" ".join(filter(None, [name, team["activity"]])))
    SubElement(detail, "remarks").text = ", ".join(members)
    return tostring(event)


def markers(source: Source) -> list[bytes]:
    """None for a site that has no place on Earth."""
    state, title = shapes.state(source), source.setting().title
    return [marker(team, title, state["t"]) for team in state["teams"] if "lat" in team]


async def send_markers(source: Source, url: str, say: Callable[[str], None]) -> None:
    address, told = urlsplit(url), False
    kind = socket.SOCK_STREAM if address.scheme == "tcp" else socket.SOCK_DGRAM
    loop = asyncio.get_running_loop()
    while True:
        try:
            found = await loop.getaddrinfo(address.hostname, address.port, type=kind)
            with socket.socket(found[0][0], kind) as link:
                link.setblocking(False)
                await loop.sock_connect(link, found[0][-1])
                while True:
                    for document in await asyncio.to_thread(markers, source):
                        await loop.sock_sendall(link, document)
                    await asyncio.sleep(EVERY)
        except OSError as error:
            if not told:
                say(f"Cannot send to {url}: {error}. Trying again every {EVERY:g} s.")
            told = True
        await asyncio.sleep(EVERY)
