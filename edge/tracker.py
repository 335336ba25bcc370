"""The main loop of a GPS tracker: its receiver, watchdog, button, light, buzzer and battery."""

import os
import time

import machine

from edge import TYPE_CHECKING, clock, const, firmware
from edge.gps import Gps
from edge.receiver import FIXED, Receiver

if TYPE_CHECKING:
    from typing import Any

_MASK = const(0x3FFFFFFF)
# Between passes of the loop. It does not divide a second, so some fixes are read without delay.
_PASS = const(230)
_WATCHDOG = const(8000)  # about the longest that an RP2040 allows
_HOLD = const(400)  # for which the button must be held
_SOS = "teamcue.sos"  # a file that is there until the host has an SOS, so a reset cannot lose one

# A round is 16 passes. These give a pin's value in each, from the lowest bit.
_ROUND = const(16)
_RUNNING = const(0b1)
_HAS_FIX = const(0b100)
_HAS_LINK = const(0b1110000)
_CALLING = const(0b0101010101010101)
_HEARD = const(0b1111)
_SEPARATED = const(0b101)
_RECALLED = const(0b10101)

# Millivolts of a lithium-ion cell under a light load, at 0%, 10% and so on: a rule of thumb.
_DISCHARGE = 3300, 3600, 3700, 3750, 3790, 3830, 3870, 3920, 3970, 4060, 4170


class Tracker:
    def __init__(self) -> None:
        settings = firmware.load_settings()
        pins = settings["pins"]
        self.device = firmware.connect(behaviours=True)
        gps = Gps(self.device.own, settings["projection"], settings["unit"])
        self.receiver = Receiver(settings["gps"], gps)
        self._light = firmware.output_pin(pins.get("led"))
        self._buzzer = firmware.output_pin(pins.get("buzzer"))
        self._button: Any = None
        self._battery: Any = None
        if "button" in pins:
            self._button = machine.Pin(pins["button"], machine.Pin.IN, machine.Pin.PULL_UP)
        if "battery" in pins:
            self._battery = machine.ADC(machine.Pin(pins["battery"]))
            if hasattr(self._battery, "atten"):  # an ESP32 would otherwise read only to 1 V
                self._battery.atten(machine.ADC.ATTN_11DB)
        self._millivolts = 0
        self._pressed_at = -1
        self._is_held = self._is_calling = False
        self._pass = self._flashes = self._beeps = 0
        if _SOS in os.listdir():
            self._call()
        self.watchdog = machine.WDT(timeout=_WATCHDOG)

    def poll(self) -> int:
        """One pass of the loop. Gives the milliseconds to sleep."""
        self.watchdog.feed()
        self.receiver.read()
        if self._button and not self._button.value():
            self._press()
        elif self._pressed_at >= 0:
            self._pressed_at, self._is_held = -1, False
        self._pass -= 1
        if self._pass < 0:
            self._start_round()
        if self._flashes:
            self._flashes = _signal(self._light, self._flashes)
        if self._beeps:
            self._beeps = _signal(self._buzzer, self._beeps)
        wait = self.device.poll()
        return wait if wait < _PASS else _PASS

    def _press(self) -> None:
        now = clock.now()
        if self._pressed_at < 0:
            self._pressed_at = now
        elif not self._is_held and (now - self._pressed_at) & _MASK >= _HOLD:
            self._is_held = True
            self._call()
            open(_SOS, "w").close()

    def _call(self) -> None:
        self.device.sos()
        self._is_calling, self._pass = True, 0

    def _start_round(self) -> None:
        device, receiver = self.device, self.receiver
        self._pass = _ROUND - 1
        receiver.check()
        health, parser = device.own.health, receiver.gps.parser
        if receiver.state != health[2]:
            device.own.restate()
        health[1], health[2], health[3] = parser.satellites, receiver.state, parser.errors
        if self._battery:
            health[0] = self._charge()

        flashes, beeps = _RUNNING | _HAS_FIX * (receiver.state == FIXED), 0
        if device.linked:
            flashes |= _HAS_LINK
            beeps = _RECALLED if device.recalled else _SEPARATED * device.separated
        if device.own.sos >= 0:
            flashes = _CALLING
        elif self._is_calling:
            self._is_calling, beeps = False, _HEARD
            os.remove(_SOS)
        self._flashes, self._beeps = flashes << 1, beeps << 1

    def _charge(self) -> int:
        """In per cent, from a cell's voltage halved by two resistors, and smoothed over dips."""
        adc = self._battery
        reading = adc.read_uv() // 500 if hasattr(adc, "read_uv") else adc.read_u16() * 6600 >> 16
        self._millivolts = level = (3 * (self._millivolts or reading) + reading) >> 2
        for step in range(10):
            low, high = _DISCHARGE[step], _DISCHARGE[step + 1]
            if level < high:
                return int(max(10 * step + 10 * (level - low) // (high - low), 0))
        return 100


def _signal(pin: "Any", pattern: int) -> int:
    """Move a pattern on by one bit. Its lowest is the pin's present value."""
    if pin and (pattern ^ pattern >> 1) & 1:
        pin.value(pattern >> 1 & 1)
    return pattern >> 1


def run() -> None:
    tracker, sleep = Tracker(), getattr(time, "sleep_ms")  # noqa: B009
    try:
        while True:
            sleep(tracker.poll())
    except KeyboardInterrupt:
        # A watchdog cannot be stopped, and must not reset the board while it is being deployed.
        try:
            timer = machine.Timer(-1)
        except ValueError:
            timer = machine.Timer(0)
        timer.init(period=1000, callback=lambda _: tracker.watchdog.feed())
        globals()["_timer"] = timer  # out of the collector's reach
        raise
