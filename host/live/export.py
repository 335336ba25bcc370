"""The record as a recording, with the labels that `recognise` gives it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from host.errors import InputError
from host.formats import write_recording
from host.formats.output import PathLike
from host.live.labelling.feed import Feed, Rewritten
from host.live.site import Site
from host.live.store.record import FOREVER
from host.pipeline import build_engine, label_fixes
from host.positions import NO_POSITIONS, Positions
from host.recording import Recording
from host.ticks import Ticks

_ROWS_AT_ONCE = 50_000  # of positions and ticks together


def export(
    site: Site, path: PathLike, start: int = -FOREVER, end: int = FOREVER
) -> tuple[int, int]:
    """Write the labelled positions from `start` to `end`. Count them, and their subjects."""
    count, names = 0, set[str]()

    def counted() -> Iterator[Recording]:
        nonlocal count
        for block in labelled(site, start, end):
            count += len(block)
            names.update(block.subject.names)
            yield block

    write_recording(counted(), path)
    return count, len(names)


def positions(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Recording:
    """The accepted positions from `start` to `end`, in the order of time."""
    blocks, after = [NO_POSITIONS], start - 1
    while after < end:
        until = site.record.block_end(after, end)
        blocks.append(site.record.between(after, until))
        after = until
    return _as_recording(site, Positions.join(blocks))


def labelled(site: Site, start: int = -FOREVER, end: int = FOREVER) -> Iterator[Recording]:
    """The same with their settled labels, as one or more blocks. Objects get none.

    The record is labelled from its beginning, since labels and teams' names depend on all of it.
    """
    engine = build_engine(site.setup(), site.options(), watch=False)
    feed = Feed(site.record, site.registry, engine, is_fixed=True)
    lag = ((engine.options.ahead(engine.tick) or 0) + 1) * engine.tick
    last = min((site.record.span() or (0, feed.time))[1], end + lag)
    waiting, settled, count = [NO_POSITIONS], list[Ticks](), 0
    while feed.time < last:
        try:
            step = feed.step(last)
        except Rewritten as error:
            raise InputError(f"{site.folder} changed during the export: run it again") from error
        wanted = (start <= step.positions.time) & (step.positions.time <= end)
        waiting.append(step.positions[wanted])
        settled.append(step.settled)
        count += len(waiting[-1]) + len(step.settled)
        if count > _ROWS_AT_ONCE and len(step.settled):
            fixes, ticks = Positions.join(waiting), Ticks.join(settled)
            is_ready = fixes.time <= ticks.time[-1]
            if is_ready.any():
                yield _with_labels(site, feed, fixes[is_ready], ticks)
            waiting, settled, count = [fixes[~is_ready]], [ticks.latest()], 0
    settled.append(feed.renumbered(engine.finish().ticks))
    yield _with_labels(site, feed, Positions.join(waiting), Ticks.join(settled))


def _as_recording(site: Site, fixes: Positions) -> Recording:
    enrolled = site.registry.subjects()
    names, squads = [one.name for one in enrolled], [one.squad for one in enrolled]
    return Recording.of_positions(str(site.folder), fixes, names, squads, site.origin)


def _with_labels(site: Site, feed: Feed, fixes: Positions, ticks: Ticks) -> Recording:
    recording, roster, numbers = _as_recording(site, fixes), feed.engine.roster, feed.numbers()
    labelling = label_fixes(
        recording, feed.engine, [replace(ticks, subject=numbers[ticks.subject])]
    )
    has_labels = ~np.array(roster.is_object, np.bool_)[numbers[fixes.subject]]
    return replace(recording, labels=labelling.spread(has_labels))
