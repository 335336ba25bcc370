"""A recording, recognised and held in memory, for the page to read as it would a live site."""

from pathlib import Path
from typing import Any

import numpy as np

from host.arrays import run_starts
from host.errors import InputError
from host.page.source import MAX_ROWS, Setting
from host.page.tiles import tile_server
from host.pipeline import Playback
from host.recognition.options import Options
from host.recording import Recording
from host.ticks import Ticks
from host.watching import Event


class Debrief:
    """A `Source`."""

    def __init__(self, playback: Playback, options: Options, basemap: str | None = None) -> None:
        recording = playback.recording
        if basemap and tile_server(basemap) and not recording.origin:
            raise InputError(
                f"a basemap needs latitude and longitude, and {recording.name} has none"
            )
        engine = playback.engine(options)
        outputs = list(playback.play(engine))
        self._recording = recording
        self._plan: dict[str, Any] | None = engine.status()["plan"]
        self._ticks = Ticks.join([output.ticks for output in outputs])
        self._events = [event for output in outputs for event in output.events]
        self._starts = run_starts(self._ticks.time)
        self._times = self._ticks.time[self._starts[:-1]]
        self._setting = Setting(
            title=Path(recording.name).name,
            live=False,
            roster=engine.roster,
            names=engine.model.names,
            tick=engine.tick,
            landmarks=playback.setup.landmarks,
            origin=recording.origin,
            basemap=basemap,
        )

    def setting(self) -> Setting:
        return self._setting

    def span(self) -> tuple[int, int]:
        return int(self._times[0]), int(self._times[-1])

    def present(self) -> tuple[int, Ticks]:
        return self.span()[1], self._ticks[self._starts[-2] :]

    def ticks(self, start: int, end: int, step: int = 0) -> Ticks:
        rows, count = [np.zeros(0, np.int64)], 0
        tick = np.searchsorted(self._times, start)
        while tick < len(self._times) and self._times[tick] <= end and count < MAX_ROWS:
            rows.append(np.arange(self._starts[tick], self._starts[tick + 1]))
            count += len(rows[-1])
            tick = np.searchsorted(self._times, self._times[tick] + max(step, 1))
        return self._ticks[np.concatenate(rows)]

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        return list(enumerate(self._events[after : after + limit], after + 1))

    def plan(self) -> dict[str, Any] | None:
        return self._plan

    def recording(self, start: int, end: int) -> Recording:
        times = self._recording.milliseconds
        return self._recording[(start <= times) & (times <= end)]
