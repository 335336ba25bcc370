"""The files that make a board a device. The simulator runs the same ones that are deployed."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge import firmware, nmea
from edge.reporter import Reporting
from firmware_sim.boards import Board, Uart
from firmware_sim.toolchain import compile_module, edge_package
from host import frames
from host.cues.sensing import Sensing
from host.errors import InputError
from host.formats.projection import Origin, to_degrees

MAX_EVERY = 3600
SHARED_EVERY = 60  # seconds between frames on a shared channel, unless set
MAX_HEARTBEAT = 60.0
MAX_TOLERANCE = 20_000  # units, so that its square stays a small integer
MAIN = b"""# Written by teamcue deploy, which replaces this file unless it has been edited.
import sys
import time

import machine

try:
    from edge import firmware

    firmware.run()
except Exception as error:
    sys.print_exception(error)
    time.sleep(10)
    machine.reset()
"""
_BEHAVIOUR_MODULES = ("edge/bank.mpy", "edge/regions.mpy")
_FITTED_RADIUS = 30_000  # metres
_MAX_PROJECTION_ERROR = 0.5


@dataclass(frozen=True)
class Configuration:
    """All that the devices of a site have in common."""

    board: Board
    sensing: Sensing
    origin: Origin | None  # None for a library, which has neither a receiver nor a main.py
    tolerance: float = 0.0  # metres
    heartbeat: float = 10.0  # seconds
    every: float | None = None  # seconds between frames; unset, what suits the link
    outbox: int = 96
    address: tuple[str, int] = ("127.0.0.1", 0)
    wifi: tuple[str, str] | None = None
    behaviours: dict[str, Any] | None = None
    module: Path | None = None
    has_battery: bool = False

    @property
    def fix_interval(self) -> int:
        """The milliseconds between fixes that the board is made for."""
        return 1000 if self.origin else min(self.sensing.tick, 1000)

    @property
    def every_ms(self) -> int:
        slot = self.board.link.slot_ms
        if self.every is None:
            return slot and max(SHARED_EVERY * 1000, slot)
        if not 0 <= self.every <= MAX_EVERY:
            raise InputError(f"the time between frames must be 0 to {MAX_EVERY:,} s")
        return max(round(self.every * 1000), slot)

    def crowding(self, turns: int) -> str | None:
        """What is wrong, if so many turns do not fit in the interval."""
        link = self.board.link
        if turns * link.slot_ms <= self.every_ms:
            return None
        return (
            f"{turns} turns of {link.slot_ms / 1000:g} s on {link.name} need a frame every "
            f"{math.ceil(turns * link.slot_ms / 1000)} s or more, not {self.every_ms / 1000:g} s"
        )

    def reporting(self) -> dict[str, int]:
        """The arguments of `edge.reporter.Reporting`."""
        sensing, link = self.sensing, self.board.link
        tolerance = self.tolerance / sensing.unit
        if not 0 <= tolerance <= MAX_TOLERANCE:
            raise InputError(f"the tolerance must be 0 to {MAX_TOLERANCE * sensing.unit:g} m")
        if not 0 < self.heartbeat <= MAX_HEARTBEAT:
            raise InputError(f"the heartbeat must be above 0 and at most {MAX_HEARTBEAT:g} s")
        cues = {name: getattr(sensing, name) for name in ("span", "window", "gap", "top_speed")}
        return {
            **frames.tracker_cues(sensing.unit),
            **({} if self.origin else cues),
            "every": self.every_ms,
            "tolerance": round(tolerance),
            "heartbeat": round(self.heartbeat * 1000),
            "outbox": self.outbox,
            "payload": link.payload,
            "retry": link.retry_ms,
        }

    def settings(self) -> Reporting:
        return Reporting(**self.reporting())

    def files(self, keys: Mapping[str, tuple[int, bytes, int]]) -> dict[str, bytes]:
        """By path. `keys` has a number, key and turn for each object, and under "" its own."""
        board = self.board
        settings: dict[str, Any] = {
            "format": firmware.FORMAT,
            "unit": self.sensing.unit,
            "reporting": self.reporting(),
            "keys": {name: (number, list(key), turn) for name, (number, key, turn) in keys.items()},
            "module": bool(self.module),
            "behaviours": bool(self.behaviours),
            "pins": {},  # a robot's are its own
        }
        if board.link.name == "wifi":
            settings["udp"] = {"host": self.address[0], "port": self.address[1], "wifi": self.wifi}
        else:
            settings["modem"] = _options(board.modem)
        if board.link.radio:
            settings |= {"radio": board.link.radio, "slot": board.link.slot_ms}
        if self.origin:
            settings["gps"] = _options(board.gps)
            settings["projection"] = fit_projection(self.origin, self.sensing.unit)
            unwired = set() if self.has_battery else {"battery"}  # it would read noise
            settings["pins"] = board.pins.model_dump(exclude_none=True, exclude=unwired)

        files = dict(edge_package())
        if self.behaviours:
            files[firmware.BEHAVIOURS] = _json(self.behaviours)
        else:
            files = {path: data for path, data in files.items() if path not in _BEHAVIOUR_MODULES}
        if self.module:
            files[f"{firmware.MODULE}.mpy"] = compile_module(self.module)
        files[firmware.SETTINGS] = _json(settings)
        return files | ({"main.py": MAIN} if self.origin else {})


def fit_projection(origin: Origin, unit: float) -> list[float]:
    """The weights with which `edge.gps.project` matches the host's projection around a site."""
    x, y = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1) * _FITTED_RADIUS
    lat, lon = to_degrees(x, y, origin)
    north, east = lat - origin[0], (lon - origin[1] + 180) % 360 - 180
    weights: list[float] = [round(angle * nmea.DEGREE) for angle in origin]
    for metres, powers in (
        (x, [(1, 0), (1, 1), (1, 2), (3, 0)]),
        (y, [(0, 1), (0, 2), (0, 3), (2, 0), (2, 1)]),
    ):
        terms = np.column_stack([east**i * north**j for i, j in powers])
        fitted = np.linalg.lstsq(terms, metres)[0]
        if np.abs(terms @ fitted - metres).max() > _MAX_PROJECTION_ERROR:
            raise InputError(f"latitude {origin[0]:g} is too near a pole for a board's projection")
        for weight, (i, j) in zip(fitted.tolist(), powers, strict=True):
            weights.append(weight / unit / nmea.DEGREE ** (i + j))
    return weights


def _options(uart: Uart | None) -> dict[str, Any]:
    return (uart or Uart(id=0)).model_dump(exclude_none=True)


def _json(value: object) -> bytes:
    # MicroPython's reader does not join the two escapes of a character such as an emoji.
    return json.dumps(value, ensure_ascii=False).encode()
