"""The cue step and packing as one would first write them for a board: floats and lists."""

import struct
from math import sqrt


class Track:
    def __init__(self, span: int, window: int, gap: int, top_speed: int) -> None:
        self.span, self.window, self.gap, self.top_speed = span, window, gap, top_speed
        self.history: list[tuple[int, float, float, float, float, float]] = []
        self.frame = b""

    def step(self, time: int, x: float, y: float, facing: int) -> None:
        history = self.history
        vx = vy = acceleration = turn = 0.0
        speed = pace = -1.0
        if history and time - history[-1][0] <= self.gap:
            older = [fix for fix in history if time - fix[0] >= self.span]
            then, x0, y0, vx0, vy0, speed0 = older[-1] if older else history[0]
            seconds = (time - then) / 1000
            vx, vy = (x - x0) / seconds, (y - y0) / seconds
            speed = sqrt(vx * vx + vy * vy)
            acceleration = (speed - speed0) / seconds if speed0 >= 0 else 0.0
            turn = (vx0 * vy - vy0 * vx) / speed / seconds if speed else 0.0
        if not 0 <= speed <= self.top_speed:
            vx = vy = acceleration = turn = 0.0
            speed = -1.0
            history.clear()
        history.append((time, x, y, vx, vy, speed))
        while len(history) > 2 and time - history[0][0] > self.window:
            history.pop(0)
        if speed >= 0:
            steps = range(1, len(history))
            path = sum(history[i][5] * (history[i][0] - history[i - 1][0]) for i in steps)
            pace = path / (time - history[0][0])
        cues = [time, x, y, vx, vy, acceleration, turn, pace, facing]
        self.frame = b"\x99" + b"".join([_pack(round(cue)) for cue in cues])


def _pack(value: int) -> bytes:
    if -32 <= value < 128:
        return struct.pack("b", value)
    if -128 <= value < 256:
        return struct.pack("Bb", 0xD0, value) if value < 0 else struct.pack("BB", 0xCC, value)
    if -32768 <= value < 65536:
        return struct.pack(">Bh", 0xD1, value) if value < 0 else struct.pack(">BH", 0xCD, value)
    return struct.pack(">Bi", 0xD2, value) if value < 0 else struct.pack(">BI", 0xCE, value)
