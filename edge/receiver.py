"""Looks after a GPS receiver on a UART: finds its baud rate, and has it say only what is read."""

from edge import TYPE_CHECKING, const
from edge.firmware import open_uart

if TYPE_CHECKING:
    from typing import Any

    from edge.gps import Gps

# What it did between the last two checks.
SILENT = const(0)
GARBLED = const(1)
SEARCHING = const(2)
FIXED = const(3)

_BAUD_RATES = 9600, 38400, 115200, 4800, 57600, 19200
_CHECKS_BETWEEN_COMMANDS = const(100)  # a receiver that loses its power forgets them
# For u-blox and for MediaTek. Each ignores the other's.
_ONLY_RMC_AND_GGA = (
    b"$PUBX,40,GSV,0,0,0,0,0,0*59\r\n$PUBX,40,GSA,0,0,0,0,0,0*4E\r\n"
    b"$PUBX,40,GLL,0,0,0,0,0,0*5C\r\n$PUBX,40,VTG,0,0,0,0,0,0*5E\r\n"
    b"$PMTK314,0,1,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0*28\r\n"
)


class Receiver:
    def __init__(self, options: "dict[str, Any]", gps: "Gps") -> None:
        self.gps = gps
        self.state = -1
        self._options = options
        self._uart = open_uart(options)
        self._is_heard = False
        self._checks = self._garbled = self._next_command = 0

    def read(self) -> None:
        waiting = self._uart.any()
        if waiting:
            self._is_heard = True
            self.gps.feed(self._uart.read(waiting))

    def check(self) -> None:
        """Call it every few seconds. It starts the parser's and the receiver's counts again."""
        gps, parser = self.gps, self.gps.parser
        self._checks += 1
        if parser.sentences:
            self.state, self._garbled = FIXED if gps.fixes else SEARCHING, 0
            if parser.unwanted and self._checks >= self._next_command:
                self._next_command = self._checks + _CHECKS_BETWEEN_COMMANDS
                self._uart.write(_ONLY_RMC_AND_GGA)
        elif self._is_heard:
            self.state = GARBLED
            self._options["baudrate"] = _BAUD_RATES[self._garbled % len(_BAUD_RATES)]
            self._uart = open_uart(self._options)
            self._garbled += 1
        elif self._checks > 1:
            self.state = SILENT
        parser.sentences = parser.unwanted = gps.fixes = 0
        self._is_heard = False
