"""The files that make a board a device. The simulator runs the same ones that are deployed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge import firmware, gps, nmea
from edge.reporter import Settings
from firmware_sim.boards import Board, Uart
from firmware_sim.toolchain import edge_package
from host.cues.sensing import Sensing
from host.errors import InputError
from host.formats.projection import Origin, to_degrees

BEHAVIOURS = "behaviours.json"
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
    outbox: int = 96
    address: tuple[str, int] = ("127.0.0.1", 0)
    wifi: tuple[str, str] | None = None
    behaviours: dict[str, Any] | None = None

    def reporting(self) -> dict[str, int]:
        """The arguments of `edge.reporter.Settings`."""
        sensing, link = self.sensing, self.board.link
        tolerance = self.tolerance / sensing.unit
        if not 0 <= tolerance <= MAX_TOLERANCE:
            raise InputError(f"the tolerance must be 0 to {MAX_TOLERANCE * sensing.unit:g} m")
        if not 0 < self.heartbeat <= MAX_HEARTBEAT:
            raise InputError(f"the heartbeat must be above 0 and at most {MAX_HEARTBEAT:g} s")
        return {
            "span": sensing.span,
            "window": sensing.window,
            "gap": sensing.gap,
            "top_speed": sensing.top_speed,
            "tolerance": round(tolerance),
            "heartbeat": round(self.heartbeat * 1000),
            "outbox": self.outbox,
            "payload": link.payload,
            "retry": link.retry_ms,
            "interval": link.interval_ms,
        }

    def settings(self) -> Settings:
        return Settings(**self.reporting())

    def files(self, keys: Mapping[str, tuple[int, bytes]]) -> dict[str, bytes]:
        """By path. `keys` has a device number and key for each object, and under "" its own."""
        settings: dict[str, Any] = {
            "format": firmware.FORMAT,
            "unit": self.sensing.unit,
            "reporting": self.reporting(),
            "keys": {name: (number, list(key)) for name, (number, key) in keys.items()},
        }
        if self.board.link.name == "wifi":
            settings["udp"] = {"host": self.address[0], "port": self.address[1], "wifi": self.wifi}
        else:
            settings["modem"] = _options(self.board.modem)
        if self.origin:
            settings["gps"] = _options(self.board.gps)
            settings["projection"] = fit_projection(self.origin, self.sensing.unit)

        files = dict(edge_package())
        if self.behaviours:
            files[BEHAVIOURS] = _json(self.behaviours)
        else:
            files = {path: data for path, data in files.items() if path not in _BEHAVIOUR_MODULES}
        files[firmware.SETTINGS] = _json(settings)
        return files | ({"main.py": MAIN} if self.origin else {})


def fit_projection(origin: Origin, unit: float) -> list[int]:
    """The weights with which `edge.gps.project` matches the host's projection around a site."""
    x, y = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1) * _FITTED_RADIUS
    lat, lon = to_degrees(x, y, origin)
    north, east = lat - origin[0], (lon - origin[1] + 180) % 360 - 180
    weights = [round(angle * nmea.DEGREE) for angle in origin]
    for metres, powers in (
        (x, [(1, 0), (1, 1), (1, 2), (3, 0)]),
        (y, [(0, 1), (0, 2), (0, 3), (2, 0), (2, 1)]),
    ):
        terms = np.column_stack([east**i * north**j for i, j in powers])
        fitted = np.linalg.lstsq(terms, metres)[0]
        if np.abs(terms @ fitted - metres).max() > _MAX_PROJECTION_ERROR:
            raise InputError(f"latitude {origin[0]:g} is too near a pole for a board's projection")
        for weight, (i, j) in zip(fitted.tolist(), powers, strict=True):
            weights.append(round(weight / unit * 2**gps.SHIFT / nmea.DEGREE ** (i + j)))
    return weights


def _options(uart: Uart | None) -> dict[str, Any]:
    return (uart or Uart(id=0)).model_dump(exclude_none=True)


def _json(value: object) -> bytes:
    # MicroPython's reader does not join the two escapes of a character such as an emoji.
    return json.dumps(value, ensure_ascii=False).encode()
