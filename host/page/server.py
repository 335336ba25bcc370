"""The HTTP server, for a live host or for the page alone."""

import asyncio
import secrets
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import TypeVar

import uvicorn
from starlette.types import ASGIApp

from host.errors import InputError
from host.page import sockets
from host.page.actions import Viewer
from host.page.app import application
from host.page.connection import Connection, Shortcut
from host.page.source import Source

Value = TypeVar("Value")


@asynccontextmanager
async def http_server(
    listener: sockets.Listener,
    app: ASGIApp,
    tls: tuple[Path, Path] | None = None,
    shortcut: Shortcut | None = None,
) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http=type("Connection", (Connection,), {"listener": listener, "shortcut": shortcut}),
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

    def identify(offered: str) -> Viewer | None:
        is_right = secrets.compare_digest(offered.encode(errors="replace"), token.encode())
        return Viewer("coordinator") if is_right else None

    with sockets.listener("127.0.0.1", port) as listener:
        port = listener.getsockname()[1]
        app = application(source, identify, port)
        with in_background(lambda: http_server(listener, app)):
            yield f"http://127.0.0.1:{port}/?token={token}"
