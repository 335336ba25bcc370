"""When a transmitter may use a shared channel: for the firmware, the host and the simulator.

Times are milliseconds, and `now` is a tick that wraps at 2^30.
"""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import Callable

_MASK = const(0x3FFFFFFF)
# Duty cycles are counted over an hour. A transmitter earns 95% of its share as time passes, and
# the other 5% is how far it may run ahead: a little for anything, and all of it for an SOS.
_EARNED = 0.95
_CREDIT = const(30000)
_URGENT_CREDIT = const(170000)
_QUICK_TRIES = const(12)  # of an SOS, before it stops crowding out the others
_WAKING = const(50)  # how long before its turn a radio is woken


def airtime(size: float, bits_per_second: float, overhead: int) -> float:
    return (size + overhead) * 8000 / bits_per_second


class Budget:
    """Keeps one transmitter within its duty cycle, whoever it speaks for."""

    def __init__(self, bits_per_second: float, overhead: int, duty: float) -> None:
        self._rate = bits_per_second, overhead
        self._duty = duty
        self._debt = self._since = 0  # how long after `_since` its airtime so far is earned

    def allows(self, now: int, urgent: bool) -> bool:
        self._debt = max(self._debt - ((now - self._since) & _MASK), 0)
        self._since = now
        return self._debt <= (_URGENT_CREDIT if urgent else _CREDIT)

    def spend(self, size: int) -> None:
        self._debt += int(airtime(size, *self._rate) / (self._duty * _EARNED)) + 1


class Turns:
    """One subject's chances to send, once an interval.

    With GPS time, turn n starts n slots into each interval, so a turn never moves when boards
    are added or the interval changes. Without it, a board keeps the moment that last got an
    answer, and backs off at random from one that did not. An SOS goes out of turn.
    """

    def __init__(self, budget: Budget, slot: int, turn: int, seed: int) -> None:
        self.budget, self.slot = budget, slot
        self._turn = turn
        self._seed = seed % 65536

    def pause(self, every: int, unix: "int | None", passed: int, misses: int, urgent: bool) -> int:
        """Until the next chance, when the last was `passed` ago and `misses` were unanswered."""
        slot = self.slot
        every = max(every, slot)
        if urgent and misses < _QUICK_TRIES:
            return (slot >> 1) + self.random(slot)
        if urgent:
            return slot * 10 + self.random(slot * 10)
        if unix is not None:
            return slot + (self._turn * slot - unix - slot) % every
        if misses:
            return slot + self.random(min(every << min(misses, 5) >> 4, every * 3 >> 1))
        return every - passed % every

    def random(self, limit: int) -> int:
        """From 0 to the limit, by a generator that stays in small integers."""
        self._seed = (self._seed * 3533 + 1) % 65537
        return limit * (self._seed >> 6) >> 10


class Sleep:
    """Keeps a radio off outside its turns."""

    def __init__(self, power: "Callable[[bool], None]", slot: int) -> None:
        self._power, self._slot = power, slot
        self._woken_at = self._sent_at = 0  # the first is -1 while it sleeps

    def sent(self, now: int) -> None:
        self._sent_at = now

    def wait(self, now: int, until_turn: int, is_listening: bool) -> int:
        """How long it is until the radio can send, or 0."""
        awaits_reply = is_listening and (now - self._sent_at) & _MASK < 2 * self._slot
        if until_turn > _WAKING and not awaits_reply:
            if self._woken_at >= 0:
                self._power(False)
            self._woken_at = -1
            return until_turn - _WAKING
        if self._woken_at < 0:
            self._power(True)
            self._woken_at = now
        return max(_WAKING - ((now - self._woken_at) & _MASK), 0)
