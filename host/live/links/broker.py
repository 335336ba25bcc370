"""An MQTT broker: OwnTracks comes in from it, and events go out to it.

Who may publish as which user is for the broker's access list to decide.
"""

import asyncio
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from host.errors import need
from host.live.health import Health
from host.live.intake.committer import Committer
from host.live.intake.intake import Busy
from host.live.protocols import owntracks
from host.live.protocols.messages import Report
from host.watching import Event

FIXES = "owntracks/+/+"  # deeper topics are not fixes
EVENTS = "teamcue/events"
MAX_QUEUED = 10_000  # events, while the broker is away


@contextmanager
def broker_link(
    committer: Committer, health: Health, url: str
) -> Iterator[Callable[[Event], None]]:
    """Give the function that publishes an event."""
    mqtt, site = need("paho.mqtt.client", "mqtt"), committer.intake.site
    loop, address = asyncio.get_running_loop(), urlsplit(url)
    part = f"The link to the MQTT broker {address.netloc}"
    # A lasting session makes the broker keep fixes while the host is down.
    name = f"teamcue-{zlib.crc32(bytes(site.folder.resolve())):08x}"
    client = mqtt.Client(
        mqtt.CallbackAPIVersion.VERSION2, name, clean_session=False, manual_ack=True
    )

    def connected(_client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            return health.failed(part, reason)
        health.works(part)
        client.subscribe(FIXES, qos=1)

    def disconnected(_client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            health.failed(part, "the connection was lost")

    async def take(message: Any) -> None:
        device = committer.intake.known_as("phone", owntracks.user_of(message.topic))
        if device is None:
            committer.intake.count("unknown_device")

        def parse() -> Report:
            report = owntracks.parse(message.payload)
            return report._replace(is_live=False) if message.retain else report

        while device:
            try:
                await committer.report(device, parse)
                break
            except Busy:
                if message.qos == 0:  # the broker would not stop sending more of these
                    break
                await asyncio.sleep(1)
        client.ack(message.mid, message.qos)

    def publish(event: Event) -> None:
        client.publish(EVENTS, json.dumps(event.as_json()), qos=1)

    client.on_connect = connected
    client.on_connect_fail = lambda *_: health.failed(part, "there is no connection")
    client.on_disconnect = disconnected
    client.on_message = lambda _c, _d, message: asyncio.run_coroutine_threadsafe(
        take(message), loop
    )
    client.max_queued_messages_set(MAX_QUEUED)
    client.reconnect_delay_set(1, 30)
    if site.secrets.mqtt_user:
        client.username_pw_set(site.secrets.mqtt_user, site.secrets.mqtt_password)
    if is_secure := address.scheme == "mqtts":
        client.tls_set()
    client.connect_async(address.hostname, address.port or (8883 if is_secure else 1883))
    client.loop_start()
    try:
        yield publish
    finally:
        client.disconnect()
        client.loop_stop()
