"""What a host shows in a terminal: messages that can never hold it up, and its devices."""

import os
import queue
import threading
import time
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from host.watching import Event

MAX_WAITING = 200  # lines; past them, new ones are dropped
LINES_A_SECOND = 50


class Terminal:
    """A paused terminal or an unread pipe blocks its writer, so a thread does the writing."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._write, daemon=True).start()

    def say(self, line: str) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    def _write(self) -> None:
        while True:
            line = self._lines.get()
            with suppress(OSError):
                os.write(2, f"{line}\n".encode(errors="replace"))
            time.sleep(1 / LINES_A_SECOND)


def as_line(event: Event) -> str:
    return f"{time.strftime('%H:%M:%S', time.localtime(event.t))}  {event.text}"


def print_devices(devices: list[dict[str, Any]]) -> None:
    forms = {
        "name": "{}",
        "device": "{}",
        "kind": "{}",
        "heard_age": "{:,.0f} s",
        "fix_age": "{:,.0f} s",
        "battery": "{:.0f}%",
        "clock": "{}",
    }
    table = Table(*(key.replace("_", " ") for key in forms), box=None)
    for device in devices:
        values = [(form, device.get(key)) for key, form in forms.items()]
        table.add_row(
            *(Text("" if value is None else form.format(value)) for form, value in values)
        )
    Console().print(table)
