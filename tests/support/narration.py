"""Narrating small tables, whole or in pieces."""

import numpy as np

from host.behaviours.narrator import Narrator
from host.formats import read_recording
from host.pipeline import Playback


def narrating(table, **options):
    return Playback.of(read_recording(table), narrate=True, **options)


def narrator_of(engine):
    return next(watcher for watcher in engine.watchers if isinstance(watcher, Narrator))


def in_pieces(playback, cuts):
    """All events, with a new engine restored from the last at each of some milliseconds."""
    recording, engine, events = playback.recording, playback.engine(), []
    numbers = np.array([engine.roster.numbers[name] for name in recording.subject.names])
    positions = recording[np.argsort(recording.t, kind="stable")].positions(numbers)
    for cut in [*cuts, positions.time[-1]]:
        engine.add(positions[positions.time <= cut])
        events += engine.advance(int(cut)).events
        positions, saved, engine = positions[positions.time > cut], engine.save(), playback.engine()
        engine.restore(saved)
    return events + engine.finish().events
