"""The HTTP server, for a live host or for the page alone."""

import asyncio
import errno
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TypeVar

import uvicorn
from starlette.routing import BaseRoute
from uvicorn.protocols.http.h11_impl import H11Protocol

from host.errors import InputError
from host.page.actions import Viewer
from host.page.app import application
from host.page.source import Source

HEAD_PATIENCE = 20  # seconds in which a new connection must state its request
Value = TypeVar("Value")


def bound(address: str, port: int, kind: socket.SocketKind) -> socket.socket:
    try:
        family, _, protocol, _, place = socket.getaddrinfo(address, port, type=kind)[0]
        opened = socket.socket(family, kind, protocol)
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from error
    try:
        if kind == socket.SOCK_STREAM:
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        opened.bind(place)
    except OSError as error:
        opened.close()
        cause = "another program has it" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(f"cannot listen on port {port} of {address}: {cause}") from error
    return opened


class _Impatient(H11Protocol):
    """Uvicorn would wait for ever for the head of a request."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._deadline = self.loop.call_later(HEAD_PATIENCE, self._close_if_idle, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self, cycle: object) -> None:
        if self.cycle is cycle and (self.cycle is None or self.cycle.response_complete):
            self.transport.close()
        else:
            self._deadline = self.loop.call_later(HEAD_PATIENCE, self._close_if_idle, self.cycle)


@asynccontextmanager
async def http_server(
    listener: socket.socket,
    source: Source,
    token: str,
    more: Sequence[BaseRoute] = (),
    tls: tuple[Path, Path] | None = None,
) -> AsyncIterator[None]:
    def identify(offered: str) -> Viewer | None:
        is_right = secrets.compare_digest(offered.encode(), token.encode())
        return Viewer("coordinator") if is_right else None

    config = uvicorn.Config(
        application(source, identify, listener.getsockname()[1], more=more),
        http=_Impatient,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",  # paths hold secrets, and strangers could flood a log
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
        ssl_certfile=tls[0] if tls else None,
        ssl_keyfile=tls[1] if tls else None,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"cannot use tls_certificate and tls_key: {error}") from error
    listener.listen(config.backlog)
    server = uvicorn.Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running


@contextmanager
def in_background(start: Callable[[], AbstractAsyncContextManager[Value]]) -> Iterator[Value]:
    """Hold an asynchronous context open on an event loop in a thread of its own."""
    started: Future[Value] = Future()
    stopped: Future[None] = Future()

    async def run() -> None:
        try:
            async with start() as value:
                started.set_result(value)
                await asyncio.wrap_future(stopped)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    def run_loop() -> None:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(run())

    thread = threading.Thread(target=run_loop)
    thread.start()
    try:
        yield started.result()
    finally:
        stopped.set_result(None)
        thread.join()


@contextmanager
def run_viewer(source: Source, port: int = 0) -> Iterator[str]:
    """Serve the page for a source on loopback, and give its address with a new token."""
    token = secrets.token_hex(16)
    with (
        bound("127.0.0.1", port, socket.SOCK_STREAM) as listener,
        in_background(lambda: http_server(listener, source, token)),
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
