"""A link over UDP. A network fault is a lost datagram, which the outbox sends again."""

import socket

from edge import TYPE_CHECKING, clock, const

if TYPE_CHECKING:
    from typing import Any

_MASK = const(0x3FFFFFFF)
_MAX_REPLY = const(64)
_LOOK_UP_EVERY = const(60000)  # at most, since a look-up blocks


class Udp:
    """With `wifi`, a name and a password, it joins that network."""

    def __init__(self, host: str, port: int, wifi: "tuple[str, str] | None" = None) -> None:
        self._host = host, port
        self._wifi = wifi
        self._socket: Any = None
        self._address: Any = None
        self._looked_up_at = (clock.now() - _LOOK_UP_EVERY) & _MASK
        if wifi:
            import network

            self._station = network.WLAN(network.STA_IF)
        self.reset()

    def reset(self) -> None:
        """Start afresh. A driver that is stuck may still say that it is connected."""
        self._close()
        self._is_doubted = True  # the address is kept until a look-up gives another
        if self._wifi:
            try:
                self._station.active(False)
                self._station.active(True)
                self._station.connect(*self._wifi)
            except OSError:
                pass

    def send(self, datagram: bytes) -> None:
        try:
            if self._wifi and not self._station.isconnected():
                return
            if self._is_doubted and (clock.now() - self._looked_up_at) & _MASK >= _LOOK_UP_EVERY:
                self._looked_up_at = clock.now()
                host, port = self._host
                self._address = socket.getaddrinfo(host, port, socket.AF_INET)[0][-1]
                self._is_doubted = False
            if not self._socket:
                self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
                self._socket.setblocking(False)
            if self._address:
                self._socket.sendto(datagram, self._address)
        except OSError:
            pass

    def receive(self) -> "bytes | None":
        try:
            reply: bytes | None = self._socket and self._socket.recv(_MAX_REPLY)
        except OSError:
            return None
        if reply == b"":  # after one empty datagram, an ESP32's socket gives nothing else
            self._close()
        return reply or None

    def _close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
