"""What a host shows in a terminal: messages that can never hold it up, and its devices."""

import logging
import os
import queue
import threading
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from host.formats.text import printable
from host.formats.zones import find_zone
from host.watching import Event
from host.wire import describe_health

MAX_WAITING = 200  # lines; past them, new ones are dropped
LINES_A_SECOND = 50


class Terminal(logging.Handler):
    """A paused terminal or an unread pipe blocks its writer, so a thread does the writing."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._write, daemon=True).start()

    def say(self, line: str) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(self.format(record))

    def _write(self) -> None:
        while True:
            line = self._lines.get()
            with suppress(OSError):
                os.write(2, f"{line}\n".encode(errors="replace"))
            time.sleep(1 / LINES_A_SECOND)


def as_line(event: Event, zone: str | None = None) -> str:
    return f"{_time_of_day(event.t, zone)}  {printable(event.text)}"


def print_alerts(alerts: list[dict[str, Any]], zone: str | None) -> None:
    rows = [
        [alert["key"], _time_of_day(alert["t"], zone), alert["text"], _seen_by(alert)]
        for alert in alerts
    ]
    if rows:
        _print_table(["alert", "since", "", "acknowledged"], rows)
    else:
        print("No alert stands.")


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
    rows = [
        ["" if device.get(key) is None else form.format(device[key]) for key, form in forms.items()]
        for device in devices
    ]
    _print_table([key.replace("_", " ") for key in forms], rows)
    for device in devices:
        health = describe_health(device.get("health") or {})
        if state := "must be deployed again" if device.get("outdated") else health:
            print(f"{device['name']}, board {device['device']}: {state}")


def _seen_by(alert: dict[str, Any]) -> str:
    seen = alert.get("acknowledged") or {}
    return ": ".join(filter(None, [seen.get("who"), seen.get("note")]))


def _time_of_day(t: float, zone: str | None) -> str:
    return f"{datetime.fromtimestamp(t, find_zone(zone) if zone else None):%H:%M:%S}"


def _print_table(headings: list[str], rows: list[list[str]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)
