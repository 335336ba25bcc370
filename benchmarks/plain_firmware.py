"""Parsing, cues and packing as one would first write them: a packaged parser, floats and lists.

Each class stands in for the one of its name in `edge`, under the same loop, reports and seal.
"""

import struct
from math import cos, radians, sqrt

from adafruit_gps import GPS

MAX_FRAME = 32


class Lines:
    """What the parser wants of a UART."""

    def __init__(self):
        self.data, self.in_waiting = b"", 0

    def add(self, data):
        self.data += data
        self.in_waiting = self.data.rfind(b"\n") + 1

    def readline(self):
        end = self.data.find(b"\n") + 1
        line, self.data = self.data[:end], self.data[end:]
        self.in_waiting -= end
        return line


class Gps:
    def __init__(self, reporter, weights, unit):
        self.reporter, self.unit, self.lines = reporter, unit, Lines()
        self.gps, self.parser = GPS(self.lines), self
        self.lat, self.lon = weights[0] / 6e6, weights[1] / 6e6
        self.east = 111320 * cos(radians(self.lat))
        self.fixes = self.sentences = self.unwanted = self.errors = self.satellites = 0
        self.time = None

    def feed(self, data):
        gps = self.gps
        self.lines.add(data)
        while self.lines.in_waiting >= 11:
            gps.update()
            self.sentences += 1
            self.unwanted += gps.nmea_sentence[3:6] not in ("RMC", "GGA")
            if gps.has_fix and gps.timestamp_utc[3:6] != self.time:
                self.time = hours, minutes, seconds = gps.timestamp_utc[3:6]
                x = round((gps.longitude - self.lon) * self.east / self.unit)
                y = round((gps.latitude - self.lat) * 111132 / self.unit)
                tick = ((hours * 60 + minutes) * 60 + seconds) * 1000
                accuracy = round((gps.horizontal_dilution or 1) * 50)
                speed = round(gps.speed_knots * 0.5144 / self.unit)
                course = round((90 - gps.track_angle_deg) % 360 / 2)
                self.reporter.feed(x, y, -1, tick, accuracy, speed, course)
                self.fixes += 1


class Sampler:
    def __init__(self, settings, outbox):
        self.span, self.window, self.gap, self.top_speed = settings.sensing
        self.outbox, self.history = outbox, []

    def feed(self, time, x, y, heading, *measures):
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
        self.cues = [round(cue) for cue in (time, x, y, vx, vy, acceleration, turn, pace, heading)]
        self.frame = [time, x, y, heading] + list(measures)  # noqa: RUF005
        return True

    def offer(self, _):
        self.outbox.add(self.frame)
        return True


class Outbox:
    def __init__(self, capacity):
        self.capacity, self.frames = capacity, []
        self.count = self.dropped = self.newest = 0

    def add(self, frame):
        self.frames.append((frame[0], pack(frame)))
        if len(self.frames) > self.capacity:
            del self.frames[1]
        self.count, self.newest = len(self.frames), frame[0]

    def frame(self, place):
        return self.frames[place][1]

    def release(self, tick):
        while self.frames and (tick - self.frames[0][0]) & 0x3FFFFFFF < 0x20000000:
            self.frames.pop(0)
        self.count = len(self.frames)
        return 0


def pack(values):
    return bytes([0x90 | len(values)]) + b"".join([_pack(value) for value in values])


def pack_into(buffer, start, values, _):
    packed = pack(values)
    buffer[start : start + len(packed)] = packed
    return start + len(packed)


def _pack(value):
    if -32 <= value < 128:
        return struct.pack("b", value)
    if -128 <= value < 256:
        return struct.pack("Bb", 0xD0, value) if value < 0 else struct.pack("BB", 0xCC, value)
    if -32768 <= value < 65536:
        return struct.pack(">Bh", 0xD1, value) if value < 0 else struct.pack(">BH", 0xCD, value)
    return struct.pack(">Bi", 0xD2, value) if value < 0 else struct.pack(">BI", 0xCE, value)
