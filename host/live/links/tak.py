"""Cursor-on-Target by TCP and UDP. These carry no secret, so an enrolled uid is all it takes."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from host.live.intake.committer import Committer
from host.live.intake.intake import Busy
from host.live.protocols import cot
from host.page.sockets import Listener

IDLE = 300  # seconds of silence after which a connection is closed
MAX_UNSENT = 1 << 20  # bytes, for a client that does not read


class TakClients:
    """The connections, and the events that come on them and by UDP."""

    def __init__(self, committer: Committer, listener: Listener) -> None:
        self.committer, self.listener = committer, listener
        self.connections: set[asyncio.Transport] = set()
        # A cancellation names only the emergency, whose uid may be a phone number.
        self._senders_of: dict[int, str] = {}

    def take(self, document: bytes, reply: Callable[[bytes], None] | None = None) -> bool:
        """Say whether it is from an enrolled uid. TAK expects no acknowledgement."""
        intake = self.committer.intake
        try:
            event = cot.parse(document)
        except ValueError:
            intake.count("malformed")
            return False
        if event.type == cot.PING:
            if reply:
                reply(cot.pong(self.committer.clock.now() / 1000))
            return False
        device = intake.known_as("tak", event.sender)
        if device is None and event.report.alarm == "sos_withdrawn":
            numbers = (number for number, uid in self._senders_of.items() if uid == event.uid)
            device = intake.site.registry.by_number(next(numbers, 0))
        if device is None:
            intake.count("unknown_device")
            return False
        with suppress(Busy):
            self.committer.take(device, lambda: event.report)
        if event.report.alarm:
            self._senders_of[device.number] = event.uid
            self.committer.flush()
        return True


class _TakClient(asyncio.Protocol):
    def __init__(self, clients: TakClients) -> None:
        self.clients, self.splitter = clients, cot.Splitter()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.transport = transport
        self.clients.connections.add(transport)
        self._timer = asyncio.get_running_loop().call_later(IDLE, transport.abort)

    def data_received(self, data: bytes) -> None:
        for document in self.splitter.feed(data):
            if self.clients.take(document, self._send):
                self.clients.listener.used(self.transport.get_extra_info("socket").fileno())
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(IDLE, self.transport.abort)

    def connection_lost(self, _: Exception | None) -> None:
        self._timer.cancel()
        self.clients.connections.discard(self.transport)

    def _send(self, document: bytes) -> None:
        if self.transport.get_write_buffer_size() > MAX_UNSENT:
            self.transport.abort()
        elif not self.transport.is_closing():
            self.transport.write(document)


@asynccontextmanager
async def tak_link(committer: Committer, tcp: Listener, udp: socket.socket) -> AsyncIterator[None]:
    clients, loop = TakClients(committer, tcp), asyncio.get_running_loop()

    class Datagrams(asyncio.DatagramProtocol):
        def datagram_received(self, data: bytes, _: object) -> None:
            clients.take(data)

    server = await loop.create_server(lambda: _TakClient(clients), sock=tcp, backlog=1024)
    endpoint, _ = await loop.create_datagram_endpoint(Datagrams, sock=udp)
    try:
        yield
    finally:
        server.close()
        endpoint.close()
        for transport in list(clients.connections):
            transport.abort()
