"""Game logs of the RoboCup 2D simulator, in its text versions 4 to 6."""

import functools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from host.errors import InputError
from host.formats.logs.gathering import LoggedFix, gather
from host.formats.reading import Part, Request
from host.formats.text import opened

BALL = re.compile(rb"\(\(b\) (\S+) (\S+) ")
# Side, number, type, state, x, y, vx, vy, body angle.
PLAYER = re.compile(rb"\(\(([lr] \d+)\) \S+ (\S+) (\S+) (\S+) \S+ \S+ (\S+) ")
STEP = re.compile(rb"\(simulator_step (\d+)\)")
DEFAULT_STEP_MS = 100
SIDES = {b"l": "left", b"r": "right"}


def read_rcg(request: Request) -> Part:
    with opened(request.path) as file:
        if file.readline(8).strip() not in (b"ULG4", b"ULG5", b"ULG6"):
            raise InputError(
                f"{request.path} is not a text .rcg of version 4, 5 or 6: "
                "convert it with librcsc's rcgverconv"
            )
        part = gather(request, _fixes(file, request), in_degrees=False)
    names = part.fixes.subject.names
    squads = tuple("" if name == "ball" else name.rstrip("0123456789") for name in names)
    return replace(part, fixes=replace(part.fixes, squads=squads))


def _fixes(lines: Iterable[bytes], request: Request) -> Iterator[LoggedFix]:
    """Time counts frames, since the cycle number stands still in stoppages while players move.

    The simulator's y points down and its angles run clockwise, so both are turned over.
    """
    step, frame = DEFAULT_STEP_MS, 0
    for number, line in enumerate(lines, 2):
        if line.startswith(b"(server_param") and (stated := STEP.search(line)):
            step = int(stated[1])
        if not line.startswith(b"(show"):
            continue
        t, frame = frame * step / 1000, frame + 1
        try:
            for x, y in BALL.findall(line):
                yield LoggedFix("ball", t, float(x), 0 - float(y))
            for player, state, x, y, body in PLAYER.findall(line):
                if int(state, 16):  # else not connected
                    yield LoggedFix(
                        _name(player), t, float(x), 0 - float(y), math.nan, 0 - float(body)
                    )
        except ValueError as error:
            raise InputError(f"{request.path}, line {number}: {error}") from error


@functools.cache
def _name(player: bytes) -> str:
    side, number = player.split()
    return f"{SIDES[side]}{int(number):02}"
