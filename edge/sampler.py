"""From every fix to the few frames that are worth sending, in fixed memory.

Lengths are in the site's unit and times in milliseconds. Nothing here allocates after the start.
"""

from edge import TYPE_CHECKING, const, cues
from edge.frames import BRIEF, FIELDS, place

if TYPE_CHECKING:
    from edge.outbox import Outbox
    from edge.reporter import Settings

_MASK = const(0x3FFFFFFF)
_LONGEST_STEP = const(30000)  # so that a speed times it stays below 2^29 ...
_MOST_PATH = const(1 << 29)  # ... and a sum of those below 2^30
_MOST_TIME = const(1 << 22)  # so that it can be multiplied by 100

_TIME, _X, _Y, _HEADING = map(place, ("time", "x", "y", "heading"))
_ACCURACY, _SPEED, _COURSE = map(place, ("accuracy", "speed", "course"))
_VX, _VY, _PACE, _GAIN, _TURN = map(place, ("vx", "vy", "pace", "acceleration", "turn"))
_STILL, _MEAN, _PEAK = map(place, ("still", "mean_speed", "peak_speed"))


class Sampler:
    """Keeps the cues of the latest fix, and averages over all fixes since the latest frame."""

    def __init__(self, settings: "Settings", outbox: "Outbox") -> None:
        self.cues = [0] * cues.FIELDS
        self.is_fresh = False  # the latest fix is in no frame
        self._settings = settings
        self._outbox = outbox
        self._state = [0] * cues.STATE_SIZE
        cues.start(self._state, *settings.sensing)
        self._frame = [-1] * len(FIELDS)  # the latest that was made
        self._accuracy = self._speed = self._course = -1
        self._skipped = False
        self._elapsed = self._path = self._still = self._peak = 0

    def feed(
        self, tick: int, x: int, y: int, heading: int, accuracy: int, speed: int, course: int
    ) -> bool:
        """Take a fix, in the steps of `FIELDS`. False means that its time repeats the last."""
        interval = (tick - self.cues[0]) & _MASK
        if not cues.step(self._state, self.cues, tick, x, y, heading):
            return False
        self._accuracy, self._speed, self._course = accuracy, speed, course
        self._skipped, self.is_fresh = self.is_fresh, True
        if self.cues[cues.PACE] >= 0:
            # A receiver's own speed comes from Doppler shift, so it does not wander at a halt.
            if speed < 0:
                speed = cues.length(abs(self.cues[cues.VX]), abs(self.cues[cues.VY]))
            self._average(speed, interval if interval < _LONGEST_STEP else _LONGEST_STEP)
        return True

    def offer(self, spacing: int) -> bool:
        """Make a frame of the latest fix, unless the last is too recent or still predicts it."""
        if not self.is_fresh:
            return False
        if self._frame[_TIME] >= 0:
            silence = (self.cues[0] - self._frame[_TIME]) & _MASK
            if silence < spacing or (self._settings.tolerance and self._is_expected(silence)):
                return False
        self.make_frame()
        return True

    def make_frame(self) -> None:
        f = self._frame
        f[_TIME], f[_X], f[_Y], f[_VX], f[_VY], f[_GAIN], f[_TURN], f[_PACE], f[_HEADING] = (
            self.cues
        )
        f[_ACCURACY], f[_SPEED], f[_COURSE] = self._accuracy, self._speed, self._course
        elapsed, count = self._elapsed, BRIEF
        if self._skipped or self._settings.tolerance:
            count = len(f)
            f[_STILL] = f[_MEAN] = f[_PEAK] = -1
            if elapsed:
                f[_STILL] = (self._still * 100 + (elapsed >> 1)) // elapsed
                f[_MEAN] = (self._path + (elapsed >> 1)) // elapsed
                f[_PEAK] = self._peak
        self._outbox.add(f, count)
        self._elapsed = self._path = self._still = self._peak = 0
        self.is_fresh = False

    def _average(self, speed: int, interval: int) -> None:
        if self._path >= _MOST_PATH or self._elapsed >= _MOST_TIME:
            self._elapsed = self._elapsed + 1 >> 1  # halving all three keeps their ratios
            self._path >>= 1
            self._still >>= 1
        self._elapsed += interval
        self._path += speed * interval
        if speed < self._settings.slow:
            self._still += interval
        if speed > self._peak:
            self._peak = speed

    def _is_expected(self, silence: int) -> bool:
        """Whether the host's dead reckoning from the latest frame is within the tolerance."""
        told, tolerance = self._frame, self._settings.tolerance
        if told[_PACE] < 0 or silence >= self._settings.heartbeat:
            return False
        dx = abs(self.cues[cues.X] - told[_X] - told[_VX] * silence // 1000)
        dy = abs(self.cues[cues.Y] - told[_Y] - told[_VY] * silence // 1000)
        return dx <= tolerance and dy <= tolerance and dx * dx + dy * dy <= tolerance * tolerance
