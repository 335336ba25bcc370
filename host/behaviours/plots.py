"""One behaviour of one subject, drawn: its tracks, its states' probabilities, its instances."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from host.arrays import Floats, run_starts
from host.behaviours.banks import NOBODY
from host.behaviours.narrator import Narrator
from host.behaviours.tables import Table
from host.errors import InputError, need
from host.formats.output import save_figure
from host.watching import Event

if TYPE_CHECKING:
    from host.pipeline import Playback

_FORMATS = (".png", ".svg", ".pdf")
_FILLS = {"initial": "white", "intermediate": "0.75", "accept": "black", "reject": "tab:red"}


class Trace(NamedTuple):
    table: Table
    t: Floats  # seconds
    belief: Floats  # [tick, state, slot]
    first_count: int  # the number of the first tick


def check_format(path: Path) -> None:
    need("matplotlib", "plots")
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(_FORMATS)}")


def trace(playback: "Playback", event: Event) -> Trace:
    """The instances of an event's lane, from a timeout before it to two timeouts after."""
    engine, details = playback.engine(), event.details
    narrator, roster = next(w for w in engine.watchers if isinstance(w, Narrator)), engine.roster
    bank = next(
        bank
        for bank in narrator.banks
        if bank.table["name"] == details["behaviour"]
        and bank.table.get("area") in (None, details.get("place"))
    )
    lane = roster.numbers[details["subject"]], roster.numbers.get(details.get("object", ""), NOBODY)
    tick, now = narrator.tick, round(event.t * 1000)
    timeout = bank.table["every"] * bank.table["slots"] * tick
    recording = playback.recording
    first, last = int(recording.milliseconds.min()), int(recording.milliseconds.max())
    counts = (
        np.arange(max(now - timeout - first, 0), min(now + 2 * timeout, last) - first + 1, tick)
        // tick
    )
    shown = recording[recording.milliseconds <= now + 2 * timeout]
    numbers = np.array([roster.numbers[name] for name in recording.subject.names])
    engine.add(shown[np.argsort(shown.t, kind="stable")].positions(numbers))
    beliefs = []
    for count in counts.tolist():
        engine.advance(first + count * tick)
        beliefs.append(bank.instances(*lane))
    skipped = ((narrator.first or first) - first) // tick
    return Trace(bank.table, (first + counts * tick) / 1000, np.array(beliefs), counts[0] - skipped)


def lives(trace: Trace) -> Iterator[tuple[Floats, Floats]]:
    """Each instance by birth: its times, and its belief as [tick, state]."""
    every, slots = trace.table["every"], trace.table["slots"]
    for born in range(-trace.first_count % every, len(trace.t), every):
        slot = (trace.first_count + born) // every % slots
        belief = trace.belief[born : born + every * slots, :, slot]
        alive = int((belief.sum(axis=1) > 0.5).sum())
        if alive:
            yield trace.t[born : born + alive], belief[:alive]


def draw(playback: "Playback", events: Sequence[Event], path: Path) -> None:
    if not events:
        raise InputError("no behaviour was seen, so there is nothing to plot")
    event = next((event for event in events if event.kind == "completed"), events[0])
    traced = trace(playback, event)
    # Names are users' text, not formulas.
    with need("matplotlib", "plots").rc_context({"text.parse_math": False}):
        figure = need("matplotlib.figure", "plots").Figure((12, 7), layout="constrained")
        axes = figure.subplot_mosaic("ts;ti", width_ratios=(1, 2))
        figure.suptitle(f"{event.t:.1f} s: {event.text}")
        _tracks(axes["t"], playback, event, traced)
        _states(axes["s"], traced, event.t)
        _instances(axes["i"], traced)
        axes["s"].sharex(axes["i"])
        save_figure(figure, path)


def _tracks(axes: Any, playback: "Playback", event: Event, traced: Trace) -> None:
    recording = playback.recording
    learned = playback.setup.model.objects
    others = [event.details["object"]] if "object" in event.details else learned
    for name in (event.details["subject"], *others):
        rows = recording.subject.codes == recording.subject.names.index(name)
        track = recording[rows & (recording.t >= traced.t[0]) & (recording.t <= traced.t[-1])]
        track = track[np.argsort(track.t)]
        (line,) = axes.plot(track.x, track.y, linewidth=1, label=name)
        if len(track):
            then = (np.interp(event.t, track.t, values) for values in (track.x, track.y))
            axes.plot(*then, "o", color=line.get_color())
    axes.set(title="Tracks, with dots at the event", xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", "datalim")
    axes.locator_params("x", nbins=4)
    axes.legend()


def _states(axes: Any, traced: Trace, then: float) -> None:
    """The oldest of the instances that were furthest on at the event."""
    progress = np.sum(traced.table["progress"], axis=0)

    def furthest(life: tuple[Floats, Floats]) -> float:
        return round(float(np.interp(then, life[0], life[1] @ progress, 0, 0)), 1)

    t, belief = max(lives(traced), key=furthest)
    for name, kind, chance in zip(
        traced.table["states"], traced.table["kinds"], belief.T, strict=True
    ):
        style = {"color": "black"} if kind == "accept" else {}
        axes.plot(t, chance, "--" if kind == "reject" else "-", label=f"{name} ({kind})", **style)
    axes.set(title="State probabilities of one instance", ylabel="probability")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")


def _instances(axes: Any, traced: Trace) -> None:
    kinds, tick = np.array(traced.table["kinds"]), np.diff(traced.t, append=traced.t[-1] + 1)[0]
    for row, (t, belief) in enumerate(lives(traced)):
        likeliest = kinds[belief.argmax(axis=1)]
        ends = run_starts(likeliest)
        spans = list(zip(t[ends[:-1]], np.diff(ends) * tick, strict=True))
        fills = [_FILLS[kind] for kind in likeliest[ends[:-1]]]
        axes.broken_barh(spans, (row - 0.4, 0.8), facecolors=fills, edgecolor="0.3", linewidth=0.4)
    patch = need("matplotlib.patches", "plots").Patch
    keys = [patch(facecolor=fill, edgecolor="0.3", label=kind) for kind, fill in _FILLS.items()]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    axes.set(title="Life spans, by likeliest state", xlabel="time (s)", ylabel="instance")
    axes.invert_yaxis()
