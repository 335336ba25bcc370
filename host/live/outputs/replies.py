"""What devices hear back: a board its wearer's state, and OwnTracks where the party is."""

import asyncio
import json
from itertools import chain
from typing import Any

import numpy as np

from host.board_events import is_recalled
from host.formats.projection import to_degrees
from host.live.intake.intake import Intake
from host.live.protocols import owntracks
from host.live.source import SiteSource
from host.live.store.record import Fix
from host.live.store.registry import Device
from host.page.source import Setting
from host.ticks import Ticks
from host.wire import Feedback

EVERY = 1.0  # seconds between looks at the labels
MOST_FRIENDS = 50


class Replies:
    def __init__(self, intake: Intake, source: SiteSource) -> None:
        self.intake, self.source = intake, source
        self._party_of: dict[int, list[tuple[int, str]]] = {}  # each member's number and name
        self._labelled: dict[int, Fix] = {}  # the latest position of each of them, of any device
        self._keys = 0  # as it was when those were read

    async def keep_fresh(self) -> None:
        record = self.intake.record
        while True:
            plan, keys = record.last_entry("plan"), record.facts.keys
            parties = plan.details.get("parties", {}) if plan else {}
            has_boards = any(one.device.kind == "board" for one in self.intake.senders.values())
            if parties or has_boards:
                await asyncio.to_thread(self._read, parties)
                self._keys = keys
            else:
                self._party_of = {}
            await asyncio.sleep(EVERY)

    def friends(self, device: Device) -> bytes:
        """The others of its holder's party, and nobody else."""
        intake = self.intake
        sender = intake.senders.get(device.number)
        own = sender.holders[0].subject if sender else -1
        messages = []
        for number, name in self._party_of.get(own, [])[: MOST_FRIENDS + 1]:
            fix = self._labelled.get(number) if self._keys == intake.keys else None
            if (newest := intake.newest.get(number)) and (fix is None or newest.time >= fix.time):
                fix = newest
            if fix and number != own:
                messages += owntracks.friend(name, number, fix.lat, fix.lon, fix.time, fix.accuracy)
        return json.dumps(messages).encode() if messages else b"[]"

    def _read(self, parties: dict[str, list[str]]) -> None:
        setting, (time, ticks) = self.source.setting(), self.source.present()
        numbers = setting.roster.numbers
        members = [[(numbers[m], m) for m in party if m in numbers] for party in parties.values()]
        self._party_of = {number: party for party in members for number, _ in party}
        self._labelled = _fixes(ticks[np.isin(ticks.subject, list(self._party_of))], setting)
        standing = ticks[ticks.expires >= (time or 0)]
        self.intake.feedback = _feedback(standing, self.source.status(), setting)


def _fixes(ticks: Ticks, setting: Setting) -> dict[int, Fix]:
    if setting.origin is None:
        return {}
    time = (ticks.time - 1000 * ticks.age).round().astype(np.int64)
    columns = time, ticks.subject, *to_degrees(ticks.x, ticks.y, setting.origin), ticks.accuracy
    return {row[1]: Fix(*row) for row in zip(*(one.tolist() for one in columns), strict=True)}


def _feedback(ticks: Ticks, status: dict[str, Any], setting: Setting) -> dict[int, Feedback]:
    """By subject."""
    teams = ticks.labels.get("team", ticks.subject)
    _, team, sizes = np.unique(teams, return_inverse=True, return_counts=True)
    size = np.where(teams < 0, 0, sizes[team]).tolist()
    activity = ticks.labels.get("activity", np.full(len(ticks), -1)).tolist()
    doing = dict(zip(ticks.subject.tolist(), zip(size, activity, strict=True), strict=True))
    activities = (*setting.names.get("activity", ()), "")  # the last is for -1
    apart = [alert["members"] for alert in status["alerts"] if alert["cause"] == "separated"]
    separated = set(chain.from_iterable(apart))
    feedback = {}
    for number, name in enumerate(setting.roster.names):
        members, code = doing.get(number, (0, -1))
        state = name in separated, is_recalled(status, name)
        feedback[number] = Feedback(members, activities[code], *state)
    return feedback
