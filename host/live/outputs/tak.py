"""Teams and their activities as Cursor-on-Target markers, for TAK."""

import asyncio
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from host.live.protocols import cot
from host.page import shapes
from host.page.source import Source

EVERY = 3.0  # seconds
FRESH_FOR = 15.0  # after which TAK lets a marker fade, as that of a team that has parted must


def marker(team: shapes.Json, site: str, t: float) -> bytes:
    members, uid = team["members"], f"teamcue.{site}.{team['team']}"
    name = f"{members[0]} +{len(members) - 1}" if len(members) > 1 else members[0]
    contact = {"callsign": " ".join(filter(None, [name, team["activity"]]))}
    where = team["lat"], team["lon"]
    return cot.event(
        uid, "a-f-G-U", t, FRESH_FOR, *where, contact=contact, remarks=", ".join(members)
    )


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
