"""All that paperwork is made from, and how its times and places are put in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from host.analysis.stays import Timeline
from host.arrays import Floats, Ints, run_starts
from host.cues.gate import FOLLOWS, Gate
from host.formats.grid_references import written
from host.formats.projection import to_degrees
from host.formats.reading import UNIX_TIMES
from host.formats.zones import find_zone
from host.pipeline import Playback, Progress, label_fixes
from host.plans import coverage
from host.plans.monitor import coverage_grids
from host.recognition.options import Options
from host.recording import Landmarks, Recording
from host.ticks import Ticks

Json = dict[str, Any]
NEAR = 100.0  # metres from a landmark, within which a place is named after it
NO_PARTY = ""


@dataclass(frozen=True)
class Operation:
    title: str
    recording: Recording  # with its labels; objects have none
    events: list[Json]  # as `Event.as_json` gives them
    status: Json  # the engine's, at the end
    landmarks: Landmarks
    zone: str | None = None  # unless the plan has one; None is this machine's
    coverage: dict[str, bytes] = field(default_factory=dict)  # each search task's grid

    @property
    def plan(self) -> Json:
        return self.status.get("plan") or {}

    @cached_property
    def span(self) -> tuple[float, float]:
        times = np.append(self.recording.t, [event["t"] for event in self.events])
        return (times.min(), times.max()) if len(times) else (0.0, 0.0)

    @cached_property
    def parties(self) -> dict[str, list[str]]:
        """The plan's, or else the squads. Everyone else is under NO_PARTY."""
        parties = {name: list(members) for name, members in self.plan.get("parties", {}).items()}
        has_parties, placed = bool(parties), {name for own in parties.values() for name in own}
        for name, squad in sorted(
            zip(self.recording.subject.names, self.recording.squads, strict=True)
        ):
            if name not in placed:
                parties.setdefault(NO_PARTY if has_parties else squad, []).append(name)
        return dict(sorted(parties.items(), key=lambda item: item[0] == NO_PARTY))

    @cached_property
    def tracks(self) -> dict[str, list[Ints]]:
        """Each subject's believed fixes, as rows, in pieces that end at a silence or a jump."""
        recording, timeline = self.recording, Timeline(self.recording)
        numbers = np.arange(len(recording.subject.names))
        verdicts = Gate().check(recording[timeline.order].positions(numbers))
        pieces = (timeline.arrives | (verdicts > FOLLOWS)).cumsum()[verdicts > 0]
        rows = timeline.order[verdicts > 0]
        tracks: dict[str, list[Ints]] = {}
        for start, end in pairwise(run_starts(pieces)):
            name = recording.subject.names[recording.subject.codes[rows[start]]]
            tracks.setdefault(name, []).append(rows[start:end])
        # A lone first fix from which the track then jumped away was wild.
        jumps = set(timeline.order[(verdicts > FOLLOWS) & ~timeline.arrives].tolist())
        for own in tracks.values():
            if len(own) > 1 and len(own[0]) == 1 and own[1][0] in jumps:
                del own[0]
        return dict(sorted(tracks.items()))

    @cached_property
    def places(self) -> Floats:
        return np.column_stack([self.recording.x, self.recording.y])

    @cached_property
    def ground(self) -> dict[str, Json]:
        """Of each search task, the `covered` ground and the `gaps`, as GeoJSON in metres."""
        return {task: coverage.shapes(grid) for task, grid in self.coverage.items()}

    @cached_property
    def timezone(self) -> tzinfo | None:
        name = self.plan.get("zone") or self.zone
        return find_zone(name) if name else None

    def moment(self, t: float) -> str:
        """In full. A recording's own seconds are a time since its zero."""
        if t < UNIX_TIMES:
            return f"{'-' if t < 0 else ''}{timedelta(seconds=round(abs(t)))}"
        return f"{datetime.fromtimestamp(t).astimezone(self.timezone):%Y-%m-%d %H:%M %Z}"

    def clock(self, t: float | None) -> str:
        """Short: with a date only if the operation has several."""
        if t is None or t < UNIX_TIMES:
            return "" if t is None else self.moment(t)
        is_one_day = len({self.moment(time)[:10] for time in (*self.span, t)}) == 1
        shown = datetime.fromtimestamp(t).astimezone(self.timezone)
        return f"{shown:%H:%M:%S}" if is_one_day else f"{shown:%b %d %H:%M:%S}"

    def reference(self, x: float, y: float) -> str:
        if self.recording.origin is None:
            return f"{x:.1f}, {y:.1f}"
        return written(*to_degrees(float(x), float(y), self.recording.origin), "utm")

    def near(self, x: float, y: float) -> str:
        """The landmark that a place is in or close to, or nothing."""
        distances = shapely.distance(self._shapes, shapely.Point(x, y))
        if not (distances <= NEAR).any():
            return ""
        return list(self.landmarks)[int(np.nanargmin(distances))]

    @cached_property
    def _shapes(self) -> list[Any]:
        return [
            shapely.Polygon(mark.outline)
            if len(mark.outline) > 2
            else shapely.LineString(mark.line)
            if mark.line
            else shapely.Point(mark.x, mark.y)
            for mark in self.landmarks.values()
        ]


def operation_of(
    playback: Playback, options: Options | None = None, progress: Progress | None = None
) -> Operation:
    """Recognise a recording. By default its labels settle as a site's do."""
    setup, recording = playback.setup, playback.recording
    engine = playback.engine(options or Options(setup.model.lag, "viterbi"))
    events: list[Json] = []

    def ticks() -> Iterator[Ticks]:
        for output in playback.play(engine, progress):
            events.extend(event.as_json() for event in output.events)
            yield output.ticks

    labelling = label_fixes(recording, engine, ticks())
    roster = engine.roster
    is_object = [roster.is_object[roster.numbers[name]] for name in recording.subject.names]
    labels = labelling.spread(~np.array(is_object, np.bool_)[recording.subject.codes])
    return Operation(
        Path(recording.name).name,
        replace(recording, labels=labels),
        events,
        engine.status(),
        setup.landmarks,
        setup.zone,
        coverage_grids(engine.watchers),
    )
