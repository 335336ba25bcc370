"""A user's module and the behaviour bank, run at each fix. What they find goes to the host."""

import json

from edge import TYPE_CHECKING, cues
from edge.clock import difference
from edge.firmware import BEHAVIOURS, MODULE

if TYPE_CHECKING:
    from typing import Any

    from edge.uplink import Uplink

_IN_SIGHT = 3  # an object stays where it was seen for so many of the bank's ticks


class Extras:
    """A module that raises an error is reported and stopped, and the board goes on tracking."""

    def __init__(self, uplink: "Uplink", has_module: bool, has_behaviours: bool) -> None:
        self._uplink = uplink
        self._module: Any = None
        self._bank: Any = None
        if has_module:
            try:
                self._module = __import__(MODULE)
            except Exception as error:
                self.stop_module(error)
        if has_behaviours:
            from edge.bank import Onboard

            with open(BEHAVIOURS) as file:
                self._bank = Onboard(json.load(file))
            self._tick = round(self._bank.tick * 1000)
            self._stepped_at = -1

    def step(self) -> None:
        own = self._uplink.own.sampler.cues
        if self._module:
            self.run_module(own)
        if self._bank:
            self.run_bank(own)

    def run_module(self, own: "list[int]") -> None:
        try:
            news = self._module.step(own)
            if isinstance(news, (str, dict)):
                self._uplink.own.tell(news)
        except Exception as error:
            self.stop_module(error)

    def run_bank(self, own: "list[int]") -> None:
        """The bank wants even ticks, so it skips a fix that comes much sooner than one."""
        uplink, tick = self._uplink, own[cues.TIME]
        if self._stepped_at >= 0 and 0 <= difference(tick, self._stepped_at) < self._tick * 4 // 5:
            return
        self._stepped_at, unit = tick, uplink.unit
        heading = own[cues.FACING] * 360 / 256 if own[cues.FACING] >= 0 else None
        seen: list[float] = []
        for name, reporter in uplink.reporters.items():
            other = reporter.sampler.cues
            is_recent = abs(difference(tick, other[cues.TIME])) <= _IN_SIGHT * self._tick
            if name and is_recent and (reporter.sampler.is_fresh or reporter.outbox.newest >= 0):
                seen = [other[cues.X] * unit, other[cues.Y] * unit]
        events = self._bank.step(own[cues.X] * unit, own[cues.Y] * unit, heading, *seen)
        for behaviour, kind, _, _ in events:
            uplink.own.tell([behaviour, kind])

    def stop_module(self, error: Exception) -> None:
        self._module = None
        self._uplink.own.tell(f"the module stopped: {type(error).__name__}: {error}")
