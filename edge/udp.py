"""A link over UDP. A network fault is a lost datagram, which the outbox sends again."""

import socket

from edge import TYPE_CHECKING, clock, const

if TYPE_CHECKING:
    from typing import Any

_REJOIN_EVERY = const(30000)
_MAX_REPLY = const(32)


class Udp:
    """With `wifi`, a name and a password, it joins that network, and rejoins it when lost."""

    def __init__(self, host: str, port: int, wifi: "tuple[str, str] | None" = None) -> None:
        self._host = host, port
        self._wifi = wifi
        self._address: Any = None
        self._joined_at = clock.now() - _REJOIN_EVERY
        if wifi:
            import network

            self._station = network.WLAN(network.STA_IF)
            self._station.active(True)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send(self, datagram: bytes) -> None:
        try:
            if self._wifi and not self._station.isconnected():
                if not 0 <= clock.difference(clock.now(), self._joined_at) < _REJOIN_EVERY:
                    self._joined_at = clock.now()
                    self._station.disconnect()
                    self._station.connect(*self._wifi)
                return
            if self._address is None:
                host, port = self._host
                self._address = socket.getaddrinfo(host, port, socket.AF_INET)[0][-1]
            self._socket.sendto(datagram, self._address)
        except OSError:
            pass

    def receive(self) -> "bytes | None":
        try:
            return self._socket.recv(_MAX_REPLY)
        except OSError:
            return None
