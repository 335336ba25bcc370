"""A site's operation, worked out afresh from its record, so that the host need not be running."""

from host.errors import InputError
from host.live.export import labelled
from host.live.labelling.feed import Feed, Rewritten
from host.live.site import Site
from host.pipeline import build_engine
from host.plans.monitor import coverage_grids
from host.recording import Recording
from host.reports import Operation


def operation(site: Site) -> Operation:
    """Up to the latest time that the host has reached, with late fixes in their true places."""
    record, setup = site.record, site.setup()
    feed = Feed(record, site.registry, build_engine(setup, site.options()), is_fixed=True)
    ends = record.facts.closed, (record.span() or (None, None))[1]
    last = max((end for end in ends if end is not None), default=feed.time)
    events = []
    try:
        while feed.time < last:
            events += [event.as_json() for event in feed.step(last).events]
    except Rewritten as error:
        raise InputError(f"{site.folder} changed meanwhile: ask again") from error
    return Operation(
        site.folder.resolve().name,
        Recording.join(list(labelled(site, end=last))),
        events,
        feed.engine.status(),
        setup.landmarks,
        setup.zone,
        coverage_grids(feed.engine.watchers),
    )
