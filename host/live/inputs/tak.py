"""Cursor-on-Target by TCP and UDP. These carry no secret, so an enrolled uid is all it takes."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from host.live.gate import Gate
from host.live.inputs import cot
from host.live.intake import Busy

IDLE = 300  # seconds of silence after which a connection is closed
MAX_CONNECTIONS = 500


@asynccontextmanager
async def tak_input(gate: Gate, tcp: socket.socket, udp: socket.socket) -> AsyncIterator[None]:
    connections: set[asyncio.StreamWriter] = set()

    def take(document: bytes) -> None:
        """Nothing is acknowledged, so the next pulse of the site's time can commit it."""
        try:
            uid, report = cot.parse(document)
        except ValueError:
            return gate.intake.count("malformed")
        device = gate.intake.site.registry.by_alias("tak", uid)
        if device is None:
            return gate.intake.count("unknown_device")
        with suppress(Busy):
            gate.take(device, lambda: report)

    async def listen(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        splitter = cot.Splitter()
        connections.add(writer)
        with suppress(OSError):
            while len(connections) <= MAX_CONNECTIONS and (
                data := await asyncio.wait_for(reader.read(1 << 14), IDLE)
            ):
                for document in splitter.feed(data):
                    take(document)
        connections.remove(writer)
        writer.close()

    class Datagrams(asyncio.DatagramProtocol):
        def datagram_received(self, data: bytes, _: object) -> None:
            take(data)

    server = await asyncio.start_server(listen, sock=tcp)
    endpoint, _ = await asyncio.get_running_loop().create_datagram_endpoint(Datagrams, sock=udp)
    try:
        yield
    finally:
        server.close()
        endpoint.close()
        for writer in connections:
            writer.close()
