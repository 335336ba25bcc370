"""The motion cues of one fix, in small integers and preallocated memory.

Lengths are in the site's unit and times in milliseconds. No intermediate leaves the range
-2^30 to 2^30, so a board allocates nothing. Numba compiles this same source on the host.
"""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import MutableSequence

    Ints = MutableSequence[int]

# The cues of a fix, in the order of a frame.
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
MAX_SPEED = const(16000)  # so that a product of two velocities stays small
MAX_WINDOW = const(30000)  # so that speed times time stays small
_MAX_STEP = const(500000)  # so that a step times 1000, and its rounding, stay small

# The state: four settings, the running values, then a ring of the latest fixes.
_SPAN = const(0)
_WINDOW = const(1)
_GAP = const(2)
_TOP_SPEED = const(3)
_NEWEST = const(4)
_ANCHOR = const(5)
_OLDEST = const(6)
_INTERVAL = const(7)
_PATH = const(8)
_ELAPSED = const(9)
_RING = const(10)
# A ring entry starts like a frame, with TIME, X, Y, VX and VY.
_SPEED = const(5)
_WEIGHT = const(6)
_ENTRY = const(7)
STATE_SIZE = const(_RING + 16 * _ENTRY)


def start(state: "Ints", span: int, window: int, gap: int, top_speed: int) -> None:
    """Ready a state for a new track.

    Velocity is taken over at least `span`, and pace over `window`. A pause longer than `gap`
    and out of step with the rate so far, or a move faster than `top_speed`, starts afresh.
    """
    state[_SPAN] = span
    state[_WINDOW] = min(window, MAX_WINDOW)
    state[_GAP] = gap
    state[_TOP_SPEED] = min(top_speed, MAX_SPEED)
    state[_NEWEST] = state[_INTERVAL] = 0


def step(state: "Ints", cues: "Ints", time: int, x: int, y: int, facing: int) -> bool:
    """Fill `cues` for a fix. False means that its time repeats the last, and nothing changed."""
    newest = state[_NEWEST]
    entry = anchor = _RING
    vx = vy = speed = interval = elapsed = 0
    moving = False
    if newest:
        interval = (time - state[newest]) & TICK_MASK
        if interval == 0:
            return False
        entry = _after(newest)
        anchor = state[_ANCHOR]
        while anchor != newest and (
            anchor == entry or (time - state[_after(anchor)]) & TICK_MASK >= state[_SPAN]
        ):
            anchor = _after(anchor)
        elapsed = (time - state[anchor]) & TICK_MASK
        dx = x - state[anchor + X]
        dy = y - state[anchor + Y]
        paused = interval > state[_GAP] and interval // 3 > state[_INTERVAL]
        state[_INTERVAL] = interval
        if not paused and -_MAX_STEP < dx < _MAX_STEP and -_MAX_STEP < dy < _MAX_STEP:
            vx = _a_second(dx, elapsed)
            vy = _a_second(dy, elapsed)
            if -MAX_SPEED < vx < MAX_SPEED and -MAX_SPEED < vy < MAX_SPEED:
                speed = _length(vx, vy)
                moving = speed <= state[_TOP_SPEED]

    cues[ACCELERATION] = cues[TURN] = 0
    if moving:
        if state[anchor + _WEIGHT]:  # the first fix of a track has no velocity to compare with
            cues[ACCELERATION] = _a_second(speed - state[anchor + _SPEED], elapsed)
            if speed:
                left = state[anchor + VX] * vy - state[anchor + VY] * vx
                cues[TURN] = _a_second((left + (speed >> 1)) // speed, elapsed)
        cues[PACE] = _pace(state, entry, speed, min(interval, state[_WINDOW]))
    else:
        vx = vy = 0
        anchor = state[_OLDEST] = entry
        state[_PATH] = state[_ELAPSED] = state[entry + _SPEED] = state[entry + _WEIGHT] = 0
        cues[PACE] = UNKNOWN

    state[_NEWEST] = entry
    state[_ANCHOR] = anchor
    cues[TIME] = state[entry] = time
    cues[X] = state[entry + X] = x
    cues[Y] = state[entry + Y] = y
    cues[VX] = state[entry + VX] = vx
    cues[VY] = state[entry + VY] = vy
    cues[FACING] = facing
    return True


def _pace(state: "Ints", entry: int, speed: int, weight: int) -> int:
    """Add a step to the running sums, drop those that left the window, and give their mean."""
    path = state[_PATH] + speed * weight
    elapsed = state[_ELAPSED] + weight
    oldest = state[_OLDEST]
    full = oldest == entry
    while full or (oldest != entry and elapsed > state[_WINDOW]):
        path -= state[oldest + _SPEED] * state[oldest + _WEIGHT]
        elapsed -= state[oldest + _WEIGHT]
        oldest = _after(oldest)
        full = False
    state[entry + _SPEED] = speed
    state[entry + _WEIGHT] = weight
    state[_OLDEST] = oldest
    state[_PATH] = path
    state[_ELAPSED] = elapsed
    return (path + (elapsed >> 1)) // elapsed


def _after(entry: int) -> int:
    return entry + _ENTRY if entry < STATE_SIZE - _ENTRY else _RING


def _a_second(change: int, elapsed: int) -> int:
    return (change * 1000 + (elapsed >> 1)) // elapsed


def _length(x: int, y: int) -> int:
    """The length of a vector to within one unit, by Newton's method from a close guess."""
    square = x * x + y * y
    if square == 0:
        return 0
    x = abs(x)
    y = abs(y)
    root = x + (y >> 1) if x > y else y + (x >> 1)
    root = (root + square // root) >> 1
    return (root + square // root + 1) >> 1
