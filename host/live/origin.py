"""Where a site with no `origin` in its settings shows metres from."""

from collections.abc import Callable, Sequence

import numpy as np

from host.arrays import Flags, Floats
from host.formats.projection import ORIGIN_VOTERS, Origin, choose_origin, to_metres
from host.live import places
from host.live.site import Site
from host.live.store.record import Fix

FAR = 300_000  # metres, over which the projection stretches distances by 0.06%
FAR_DEGREES = 1.5  # a quick test that lets nothing so far through


class Keeper:
    """The origin is the first fix, until most of the latest ones lie together far from it."""

    def __init__(self, site: Site, say: Callable[[str], None]) -> None:
        self.site, self.say = site, say
        self._revision = -1
        self._origin: Origin | None = None
        self._has_strays = self._has_warned = False

    def notice(self, fixes: Sequence[Fix]) -> None:
        """Call it in the transaction that stores them."""
        if not fixes:
            return
        facts = self.site.record.facts
        if self._origin is None or facts.revision != self._revision:
            self.site.pick_model(on_earth=True)
            self._origin, self._revision = self.site.place(*fixes[0][2:4]), facts.revision
        lat, lon = self._origin
        if any(max(abs(fix.lat - lat), abs(fix.lon - lon)) > FAR_DEGREES for fix in fixes):
            self._has_strays = True

    def review(self) -> None:
        if not self._has_strays or self._origin is None or self._has_warned:
            return
        self._has_strays = False
        lat, lon = self.site.record.degrees(ORIGIN_VOTERS, latest=True)
        if not len(lat) or _near(lat, lon, self._origin).mean() > 1 / 3:
            return
        better = choose_origin(lat[::-1], lon[::-1])
        if _near(lat, lon, better).mean() < 2 / 3:
            return
        if self.site.settings.origin:
            self._has_warned = True
            self.say("Most fixes are far from the origin in site.toml, which distorts distances.")
        else:
            self.site.record.move_origin(better)
            self.say("Most fixes are far from the first, so the origin has moved to them.")


def drop_origins(site: Site, numbers: list[int]) -> None:
    """Do without origins that were fixes of someone who has been erased."""
    record, settings = site.record, site.settings
    for number in numbers:
        if number == record.facts.origin:
            if settings.origin:
                continue  # which a person chose
            lat, lon = record.degrees(ORIGIN_VOTERS, latest=False)
            if len(lat):
                record.move_origin(choose_origin(lat, lon))
            elif (old := site.origin) and (settings.landmarks or site.places_path.exists()):
                record.move_origin((old[0] // 0.1 / 10 + 0.05, old[1] // 0.1 / 10 + 0.05))
            else:
                record.move_origin(None)
        if number != record.facts.origin:  # it stays if someone else's first fix is just there
            record.forget_origin(number)
    if numbers and site.places_path.exists():  # each place names the origin that it counts from
        changes = places.read_changes(site.places_path, site.origin)
        places.add_changes(site.places_path, changes, site.origin)


def _near(lat: Floats, lon: Floats, origin: Origin) -> Flags:
    near: Flags = np.hypot(*to_metres(lat, lon, origin)) < FAR
    return near
