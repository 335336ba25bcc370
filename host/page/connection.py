"""One HTTP connection: uvicorn's, with limits, and with a shortcut past ASGI for small requests."""

import asyncio
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from host.page.sockets import Listener

PATIENCE = 20  # seconds for the head of a request to arrive, and for a body to go on arriving
MAX_HEAD = 1 << 16  # bytes
MAX_UNSENT = 1 << 20  # bytes of answers, for a client that does not read them
_STATUS_LINES = {code: f"HTTP/1.1 {code} {code.phrase}\r\n".encode() for code in HTTPStatus}

Respond = Callable[[HTTPStatus, bytes, bytes], None]  # with header lines, and a body
TakeBody = Callable[[bytes | None], None]  # None is one over the limit


class Shortcut(NamedTuple):
    """Requests for some paths, taken with no task or framework, which would double their cost.

    `begin` gets the method, URL and headers. It gives what takes the body, or None if it has
    refused the request already. It must respond to one connection's requests in their order.
    """

    prefixes: tuple[bytes, ...]
    max_body: int
    begin: Callable[[bytes, bytes, list[tuple[bytes, bytes]], Respond], TakeBody | None]


class Connection(HttpToolsProtocol):
    """A server sets these two on a subclass."""

    listener: Listener
    shortcut: Shortcut | None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._descriptor = transport.get_extra_info("socket").fileno()
        self._received = self._requests = 0
        self._head_from: int | None = None  # bytes received when the unfinished head was begun
        self._is_short = False  # whether the request being read takes the shortcut
        self._take_body: TakeBody | None = None
        self._body: bytes | None = None
        self._unanswered = 0  # of those that took it
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)
        if self._head_from is not None and self._received - self._head_from > MAX_HEAD:
            self.transport.abort()

    # The parser's calls

    def on_message_begin(self) -> None:
        self._head_from = self._received
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_from, self._requests = None, self._requests + 1
        self.listener.used(self._descriptor)
        shortcut = self.shortcut
        self._is_short = shortcut is not None and self.url.startswith(shortcut.prefixes)
        if self._is_answering() if self._is_short else self._unanswered:
            # Requests were pipelined across the two ways, whose answers cannot be kept in order.
            self._is_short, self._take_body = True, None
            self.transport.close()
        elif shortcut and self._is_short:
            self._unanswered += 1
            respond = partial(self._respond, self.parser.should_keep_alive())
            self._body = b""
            self._take_body = shortcut.begin(
                self.parser.get_method(), self.url, self.headers, respond
            )
            if self._take_body is None:
                self.transport.close()
            elif self.expect_100_continue:
                self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self._is_short:
            super().on_body(body)
        elif self.shortcut and self._body is not None:
            fits = len(self._body) + len(body) <= self.shortcut.max_body
            self._body = self._body + body if fits else None

    def on_message_complete(self) -> None:
        if not self._is_short:
            super().on_message_complete()
        elif take := self._take_body:
            take(self._body)
            self._take_body = self._body = None

    def _respond(self, keep_alive: bool, status: HTTPStatus, headers: bytes, body: bytes) -> None:
        self._unanswered -= 1
        if self.transport.is_closing():
            return
        if not keep_alive:
            headers += b"connection: close\r\n"
        head = b"%s%scontent-length: %d\r\n\r\n" % (_STATUS_LINES[status], headers, len(body))
        self.transport.write(head + body)
        if self.transport.get_write_buffer_size() > MAX_UNSENT:
            self.transport.abort()
        elif not keep_alive:
            self.transport.close()

    # Uvicorn alone would wait for a request for ever.

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _check_later(self) -> None:
        self._timer = self.loop.call_later(PATIENCE, self._check, self._requests, self._received)

    def _check(self, requests: int, received: int) -> None:
        if self._take_body or (self._is_answering() and self.cycle.more_body):
            is_idle = received == self._received
        else:
            is_idle = requests == self._requests and not (self._is_answering() or self._unanswered)
        if is_idle:
            self.transport.close()
        else:
            self._check_later()
