"""A running host: its inputs, its labeller and its outputs, wired together."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from host.formats.output import PathLike
from host.live import actions, chores, roles, withdrawals
from host.live.folder import hosting
from host.live.health import Health
from host.live.intake.committer import Committer
from host.live.intake.intake import Intake
from host.live.labelling.process import LabellerProcess
from host.live.links.boards import serial_link, udp_link
from host.live.links.broker import broker_link
from host.live.links.phones import phone_link
from host.live.links.tak import tak_link
from host.live.outputs.replies import Replies
from host.live.outputs.tak import Markers, send_markers
from host.live.outputs.terminal import as_line
from host.live.outputs.webhook import post_alert
from host.live.routes import routes
from host.live.site import Site
from host.live.source import SiteSource
from host.page import sockets
from host.page.actions import Viewer
from host.page.app import application
from host.page.server import http_server, in_background
from host.watching import Event

WARM_PATIENCE = 60  # seconds for the labeller's first compilation; input is stored meanwhile


@dataclass
class Host:
    site: Site  # for the host's own thread
    source: SiteSource
    committer: Committer
    labeller: LabellerProcess
    health: Health
    _viewed: float | None = None

    @property
    def url(self) -> str:
        return self.site.url

    def viewed(self) -> float | None:
        """When anyone last showed a good token, by `time.monotonic`."""
        return self._viewed

    def identify(self, token: str) -> Viewer | None:
        if viewer := roles.identify(self.site, token):
            self._viewed = time.monotonic()
        return viewer

    def faults(self) -> list[str]:
        found = self.committer.fault, self.labeller.fault or self.source.fault()
        return [*filter(None, found), *self.health.faults()]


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

        def listen(port: int, share: float) -> tuple[sockets.Listener, socket.socket]:
            tcp = stack.enter_context(sockets.listener(settings.listen, port, share))
            return tcp, stack.enter_context(sockets.bound(settings.listen, port, socket.SOCK_DGRAM))

        tcp, udp = listen(settings.port, share=0.6)
        withdrawals.reapply(site)
        labeller = stack.enter_context(LabellerProcess(folder, say))
        site.check()
        source = stack.enter_context(closing(SiteSource(folder)))
        committer, health = Committer(Intake(site, say)), Health(say)
        stack.callback(committer.flush)
        host, replies = (
            Host(site, source, committer, labeller, health),
            Replies(committer.intake, source),
        )

        publish: Callable[[Event], None] | None = None
        stack.enter_context(udp_link(committer, udp))
        if settings.serial:
            stack.enter_context(serial_link(committer, health, settings.serial, settings.baud))
        if settings.cot_port:
            await stack.enter_async_context(tak_link(committer, *listen(settings.cot_port, 0.25)))
        if settings.mqtt:
            publish = stack.enter_context(broker_link(committer, health, settings.mqtt))
        operators = routes(committer, source, host.faults)
        site_actions = actions.SiteActions(site, source.status)
        page = application(source, host.identify, settings.port, site_actions, operators)
        phones = phone_link(committer, replies.friends)
        await stack.enter_async_context(http_server(tcp, page, _tls(site), phones))

        async def announce(_: int, event: Event) -> None:
            say(as_line(event, settings.zone))
            if publish:
                publish(event)

        work: dict[str, Callable[[], Awaitable[None]]] = {
            "The site's clock": committer.keep_time,
            "Telling events": chores.follow_events(site, source, "announced", announce),
            "Following plan.toml": partial(chores.follow_plan, site),
            "Erasing": partial(chores.finish_erasures, site, say),
            "Replying to devices": replies.keep_fresh,
        }
        if settings.webhook:
            post = partial(post_alert, site, health)
            work["Posting alerts"] = chores.follow_events(site, source, "posted", post)
        if settings.cot_out:
            work["Sending to TAK"] = partial(send_markers, Markers(source), settings.cot_out)
        for part, chore in work.items():
            stack.callback(asyncio.create_task(health.keep_running(part, chore)).cancel)
        yield host


def _tls(site: Site) -> tuple[Path, Path] | None:
    certificate, key = site.settings.tls_certificate, site.settings.tls_key
    return (site.folder / certificate, site.folder / key) if certificate and key else None
