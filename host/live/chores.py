"""What a running host does over and over, besides taking input."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from typing import Literal

from host.errors import InputError
from host.live import actions, withdrawals
from host.live.site import Site
from host.live.source import SiteSource
from host.watching import Entry, Event

POLL = 0.1  # seconds between looks for new events, and at plan.toml
ERASE_EVERY = 5.0  # seconds between tries to finish an erasure


def follow_events(
    site: Site,
    source: SiteSource,
    cursor: Literal["announced", "posted"],
    tell: Callable[[int, Event], Awaitable[None]],
) -> Callable[[], Awaitable[None]]:
    """The chore that tells each event. After a kill, the last few may be told again."""
    facts, last = site.record.facts, source.last_event()
    stored = getattr(facts, cursor)
    after = last if stored is None else min(stored, last)

    async def chore() -> None:
        nonlocal after, stored
        while True:
            found = await asyncio.to_thread(source.news, after, 200)
            for number, event in found:
                await tell(number, event)
                after = number
            if after != stored:
                try:
                    with site.record.transaction(durable=False):
                        setattr(facts, cursor, after)
                    stored = after
                except sqlite3.OperationalError:
                    pass  # a full disk must not stop alerts
            await asyncio.sleep(0 if found else POLL)

    return chore


async def follow_plan(site: Site) -> None:
    """Enter each edit of plan.toml, once the editor has finished writing it."""
    taken = seen = _version(site)
    await asyncio.to_thread(_take_plan, site)
    while True:
        await asyncio.sleep(POLL)
        version = _version(site)
        if version == seen != taken:
            await asyncio.to_thread(_take_plan, site)
            taken = version
        seen = version


def _version(site: Site) -> object:
    """The revision is in it since a plan that lacked a landmark may now have it."""
    try:
        file = site.plan_path.stat()
    except FileNotFoundError:
        return None
    return file.st_mtime_ns, file.st_size, site.record.facts.revision


def _take_plan(hosts: Site) -> None:
    with hosts.again() as site:
        try:
            actions.adopt_plan(site)
        except InputError as error:
            with site.record.transaction():
                fault = Entry(actions.present(site), "bad_plan", None, {"text": str(error)})
                site.record.add_entries([fault])


async def finish_erasures(site: Site, say: Callable[[str], None]) -> None:
    """One is left unfinished by a kill, a full disk, or a reader such as an export."""

    def finish() -> bool:
        with site.again() as own:
            return withdrawals.finish_erasures(own)

    was_pending = False
    while True:
        is_pending = bool(withdrawals.unfinished(site))
        if is_pending and was_pending and await asyncio.to_thread(finish):
            say("The erasure is finished.")
        was_pending = is_pending  # the command that began it has the first try
        await asyncio.sleep(ERASE_EVERY)
