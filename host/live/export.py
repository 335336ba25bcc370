"""The record as a recording, and its labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from host.live.labelling.feed import WARM_UP, Feed
from host.live.site import Site
from host.live.store.record import FOREVER
from host.pipeline import label_fixes
from host.recognition.engine import Output
from host.recording import Coded, Recording


def positions(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Recording:
    """The accepted positions from `start` to `end`, in the order of time."""
    blocks, after = [np.zeros((5, 0))], start - 1
    while after < end:
        until = site.record.block_end(after, end)
        block, after = site.record.between(after, until), until
        blocks.append(np.stack([block.subject, block.time / 1000, block.x, block.y, block.heading]))
    numbers, t, x, y, heading = np.concatenate(blocks, axis=1)
    seen, codes = np.unique(numbers.astype(np.int64), return_inverse=True)
    enrolled = site.registry.subjects()
    subject = Coded(codes, tuple(enrolled[number].name for number in seen))
    squads = tuple(enrolled[number].squad for number in seen)
    facing_known = None if np.isnan(heading).all() else heading
    return Recording(str(site.folder), t, subject, squads, x, y, facing_known, origin=site.origin)


def exported(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Recording:
    """The positions, with the labels that a host gives when nothing is late. Objects get none."""
    with site.record.unchanging():
        recording = positions(site, start, end)
        first, last = recording.milliseconds[[0, -1]].tolist() if len(recording) else (0, -FOREVER)
        feed = Feed(site, first - WARM_UP, anchor=(site.record.span() or (0,))[0])

        def outputs() -> Iterator[Output]:
            while feed.time < last:
                yield feed.with_hindsight(last)

        roster = feed.engine.roster
        labelling = label_fixes(recording, feed.engine, (output.ticks for output in outputs()))

    is_object = [roster.is_object[roster.numbers[name]] for name in recording.subject.names]
    has_labels = ~np.array(is_object, np.bool_)[recording.subject.codes]
    labels = {}
    for column, (codes, names) in labelling.labels.items():
        labels[column] = Coded(np.full(len(recording), -1), names)
        labels[column].codes[has_labels] = codes
    return replace(recording, labels=labels)
