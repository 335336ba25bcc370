"""A recording, recognised and held in memory, for the page to read as it would a live site."""

import zlib
from bisect import bisect_right
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from host.arrays import Ints, run_starts
from host.behaviours.adapting import named_objects
from host.errors import InputError
from host.page.source import MAX_ROWS, Names, Setting
from host.page.stretches import Stretches
from host.page.tiles import open_tiles, tile_server
from host.pipeline import Playback, Progress, Setup
from host.plans.monitor import coverage_grids
from host.recognition.engine import Output
from host.recognition.options import NO_LAG, Options
from host.recording import LABEL_COLUMNS, Landmark, Recording
from host.ticks import Roster, Ticks
from host.watching import Event

if TYPE_CHECKING:
    from host.reports import Operation

_BLOCKS = 100  # into which a recording is cut, unless they would be tiny or huge
_FIXES_A_BLOCK = (256, 8192)
_CHECKPOINT_BYTES = 50  # kept for each fix, so that memory grows no faster than the recording
_SPARE_BYTES = 20_000_000


class _Checkpoint(NamedTuple):
    time: int  # up to which the engine has advanced
    fixes: int  # that it has been given
    saved: bytes


class _Replay:
    """An engine that can go back to any moment, and so tell exactly what stood then."""

    def __init__(self, playback: Playback, options: Options) -> None:
        self.engine, self._recording = playback.engine(options), playback.recording
        names = self._recording.subject.names
        self._numbers = np.array([self.engine.roster.numbers[name] for name in names])
        self._order = np.argsort(self._recording.t, kind="stable")
        self._times = self._recording.milliseconds[self._order]
        self._time, self._fixes = int(self._times[0]) - 1, 0
        self._checkpoints = [self._checkpoint()]

    def play(self, progress: Progress | None) -> list[Output]:
        size = int(np.clip(len(self._times) // _BLOCKS, *_FIXES_A_BLOCK))
        outputs, kept = [], 0
        for time in np.unique(np.append(self._times[size::size], self._times[-1])).tolist():
            before = self._fixes
            outputs.append(self._advance(time))
            if kept < _SPARE_BYTES + _CHECKPOINT_BYTES * self._fixes:
                self._checkpoints.append(self._checkpoint())
                kept += len(self._checkpoints[-1].saved)
            if progress:
                progress((self._fixes - before) / len(self._times))
        outputs.append(self.engine.finish())
        self._time = 2**62
        return outputs

    def go_to(self, time: int) -> None:
        later = bisect_right(self._checkpoints, time, key=lambda checkpoint: checkpoint.time)
        checkpoint = self._checkpoints[max(later - 1, 0)]
        if not checkpoint.time <= self._time <= time:
            self.engine.restore(zlib.decompress(checkpoint.saved))
            self._time, self._fixes = checkpoint.time, checkpoint.fixes
        if time > self._time:
            self._advance(time)

    def _advance(self, time: int) -> Output:
        end = int(np.searchsorted(self._times, time, "right"))
        self.engine.add(self._recording[self._order[self._fixes : end]].positions(self._numbers))
        self._time, self._fixes = time, end
        return self.engine.advance(time)

    def _checkpoint(self) -> _Checkpoint:
        return _Checkpoint(self._time, self._fixes, zlib.compress(self.engine.save(), 1))


class Debrief:
    """A `Source`."""

    def __init__(
        self,
        playback: Playback,
        options: Options = NO_LAG,
        basemap: str | None = None,
        *,
        tiles: Path | None = None,
        marks: Path | None = None,
        model: str = "",
        progress: Progress | None = None,
    ) -> None:
        self._playback, self._options, recording = playback, options, playback.recording
        has_terrain = (basemap and tile_server(basemap)) or (tiles and open_tiles(tiles))
        if has_terrain and not recording.origin:
            raise InputError(
                f"a basemap needs latitude and longitude, and {recording.name} has none"
            )
        self._replay, self._lock = _Replay(playback, options), Lock()
        outputs, engine = self._replay.play(progress), self._replay.engine
        self._last = deepcopy(engine.status()), coverage_grids(engine.watchers)
        self._standing = lru_cache(16)(self._find_standing)
        self._events = [event for output in outputs for event in output.events]
        self._has_alerts = any(event.kind == "deviation" for event in self._events)
        self._stretches = Stretches.join([Stretches.of(one.ticks) for one in outputs]).merged()
        self._ticks = ticks = Ticks.join([output.ticks for output in outputs])
        if len(ticks) == 0:
            raise InputError(f"{recording.name} has no fix that can be shown")
        # One integer orders the rows by subject and then time.
        self._keys = np.sort(ticks.subject * len(ticks) + np.arange(len(ticks)))
        # A camera's subjects walk out of its view for good. On Earth, or with a plan, all stay.
        self._forgets = not recording.origin and not playback.entries
        low, high = map(tuple, np.quantile([ticks.x, ticks.y], [0.001, 0.999], axis=1).tolist())
        self._setting = Setting(
            title=Path(recording.name).name,
            live=False,
            roster=_roster(engine.roster, playback.setup),
            names=engine.model.names,
            tick=engine.tick,
            landmarks=playback.setup.landmarks,
            origin=recording.origin,
            basemap=basemap,
            tiles=tiles,
            parties=list(engine.parties),
            zone=playback.setup.zone,
            model=model,
            marks=marks,
            extent=Landmark(low[0], low[1], line=(low, high)),
            given=_own_labels(recording, engine.roster.numbers),
        )

    def setting(self) -> Setting:
        return self._setting

    def span(self) -> tuple[int, int]:
        return int(self._ticks.time[0]), int(self._ticks.time[-1])

    def delay(self) -> int:
        return 0

    def present(self) -> tuple[int, Ticks]:
        return self.span()[1], self.latest(self.span()[1])

    def latest(self, time: int) -> Ticks:
        rows, subjects = len(self._ticks), np.arange(len(self._setting.roster))
        until = np.searchsorted(self._ticks.time, time, "right")
        bounds = np.searchsorted(self._keys, np.append(subjects, len(subjects)) * rows)
        after = np.searchsorted(self._keys, subjects * rows + until)
        found, is_seen = self._keys[after - 1] % rows, after > bounds[:-1]
        if self._forgets:
            is_seen &= (after < bounds[1:]) | (self._ticks.expires[found] >= time)
        return self._ticks[np.sort(found[is_seen])]

    def ticks(self, start: int, end: int, step: int = 0, subjects: Ints | None = None) -> Ticks:
        time, subject = self._ticks.time, self._ticks.subject
        rows = np.arange(*np.searchsorted(time, [start, end + 1]))
        if subjects is not None:
            rows = rows[np.isin(subject[rows], subjects)]
        if step and len(rows):
            slot = (time[rows] - time[rows[0]]) // step * len(self._setting.roster) + subject[rows]
            rows = rows[np.sort(np.unique(slot, return_index=True)[1])]
        if len(rows) > MAX_ROWS:
            rows = rows[time[rows] <= time[rows[MAX_ROWS - 1]]]
        return self._ticks[rows]

    def stretches(self, start: int, end: int, subjects: Ints) -> Stretches:
        found = self._stretches
        return found[(found.end > start) & (found.start <= end) & np.isin(found.subject, subjects)]

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        return list(enumerate(self._events[after : after + limit], after + 1))

    def last_event(self) -> int:
        return len(self._events)

    def status(self, time: int | None = None) -> dict[str, Any]:
        return self._standing(time)[0]

    def coverage(self, time: int | None = None) -> dict[str, bytes]:
        return self._standing(time)[1]

    def operation(self) -> "Operation":
        from host.reports import operation_of

        return operation_of(self._playback, self._options)

    def recording(self, start: int, end: int) -> Recording:
        times = self._playback.recording.milliseconds
        return self._playback.recording[(start <= times) & (times <= end)]

    def _find_standing(self, time: int | None) -> tuple[dict[str, Any], dict[str, bytes]]:
        is_eventless = not self._last[0].get("plan") and not self._has_alerts
        if time is None or time >= self.span()[1] or is_eventless:
            return self._last
        with self._lock:
            self._replay.go_to(time)
            engine = self._replay.engine
            return deepcopy(engine.status()), coverage_grids(engine.watchers)


def _roster(roster: Roster, setup: Setup) -> Roster:
    """A copy, since going back rewrites the engine's own. What behaviours act on is an object."""
    copy, objects = Roster(), named_objects(setup.behaviours) if setup.behaviours else set()
    for name, squad, is_object in zip(roster.names, roster.squads, roster.is_object, strict=True):
        copy.enrol(name, squad, is_object or name in objects)
    return copy


def _own_labels(recording: Recording, numbers: dict[str, int]) -> tuple[Stretches, Names] | None:
    """A label holds until its subject's next fix."""
    if not recording.labels:
        return None
    rows = recording[np.lexsort((recording.t, recording.subject.codes))]
    subject = np.array([numbers[name] for name in rows.subject.names])[rows.subject.codes]
    start, unknown = rows.milliseconds, np.full(len(rows), -1)
    end, last = np.roll(start, -1), run_starts(subject)[1:] - 1
    end[last] = start[last] + 1
    codes = {c: rows.labels[c].codes if c in rows.labels else unknown for c in LABEL_COLUMNS}
    names = {column: coded.names for column, coded in rows.labels.items()}
    return Stretches(subject, start, end, **codes).merged(), names
