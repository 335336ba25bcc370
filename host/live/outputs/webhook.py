"""Alerts as JSON, posted to an address until it takes them."""

import asyncio
import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from host.formats.projection import to_degrees
from host.live.health import Health
from host.live.site import Site
from host.watching import Event

KINDS = ("deviation", "deviation_cleared", "acknowledged", "outage", "overturned")
PATIENCE = 5.0  # seconds for an answer
FIRST_WAIT, LONGEST_WAIT = 1.0, 30.0  # seconds between tries, doubling
REFUSALS = (400, 413, 415, 422)  # of this one message, which must not hold up the next
PART = "The webhook"


async def post_alert(site: Site, health: Health, number: int, event: Event) -> None:
    """Return once it is delivered, so that alerts keep their order."""
    if event.kind not in KINDS or not (url := site.settings.webhook):
        return
    message: dict[str, Any] = event.as_json() | {"id": number, "site": site.folder.resolve().name}
    if (fix := message.get("last_fix")) and (origin := site.origin):
        lat, lon = to_degrees(fix["x"], fix["y"], origin)
        message["last_fix"] = fix | {"lat": round(lat, 7), "lon": round(lon, 7)}
    wait = FIRST_WAIT
    while True:
        try:
            status = await asyncio.to_thread(_post, url, json.dumps(message).encode())
        except (OSError, HTTPException) as error:
            health.failed(PART, error)
        else:
            if 200 <= status < 300:
                return health.works(PART)
            health.failed(PART, f"it answers {status}")
            if status in REFUSALS and wait > 2 * FIRST_WAIT:
                return health.say(f"{PART} will not take this alert: {event.text}")
        await asyncio.sleep(wait)
        wait = min(2 * wait, LONGEST_WAIT)


def _post(url: str, body: bytes) -> int:
    """It follows no redirection, so that positions go only where the settings say."""
    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    with closing(connect(parts.netloc, timeout=PATIENCE)) as connection:
        path = f"{parts.path or '/'}?{parts.query}".removesuffix("?")
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        return connection.getresponse().status
