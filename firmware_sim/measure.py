"""Run a configuration's firmware in the real interpreter, and count its bytes and its fuel."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np

from edge import slip
from edge.cues import TICK_MASK
from edge.firmware import MODULE
from edge.outbox import MAX_FRAME, pack_into
from edge.seal import Seal, header
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.interpreter import DeviceError, Endless, MicroPython
from firmware_sim.toolchain import compile_module
from firmware_sim.walks import sentences
from host import wire
from host.errors import InputError
from host.formats.projection import to_degrees
from host.frames import LEFT_OFF
from host.recording import Recording

_KEY = bytes(range(32))
_START = 1_800_000_000_000  # the Unix time of the walk
_FEEDBACK = wire.Feedback(4, "travel")
_MOST_FIXES = 300  # that are measured part by part with the link up
_LONGEST_INTERVAL = 10_000  # so that a long run's time stays a small integer
_BATCH = 250  # steps between readings of the live heap
_FEWEST_STEPS = 1000  # from which a leak can be told
_FUEL_A_PART = 2 * 10**9  # ten seconds or so on the fastest board
_FUEL_IN_ALL = 3 * 10**10  # a few seconds here; the stock firmware needs half of it
_MOST_GARBAGE = 100_000  # between collections, since a swollen heap is slow to allocate in
_MOST_COLLECTIONS = 2000
_EACH_STEP = "step", "module", "behaviours"  # the parts that a long run goes through
# In the order in which they import each other, so that each is loaded on its own.
_MODULES = (
    "cues",
    "outbox",
    "sampler",
    "seal",
    "reporter",
    "uplink",
    "firmware",
)
_TRACKER_MODULES = "nmea", "gps", "loop"


class Oversized(InputError):
    """Code that wants more memory in one block than the interpreter will give."""


@dataclass
class Usage:
    """What one part of the firmware cost from each fix to the next: with the link up, then down."""

    uses_ulab: bool = False
    fuel: list[int] = field(default_factory=list)
    allocated: list[int] = field(default_factory=list)


@dataclass
class Measures:
    parts: dict[str, Usage]
    subjects: int  # the board's own, and its objects
    resident: int = 0
    loading_peak: int = 0
    fixes: int = 0  # with the link up, as are the next six
    seconds: float = 0.0
    awake_seconds: float = 0.0  # of the radio
    frames: list[int] = field(default_factory=list)  # sizes
    datagrams: list[int] = field(default_factory=list)
    replies: list[int] = field(default_factory=list)
    notes: list[dict[str, object]] = field(default_factory=list)
    live: dict[int, int] = field(default_factory=dict)  # the heap in use, by number of steps


def measure(
    configuration: Configuration, walk: Recording, steps: int, objects: int = 0, obeys: bool = True
) -> Measures:
    """`Endless` is raised if a module never returns.

    A receiver that `obeys` stops its chatter when the board tells it to.
    """
    try:
        bench = _Bench(configuration, walk, objects, obeys)
        bench.walk()
        bench.endure(steps)
    except Endless:
        raise
    except DeviceError as error:
        lines = [line.strip() for line in str(error).splitlines()[-2:]]
        cause = ": ".join(line for line in lines if '"<stdin>"' not in line)
        if "MemoryError" in cause:
            raise Oversized(f"it asks for a megabyte or more at once: {cause}") from error
        culprit = configuration.module or "the firmware"
        raise InputError(f"{culprit} failed in MicroPython: {cause}") from error
    return bench.measures


class _Bench:
    def __init__(
        self, configuration: Configuration, walk: Recording, objects: int, obeys: bool
    ) -> None:
        self.configuration, self.obeys = configuration, obeys
        self.track = walk = walk[:_MOST_FIXES]
        gaps = np.diff(walk.milliseconds)
        self.intervals = np.minimum([*gaps, int(np.median(gaps))], _LONGEST_INTERVAL).tolist()
        self.boots: dict[int, wire.Boot | None] = {}
        self.is_chatty = True
        self.now = _START

        self.names = ["", *map(str, range(objects))]
        files = configuration.files({name: (n, _KEY, n) for n, name in enumerate(self.names)})
        files["rig.mpy"] = compile_module(Path(__file__).with_name("rig.py"))
        parts = {"position": Usage(), "step": Usage()}
        if configuration.module:
            parts["module"] = Usage(b"ulab" in files[f"{MODULE}.mpy"])
        if configuration.behaviours:
            parts["behaviours"] = Usage(uses_ulab=True)
        self.measures = Measures(parts | {"link": Usage(), "loop": Usage()}, len(self.names))

        self.board = MicroPython(files)
        x, y, _ = configuration.sensing.quantise(walk.x, walk.y, None)
        path = np.column_stack([self.intervals, x, y]).ravel().tolist()
        self.board.run(f"from rig import PARTS, Rig\nrig = Rig({path})")
        self.part_names = self.board.evaluate("PARTS")
        self.fuel = 0
        self.board.run("rig.calibrate()\nrig.marked = 0")
        bare, _, *marked = self._fuel_between_marks()
        self.marking = (sum(marked) - bare) // 2  # the fuel that a mark adds
        self.empty = self.board.live_bytes()
        self._load()
        self.board.run("rig.meter()")
        self.empty += self.board.live_bytes() - self.empty - self.measures.resident

    def walk(self) -> None:
        """Follow the track with a host at the other end, then on until the outbox overflows."""
        measures = self.measures
        total = len(self.track) + min(self.configuration.outbox, _MOST_FIXES) + 10
        for index, (interval, given) in enumerate(islice(self._fixes(), total)):
            for part in measures.parts.values():
                part.fuel.append(0)
                part.allocated.append(0)
            self.board.run(f"rig.begin({interval}, {given!r})")
            is_up, goes_on = index < len(self.track), True
            while goes_on:
                sent, goes_on = self._run()
                for one in sent * is_up:
                    self.board.run(f"rig.hardware.link.arrive({self._answer(one)!r})")
            if is_up:
                measures.fixes += 1
                measures.seconds += interval / 1000
            if index == len(self.track) - 1:
                measures.awake_seconds = self.board.evaluate("rig.awake") / 1000
            if self.is_chatty and self.obeys and self.configuration.origin:
                self.is_chatty = not self.board.evaluate("rig.tracker.uart.sent")
            if self.fuel > _FUEL_IN_ALL:
                break

    def endure(self, steps: int) -> None:
        """Note the live heap as the steps go by, for as long as is worth waiting."""
        parts = [part for name, part in self.measures.parts.items() if name in _EACH_STEP]
        garbage = sum(max(part.allocated) for part in parts)
        stride = max(n for n in (1, 5, 25, _BATCH) if n == 1 or n * garbage < _MOST_GARBAGE)
        for done in count(stride, stride):
            self.board.run(f"rig.endure({stride})\ngc.collect()", _FUEL_A_PART * stride)
            self.fuel += self.board.fuel
            is_spent = self.fuel > _FUEL_IN_ALL or done == stride * _MOST_COLLECTIONS
            if done % _BATCH == 0 or is_spent:
                self.measures.live[done] = live = self.board.live_bytes() - self.empty
                overflowed = live > self.configuration.board.heap and done >= _FEWEST_STEPS
                if done >= steps or is_spent or overflowed:
                    return

    def _load(self) -> None:
        """One statement at a time, since the heap in use before a collection bounds its peak."""
        configuration, has_receiver = self.configuration, self.configuration.origin is not None
        link = "udp" if configuration.board.link.name == "wifi" else "slip"
        names = [*_MODULES, link, *_TRACKER_MODULES * has_receiver]
        statements = [f"import edge.{name}" for name in names]
        if configuration.module:
            check = "raise TypeError('it needs a function step(cues)')"
            statements.append(f"import {MODULE}\nif not hasattr({MODULE}, 'step'): {check}")
        if configuration.behaviours:
            statements.append("import edge.bank")
        for statement in *statements, f"rig.boot({has_receiver})":
            used = self.board.run(f"{statement}\nprint()\nprint(gc.mem_alloc())", _FUEL_A_PART)
            peak = int(used.split()[-1]) - self.empty
            self.measures.loading_peak = max(self.measures.loading_peak, peak)
            self.measures.resident = self.board.live_bytes() - self.empty

    def _fixes(self) -> Iterator[tuple[int, object]]:
        """Each fix as its source gives it, with the interval to the next, round and round."""
        track, origin = self.track, self.configuration.origin
        for row in cycle(range(len(track))):
            x, y = float(track.x[row]), float(track.y[row])
            if origin:
                given: object = sentences(self.now, *to_degrees(x, y, origin), self.is_chatty)
            else:
                heading = np.nan if track.heading is None else float(track.heading[row])
                # Objects swing to and fro beside the subject, so that behaviours start and end.
                beside = x + abs(self.now // 100 % 100 - 50) / 5
                objects = [(beside, y, None, name) for name in self.names[1:]]
                given = (*objects, (x, y, heading if np.isfinite(heading) else None, ""))
            yield self.intervals[row], given
            self.now += self.intervals[row]

    def _run(self) -> tuple[list[bytes], bool]:
        """Charge each part with what it used. Gives what was sent, and if the fix has time left."""
        printed = self.board.run("print('\\n', rig.run())", _FUEL_A_PART)
        sent, goes_on, marks = ast.literal_eval(printed.splitlines()[-1].strip())
        used = zip(marks[::2], self._fuel_between_marks(), np.diff(marks[1::2]), strict=False)
        for number, fuel, allocated in used:
            if part := self.measures.parts.get(self.part_names[number]):
                part.fuel[-1] += max(fuel - self.marking, 0)
                part.allocated[-1] += int(allocated)
                self.fuel += fuel
        if marks and marks[-1] - self.empty - self.measures.resident > _MOST_GARBAGE:
            self.board.run("gc.collect()")
        return sent, goes_on

    def _fuel_between_marks(self) -> list[int]:
        laps = self.board.laps
        return [start - end for start, end in zip(laps[1::2], laps[2::2], strict=False)]

    def _answer(self, sent: bytes) -> bytes:
        """The host's reply."""
        measures, is_serial = self.measures, self.configuration.board.link.name != "wifi"
        datagram = slip.Deframer().feed(sent)[0] if is_serial else sent
        claim = header(datagram)
        assert claim is not None
        number = claim[1]
        known = self.boots.get(number)
        got = wire.receive(datagram, claim, Seal(number, _KEY), known, self.now, True, _FEEDBACK)
        self.boots[number] = got.boot
        measures.datagrams.append(len(datagram))
        measures.replies.append(len(got.reply))
        measures.frames += map(_packed_size, got.frames)
        measures.notes += [details for _, kind, details in got.entries if kind == "note"]
        return slip.encode(got.reply) if is_serial else got.reply


def _packed_size(frame: list[int]) -> int:
    fields = [TICK_MASK, *(value for value in frame[1:] if value != LEFT_OFF)]
    return pack_into(bytearray(MAX_FRAME), 0, fields, len(fields))
