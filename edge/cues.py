"""The motion cues of one fix, in small integers and preallocated memory.

Lengths are in the site's unit and times in milliseconds. No intermediate leaves the range
-2^30 to 2^30, so a board allocates nothing. Numba compiles this same source on the host.
"""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import MutableSequence

    Ints = MutableSequence[int]

# The cues of a fix.
TIME = const(0)  # the tick counter, which wraps at 2^30
X = const(1)
Y = const(2)
VX = const(3)  # units a second, over the span
VY = const(4)
ACCELERATION = const(5)  # change of speed, in units a second squared
TURN = const(6)  # acceleration to the left, in units a second squared
PACE = const(7)  # mean speed over the window, or UNKNOWN at the first fix of a track
FACING = const(8)  # 256ths of a turn counter-clockwise from +x, or UNKNOWN
FIELDS = const(9)

UNKNOWN = const(-1)
TICK_MASK = const(0x3FFFFFFF)
FAR = const(0x1FFFFFFF)  # the limit of a position, so that the difference of two stays small
MAX_SPEED = const(16000)  # so that a product of two velocities stays small
MAX_WINDOW = const(30000)  # so that speed times time stays small
_MAX_STEP = const(500000)  # so that a step times 1000, and its rounding, stay small
_WRAP = const(-0x40000000)  # added first, it keeps a sum small and leaves its low bits alone
_MAX_PAUSE = const(1 << 27)  # so that no age wraps, even at three times this

# The state starts with a ring of 16 marks: fixes far enough apart to cover the window at any rate.
# A mark starts like the cues, with TIME, X, Y, VX and VY.
_SPEED = const(5)  # UNKNOWN at the first fix of a track
_ODOMETER = const(6)  # the sum of speed times time, which wraps like the ticks
_MARK = const(8)
_RING = const(127)
# Then come the settings ...
_SPAN = const(128)
_WINDOW = const(129)
_GAP = const(130)
_TOP_SPEED = const(131)
_SPACING = const(132)
# ... three places in the ring ...
_NEWEST = const(133)
_ANCHOR = const(134)  # the latest mark that is a span old
_OLDEST = const(135)  # the earliest mark in the window
# ... and what is kept of the latest fix.
_LAST_TIME = const(136)
_LAST_INTERVAL = const(137)
_LAST_ODOMETER = const(138)
STATE_SIZE = const(139)


def start(state: "Ints", span: int, window: int, gap: int, top_speed: int) -> None:
    """Ready a state for a new track.

    Velocity is taken over at least `span`, and pace over `window`. A pause longer than `gap`
    and out of step with the rate so far, or a move faster than `top_speed`, starts afresh.
    """
    state[_SPAN] = span
    state[_WINDOW] = min(window, MAX_WINDOW)
    state[_GAP] = min(gap, _MAX_PAUSE)
    state[_TOP_SPEED] = min(top_speed, MAX_SPEED)
    state[_SPACING] = max(span, min(window, MAX_WINDOW)) // 14 + 1
    state[_LAST_TIME] = UNKNOWN
    state[_LAST_INTERVAL] = state[_LAST_ODOMETER] = 0


def step(state: "Ints", cues: "Ints", time: int, x: int, y: int, facing: int) -> bool:
    """Fill `cues` for a fix. False means that its time repeats the last, and nothing changed."""
    last = state[_LAST_TIME]
    if time == last:
        return False
    cues[TIME] = state[_LAST_TIME] = time
    cues[X] = x
    cues[Y] = y
    cues[FACING] = facing

    speed = UNKNOWN
    interval = (time - last) & TICK_MASK
    if last != UNKNOWN:
        if interval <= state[_GAP] or interval // 3 <= min(state[_LAST_INTERVAL], _MAX_PAUSE):
            speed = _motion(state, cues, time, x, y)
        state[_LAST_INTERVAL] = interval

    if speed == UNKNOWN:
        cues[VX] = cues[VY] = cues[ACCELERATION] = cues[TURN] = 0
        cues[PACE] = UNKNOWN
        mark = state[_ANCHOR] = state[_OLDEST] = 0
    else:
        cues[PACE] = _pace(state, time, speed, interval)
        mark = state[_NEWEST]
        if (time - state[mark]) & TICK_MASK < state[_SPACING]:
            return True
        mark = (mark + _MARK) & _RING
    state[_NEWEST] = mark
    state[mark] = time
    state[mark + X] = x
    state[mark + Y] = y
    state[mark + VX] = cues[VX]
    state[mark + VY] = cues[VY]
    state[mark + _SPEED] = speed
    state[mark + _ODOMETER] = state[_LAST_ODOMETER]
    return True


def _motion(state: "Ints", cues: "Ints", time: int, x: int, y: int) -> int:
    """Fill in the velocity and the accelerations, and give the speed, or UNKNOWN for a jump."""
    anchor = state[_ANCHOR]
    newest = state[_NEWEST]
    while anchor != newest:
        after = (anchor + _MARK) & _RING
        if (time - state[after]) & TICK_MASK < state[_SPAN]:
            break
        anchor = after
    state[_ANCHOR] = anchor

    dx = x - state[anchor + X]
    dy = y - state[anchor + Y]
    if dx >= _MAX_STEP or dx <= -_MAX_STEP or dy >= _MAX_STEP or dy <= -_MAX_STEP:
        return UNKNOWN
    elapsed = (time - state[anchor]) & TICK_MASK
    half = elapsed >> 1  # added before each division, to round it
    cues[VX] = vx = (dx * 1000 + half) // elapsed
    cues[VY] = vy = (dy * 1000 + half) // elapsed
    speed = length(-vx if vx < 0 else vx, -vy if vy < 0 else vy)
    if speed > state[_TOP_SPEED]:
        return UNKNOWN

    before = state[anchor + _SPEED]
    left = state[anchor + VX] * vy - state[anchor + VY] * vx
    cues[ACCELERATION] = 0 if before == UNKNOWN else ((speed - before) * 1000 + half) // elapsed
    cues[TURN] = ((left + (speed >> 1)) // speed * 1000 + half) // elapsed if left else 0
    return speed


def _pace(state: "Ints", time: int, speed: int, interval: int) -> int:
    """Run the odometer on, and give the mean speed since the earliest mark in the window."""
    window = state[_WINDOW]
    path = speed * (interval if interval < window else window)
    odometer = state[_LAST_ODOMETER] = (state[_LAST_ODOMETER] + _WRAP + path) & TICK_MASK
    oldest = state[_OLDEST]
    elapsed = (time - state[oldest]) & TICK_MASK
    while elapsed > window:
        if oldest == state[_NEWEST]:
            return speed
        state[_OLDEST] = oldest = (oldest + _MARK) & _RING
        elapsed = (time - state[oldest]) & TICK_MASK
    return (((odometer - state[oldest + _ODOMETER]) & TICK_MASK) + (elapsed >> 1)) // elapsed


def length(x: int, y: int) -> int:
    """The length of a vector with no negative part, to one unit, by Newton's method.

    Past MAX_SPEED it is only an upper bound.
    """
    if x > MAX_SPEED or y > MAX_SPEED or not (x and y):
        return x + y
    square = x * x + y * y
    root = x + (y >> 1) if x > y else y + (x >> 1)
    root = (root + square // root) >> 1
    return (root + square // root + 1) >> 1
