"""A frame: the cues of one fix as a msgpack array, each integer in its shortest form."""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    from edge.cues import Ints

# The array's head, then time, x and y, velocity, the two accelerations, pace and facing.
MAX_FRAME = const(1 + 3 * 5 + 2 * 3 + 2 * 5 + 3 + 2)


def pack_into(buffer: bytearray, at: int, cues: "Ints") -> int:
    """Write a frame at `at`, and return where it ends."""
    buffer[at] = 0x90 | len(cues)
    at += 1
    for value in cues:
        if -32 <= value < 128:
            buffer[at] = value & 0xFF
            at += 1
        elif -128 <= value < 256:
            buffer[at] = 0xD0 if value < 0 else 0xCC
            buffer[at + 1] = value & 0xFF
            at += 2
        elif -32768 <= value < 65536:
            buffer[at] = 0xD1 if value < 0 else 0xCD
            buffer[at + 1] = value >> 8 & 0xFF
            buffer[at + 2] = value & 0xFF
            at += 3
        else:
            buffer[at] = 0xD2 if value < 0 else 0xCE
            buffer[at + 1] = value >> 24 & 0xFF
            buffer[at + 2] = value >> 16 & 0xFF
            buffer[at + 3] = value >> 8 & 0xFF
            buffer[at + 4] = value & 0xFF
            at += 5
    return at
