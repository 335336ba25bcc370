"""A recording through a narrator, with no model: just fixes, frames and ticks."""

from collections.abc import Iterator, Sequence

import numpy as np

from host.behaviours.narrator import Narrator
from host.cues.sensing import Sensing
from host.cues.ticker import Ticker
from host.cues.tracker import Tracker
from host.recognition.runs import enrol_all
from host.recording import Recording
from host.ticks import Event, Poses, Roster

_FIXES_A_BLOCK = 20_000


def roster_of(recording: Recording, objects: Sequence[str]) -> Roster:
    roster = Roster()
    enrol_all(recording, roster.enrol, objects)
    return roster


def blocks(recording: Recording, sensing: Sensing, roster: Roster) -> Iterator[tuple[Poses, int]]:
    """Whole ticks as the engine would make them, and the time up to which they are complete."""
    tracker, ticker = Tracker(sensing), Ticker(sensing)
    numbers = np.array([roster.numbers[name] for name in recording.subject.names])
    order = np.argsort(recording.t, kind="stable")
    for begin in range(0, len(order), _FIXES_A_BLOCK):
        fixes = recording[order[begin : begin + _FIXES_A_BLOCK]]
        subjects, ms = numbers[fixes.subject.codes], fixes.milliseconds
        ticker.add(subjects, tracker.frames(subjects, ms, fixes.x, fixes.y, fixes.heading))
        yield ticker.close(int(ms[-1]) - 1), ticker.closed
    yield ticker.close(ticker.horizon), ticker.closed


def narrate(
    recording: Recording, sensing: Sensing, narrator: Narrator, objects: Sequence[str] = ()
) -> Iterator[Event]:
    roster = roster_of(recording, objects)
    for poses, until in blocks(recording, sensing, roster):
        yield from narrator.watch(poses, roster, until)
