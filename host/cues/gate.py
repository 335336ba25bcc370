"""Which fixes to believe. A wild or coarse one is a sign of life that moves nobody."""

import math

import numpy as np

from host.arrays import Floats, Ints, grown
from host.compiled import kernel
from host.positions import Positions

# Verdicts. A position is trusted if its verdict is positive.
DOUBTED = 0
FOLLOWS = 1  # it continues its subject's track
RESTARTS = 2  # it is right, but nobody could have got there from the last: a track starts anew

USUAL_ACCURACY = 10.0  # metres, of a fix that does not say
_COARSE = 100.0  # metres of reported error, past which a fix must beat what is known already
_SLACK = 25.0  # metres by which any fix may be off
_RUN = 3.0  # m/s at which anyone may set off
_DRIVE = 70.0
_FLIGHT = 350.0
_SLOWING = 180.0  # seconds over which a subject's top speed is forgotten

# Of a subject: the latest trusted fix, the jump that waits to be confirmed, and its top speed.
_TIME, _X, _Y, _ACCURACY, _JUMP_TIME, _JUMP_X, _JUMP_Y, _SPEED = range(8)


class Gate:
    """A verdict depends on the subject's own earlier positions alone."""

    state = ("subjects",)

    def __init__(self) -> None:
        self.subjects: Floats = np.zeros((0, _SPEED + 1))

    def check(self, positions: Positions) -> Ints:
        """A verdict for each position. Take each subject's in the order of time."""
        self.subjects = grown(self.subjects, int(positions.subject.max(initial=-1)) + 1, np.nan)
        stated = np.fmax(np.fmax(positions.speed, positions.peak_speed), positions.mean_speed)
        stated = np.fmax(stated, np.hypot(positions.vx, positions.vy))
        accuracy = np.where(positions.accuracy > 0, positions.accuracy, USUAL_ACCURACY)
        fixes = np.column_stack(
            [positions.time, positions.x, positions.y, accuracy, np.fmax(stated, 0)]
        )
        verdicts = np.empty(len(positions), np.int64)
        _check(np.ascontiguousarray(positions.subject), fixes, self.subjects, verdicts)
        return verdicts


@kernel
def _check(subject: Ints, fixes: Floats, subjects: Floats, verdicts: Ints) -> None:
    for row in range(len(subject)):
        known = subjects[subject[row]]
        time, x, y, accuracy, stated = fixes[row]
        if math.isnan(known[_TIME]):
            # A coarse first fix is kept as the one to beat, so that a second like it is trusted.
            verdict, speed = DOUBTED if accuracy > _COARSE else RESTARTS, stated
        else:
            verdict, speed = _judge(known, time, x, y, accuracy, stated)
        verdicts[row] = verdict
        if verdict != DOUBTED or math.isnan(known[_TIME]):
            known[_TIME], known[_X], known[_Y], known[_ACCURACY] = time, x, y, accuracy
            known[_JUMP_TIME], known[_SPEED] = np.nan, speed


@kernel
def _judge(
    known: Floats, time: float, x: float, y: float, accuracy: float, stated: float
) -> tuple[int, float]:
    """The verdict, and the subject's top speed if the fix is trusted. A jump is noted."""
    elapsed = (time - known[_TIME]) / 1000
    if elapsed < 0:
        return DOUBTED, 0.0
    if accuracy > max(_COARSE, known[_ACCURACY] + elapsed * max(known[_SPEED], 1.0)):
        return DOUBTED, 0.0

    errors = _SLACK + 2 * (accuracy + known[_ACCURACY])
    moved = math.hypot(x - known[_X], y - known[_Y])
    speed = max(moved - errors / 2, 0.0) / max(elapsed, 1.0)
    top = max(known[_SPEED] * math.exp(-elapsed / _SLOWING), stated)
    if moved <= errors + elapsed * (_RUN + 1.5 * max(known[_SPEED], stated)):
        return FOLLOWS, max(top, speed)

    # A jump is confirmed by a later fix that is nearer to it than to where the subject was.
    since = (time - known[_JUMP_TIME]) / 1000
    onwards = math.hypot(x - known[_JUMP_X], y - known[_JUMP_Y])
    if since > 0 and onwards < min(moved, errors + since * _FLIGHT):
        if speed > max(_DRIVE, 2 * onwards / since):
            return RESTARTS, onwards / since
        return FOLLOWS, max(top, speed)
    known[_JUMP_TIME], known[_JUMP_X], known[_JUMP_Y] = time, x, y
    return DOUBTED, 0.0
