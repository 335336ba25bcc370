"""Ids for teams, which last as members come and go.

Here an id is the number of a subject, as a rule of one of the team's founders. So what happens in
one team never renumbers another, and there are no more ids than subjects. People see that subject's
call number or, for a team that is mostly one party and has most of it, the party's name.
"""

import itertools
import zlib

import numpy as np

from host.arrays import Ints, grown, run_starts
from host.compiled import kernel
from host.cues.records import Records, record
from host.ticks import PARTY, Ticks

# A row tells of the subject with that number, and of the team that has that number as its id.
REGISTER = np.dtype(
    record(np.int64, "team", "next", "party", "live", "shown")  # the subject; `next` is a teammate
    + record(np.int64, "first", "title")  # the team: its first member or -1, and its party or -1
    + record(np.int64, "votes", "claim", "claimant")  # working space
)
_HEARD, _HOLDER = range(2)  # of a party: how many of its members have been heard, and its team


class CallNumbers:
    """A short number for each subject, drawn from its name.

    Its place in the roster would not do: an erasure or a backlog moves everyone after it.
    """

    state = ("numbers", "taken")

    def __init__(self) -> None:
        self.numbers: Ints = np.zeros(1, np.int64)  # by subject
        self.taken: dict[int, int] = {}  # the subject, by call number

    def draw(self, subject: int, name: str) -> None:
        """Of three digits at most, until those are nearly all taken."""
        if subject < len(self.taken):
            return
        for attempt in itertools.count():
            number = zlib.crc32(f"{attempt} {name}".encode()) % (10 ** (3 + attempt // 4) - 1)
            if self.taken.setdefault(number, subject) == subject:
                break
        self.numbers = grown(self.numbers, subject + 1)
        self.numbers[subject] = number

    def apply(self, ticks: Ticks) -> Ticks:
        """Replace the ids that are subjects' numbers, in place."""
        if (team := ticks.labels.get("team")) is not None:
            np.copyto(
                team, self.numbers.take(team, mode="clip"), where=(team >= 0) & (team < PARTY)
            )
        return ticks


class TeamIds:
    """Everyone starts as a team of one. A settled run takes the ids of a live one where it can."""

    state = ("table", "parties")

    def __init__(self) -> None:
        self.table: Ints = np.zeros((0, REGISTER.itemsize // 8), np.int64)
        self.parties: Ints = np.zeros((0, 2), np.int64)

    def register(self, subject: Ints, party: Ints) -> Records:
        """With room for these subjects and parties."""
        known = len(self.table)
        self.table = grown(self.table, int(subject.max(initial=-1)) + 1)
        self.parties = grown(self.parties, int(party.max(initial=-1)) + 1)
        register = self.table.view(REGISTER)[:, 0]
        if len(register) > known:
            new, numbers = register[known:], np.arange(known, len(register))
            new["team"] = new["live"] = new["shown"] = new["first"] = numbers
            new["next"] = new["party"] = new["title"] = -1
        return register

    def name(
        self, time: Ints, subject: Ints, group: Ints, party: Ints, live: Ints | None = None
    ) -> tuple[Ints, Ints]:
        """For whole ticks, the id to show for each row and the one behind it.

        `group` is one row of the row's team, and `live` the id behind the row's live label.
        """
        register, ids = self.register(subject, party), np.empty((2, len(time)), np.int64)
        work = np.full((5, len(register)), -1)
        live = np.full(len(time), -1) if live is None else live
        _name(run_starts(time), subject, group, party, live, register, self.parties, work, ids)
        return ids[0], ids[1]


@kernel
def regroup(register: Records, members: Ints, group: Ints, leaders: Ints) -> int:
    """Form new teams from the members of some whole teams. `group` is one's index in `members`.

    An id goes to the new team that has most of its old members, and of two that have as many, to
    the one with the subject whose number it is. Gives how many `leaders`, one of each team.
    """
    count = 0
    for index in range(len(members)):
        old = register[register[members[index]].team]
        old.first, old.claim = -1, 0
        if group[index] == index:
            leaders[count], register[members[index]].next = members[index], -1
            count += 1
    for index in range(len(members)):
        if group[index] != index:
            leader = register[members[group[index]]]
            register[members[index]].next, leader.next = leader.next, members[index]

    for index in range(count):
        if register[leaders[index]].next >= 0:
            _claim(register, leaders[index])
    for index in range(len(members)):
        old = register[register[members[index]].team]
        if old.claim:
            old.first = old.claimant
    # The rest take a member's number if one is free, and only then anyone else's.
    for last_resort in (False, True):
        for index in range(count):
            leader = leaders[index]
            team = _find_id(register, leader, last_resort)
            if team >= 0:
                _give(register, leader, team)
    return count


@kernel
def _claim(register: Records, leader: int) -> None:
    member = leader
    while member >= 0:
        register[register[member].team].votes += 2 + (register[member].team == member)
        member = register[member].next
    member, best, most = leader, -1, 0
    while member >= 0:
        team = register[member].team
        votes, register[team].votes = register[team].votes, 0
        if votes > most or (votes == most and team < best):
            best, most = team, votes
        member = register[member].next
    if most > register[best].claim:
        register[best].claim, register[best].claimant = most, leader


@kernel
def _find_id(register: Records, leader: int, last_resort: bool) -> int:
    member, lowest = leader, -1
    while member >= 0:
        if register[register[member].team].first == leader:
            return int(register[member].team)  # it has one already
        if register[member].first < 0 and (lowest < 0 or member < lowest):
            lowest = member
        member = register[member].next
    if lowest >= 0 or not last_resort:
        return lowest
    # Go to the team that uses this leader's number, and try its leader's. No team is reached
    # twice, since each uses one number and this one uses none.
    team = register[leader].team if register[register[leader].team].first < 0 else leader
    while register[team].first >= 0:
        team = register[team].first
    return int(team)


@kernel
def _give(register: Records, leader: int, team: int) -> None:
    register[team].first = member = leader
    while member >= 0:
        register[member].team, member = team, register[member].next


@kernel
def follow_live(register: Records, subject: int) -> int:
    """If all of a team have one other live id, swap with that id's team, unless it has more claim.

    Gives the first member of that other team, or -1.
    """
    own, wanted = register[subject].team, register[subject].live
    if wanted < 0 or wanted == own:
        return -1
    leader, other = register[own].first, register[wanted].first
    member, lead = leader, 0
    while member >= 0:
        if register[member].live != wanted:
            return -1
        member, lead = register[member].next, lead + 1
    member = other
    while member >= 0 and lead > 0:
        member, lead = register[member].next, lead - (register[member].live == wanted)
    if lead <= 0:
        return -1
    _give(register, leader, wanted)
    _give(register, other, own)
    return int(other)


@kernel
def join_party(register: Records, parties: Ints, subject: int, party: int) -> None:
    if register[subject].party >= 0:
        parties[register[subject].party, _HEARD] -= 1
    if party >= 0:
        parties[party, _HEARD] += 1
    register[subject].party = party


@kernel
def entitle(register: Records, parties: Ints, team: int) -> int:
    """Decide whether a team goes by a party's name. Gives a team that thereby loses it, or -1.

    It must have over half of the party to win the name, and half to keep it.
    """
    member, party, lead, size = register[team].first, -1, 0, 0
    while member >= 0:  # Boyer and Moore's vote finds a majority, if there is one
        party = party if lead else register[member].party
        lead += 1 if register[member].party == party else -1
        member, size = register[member].next, size + 1
    member, count = register[team].first, 0
    while member >= 0:
        member, count = register[member].next, count + (register[member].party == party)

    had, register[team].title = register[team].title == party, -1
    if party < 0 or 2 * count <= size or 2 * count + had <= parties[party, _HEARD]:
        return -1
    holder = parties[party, _HOLDER]
    if had and holder != team and 2 * count <= parties[party, _HEARD]:
        return -1
    register[team].title, parties[party, _HOLDER] = party, team
    if holder == team or register[holder].title != party:
        return -1
    register[holder].title = -1
    return int(holder)


@kernel
def shown_id(register: Records, subject: int) -> int:
    team = register[subject].team
    return int(team if register[team].title < 0 else PARTY + register[team].title)


@kernel
def _name(
    starts: Ints,
    subject: Ints,
    group: Ints,
    party: Ints,
    live: Ints,
    register: Records,
    parties: Ints,
    work: Ints,
    ids: Ints,
) -> None:
    members, groups, leaders, present, listed = work[0], work[1], work[2], work[3], work[4]
    for tick in range(len(starts) - 1):
        begin, count = starts[tick], starts[tick + 1] - starts[tick]
        for row in range(begin, begin + count):
            members[row - begin], groups[row - begin] = subject[row], group[row] - begin
            present[subject[row]], register[subject[row]].live = tick, live[row]
            join_party(register, parties, subject[row], party[row])
        # Whoever is absent from a team that is here leaves it.
        for row in range(begin, starts[tick + 1]):
            team = register[subject[row]].team
            member, listed[team] = register[team].first if listed[team] != tick else -1, tick
            while member >= 0:
                if present[member] != tick:
                    members[count], groups[count] = member, count
                    count += 1
                member = register[member].next
        count = regroup(register, members[:count], groups[:count], leaders)
        for index in range(count):
            if present[leaders[index]] == tick:
                follow_live(register, leaders[index])
        for index in range(count if len(parties) else 0):
            entitle(register, parties, register[leaders[index]].team)
        for row in range(begin, starts[tick + 1]):
            ids[0, row], ids[1, row] = shown_id(register, subject[row]), register[subject[row]].team
