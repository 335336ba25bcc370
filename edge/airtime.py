"""When a transmitter may send. The firmware, the host and the simulated fleet all use this.

Times are milliseconds, and `now` is a tick that wraps at 2^30.
"""

from edge import const

_MASK = const(0x3FFFFFFF)
# Duty cycles are counted over an hour. A transmitter earns 95% of its share as time passes, and
# the other 5% is how far it may run ahead: a little for anything, and all of it for an SOS.
_EARNED = 0.95
_CREDIT = const(30000)
_URGENT_CREDIT = const(170000)
_QUICK_TRIES = const(12)  # after so many unanswered datagrams the link is down, and retries slow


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


class Schedule:
    """When one subject's next datagram may go.

    On a link of its own, that is as soon as the last is answered. On a shared channel, which has
    a `slot`, it is once an interval. With GPS time, turn n starts n slots into each interval, so
    a turn never moves when boards are added or the interval changes. Without it, a board keeps
    the moment that last got an answer, and backs off at random from one that did not.
    """

    def __init__(self, every: int, retry: int, slot: int, turn: int, seed: int, now: int) -> None:
        self.every = every
        self.misses = 0  # datagrams since the last answer
        self._retry, self._slot, self._turn = retry, slot, turn
        self._seed = seed % 65536
        self._since = now
        self._wait = slot and self._random(every)

    def wait(self, now: int) -> int:
        passed = (now - self._since) & _MASK
        return self._wait - passed if passed < self._wait else 0

    def hurry(self, now: int) -> None:
        """Go out of turn, but not in step with others whom the same thing alarmed."""
        self.misses, self._since, self._wait = 0, now, self._random(self._slot)

    def plan(self, now: int, unix: "int | None", urgent: bool) -> None:
        """Choose the next moment, after a chance to send or with new knowledge of the time."""
        slot, misses = self._slot, self.misses
        every = max(self.every, slot)
        if not slot:
            pause = self._retry if misses < _QUICK_TRIES else self._retry * 8
            wait = misses and pause + self._random(pause >> 2)
        elif urgent and misses < _QUICK_TRIES:
            wait = (slot >> 1) + self._random(slot)
        elif urgent:
            wait = slot * 10 + self._random(slot * 10)
        elif unix is not None:
            wait = slot + (self._turn * slot - unix - slot) % every
        elif misses:
            wait = slot + self._random(min(every << min(misses, 5) >> 4, every * 3 >> 1))
        else:
            wait = every - ((now - self._since) & _MASK) % every
        self._since, self._wait = now, wait

    def _random(self, limit: int) -> int:
        """From 0 to the limit, by a generator that stays in small integers."""
        self._seed = (self._seed * 3533 + 1) % 65537
        return limit * (self._seed >> 6) >> 10
