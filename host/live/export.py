"""The record as a recording, and its labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edge import cues
from host.errors import InputError
from host.live.labelling.feed import WARM_UP, Feed
from host.live.site import Site
from host.live.store.record import FOREVER
from host.recognition.engine import Output
from host.recognition.runs import label_fixes
from host.recording import Coded, Labelling, Recording


def positions(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Recording:
    """The accepted positions from `start` to `end`, in the order of time."""
    blocks, after = [np.zeros((5, 0))], start - 1
    while after < end:
        until = site.record.block_end(after, end)
        block, after = site.record.between(after, until), until
        time, x, y, facing = block.frame[:, [cues.TIME, cues.X, cues.Y, cues.FACING]].T
        heading = np.where(facing == cues.UNKNOWN, np.nan, facing * (360 / 256))
        blocks.append(
            np.stack([block.subject, time / 1000, x * block.unit, y * block.unit, heading])
        )
    numbers, t, x, y, heading = np.concatenate(blocks, axis=1)
    seen, codes = np.unique(numbers.astype(np.int64), return_inverse=True)
    enrolled = site.registry.subjects()
    subject = Coded(codes, tuple(enrolled[number].name for number in seen))
    squads = tuple(enrolled[number].squad for number in seen)
    facing_known = None if np.isnan(heading).all() else heading
    return Recording(str(site.folder), t, subject, squads, x, y, facing_known, origin=site.origin)


def labelled(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Labelling:
    """The subjects' positions, with the labels that a host gives when nothing is late or lost."""
    with site.record.unchanging():
        return _label(site, positions(site, start, end))[0]


def exported(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Recording:
    """All positions, objects' too, with their labels."""
    with site.record.unchanging():
        recording = positions(site, start, end)
        labelling, objects = _label(site, recording)
    is_subject = ~np.isin(recording.subject.names, objects)[recording.subject.codes]
    labels = {}
    for column, (codes, names) in labelling.labels.items():
        labels[column] = Coded(np.full(len(recording), -1), names)
        labels[column].codes[is_subject] = codes
    return replace(recording, labels=labels)


def _label(site: Site, recording: Recording) -> tuple[Labelling, list[str]]:
    span = site.record.span()
    if span is None:
        raise InputError(f"{site.folder} holds no positions yet")
    if len(recording) == 0:
        raise InputError(f"{site.folder} holds no positions in that stretch of time")
    first, last = (round(float(t) * 1000) for t in recording.t[[0, -1]])
    feed = Feed(site, first - WARM_UP, anchor=span[0])

    def outputs() -> Iterator[Output]:
        while feed.time < last:
            yield feed.with_hindsight(last)

    roster = feed.engine.roster
    objects = [name for name, thing in zip(roster.names, roster.is_object, strict=True) if thing]
    return label_fixes(recording, site.model(), roster, outputs()), objects
