"""A deployed board: its settings made into a device, and the loop from its receiver to its link."""

import json
import os
import time

from edge import TYPE_CHECKING, const
from edge.device import Device
from edge.reporter import Reporter, Settings
from edge.seal import Seal

if TYPE_CHECKING:
    from typing import Any

    from edge.device import Link
    from edge.gps import Gps

FORMAT = const(1)
SETTINGS = "teamcue.json"
_BOOTS = "teamcue.boot"


def connect(link: "Link | None" = None) -> Device:
    """The device that was deployed, on the link of its settings or on one of your own."""
    settings = _load()
    if link is None and "modem" in settings:
        from edge.slip import Serial

        link = Serial(_uart(settings["modem"]))
    elif link is None:
        from edge.udp import Udp

        link = Udp(**settings["udp"])
    boot = _next_boot()
    reporting = Settings(**settings["reporting"])
    reporters = {
        name: Reporter(Seal(number, bytes(key)), boot, reporting)
        for name, (number, key) in settings["keys"].items()
    }
    return Device(link, reporters, settings["unit"])


def receiver(device: Device) -> "tuple[Any, Gps]":
    """The UART of the deployed GPS receiver, and what turns its bytes into the device's fixes."""
    from edge.gps import Gps

    settings = _load()
    return _uart(settings["gps"]), Gps(device.reporters[""], settings["projection"])


def run() -> None:
    device = connect()
    uart, gps = receiver(device)
    while True:
        if uart.any():
            gps.feed(uart.read(uart.any()))
        device.poll()
        time.sleep(0.02)


def _load() -> "Any":
    with open(SETTINGS) as file:
        settings = json.load(file)
    if settings["format"] != FORMAT:
        raise ValueError("the settings are of another version: deploy again")
    return settings


def _uart(options: "dict[str, Any]") -> "Any":
    import machine

    for pin in ("tx", "rx"):
        if pin in options:
            options[pin] = machine.Pin(options[pin])
    return machine.UART(options.pop("id"), **options)


def _next_boot() -> int:
    """A number that this board has not used, saved before its first use.

    It rises by random steps from a random start, so that a wiped or copied flash, or a write
    lost with the power, is most unlikely to repeat one.
    """
    try:
        with open(_BOOTS) as file:
            boot = int(file.read()) + 1 + int.from_bytes(os.urandom(2), "big")
    except (OSError, ValueError):
        boot = int.from_bytes(os.urandom(4), "big")
    boot %= 1 << 32
    with open(_BOOTS, "w") as file:
        file.write(str(boot))
    return boot
