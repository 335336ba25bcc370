"""A running host: its inputs, its labeller and its outputs, wired together."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from host.formats.output import PathLike
from host.live import routes as operators
from host.live.committer import Committer
from host.live.folder import hosting
from host.live.intake import Intake
from host.live.labelling.process import LabellerProcess
from host.live.links import phones
from host.live.links.boards import serial_link, udp_link
from host.live.links.broker import broker_link
from host.live.links.tak import tak_link
from host.live.outputs.tak import send_markers
from host.live.outputs.terminal import as_line
from host.live.site import Site
from host.live.source import SiteSource
from host.page.server import bound, http_server, in_background
from host.watching import Event

WARM_PATIENCE = 60  # seconds for the labeller's first compilation; input is stored meanwhile
POLL = 0.2  # seconds between looks for new events


@dataclass(frozen=True)
class Host:
    url: str
    source: SiteSource
    committer: Committer
    labeller: LabellerProcess


@contextmanager
def serving(folder: PathLike, say: Callable[[str], None] | None = None) -> Iterator[Host]:
    """Run a site's host in the background. `say` gets its messages, and must not block."""
    with in_background(lambda: _host(Path(folder), say or (lambda _: None))) as host:
        host.labeller.warm.wait(WARM_PATIENCE)
        yield host


@asynccontextmanager
async def _host(folder: Path, say: Callable[[str], None]) -> AsyncIterator[Host]:
    async with AsyncExitStack() as stack:
        site = stack.enter_context(Site(folder))
        stack.enter_context(hosting(folder))
        settings = site.settings

        def sockets(port: int) -> list[socket.socket]:
            kinds = socket.SOCK_STREAM, socket.SOCK_DGRAM
            return [stack.enter_context(bound(settings.listen, port, kind)) for kind in kinds]

        tcp, udp = sockets(settings.port)
        labeller = stack.enter_context(LabellerProcess(folder, say))
        site.check()
        source = stack.enter_context(closing(SiteSource(folder)))
        committer = Committer(Intake(site, say))
        stack.callback(committer.flush)
        listeners: list[Callable[[Event], None]] = [lambda event: say(as_line(event))]

        stack.enter_context(udp_link(committer, udp))
        if settings.serial:
            stack.enter_context(serial_link(committer, settings.serial, settings.baud))
        if settings.cot_port:
            await stack.enter_async_context(tak_link(committer, *sockets(settings.cot_port)))
        if settings.mqtt:
            listeners.append(stack.enter_context(broker_link(committer, settings.mqtt)))
        routes = [*phones.routes(committer), *operators.routes(committer, labeller, source)]
        await stack.enter_async_context(
            http_server(tcp, source, site.viewer_token, routes, _tls(site))
        )

        chores = [committer.keep_time(), _announce(source, listeners)]
        if settings.cot_out:
            chores.append(send_markers(source, settings.cot_out, say))
        for chore in chores:
            stack.callback(asyncio.create_task(chore).cancel)
        yield Host(site.url, source, committer, labeller)


def _tls(site: Site) -> tuple[Path, Path] | None:
    certificate, key = site.settings.tls_certificate, site.settings.tls_key
    return (site.folder / certificate, site.folder / key) if certificate and key else None


async def _announce(source: SiteSource, listeners: list[Callable[[Event], None]]) -> None:
    after = source.last_event()
    while True:
        found = await asyncio.to_thread(source.news, after, 200)
        for number, event in found:
            after = number
            for listener in listeners:
                listener(event)
        await asyncio.sleep(0 if found else POLL)
