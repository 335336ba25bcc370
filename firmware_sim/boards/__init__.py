"""Boards and their links, as TOML files that users can write too. Currents are assumptions."""

import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

from edge.airtime import airtime
from edge.outbox import MAX_FRAME
from edge.seal import ENVELOPE, MAX_DATAGRAM
from host.errors import InputError
from host.formats.settings import read_toml

_FOLDER = Path(__file__).parent
NAMES = sorted(path.stem for path in _FOLDER.glob("*.toml"))
CYCLES_AN_INSTRUCTION = 2  # assumed
_MIN_PAYLOAD = ENVELOPE + MAX_FRAME + 5
_REPLY = 40  # bytes, with an activity's name
HOST_MS = 30  # to store a report and answer it
_GUARD_MS = 200  # by which boards may disagree on the time, as receivers speak sooner or later

Positive = Annotated[float, Field(gt=0)]
Current = Annotated[float, Field(ge=0)]


class Core(NamedTuple):
    """Wasmtime's fuel for one instruction, from counts on emulated cores."""

    usual: float  # of code that allocates or calls much, as all of the firmware does
    lowest: float  # so the most cautious
    highest: float  # of plain integer loops
    ulab: float  # the lowest for arrays of floats
    collection: int  # instructions to collect a full heap


CORES = {
    "m0plus": Core(1.7, 1.49, 4.2, 0.27, 441_000),
    "m4f": Core(2.6, 2.1, 5.9, 2.1, 326_000),
}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Link(_Strict):
    name: str = "radio"  # "wifi" is UDP, and any other is a serial line
    bits_per_second: Annotated[float, Field(ge=100)]
    overhead: Annotated[int, Field(ge=0)] = 2  # bytes on the air beside each datagram
    payload: Annotated[int, Field(ge=_MIN_PAYLOAD, le=MAX_DATAGRAM)] = 250
    duty: Annotated[float, Field(ge=0.001, le=1)] = 1  # the share of time that it may send
    shared: bool = False  # one channel for all, as any link with a duty cycle is taken to be
    baud: Annotated[int, Field(gt=0)] = 9600  # between a shared radio's modems and their ends
    idle_ma: Current = 0
    busy_ma: Current = 0
    sleep_ma: Current | None = None
    linger_ms: Current = 0  # how long it stays busy after each datagram

    def airtime_ms(self, size: float) -> float:
        return airtime(size, self.bits_per_second, self.overhead)

    def uart_ms(self, size: int) -> float:
        """Framed by SLIP, with a start and a stop bit for each byte."""
        return (size + 2) * 10_000 / self.baud

    @property
    def retry_ms(self) -> int:
        return 400 + round(2 * self.airtime_ms(self.payload))

    @property
    def slot_ms(self) -> int:
        """A turn holds the longest report and its reply. 0 if the link is not shared."""
        if not self.shared and self.duty == 1:
            return 0
        report = self.airtime_ms(self.payload) + 2 * self.uart_ms(self.payload)
        reply = HOST_MS + self.uart_ms(_REPLY) + self.airtime_ms(_REPLY)
        # The next board's report is still on its way to its modem when the reply ends.
        return math.ceil((report + reply - self.uart_ms(_REPLY) + _GUARD_MS) / 100) * 100

    @property
    def radio(self) -> tuple[float, int, float] | None:
        """The arguments of `edge.airtime.Budget`, if the link is shared."""
        return (self.bits_per_second, self.overhead, self.duty) if self.slot_ms else None


LINKS = {
    link.name: link
    for link in (
        Link(name="wifi", bits_per_second=1e6, overhead=100, idle_ma=5, busy_ma=70, linger_ms=100),
        Link(name="serial", bits_per_second=7680),  # 9600 baud, less start and stop bits
        # Spreading factor 7 at 125 kHz, in a band that allows a tenth of the time. The preamble,
        # header and rounding take at most as long as 20 bytes, and SLIP adds two.
        Link(
            name="lora",
            bits_per_second=5468,
            overhead=22,
            payload=180,
            duty=0.1,
            idle_ma=12,
            busy_ma=120,
            sleep_ma=0.01,
        ),
    )
}


class Uart(_Strict):
    """The arguments of `machine.UART`."""

    id: int
    baudrate: Annotated[int, Field(gt=0)] = 9600
    tx: int | str | None = None
    rx: int | str | None = None
    rxbuf: Annotated[int, Field(gt=0, le=32766)] | None = None
    txbuf: Annotated[int, Field(gt=0, le=32766)] | None = None


class Pins(_Strict):
    """As `machine.Pin` names them. All may be left unwired."""

    led: int | str | None = None
    button: int | str | None = None
    buzzer: int | str | None = None
    battery: int | str | None = None
    modem_sleep: int | str | None = None


class Board(_Strict):
    name: str
    core: Literal["m0plus", "m4f"]
    mhz: Positive
    heap: Annotated[int, Field(gt=0)]
    link: Link = LINKS["wifi"]
    gps: Uart | None = None
    modem: Uart | None = None
    pins: Pins = Pins()
    busy_ma: Positive = 50
    idle_ma: Positive = 20
    gps_ma: Current = 30
    battery_mah: Positive = 2000

    @field_validator("link", mode="before")
    @classmethod
    def _by_name(cls, link: object) -> object:
        return find_link(link) if isinstance(link, str) else link

    def on(self, link: str | None) -> "Board":
        """The same board with a link of that name, or with its own."""
        return self.model_copy(update={"link": find_link(link)}) if link else self

    def milliseconds(self, instructions: float) -> float:
        return instructions * CYCLES_AN_INSTRUCTION / (self.mhz * 1000)


def find_board(name: str) -> Board:
    """A board by its name, or the user's own file."""
    if name.lower() in NAMES:
        return read_toml(_FOLDER / f"{name.lower()}.toml", Board)
    if not Path(name).exists():
        raise InputError(f"no board or file is named {name!r}: the boards are {', '.join(NAMES)}")
    return read_toml(name, Board)


def find_link(name: str) -> Link:
    if name.lower() not in LINKS:
        raise InputError(f"no link is named {name!r}: the links are {', '.join(LINKS)}")
    return LINKS[name.lower()]


def recognise_board(machine: str) -> str | None:
    """The name of the board that a MicroPython describes, as in "Pico W with RP2040"."""
    chips = {
        "RP2040": "pico-w",
        "RP2350": "pico-2-w",
        "PYBV1": "pyboard",
        "NRF52840": "nrf52840",
        "ESP32S3": "esp32-s3",
        "ESP32-S3": "esp32-s3",
    }
    machine = machine.upper()
    found = (name for chip, name in chips.items() if chip in machine)
    return next(found, "esp32" if machine.endswith("ESP32") else None)
