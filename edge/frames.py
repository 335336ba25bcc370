"""A frame: the cues of one fix, as a msgpack array of integers."""

from struct import pack_into as _put

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    from edge.cues import Ints

# The array's head, then time, x and y, velocity, the two accelerations, pace and facing.
MAX_FRAME = const(1 + 3 * 5 + 2 * 3 + 2 * 5 + 3 + 2)


def pack_into(buffer: bytearray, at: int, cues: "Ints") -> int:
    """Write a frame at `at`, and return where it ends."""
    t, x, y, vx, vy, gain, turn, pace, facing = cues
    # A walker's frame has one shape, and a single call writes it in a third of the time.
    rest = vx + 32 | vy + 32 | gain + 32 | turn + 32 | pace + 32 | facing + 32
    if not (rest >> 7 or (x + 32768 | y + 32768) >> 16):
        _put(">HIBhBh6b", buffer, at, 0x99CE, t, 0xD1, x, 0xD1, y, vx, vy, gain, turn, pace, facing)
        return at + 18

    buffer[at] = 0x99
    at += 1
    for value in cues:
        if -32 <= value < 128:
            buffer[at] = value & 0xFF
            at += 1
        elif -128 <= value < 256:
            _put("BB", buffer, at, 0xD0 if value < 0 else 0xCC, value & 0xFF)
            at += 2
        elif -32768 <= value < 65536:
            _put(">BH", buffer, at, 0xD1 if value < 0 else 0xCD, value & 0xFFFF)
            at += 3
        else:
            _put(">Bi", buffer, at, 0xD2, value)
            at += 5
    return at
