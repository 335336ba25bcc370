"""Teams, their activities, and alerts on people as Cursor-on-Target markers, for TAK."""

import asyncio
import socket
from urllib.parse import urlsplit

from host.formats.projection import Origin, to_degrees
from host.live.protocols import cot
from host.live.source import SiteSource
from host.page import shapes

EVERY = 3.0  # seconds
PATIENCE = 10.0  # seconds for a server to take them
FRESH_FOR = 15.0  # after which TAK lets a marker fade, as that of a team that has parted must


def marker(team: shapes.Json, site: str, t: float) -> bytes:
    members, uid = team["members"], f"teamcue.{site}.{team['team']}"
    name = f"{members[0]} +{len(members) - 1}" if len(members) > 1 else members[0]
    contact = {"callsign": " ".join(filter(None, [name, team["activity"]]))}
    where = team["lat"], team["lon"]
    return cot.event(
        uid, "a-f-G-U", t, FRESH_FOR, *where, contact=contact, remarks=", ".join(members)
    )


def alert_marker(alert: shapes.Json, site: str, t: float, origin: Origin) -> bytes:
    """At the last fix of its subject. An SOS is an emergency, for which TAK sounds an alarm."""
    where = to_degrees(alert["last_fix"]["x"], alert["last_fix"]["y"], origin)
    uid, name = f"teamcue.{site}.{alert['key']}", f"{alert['subject']}: {alert['cause']}"
    detail = {"contact": {"callsign": name}, "remarks": alert["text"]}
    if alert["cause"] != "sos":
        return cot.event(uid, "b-m-p-s-m", t, FRESH_FOR, *where, **detail)
    return cot.event(
        uid, "b-a-o-tbl", t, FRESH_FOR, *where, emergency={"type": "911 Alert"}, **detail
    )


class Markers:
    def __init__(self, source: SiteSource) -> None:
        self.source = source
        self._emergencies: set[str] = set()

    def now(self) -> list[bytes]:
        """None for a site that has no place on Earth."""
        state, setting = shapes.state(self.source), self.source.setting()
        if setting.origin is None or (t := state["t"]) is None:
            return []
        alerts = [alert for alert in self.source.status()["alerts"] if alert.get("last_fix")]
        emergencies = {alert["key"] for alert in alerts if alert["cause"] == "sos"}
        ended, self._emergencies = self._emergencies - emergencies, emergencies
        title, cancel = setting.title, {"cancel": "true"}
        return [
            *(alert_marker(alert, title, t, setting.origin) for alert in alerts),
            *(
                cot.event(f"teamcue.{title}.{key}", "b-a-o-can", t, FRESH_FOR, emergency=cancel)
                for key in ended
            ),
            *(marker(team, title, t) for team in state["teams"]),
        ]


async def send_markers(markers: Markers, url: str) -> None:
    address, loop = urlsplit(url), asyncio.get_running_loop()
    kind = socket.SOCK_STREAM if address.scheme == "tcp" else socket.SOCK_DGRAM
    found = await loop.getaddrinfo(address.hostname, address.port, type=kind)
    with socket.socket(found[0][0], kind) as link:
        link.setblocking(False)
        if kind == socket.SOCK_STREAM:
            await asyncio.wait_for(loop.sock_connect(link, found[0][-1]), PATIENCE)
        while True:
            documents = await asyncio.to_thread(markers.now)
            async with asyncio.timeout(PATIENCE):
                for document in documents:
                    if kind == socket.SOCK_STREAM:
                        await loop.sock_sendall(link, document)
                    else:
                        await loop.sock_sendto(link, document, found[0][-1])
            await asyncio.sleep(EVERY)
