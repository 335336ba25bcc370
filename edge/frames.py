"""A frame: a msgpack array of integers that needs no other frame, in at most 32 bytes.

A board that reports every fix sends the first `BRIEF` fields, and the host works out the motion.
One that skips fixes adds what it has learnt from them.
"""

from struct import pack_into as _put

from edge import TYPE_CHECKING, const
from edge.cues import MAX_SPEED, TICK_MASK

if TYPE_CHECKING:
    from edge.cues import Ints

MAX_FRAME = const(32)
BRIEF = const(7)
UNIT = const(0)  # stands for the site's unit, in which lengths are counted
FAR = const(0x1FFFFFFF)  # so that the difference of two positions stays a small integer

# Each field's name on the host, what one step of it is, and its least and greatest values. Where
# the least is -1, that means unknown. The most useful come first, since those that do not fit
# are left off the end. The first nine always fit.
FIELDS = (
    ("time", 1, 0, TICK_MASK),
    ("x", UNIT, -FAR, FAR),
    ("y", UNIT, -FAR, FAR),
    ("heading", 360 / 256, -1, 255),
    ("accuracy", 0.1, -1, 65535),
    ("speed", UNIT, -1, MAX_SPEED),
    ("course", 2, -1, 179),
    ("vx", UNIT, -MAX_SPEED, MAX_SPEED),
    ("vy", UNIT, -MAX_SPEED, MAX_SPEED),
    ("still", 0.01, -1, 100),
    ("mean_speed", UNIT, -1, MAX_SPEED),
    ("peak_speed", UNIT, -1, MAX_SPEED),
    ("pace", UNIT, -1, MAX_SPEED),
    ("acceleration", UNIT, -FAR, FAR),
    ("turn", UNIT, -FAR, FAR),
)


def place(name: str) -> int:
    return [field[0] for field in FIELDS].index(name)


def pack_into(buffer: bytearray, start: int, values: "Ints", count: int) -> int:
    """Write as many of the first `count` values as fit in a frame, and return where they end."""
    at, end = start + 1, start + MAX_FRAME
    buffer[start] = 0x90 | count
    for index in range(count):
        value = values[index]
        if -32 <= value < 128 and at < end:
            buffer[at] = value & 0xFF
            at += 1
        elif -128 <= value < 256 and at + 2 <= end:
            _put("BB", buffer, at, 0xD0 if value < 0 else 0xCC, value & 0xFF)
            at += 2
        elif -32768 <= value < 65536 and at + 3 <= end:
            _put(">BH", buffer, at, 0xD1 if value < 0 else 0xCD, value & 0xFFFF)
            at += 3
        elif at + 5 <= end:
            _put(">Bi", buffer, at, 0xD2, value)
            at += 5
        else:
            buffer[start] = 0x90 | index
            break
    return at
