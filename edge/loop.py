"""The main loop of a GPS tracker: its receiver, watchdog, button, light, buzzer and battery."""

import os
import sys

import machine

from edge import TYPE_CHECKING, const, firmware
from edge.gps import Gps
from edge.reporter import RECALLED, SEPARATED
from edge.uplink import Uplink

if TYPE_CHECKING:
    from typing import Any

# Between looks at the pins and the receiver. It does not divide a second, so that some fixes are
# read without delay, and those set the clock.
_BEAT = const(410)
_FEED_EVERY = const(2000)
_MOST_FEEDS = const(10)  # of the watchdog while the loop is held up, as by a name look-up
_HOLD = const(3)  # beats for which the button must be held

# A round is 12 beats. These give a pin's value in each, from the lowest bit.
_ROUND = const(12)
_RUNNING = const(0b1)
_HAS_FIX = const(0b100)
_HAS_LINK = const(0b1110000)
_CALLING = const(0b010101010101)
_HEARD = const(0b1111)
_ALONE = const(0b101)
_COME_BACK = const(0b10101)

# What the receiver did in the last round.
_SILENT = const(0)
_GARBLED = const(1)
_SEARCHING = const(2)
_FIXED = const(3)
_BAUD_RATES = 9600, 38400, 115200, 4800, 57600, 19200
_ROUNDS_BETWEEN_COMMANDS = const(100)  # a receiver that loses its power forgets them
# RMC for each fix and GGA for every fifth, as u-blox and MediaTek want it. Each ignores the other.
_SAY_LESS = (
    b"$PUBX,40,GSV,0,0,0,0,0,0*59\r\n$PUBX,40,GSA,0,0,0,0,0,0*4E\r\n"
    b"$PUBX,40,GLL,0,0,0,0,0,0*5C\r\n$PUBX,40,VTG,0,0,0,0,0,0*5E\r\n"
    b"$PUBX,40,GGA,0,5,5,5,5,0*5A\r\n$PMTK314,0,1,0,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0*2C\r\n"
)


class MainLoop:
    def __init__(self) -> None:
        settings = firmware.load_settings()
        pins, self._port = settings["pins"], settings["gps"]
        self.uplink: Uplink = firmware.build(Uplink, settings, None, True)
        self.gps = Gps(self.uplink.own, settings["projection"], settings["unit"])
        self.uart = firmware.open_uart(self._port)
        self._light = firmware.output_pin(pins.get("led"))
        self._buzzer = firmware.output_pin(pins.get("buzzer"))
        self._button: Any = None
        self._battery: Any = None
        if "button" in pins:
            self._button = machine.Pin(pins["button"], machine.Pin.IN, machine.Pin.PULL_UP)
        if "battery" in pins:
            from edge.battery import Cell

            self._battery = Cell(pins["battery"])
        self._is_heard = False
        self._presses = self._flashes = self._beeps = self._idle = self._garbled = self._told = 0
        self._beats, self._until_beat = _ROUND, 0
        self._is_calling = firmware.SOS in os.listdir()
        if self._is_calling:
            self.uplink.own.raise_sos()
        self.stalled = 0
        self._watchdog = machine.WDT(timeout=8000 if sys.platform == "rp2" else 30000)
        self._timer = machine.Timer(0 if sys.platform == "esp32" else -1)
        self._timer.init(period=_FEED_EVERY, callback=self._feed_watchdog)

    def poll(self) -> int:
        """One pass of the loop. Gives the milliseconds to sleep."""
        idle, until_beat = self._idle, self._until_beat
        waiting = self.uart.any()
        if waiting:
            self._is_heard, idle = True, 0
            self.gps.feed(self.uart.read(waiting))
        if not until_beat:
            until_beat = _BEAT
            self._presses = self._presses + 1 if self._button and not self._button.value() else 0
            if self._presses == _HOLD:
                self.uplink.own.raise_sos()
                self._is_calling, self._flashes, idle = True, _CALLING << 1, 0
                open(firmware.SOS, "w").close()
            self._beats -= 1
            if not self._beats:
                self._start_round()
            if self._flashes:
                self._flashes = _signal(self._light, self._flashes)
            if self._beeps:
                self._beeps = _signal(self._buzzer, self._beeps)
        idle = idle or self.uplink.poll()
        wait = idle if idle < until_beat else until_beat
        self._idle, self._until_beat = idle - wait, until_beat - wait
        return wait

    def _feed_watchdog(self, _: object) -> None:
        self.stalled += 1
        if self.stalled <= _MOST_FEEDS:
            self._watchdog.feed()

    def _start_round(self) -> None:
        uplink, health, parser = self.uplink, self.uplink.own.health, self.gps.parser
        self._beats, self.stalled, state = _ROUND, 0, self._check_receiver()
        if state != health[2]:
            uplink.own.restate()
        health[1], health[2], health[3] = (
            min(parser.satellites, 99),
            state,
            min(parser.errors, 65535),
        )
        if self._battery:
            health[0] = self._battery.percent()

        flashes, beeps = _RUNNING | _HAS_FIX * (state == _FIXED), 0
        if uplink.linked:
            flashes |= _HAS_LINK
            flags = uplink.own.reply[5]
            beeps = _COME_BACK if flags & RECALLED else _ALONE if flags & SEPARATED else 0
        if uplink.own.sos >= 0:
            flashes = _CALLING
        elif self._is_calling:
            self._is_calling, beeps = False, _HEARD
            os.remove(firmware.SOS)
        self._flashes, self._beeps = flashes << 1, beeps << 1

    def _check_receiver(self) -> int:
        """Look for its baud rate, or tell it to say only what is read. Gives its state."""
        gps, parser, state = self.gps, self.gps.parser, _SILENT
        self._told -= self._told > 0
        if parser.sentences:
            state, self._garbled = _FIXED if gps.fixes else _SEARCHING, 0
            if parser.unwanted and not self._told:
                self._told = _ROUNDS_BETWEEN_COMMANDS
                self.uart.write(_SAY_LESS)
        elif self._is_heard:
            state, self._port["baudrate"] = _GARBLED, _BAUD_RATES[self._garbled % 6]
            self.uart = firmware.open_uart(self._port)
            self._garbled += 1
        parser.sentences = parser.unwanted = gps.fixes = 0
        self._is_heard = False
        return state


def _signal(pin: "Any", pattern: int) -> int:
    """Move a pattern on by one bit, and put its lowest on the pin."""
    pattern >>= 1
    if pin:
        pin.value(pattern & 1)
    return pattern
