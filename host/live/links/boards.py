"""The host's end of the boards' links: UDP, and a serial line."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import serial

from edge import slip
from edge.seal import MAX_DATAGRAM
from host.errors import InputError
from host.live.health import Health
from host.live.intake.committer import Committer

AT_ONCE = 2000  # datagrams, before other work gets a turn
BUFFER = 4 << 20  # bytes; the system may grant less


def widen(link: socket.socket) -> None:
    """Make room for the datagrams that come during a commit."""
    with suppress(OSError):
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER)


@contextmanager
def udp_link(committer: Committer, link: socket.socket) -> Iterator[None]:
    def drain() -> None:
        arrivals = []
        with suppress(OSError):  # nothing more is waiting
            for _ in range(AT_ONCE):
                arrivals.append(link.recvfrom(MAX_DATAGRAM + 1))
        committer.datagrams(arrivals, link.sendto)

    link.setblocking(False)
    widen(link)
    loop = asyncio.get_running_loop()
    loop.add_reader(link, drain)
    try:
        yield
    finally:
        loop.remove_reader(link)


@contextmanager
def serial_link(committer: Committer, health: Health, port: str, baud: int) -> Iterator[None]:
    """The port must be there at the start. If it is unplugged later, it is opened again."""
    try:
        line = serial.Serial(port, baud, timeout=0.2, write_timeout=0.05)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot open the serial port {port}: {error}") from error
    loop, stopped, decoder = asyncio.get_running_loop(), threading.Event(), slip.Deframer()

    part = f"The serial port {port}"

    def send(reply: bytes, _: Any) -> None:
        line.write(slip.encode(reply))

    def listen() -> None:
        while not stopped.is_set():
            try:
                if not line.is_open:
                    line.open()
                    health.works(part)
                if found := decoder.feed(line.read(line.in_waiting or 1)):
                    loop.call_soon_threadsafe(
                        committer.datagrams, [(one, None) for one in found], send
                    )
            except OSError as error:
                health.failed(part, error)
                line.close()
                stopped.wait(0.5)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield
    finally:
        stopped.set()
        listener.join()
        line.close()
