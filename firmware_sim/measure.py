"""Run a configuration's firmware in the real interpreter, and count its bytes and its fuel."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np

from edge import slip
from edge.frames import MAX_FRAME, pack_into
from edge.seal import Seal, header
from firmware_sim.bundle import BEHAVIOURS, Configuration
from firmware_sim.interpreter import DeviceError, Endless, MicroPython
from firmware_sim.toolchain import compile_module
from firmware_sim.walks import sentences
from host import wire
from host.errors import InputError
from host.formats.projection import to_degrees
from host.recording import Recording

_KEY = bytes(range(32))
_START = 1_800_000_000_000  # the Unix time of the walk
_MOST_FIXES = 300  # that are measured part by part with the link up
_LONGEST_INTERVAL = 10_000  # so that a long run's time stays a small integer
_BATCH = 250  # steps between readings of the live heap
_FEWEST_STEPS = 1000  # from which a leak can be told
_FUEL_A_PART = 2 * 10**9  # ten seconds or so on the fastest board
_FUEL_IN_ALL = 3 * 10**10  # a few seconds here; the stock firmware needs half of it
_MOST_GARBAGE = 100_000  # between collections, since a swollen heap is slow to allocate in
_MOST_COLLECTIONS = 2000
_SELDOM = "position", "link"  # parts that a long run does not run at every step


class Oversized(InputError):
    """Code that wants more memory in one block than the interpreter will give."""


@dataclass
class Part:
    """What one part of the firmware cost at each fix: first with the link up, then with it down."""

    uses_ulab: bool = False
    fuel: list[int] = field(default_factory=list)
    allocated: list[int] = field(default_factory=list)


@dataclass
class Measures:
    parts: dict[str, Part]
    idle_fuel: int = 0  # of a poll with nothing to do
    resident: int = 0
    loading_peak: int = 0
    fixes: int = 0  # with the link up, as are the next four
    seconds: float = 0.0
    frames: list[int] = field(default_factory=list)  # sizes
    datagrams: list[int] = field(default_factory=list)
    replies: list[int] = field(default_factory=list)
    live: dict[int, int] = field(default_factory=dict)  # the heap in use, by number of steps


def measure(
    configuration: Configuration,
    walk: Recording,
    steps: int,
    module: Path | None = None,
    objects: int = 0,
) -> Measures:
    """`module` has a `step(cues)` to run at each fix. `Endless` is raised if that never returns."""
    try:
        bench = _Bench(configuration, walk, module, objects)
        bench.walk()
        bench.endure(steps)
    except Endless:
        raise
    except DeviceError as error:
        lines = [line.strip() for line in str(error).splitlines()[-2:]]
        cause = ": ".join(line for line in lines if '"rig.py"' not in line)
        if "MemoryError" in cause:
            raise Oversized(f"it asks for a megabyte or more at once: {cause}") from error
        raise InputError(f"{module or 'the firmware'} failed in MicroPython: {cause}") from error
    return bench.measures


class _Bench:
    def __init__(
        self, configuration: Configuration, walk: Recording, module: Path | None, objects: int
    ) -> None:
        self.configuration = configuration
        self.track = walk = walk[:_MOST_FIXES]
        gaps = np.diff(walk.milliseconds)
        self.intervals = np.minimum([int(np.median(gaps)), *gaps], _LONGEST_INTERVAL).tolist()
        self.seal = Seal(1, _KEY)
        self.boot: wire.Boot | None = None
        self.now = _START

        keys = {"": (1, _KEY)} | {str(index): (2, _KEY) for index in range(objects)}
        files = configuration.files(keys)
        files["rig.mpy"] = compile_module(Path(__file__).with_name("rig.py"))
        self.measures = Measures({"position": Part(), "step": Part()})
        if module:
            files["users_module.mpy"] = compile_module(module)
            self.measures.parts["module"] = Part(b"ulab" in files["users_module.mpy"])
        if configuration.behaviours:
            self.measures.parts["behaviours"] = Part(uses_ulab=True)
        self.measures.parts["link"] = Part()

        self.board = MicroPython(files)
        x, y, _ = configuration.sensing.quantise(walk.x, walk.y, None)
        path = np.column_stack([self.intervals, x, y]).ravel().tolist()
        self.board.run(f"from rig import Rig\nrig = Rig({path})")
        self.overhead = self.fuel = self.garbage = 0
        self.overhead = self._cost("nothing")[0]
        self.empty = self.board.live_bytes()
        self._load()

    def walk(self) -> None:
        """Follow the track with a host at the other end, then on until the outbox overflows."""
        measures = self.measures
        total = len(self.track) + min(self.configuration.outbox, _MOST_FIXES) + 10
        for index, (interval, given) in enumerate(islice(self._fixes(), total)):
            self.board.run(f"rig.advance({interval}, {given!r})")
            for name, part in measures.parts.items():
                fuel, allocated = self._cost(name)
                part.fuel.append(fuel)
                part.allocated.append(allocated)
            if index < len(self.track):
                measures.fixes += 1
                measures.seconds += interval / 1000
                self._note_frame()
                self._converse(measures.parts["link"])
            if self.fuel > _FUEL_IN_ALL:
                break
        self.board.run("rig.advance(0, None)")
        measures.idle_fuel = self._cost("link")[0]

    def endure(self, steps: int) -> None:
        """Note the live heap as the steps go by, for as long as is worth waiting."""
        parts = [part for name, part in self.measures.parts.items() if name not in _SELDOM]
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
        has_receiver = self.configuration.origin is not None
        link = "udp" if self.configuration.board.link.name == "wifi" else "slip"
        modules = ["cues", "outbox", "seal", "reporter", "firmware", link]
        statements = [f"import edge.{name}" for name in modules + ["nmea", "gps"] * has_receiver]
        statements.append(f"rig.boot({has_receiver})")
        if "module" in self.measures.parts:
            statements.append("import users_module\nrig.adopt(users_module)")
        if "behaviours" in self.measures.parts:
            statements += ["import edge.bank", f"rig.load_behaviours({BEHAVIOURS!r})"]
        for statement in statements:
            used = self.board.run(f"{statement}\nprint()\nprint(gc.mem_alloc())", _FUEL_A_PART)
            peak = int(used.split()[-1]) - self.empty
            self.measures.loading_peak = max(self.measures.loading_peak, peak)
            self.measures.resident = self.board.live_bytes() - self.empty

    def _fixes(self) -> Iterator[tuple[int, object]]:
        """The interval to each fix, and the fix as its source gives it, round and round."""
        track, origin = self.track, self.configuration.origin
        for row in cycle(range(len(track))):
            self.now += self.intervals[row]
            x, y = float(track.x[row]), float(track.y[row])
            if origin:
                yield self.intervals[row], sentences(self.now, *to_degrees(x, y, origin))
            elif track.heading is not None and np.isfinite(track.heading[row]):
                yield self.intervals[row], (x, y, float(track.heading[row]))
            else:
                yield self.intervals[row], (x, y)

    def _note_frame(self) -> None:
        if cues := self.board.evaluate("rig.made_frame and rig.reporter.cues"):
            self.measures.frames.append(pack_into(bytearray(MAX_FRAME), 0, cues))

    def _converse(self, link: Part) -> None:
        """Answer as a host would, until the device has no more to say."""
        is_serial = self.configuration.board.link.name != "wifi"
        while sent := self.board.evaluate("rig.hardware.sent"):
            datagram = slip.Decoder().feed(sent)[0] if is_serial else sent
            claim = header(datagram)
            assert claim is not None
            self.boot, _, reply = wire.receive(datagram, claim, self.seal, self.boot, self.now)
            self.measures.datagrams.append(len(datagram))
            self.measures.replies.append(len(reply))
            self.board.run(f"rig.hardware.reply = {slip.encode(reply) if is_serial else reply!r}")
            fuel, allocated = self._cost("link")
            link.fuel[-1] += fuel
            link.allocated[-1] += allocated

    def _cost(self, part: str) -> tuple[int, int]:
        """The fuel that a part uses, and the bytes that it allocates."""
        printed = self.board.run(f"print('\\n', rig.cost(rig.{part}))", _FUEL_A_PART)
        fuel = self.board.laps[0] - self.board.laps[-1] - self.overhead
        allocated = int(printed.split()[-1])
        self.fuel += fuel
        self.garbage += allocated
        if self.garbage > _MOST_GARBAGE:
            self.board.run("gc.collect()")
            self.garbage = 0
        return fuel, allocated
