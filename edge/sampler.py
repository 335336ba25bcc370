"""From every fix to the few frames that are worth sending, in fixed memory.

Lengths are in the site's unit and times in milliseconds. Nothing here allocates after the start.
"""

from edge import TYPE_CHECKING, const, cues
from edge.outbox import BRIEF

if TYPE_CHECKING:
    from edge.outbox import Outbox
    from edge.reporter import Reporting

_MASK = const(0x3FFFFFFF)
_LONGEST_STEP = const(30000)  # so that a speed times it stays below 2^29 ...
_MOST_PATH = const(1 << 29)  # ... and a sum of those below 2^30
_MOST_TIME = const(1 << 22)  # so that it can be multiplied by 100

# Places in a frame, as in the table of `host/frames.py`.
_TIME = const(0)
_X = const(1)
_Y = const(2)
_HEADING = const(3)
_ACCURACY = const(4)
_SPEED = const(5)
_COURSE = const(6)
_VX = const(7)
_VY = const(8)
_STILL = const(9)
_MEAN = const(10)
_PEAK = const(11)
_PACE = const(12)
_GAIN = const(13)
_TURN = const(14)
_FIELDS = const(15)


class Sampler:
    """Keeps the cues of the latest fix, and averages over all fixes since the latest frame."""

    def __init__(self, settings: "Reporting", outbox: "Outbox") -> None:
        self.cues = [0] * cues.FIELDS
        self.is_fresh = False  # the latest fix is in no frame
        self._settings = settings
        self._outbox = outbox
        self._state = [0] * cues.STATE_SIZE
        cues.start(self._state, *settings.sensing)
        self._frame = [-1] * _FIELDS  # the latest that was made, but for what the receiver said
        self._skipped = False
        self._elapsed = self._path = self._still = self._peak = self._interval = 0

    def feed(
        self, tick: int, x: int, y: int, heading: int, accuracy: int, speed: int, course: int
    ) -> bool:
        """Take a fix, in the steps of a frame. False means that its time repeats the last."""
        own, frame = self.cues, self._frame
        interval = (tick - own[_TIME]) & _MASK
        if self.is_fresh:
            self._average()
        if not cues.step(self._state, own, tick, x, y, heading):
            return False
        frame[_ACCURACY], frame[_SPEED], frame[_COURSE] = accuracy, speed, course
        self._skipped, self.is_fresh, self._interval = self.is_fresh, True, interval
        return True

    def offer(self, spacing: int) -> bool:
        """Make a frame of the latest fix, unless the last is too recent or still predicts it.

        A negative spacing insists.
        """
        f, tolerance = self._frame, self._settings.tolerance
        if not self.is_fresh:
            return False
        if (spacing or tolerance) and spacing >= 0 and f[_TIME] >= 0:
            silence = (self.cues[_TIME] - f[_TIME]) & _MASK
            if silence < spacing or (tolerance and self._is_expected(silence, tolerance)):
                return False
        f[_TIME], f[_X], f[_Y], f[_VX], f[_VY], f[_GAIN], f[_TURN], f[_PACE], f[_HEADING] = (
            self.cues
        )
        count = BRIEF
        if self._skipped or tolerance:
            self._average()
            count, elapsed = _FIELDS, self._elapsed
            f[_STILL] = f[_MEAN] = f[_PEAK] = -1
            if elapsed:
                f[_STILL] = (self._still * 100 + (elapsed >> 1)) // elapsed
                f[_MEAN] = (self._path + (elapsed >> 1)) // elapsed
                f[_PEAK] = self._peak
            self._elapsed = self._path = self._still = self._peak = 0
        self._outbox.add(f, count)
        self.is_fresh = False
        return True

    def _average(self) -> None:
        """Count the latest fix, once, for the time since the one before."""
        own, speed, interval = self.cues, self._frame[_SPEED], min(self._interval, _LONGEST_STEP)
        self._interval = 0
        if own[cues.PACE] < 0:
            return
        if speed < 0:  # a receiver's own is better: from Doppler shift, it does not wander at rest
            speed = cues.length(abs(own[cues.VX]), abs(own[cues.VY]))
        if self._path >= _MOST_PATH or self._elapsed >= _MOST_TIME:
            self._elapsed = self._elapsed + 1 >> 1  # halving all three keeps their ratios
            self._path >>= 1
            self._still >>= 1
        self._elapsed += interval
        self._path += speed * interval
        self._still += interval if speed < self._settings.slow else 0
        self._peak = max(self._peak, speed)

    def _is_expected(self, silence: int, tolerance: int) -> bool:
        """Whether the host's dead reckoning from the latest frame is good enough."""
        told = self._frame
        if told[_PACE] < 0 or silence >= self._settings.heartbeat:
            return False
        dx = abs(self.cues[_X] - told[_X] - told[_VX] * silence // 1000)
        dy = abs(self.cues[_Y] - told[_Y] - told[_VY] * silence // 1000)
        return dx <= tolerance and dy <= tolerance and dx * dx + dy * dy <= tolerance * tolerance
