"""The one place that builds an engine and its watchers, and the way of a recording through it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from host.arrays import Ints
from host.board_events import BoardEvents
from host.errors import InputError
from host.formats import read_landmarks
from host.formats.output import PathLike
from host.formats.text import tidy
from host.plans.opening import opening
from host.recognition.engine import Engine, Output
from host.recognition.model import Model, default_model, load
from host.recognition.options import NO_LAG, Options
from host.recognition.team_events import TeamEvents
from host.recording import Coded, Labelling, Landmarks, Recording
from host.ticks import Ticks, team_name
from host.watching import Entry, Event, Watcher

if TYPE_CHECKING:
    from host.behaviours.definitions import Definitions

Places = PathLike | Mapping[str, Any]
Progress = Callable[[float], None]  # is told each share of the work as it is done
_FIXES_A_BLOCK = 8192
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """What a file, the page or a site is watched with. A plan comes later, as an entry."""

    model: Model
    landmarks: Landmarks = field(default_factory=dict)
    behaviours: "Definitions | None" = None  # None narrates those that the model has learned
    zone: str | None = None  # for times of day; None is this machine's


def build_engine(setup: Setup, options: Options = NO_LAG, watch: bool = True) -> Engine:
    """Without `watch` it gives the same labels, sooner, and no events."""
    if not setup.landmarks:
        setup = replace(setup, landmarks=setup.model.default_landmarks)
    return Engine(setup.model, setup.landmarks, options, _watchers(setup) if watch else ())


def _watchers(setup: Setup) -> list[Watcher]:
    from host.plans.monitor import PlanWatcher

    model = setup.model
    watchers: list[Watcher] = [TeamEvents(model.names.get("activity", ()))]
    if setup.behaviours or model.behaviours:
        from host.behaviours.narrator import Narrator

        tick = (setup.behaviours or model.sensing).tick
        watchers.append(Narrator(tick, setup.behaviours, setup.landmarks, model))
    return [*watchers, BoardEvents(), PlanWatcher(setup.landmarks, model.names, setup.zone)]


@dataclass(frozen=True)
class Playback:
    """A recording with all that is needed to recognise it."""

    recording: Recording
    setup: Setup
    objects: tuple[str, ...] = ()  # which get no labels, like the model's own
    entries: tuple[Entry, ...] = ()

    @classmethod
    def of(
        cls,
        recording: Recording,
        model: Model | PathLike | None = None,
        landmarks: Places | None = None,
        objects: Sequence[str] = (),
        behaviours: PathLike | None = None,
        plan: PathLike | None = None,
        zone: str | None = None,
        field: float | None = None,
        narrate: bool = False,
    ) -> Self:
        """Open what a user names, and fit the parts to one another.

        To `narrate` with no behaviours, written or learned, it takes the shipped ones that suit.
        """
        if model is None:
            model = default_model(recording.origin is not None, recording.format)
            log.info("Using the shipped model '%s'.", model)
        if not isinstance(model, Model):
            model = load(model)
        places = model.default_landmarks
        if landmarks is not None:
            places = places | read_landmarks(landmarks, recording.origin)
        setup, things = Setup(model, places, zone=zone), (*model.objects, *object_names(objects))
        if behaviours is not None or (narrate and not model.behaviours):
            from host.behaviours.adapting import adapt_to

            written, places = adapt_to(behaviours, recording, places, things, field)
            setup = replace(setup, behaviours=written, landmarks=places)
        start, entries = opening(recording.milliseconds)
        if plan is not None:
            from host.plans.plan import plan_entry

            adopt = plan_entry(start, plan, setup.landmarks, model.names, recording.squads)
            entries += adopt, Entry(start, "start", None, {})
        return cls(recording, setup, things, entries)

    def engine(self, options: Options = NO_LAG, watch: bool = True) -> Engine:
        """A new engine, which has the recording's subjects and entries."""
        require_objects(self.recording, (*self.setup.model.objects, *self.objects))
        engine = build_engine(self.setup, options, watch)
        enrol_all(self.recording, engine.enrol, self.objects)
        engine.add_entries(self.entries)
        return engine

    def play(self, engine: Engine, progress: Progress | None = None) -> Iterator[Output]:
        """Feed the recording to its engine in blocks, and finish."""
        recording = self.recording
        numbers = np.array([engine.roster.numbers[name] for name in recording.subject.names])
        order = np.argsort(recording.t, kind="stable")
        for begin in range(0, len(order), _FIXES_A_BLOCK):
            block = recording[order[begin : begin + _FIXES_A_BLOCK]].positions(numbers)
            engine.add(block)
            yield engine.advance(int(block.time[-1]) - 1)  # the next may share that millisecond
            if progress:
                progress(len(block) / len(order))
        yield engine.finish()

    def recognise(
        self, options: Options = NO_LAG, watch: bool = True, progress: Progress | None = None
    ) -> tuple[Labelling, list[Event]]:
        engine = self.engine(options, watch)
        events: list[Event] = []

        def ticks() -> Iterator[Ticks]:
            for output in self.play(engine, progress):
                events.extend(output.events)
                yield output.ticks

        return label_fixes(self.recording, engine, ticks()), events

    def narrate(self, subject: str | None = None, behaviour: str | None = None) -> list[Event]:
        """The events of behaviours: all of them, or those of one subject or one behaviour."""
        written = self.setup.behaviours
        names = written.behaviours if written else self.setup.model.names["behaviour"]
        if subject is not None and subject not in self.recording.subject.names:
            raise InputError(f"{self.recording.name} has no subject '{subject}'")
        if behaviour is not None and behaviour not in names:
            raise InputError(f"'{behaviour}' is not one of the behaviours: {', '.join(names)}")
        return [
            event
            for output in self.play(self.engine())
            for event in output.events
            if "behaviour" in event.details
            and subject in (None, event.details["subject"])
            and behaviour in (None, event.details["behaviour"])
        ]


def recognise(
    recording: Recording,
    model: Model,
    landmarks: Landmarks | None = None,
    options: Options = NO_LAG,
    objects: Sequence[str] = (),
) -> Labelling:
    """The labels alone."""
    playback = Playback(recording, Setup(model, landmarks or {}), tuple(objects))
    return playback.recognise(options, watch=False)[0]


def object_names(objects: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(tidy, [objects] if isinstance(objects, str) else objects)))


def require_objects(recording: Recording, objects: Iterable[str]) -> None:
    for name in objects:
        if name not in recording.subject.names:
            alike = get_close_matches(name, recording.subject.names, 1)
            hint = f"; there is a '{alike[0]}'" if alike else ""
            raise InputError(f"{recording.name} has no rows for the object '{name}'{hint}")


def enrol_all(
    recording: Recording, enrol: Callable[[str, str, bool], int], objects: Sequence[str] = ()
) -> Ints:
    """The number of each name. They go by first appearance, so no later row can change them."""
    names = recording.subject.names
    first = np.full(len(names), np.inf)
    np.minimum.at(first, recording.subject.codes, recording.t)
    numbers = np.empty(len(names), np.int64)
    for code in sorted(range(len(names)), key=lambda code: (first[code], names[code])):
        numbers[code] = enrol(names[code], recording.squads[code], names[code] in objects)
    return numbers


def label_fixes(recording: Recording, engine: Engine, blocks: Iterable[Ticks]) -> Labelling:
    """Give each fix the labels that stand at its time. The engine has all of the subjects.

    Someone for whom none stand yet is alone, and does what is commonest.
    """
    model, roster = engine.model, engine.roster
    numbers = np.array([roster.numbers[name] for name in recording.subject.names], np.int64)
    is_subject = ~np.array(roster.is_object, np.bool_)[numbers][recording.subject.codes]
    fixes = recording if is_subject.all() else recording[is_subject]
    subject, time = numbers[fixes.subject.codes], fixes.milliseconds

    codes, confidence = {}, {}
    for column in model.columns:
        is_team = column == "team"
        codes[column] = -1 - subject if is_team else np.full(len(fixes), model.usual[column])
        confidence[column] = np.full(len(fixes), 0.5 if is_team else 1 / len(model.names[column]))
    forced = np.zeros(len(fixes), np.bool_)
    for rows, ticks in _standing(subject, time, blocks):
        forced[rows] = ticks.forced
        for column in model.columns:
            codes[column][rows] = ticks.labels[column]
            confidence[column][rows] = ticks.confidence[column]

    labels = {column: Coded(codes[column], model.names.get(column, ())) for column in codes}
    if "team" in codes:
        ids, index = np.unique(codes["team"], return_inverse=True)
        names = (team_name(n, engine.parties) if n >= 0 else f"new{-n}" for n in ids.tolist())
        labels["team"] = Coded(index, tuple(names))
    by_path = engine.options.decoder == "viterbi"
    return Labelling(fixes, labels, confidence, forced if by_path else None)


def _standing(subject: Ints, time: Ints, blocks: Iterable[Ticks]) -> Iterator[tuple[Ints, Ticks]]:
    """Fixes, by their index, with the row that stands for each. Those with none are left out."""
    order = np.argsort(time, kind="stable")
    sorted_time, done = time[order], 0
    carried: list[Ticks] = []  # each subject's latest row in earlier blocks

    def look_up(ticks: Ticks, rows: Ints) -> tuple[Ints, Ticks]:
        found = ticks.standing(subject[rows], time[rows])
        return rows[found >= 0], ticks[found[found >= 0]]

    for block in filter(len, blocks):
        ticks = Ticks.join([*carried, block])
        end = int(np.searchsorted(sorted_time, block.time[-1], "right"))
        yield look_up(ticks, order[done:end])
        done, carried = end, [ticks.latest()]
    if carried:
        yield look_up(carried[0], order[done:])
