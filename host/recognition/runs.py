"""A whole recording through the engine, and the labels of its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches

import numpy as np

from host.arrays import Ints
from host.errors import InputError
from host.recognition.engine import Engine, Output
from host.recognition.model import Model
from host.recognition.options import Options
from host.recording import Coded, Labelling, Landmarks, Recording
from host.ticks import Event, Roster, Watcher

_FIXES_A_BLOCK = 8192
_DEFAULTS = Options()


def recognise(
    recording: Recording,
    model: Model,
    landmarks: Landmarks | None = None,
    options: Options = _DEFAULTS,
    watchers: Sequence[Watcher] = (),
    objects: Sequence[str] = (),
    advance: Callable[[float], None] | None = None,
) -> tuple[Labelling, list[Event]]:
    """`objects` get no labels, like the model's own. `advance` is told each share of the work."""
    require_objects(recording, (*model.objects, *objects))
    engine = Engine(model, landmarks, options, watchers)
    numbers = enrol_all(recording, engine.enrol, objects)
    events: list[Event] = []

    def outputs() -> Iterator[Output]:
        for output in _feed(recording, numbers, engine, advance):
            events.extend(output.events)
            yield output

    return label_fixes(recording, model, engine.roster, outputs(), options), events


def play(recording: Recording, engine: Engine) -> Iterator[Output]:
    """Enrol a recording's subjects, feed it in blocks, and finish."""
    return _feed(recording, enrol_all(recording, engine.enrol), engine)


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


def label_fixes(
    recording: Recording,
    model: Model,
    roster: Roster,
    outputs: Iterable[Output],
    options: Options = _DEFAULTS,
) -> Labelling:
    """Give each fix the labels of the latest tick, at or before it. All subjects are enrolled.

    A subject who was not yet present at that tick is alone, and does what is commonest.
    """
    numbers = np.array([roster.numbers.get(name, 0) for name in recording.subject.names], np.int64)
    is_subject = ~np.array(roster.is_object, np.bool_)[numbers][recording.subject.codes]
    fixes = recording if is_subject.all() else recording[is_subject]
    order = np.argsort(fixes.t, kind="stable")
    ms, tick = fixes.milliseconds[order], model.sensing.tick

    codes = {column: np.full(len(fixes), model.usual.get(column, 0)) for column in model.columns}
    if "team" in codes:
        codes["team"] = numbers[fixes.subject.codes]
    confidence = {c: np.full(len(fixes), 1 / len(model.names.get(c, "ab"))) for c in model.columns}
    forced = np.zeros(len(fixes), np.bool_)
    for ticks, _ in outputs:
        if len(ticks) == 0:
            continue
        span = slice(*np.searchsorted(ms, [ticks.time[0], ticks.time[-1] + tick]))
        keys = (ticks.time - ticks.time[0]) // tick * len(roster) + ticks.subject
        wanted = (ms[span] - ticks.time[0]) // tick * len(roster)
        wanted += numbers[fixes.subject.codes[order[span]]]
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        present = keys[found] == wanted
        rows, found = order[span][present], found[present]
        forced[rows] = ticks.forced[found]
        for column in model.columns:
            codes[column][rows] = ticks.labels[column][found] + len(roster) * (column == "team")
            confidence[column][rows] = ticks.confidence[column][found]

    names = dict(model.names)
    if "team" in codes:
        teams = range(1, codes["team"].max(initial=0) - len(roster) + 2)
        names["team"] = (*(f"new{n + 1}" for n in range(len(roster))), *(f"T{n}" for n in teams))
    labels = {column: Coded(codes[column], names[column]) for column in model.columns}
    return Labelling(fixes, labels, confidence, forced if options.decoder == "viterbi" else None)


def _feed(
    recording: Recording,
    numbers: Ints,
    engine: Engine,
    advance: Callable[[float], None] | None = None,
) -> Iterator[Output]:
    order = np.argsort(recording.t, kind="stable")
    for begin in range(0, len(order), _FIXES_A_BLOCK):
        block = recording[order[begin : begin + _FIXES_A_BLOCK]]
        ms = block.milliseconds
        engine.add_fixes(numbers[block.subject.codes], ms, block.x, block.y, block.heading)
        yield engine.advance(int(ms[-1]) - 1)  # the next block may share that millisecond
        if advance:
            advance(len(block) / len(order))
    yield engine.finish()
