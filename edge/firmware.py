"""A deployed board's settings, made into a device or a tracker."""

import json
import os
import time

from edge import TYPE_CHECKING, const
from edge.reporter import Reporter, Reporting
from edge.seal import Seal

if TYPE_CHECKING:
    from typing import Any

    from edge.device import Device
    from edge.uplink import Radio

FORMAT = const(2)
SETTINGS = "teamcue.json"
BEHAVIOURS = "behaviours.json"
MODULE = "teamcue_module"
SOS = "teamcue.sos"  # a file that is there until the host has one, so a reset cannot lose it
_BOOTS = "teamcue.boot"


def connect(link: "Radio | None" = None, behaviours: bool = False) -> "Device":
    """The device that was deployed, on the link of its settings or on one of your own.

    It runs the deployed module at each fix, and with `behaviours` the deployed bank.
    """
    from edge.device import Device

    return build(Device, load_settings(), link, behaviours)  # type: ignore[no-any-return]


def run() -> None:
    """The main program of a GPS tracker."""
    from edge.loop import MainLoop

    tracker, sleep = MainLoop(), getattr(time, "sleep_ms")  # noqa: B009
    try:
        while True:
            sleep(tracker.poll())
    except KeyboardInterrupt:
        # A watchdog cannot be stopped, and must not reset the board while it is being deployed.
        tracker.stalled = -1000000
        raise


def build(kind: "Any", settings: "Any", link: "Radio | None", behaviours: bool) -> "Any":
    """An uplink of that class."""
    if link is None and "modem" in settings:
        from edge.slip import Serial

        link = Serial(open_uart(settings["modem"]), output_pin(settings["pins"].get("modem_sleep")))
    elif link is None:
        from edge.udp import Udp

        link = Udp(**settings["udp"])
    boot, resets = _next_boot()
    reporting = Reporting(**settings["reporting"])
    reporters, turns = {}, None
    if "radio" in settings:
        from edge.airtime import Budget, Turns

        budget = Budget(*settings["radio"])
    for name, (number, key, turn) in settings["keys"].items():
        if "radio" in settings:
            turns = Turns(budget, settings["slot"], turn, boot + number)
        reporters[name] = Reporter(Seal(number, bytes(key)), boot, reporting, turns=turns)
    device = kind(link, reporters, settings["unit"])
    device.own.health[-1] = min(resets, 65535)
    behaviours = behaviours and settings["behaviours"]
    if settings["module"] or behaviours:
        from edge.extras import Extras

        device.own.extras = Extras(device, settings["module"], behaviours)
    return device


def load_settings() -> "Any":
    with open(SETTINGS) as file:
        settings = json.load(file)
    if settings["format"] != FORMAT:
        raise ValueError("the settings are of another version: deploy again")
    return settings


def open_uart(options: "dict[str, Any]") -> "Any":
    import machine

    given = {name: machine.Pin(v) if name in ("tx", "rx") else v for name, v in options.items()}
    return machine.UART(given.pop("id"), **given)


def output_pin(name: "int | str | None") -> "Any":
    if name is None:
        return None
    import machine

    return machine.Pin(name, machine.Pin.OUT, value=0)


def _next_boot() -> "tuple[int, int]":
    """A number that this board has not used, saved before its first use, and its resets so far.

    It rises by random steps from a random start, so that a wiped or copied flash, or a write
    lost with the power, is most unlikely to repeat one.
    """
    try:
        with open(_BOOTS) as file:
            boot, resets = map(int, file.read().split())
        boot, resets = boot + 1 + int.from_bytes(os.urandom(2), "big"), resets + 1
    except (OSError, ValueError):
        boot, resets = int.from_bytes(os.urandom(4), "big"), 0
    boot %= 1 << 32
    with open(_BOOTS, "w") as file:
        file.write(f"{boot} {resets}")
    return boot, resets
