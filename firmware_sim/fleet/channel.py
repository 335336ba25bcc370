"""The air between boards and their host, in simulated milliseconds."""

import heapq
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from firmware_sim.boards import Link
from host.errors import InputError

HOST = -1  # as a transmitter; a board's number is its subject's
Action = Callable[[], None]


@dataclass(frozen=True)
class Conditions:
    """What happens to a fleet, and to its datagrams in either direction. Times are seconds."""

    loss: float = 0.0
    delay: float = 0.0  # each takes from none to twice this, so they overtake one another
    duplicates: float = 0.0
    outage: float = 0.0  # for everyone, from a third of the way through
    reboots: int = 0  # of each device, at random fixes
    seed: int = 0
    sos: int = 0  # in all, at random fixes
    gps_time: bool = True

    def __post_init__(self) -> None:
        for name, most in ("loss", 1), ("duplicates", 1), ("delay", 600), ("outage", 86_400):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)}")

    @property
    def is_calm(self) -> bool:
        return not (self.loss or self.delay or self.outage or self.reboots)


@dataclass
class _Packet:
    start: float
    end: float
    is_lost: bool = False


class Channel:
    """On a shared link all radios hear one another, and two packets that overlap are both lost.

    That covers half duplex too: a radio that is sending hears nothing.
    """

    def __init__(self, link: Link, conditions: Conditions) -> None:
        self.link, self.conditions = link, conditions
        self.random = random.Random(conditions.seed)
        self.now = 0
        self.outage = range(0)
        self.collisions = 0
        self.airtime: defaultdict[int, float] = defaultdict(float)  # by transmitter
        self._is_shared = bool(link.slot_ms)
        self._agenda: list[tuple[int, int, Action]] = []
        self._order = count()
        self._on_air: list[_Packet] = []
        self._free_at: dict[int, float] = {}

    def after(self, wait: float, action: Action) -> None:
        heapq.heappush(self._agenda, (self.now + round(wait), next(self._order), action))

    def pass_time(self, until: int) -> None:
        while self._agenda and self._agenda[0][0] <= until:
            self.now, _, action = heapq.heappop(self._agenda)
            action()
        self.now = until

    def carry(self, sender: int, size: int, arrive: Action) -> None:
        airtime = self.link.airtime_ms(size)
        self.airtime[sender] += airtime
        if not self._is_shared:
            return self._deliver(arrive)
        # A modem sends once it has the whole datagram, and one at a time.
        uart = self.link.uart_ms(size)
        start = max(self.now + uart, self._free_at.get(sender, self.now))
        packet = _Packet(start, start + airtime)
        self._free_at[sender] = packet.end
        self._on_air = [other for other in self._on_air if other.end > self.now]
        for other in self._on_air:
            if other.start < packet.end and packet.start < other.end:
                other.is_lost = packet.is_lost = True
        self._on_air.append(packet)
        self.after(packet.end + uart - self.now, partial(self._land, packet, arrive))

    def _land(self, packet: _Packet, arrive: Action) -> None:
        self.collisions += packet.is_lost
        if not packet.is_lost:
            self._deliver(arrive)

    def _deliver(self, arrive: Action) -> None:
        conditions, chance = self.conditions, self.random.random
        if self.now not in self.outage and chance() >= conditions.loss:
            for _ in range(1 + (chance() < conditions.duplicates)):
                self.after(chance() * 2000 * conditions.delay, arrive)
