"""A deployed tracker's real code on stand-ins for its hardware, in simulated time, with faults."""

import builtins
import io
import math
import random
from functools import cache, partial
from pathlib import Path
from types import ModuleType, SimpleNamespace

import msgpack

import edge
from edge import slip
from edge.seal import Seal, header
from firmware_sim.boards import find_board
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet.channel import HOST, Channel, Conditions
from firmware_sim.walks import sentence, sentences
from host import wire
from host.cues.sensing import Sensing

START = 1_800_000_000_000
ORIGIN = 46.5, 7.9
KEY = bytes(range(32))
COLD_START, JOINING, LOOK_UP = 35_000, 6000, 14_000  # the last is of a name that gets no answer
# Each with how long it lasts. One of no length leaves its damage behind.
FAULTS = {
    "host down": 900_000,
    "host loses its state": 0,
    "no signal": 3_600_000,
    "empty datagram": 0,
    "stuck driver": 0,
    "no name server": 600_000,
    "power off": 20_000,
    "brown-outs": 120_000,
    "hang": 0,
    "other baud rate": 0,
    "dead reckoning": 300_000,
    "receiver unplugged": 300_000,
}


@cache
def _compiled(name):
    path = Path(edge.__file__).with_name(f"{name.partition('.')[2] or '__init__'}.py")
    return compile(path.read_text(), path, "exec")


class Board:
    """Each boot imports `edge` afresh, with this board's own time, flash and devices."""

    def __init__(self, world, number, configuration, module=None):
        self.world, self.channel, self.number, self.module = world, world.channel, number, module
        files = configuration.files({"": (number, KEY, number)})
        self.flash = {name: data.decode() for name, data in files.items() if name.endswith(".json")}
        self.pins, self.millivolts, self.baud, self.look_ups, self.boots = {}, 3830, 9600, 0, 0
        self.boot()

    def boot(self, lost_power=True):
        self.boots += 1
        if lost_power:  # as did its receiver
            self.locked_at, self.is_chatty = self.channel.now + COLD_START, True
        self.blocked, self.fed, self.spoken = 0, self.channel.now, self.channel.now // 1000
        self.lead = -self.channel.now - (0 if self.boots > 1 else 600_000)  # its ticks soon wrap
        self.joined_at, self.is_stuck, self.is_hung, self.socket = math.inf, False, False, None
        self.modules = self._hardware()
        self.tracker = self._import("edge.loop", fromlist=[""]).MainLoop()
        self.channel.after(0, partial(self._pass, self.boots))
        self.channel.after(self.timer[0], partial(self._tick, self.boots))

    def hear(self, reply):
        if self.socket:
            self.socket.waiting.append(reply)
        elif 0 in self.uarts and not self.pins[2].level:
            self.uarts[0].waiting += slip.encode(reply)

    def _pass(self, boot):
        if boot == self.boots and not self.is_hung and "power off" not in self.world.faults:
            self._speak()
            wait = self.tracker.poll()
            self.channel.after(max(wait, 1) + self.blocked, partial(self._pass, boot))
            self.blocked = 0

    def _tick(self, boot):
        if boot == self.boots and "power off" not in self.world.faults:
            self.timer[1](None)
            if self.channel.now - self.fed > self.timeout:
                return self.boot(lost_power=False)
            self.channel.after(self.timer[0], partial(self._tick, boot))

    def _speak(self):
        """The receiver, which walks north at 1.1 m/s and starts again each hour."""
        second, faults, uart = (self.channel.now - 100) // 1000, self.world.faults, self.uarts[1]
        if second <= self.spoken or "receiver unplugged" in faults:
            return
        self.spoken = second
        said = sentences(second * 1000, ORIGIN[0] + second % 3600 / 1e5, ORIGIN[1], self.is_chatty)
        if self.channel.now < self.locked_at:
            said = sentence("GPRMC,,V,,,,,,,,,,N")
        elif "dead reckoning" in faults:
            time = said.split(b",")[1].decode()
            said = sentence(f"GPGGA,{time},1000.000,N,01000.000,E,6,00,99.9,,M,,M,,")
        uart.waiting += said if uart.baudrate == self.baud else b"\xfe\x00\x86" * 30

    def _import(self, name, _globals=None, _locals=None, fromlist=(), _level=0):
        if name == "teamcue_module":
            return self.module
        if name not in self.modules and name.startswith("edge"):
            module = self.modules[name] = ModuleType(name)
            module.__builtins__ = vars(builtins) | {"__import__": self._import, "open": self._open}
            exec(_compiled(name), vars(module))
        module = self.modules.get(name) or __import__(name, fromlist=fromlist)
        for part in fromlist if name == "edge" else ():
            if not hasattr(module, part):
                setattr(module, part, self._import(f"edge.{part}"))
        return module

    def _open(self, name, mode="r"):
        if mode == "r" and name not in self.flash:
            raise OSError(2)
        self.flash[name] = self.flash[name] if mode == "r" else ""
        file = io.StringIO(self.flash[name])
        file.write = lambda text: self.flash.update({name: text})
        return file

    def _hardware(self):
        channel, self.uarts = self.channel, {}

        def pin(name, _mode=0, _pull=0, value=1):
            made = self.pins[name] = SimpleNamespace(level=value, pulses=0)

            def level(new=None):
                made.pulses += bool(new and not made.level)
                made.level = made.level if new is None else new
                return made.level

            made.value = level
            return made

        def uart(number, baudrate, **_):
            made = self.uarts[number] = SimpleNamespace(baudrate=baudrate, waiting=b"")

            def read(_):
                data, made.waiting = made.waiting, b""
                return data

            def write(data):
                if number == 0 and not self.pins[2].level:
                    self.world.send(self, slip.Deframer().feed(data)[0])
                self.is_chatty &= not (number == 1 and baudrate == self.baud and b"PUBX" in data)

            made.any, made.read, made.write = lambda: len(made.waiting), read, write
            return made

        def watchdog(timeout):
            self.timeout = timeout
            return SimpleNamespace(feed=lambda: setattr(self, "fed", channel.now))

        def timer(_):
            return SimpleNamespace(init=lambda **o: setattr(self, "timer", (*o.values(),)))

        pin.IN = pin.OUT = pin.PULL_UP = 0
        adc = SimpleNamespace(read_u16=lambda: -(-self.millivolts * 65536 // 6600))
        machine = {"Pin": pin, "UART": uart, "WDT": watchdog, "Timer": timer, "ADC": lambda _: adc}
        files = {"listdir": lambda: list(self.flash), "remove": self.flash.pop}
        modules = {
            "machine": machine,
            "time": {"ticks_ms": lambda: (channel.now + self.blocked + self.lead) % 2**30},
            "os": {"urandom": channel.random.randbytes, **files},
            "sys": {"platform": "rp2"},
            **self._network(),
        }
        return {name: SimpleNamespace(**parts) for name, parts in modules.items()}

    def _network(self):
        def active(on):
            self.is_stuck, self.joined_at = self.is_stuck and on, math.inf

        def connect(*_):
            if "no signal" not in self.world.faults:
                self.joined_at = self.channel.now + JOINING

        def look_up(*_):
            self.look_ups += 1
            if "no name server" in self.world.faults:
                self.blocked += LOOK_UP
                raise OSError(-2)
            return [["address"]]

        def socket(*_):
            made = self.socket = SimpleNamespace(waiting=[], setblocking=bool, close=bool)

            def recv(_):
                if not made.waiting:
                    raise OSError(11)
                return made.waiting[0] and made.waiting.pop(0)  # an ESP32 is stuck on an empty one

            made.recv = recv
            made.sendto = lambda data, _: self.is_stuck or self.world.send(self, data)
            return made

        station = SimpleNamespace(active=active, connect=connect)
        station.isconnected = lambda: self.channel.now >= self.joined_at
        return {
            "network": {"WLAN": lambda _: station, "STA_IF": 0},
            "socket": {"socket": socket, "getaddrinfo": look_up, "AF_INET": 0, "SOCK_DGRAM": 0},
        }


class World:
    """Trackers on one link, and the host's end of the wire."""

    def __init__(self, link, boards=1, code=None, **options):
        sensing = Sensing(0.1, 1000, 750, 8000, 3500, 400, 2000)
        tracker = find_board("pico-w").on(link)
        configuration = Configuration(tracker, sensing, ORIGIN, wifi=("van", "secret"), **options)
        self.channel = Channel(tracker.link, Conditions())
        self.channel.now, self.faults, self.feedback = START, set(), wire.Feedback(3, "travel")
        self.airtime, self.stored, self.entries, self.health = wire.Airtime(), {}, [], {}
        self.latest, self.furthest = [0] * boards, 0
        self.seals = [Seal(number, KEY) for number in range(boards)]
        self.boards = [Board(self, number, configuration, code) for number in range(boards)]

    def wait(self, time):
        self.channel.pass_time(self.channel.now + time)

    def send(self, board, datagram):
        if "no signal" not in self.faults:
            self.channel.carry(board.number, len(datagram), partial(self._receive, board, datagram))

    def _receive(self, board, datagram):
        if "host down" in self.faults:
            return
        claim, now, number = header(datagram), self.channel.now, board.number
        boot = self.stored.get(claim[1:3])
        boot = boot and wire.Boot(*msgpack.unpackb(boot))
        got = wire.receive(datagram, claim, self.seals[number], boot, now, False, self.feedback)
        self.stored[claim[1:3]] = got.boot and msgpack.packb(got.boot)
        self.health[number] = got.health or self.health.get(number)
        self.entries += [entry for entry in got.entries if entry[1] != "heartbeat"]
        for time, x, y, *_ in got.frames:
            self.latest[number] = max(self.latest[number], time)
            expected = time // 1000 % 3600 * 11.116
            self.furthest = max(self.furthest, math.hypot(x, y - expected) / 10)
        if self.airtime.allows({"radio": self.channel.link.radio}, got, now):
            self.channel.carry(HOST, len(got.reply), partial(board.hear, got.reply))

    def suffer(self, fault):
        """Gives the seconds from its end until every board has a fresh position at the host, and
        has heard so."""
        self.faults.add(fault)
        self.stored = {} if fault == "host loses its state" else self.stored
        for board in self.boards:
            board.is_stuck |= fault == "stuck driver"
            board.is_hung |= fault == "hang"
            if fault == "no signal":
                board.joined_at = math.inf
            elif fault == "empty datagram":
                board.hear(b"")
            elif fault == "other baud rate":
                board.baud = 57600 if board.baud == 9600 else 9600
            elif fault == "no name server":
                board.boot()
            for after in range(0, FAULTS[fault] + 1, 7500) if fault == "brown-outs" else ():
                self.channel.after(after, board.boot)
        self.wait(FAULTS[fault])
        self.faults.remove(fault)
        for board in self.boards if fault == "power off" else ():
            board.boot()
        end = self.channel.now
        self.wait(3000)  # for what was on its way
        while self.channel.now < end + 1_000_000 and not self._is_back(end + 2000):
            self.wait(1000)
        return (self.channel.now - end) // 1000

    def _is_back(self, since):
        has_heard = all(board.tracker.uplink.own.misses <= 1 for board in self.boards)
        return has_heard and min(self.latest) >= since


def endure(world, rounds, calm):
    """Each fault in each round, in a random order. Gives the longest recovery from each."""
    chance, longest = random.Random(0), dict.fromkeys(FAULTS, 0)
    for _ in range(rounds):
        for fault in chance.sample(list(FAULTS), len(FAULTS)):
            world.wait(calm + chance.randrange(60_000))
            longest[fault] = max(longest[fault], world.suffer(fault))
    return longest
