"""Listening sockets, with a limit on connections that idle strangers cannot use up."""

import errno
import socket
import sys
from contextlib import suppress
from typing import Any

from host.errors import InputError

MOST_CONNECTIONS = 10_000
_OTHER_FILES = 128  # that the process needs besides
_CLOSING = 32  # connections over the limit, while those that make room for them close


def listener(address: str, port: int, share: float = 0.6) -> "Listener":
    """For TCP. Its connections may take a share of the files that the process can open."""
    limit = min(round(share * max(_most_files() - _OTHER_FILES, 32)), MOST_CONNECTIONS)
    return Listener(bound(address, port, socket.SOCK_STREAM), limit)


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


def _most_files() -> int:
    """Many systems start a process with a far lower limit than it may ask for, so ask."""
    if sys.platform == "win32":
        return 512  # which is all that its `select` can watch
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MOST_CONNECTIONS if hard < 0 else min(2 * MOST_CONNECTIONS, hard)
    if 0 <= soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (ValueError, OSError):
            return soft
    return wanted


class Listener(socket.socket):
    """At its limit it drops the oldest connection that has said nothing of use, or else the idlest.

    It counts sockets and not requests, so one that never finishes a TLS handshake counts too.
    """

    def __init__(self, bound: socket.socket, limit: int) -> None:
        super().__init__(bound.family, bound.type, bound.proto, bound.detach())
        self.limit = limit
        self.silent: dict[int, socket.socket] = {}  # by descriptor, oldest first
        self.in_use: dict[int, socket.socket] = {}
        self.closing: set[int] = set()

    def accept(self) -> tuple[socket.socket, Any]:
        if len(self.closing) >= _CLOSING:
            raise BlockingIOError  # the event loop closes them, and then calls again
        plain, address = super().accept()
        if len(self.silent) + len(self.in_use) >= self.limit:
            # Newcomers keep some room, to have the time to speak.
            pool = self.silent if len(self.silent) > self.limit // 4 else self.in_use
            oldest = pool.pop(descriptor := next(iter(pool)))
            self.closing.add(descriptor)
            with suppress(OSError):
                oldest.shutdown(socket.SHUT_RDWR)
        connection = _Accepted(plain, self)
        self.silent[connection.fileno()] = connection
        return connection, address

    def used(self, descriptor: int) -> None:
        if connection := self.silent.pop(descriptor, None) or self.in_use.pop(descriptor, None):
            self.in_use[descriptor] = connection

    def forget(self, descriptor: int) -> None:
        self.silent.pop(descriptor, None)
        self.in_use.pop(descriptor, None)
        self.closing.discard(descriptor)


class _Accepted(socket.socket):
    def __init__(self, plain: socket.socket, listener: Listener) -> None:
        super().__init__(plain.family, plain.type, plain.proto, plain.detach())
        self.listener = listener

    def close(self) -> None:
        self.listener.forget(self.fileno())
        super().close()
