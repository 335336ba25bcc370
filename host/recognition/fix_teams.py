"""Teams that follow fixes: linkage is run again only where a new pair disagrees with them."""

from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, grown, run_starts
from host.compiled import kernel
from host.cues.fix_seats import SEATS, seat_of
from host.cues.records import Records, record
from host.recognition.team_ids import TeamIds, entitle, follow_live, join_party, regroup, shown_id
from host.recognition.teams import ONE, merge_nearest

_LINGERS = 600_000  # milliseconds after its row has expired for which a subject keeps its team
_FRESH = 120_000  # milliseconds at which a pair's probability counts half in an average
_NEW, _STRANGER = 256, 96  # the weights of a pair just compared, and of one out of reach
_MARGIN = 0.15  # by which the mean probability must pass the threshold, to merge or to split
_CROWD = 24  # the size from which linkage waits between runs, since its work grows as the square

_MEMBER = np.dtype(
    record(np.int64, "expires", "due", "unsure", mate=SEATS, when=SEATS)
    + record(np.int64, "fix", "sample", "listed", "local")  # working space
    + record(np.float32, together=SEATS, leaning=SEATS)
)


class Fixes(NamedTuple):
    time: Ints
    subject: Ints
    expires: Ints
    party: Ints
    live: Ints  # the id behind the live label, for a settled run; else -1
    sampled: Flags


class Evidence(NamedTuple):
    mates: Ints  # [sample, seat]
    compared: Flags
    together: Floats  # for each pair
    leaning: Floats  # the same, leaning towards the pair's steady label


class TeamRows(NamedTuple):
    """A row for each fix, and for each subject whose team changes, by time and then by number."""

    time: Ints
    subject: Ints
    fix: Ints  # the subject's latest in this block, or -1
    sample: Ints  # likewise
    team: Ints
    confidence: Floats


class _Work(NamedTuple):
    told: Ints  # the subjects who get a row at this moment, after their count
    members: Ints
    group: Ints
    leaders: Ints
    edges: Ints  # [2 ends, 2 links, weight, size] for each
    linkage: Ints


class FixTeams:
    state = ("ids", "members")

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.ids = TeamIds()
        self.members = np.zeros((0, _MEMBER.itemsize), np.uint8)

    def step(self, fixes: Fixes, evidence: Evidence) -> tuple[TeamRows, Singles, Ints]:
        """Also gives each sample's probabilities by seat, and the id behind each fix's team."""
        register, known = self.ids.register(fixes.subject, fixes.party), len(self.members)
        self.members = grown(self.members, len(register))
        members, size = self.members.view(_MEMBER)[:, 0], len(self.members)
        members["mate"][known:], members["due"][known:] = -1, -(2**62)
        members["fix"] = members["sample"] = members["local"] = -1

        told, listed, group, leaders = np.zeros((4, size + 1), np.int64)
        edges, linkage = np.empty((6, size * SEATS), np.int64), np.empty(7 * size, np.int64)
        work = _Work(told, listed, group, leaders, edges, linkage)
        together, behind = np.empty(evidence.mates.shape, np.float32), np.empty_like(fixes.time)
        state = register, self.ids.parties, members, self.threshold, work
        starts, done = run_starts(fixes.time), np.zeros(3, np.int64)
        parts: list[tuple[Ints, Floats]] = []
        while not parts or done[0] < len(starts) - 1:
            rows = np.empty((5, 2 * len(behind) + size), np.int64)
            confidence = np.empty(rows.shape[1])
            count = _step(starts, done, fixes, evidence, *state, together, behind, rows, confidence)
            parts.append((rows[:, :count], confidence[:count]))
        rows, confidence = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
        order = np.lexsort((rows[1], rows[0]))
        time, subject, fix, sample, team = rows.take(order, axis=1)
        return TeamRows(time, subject, fix, sample, team, confidence[order]), together, behind


@kernel
def _step(
    starts: Ints,
    done: Ints,
    fixes: Fixes,
    evidence: Evidence,
    register: Records,
    parties: Ints,
    members: Records,
    threshold: float,
    work: _Work,
    together: Singles,
    behind: Ints,
    rows: Ints,
    confidence: Floats,
) -> int:
    """Go on from the moment, sample and pair in `done` while `rows` has room. Gives its count."""
    count, told = 0, work.told
    while done[0] < len(starts) - 1 and count + len(members) <= len(confidence):
        begin, end, sample = starts[done[0]], starts[done[0] + 1], done[1]
        now, told[0] = fixes.time[begin], 0
        for fix in range(begin, end):
            subject = fixes.subject[fix]
            members[subject].fix, members[subject].expires = fix, fixes.expires[fix]
            register[subject].live = fixes.live[fix]
            _tell(subject, members, told)
            if fixes.sampled[fix]:
                done[2] = _note(subject, now, evidence, done[1], done[2], register, members)
                members[subject].sample = done[1]
                done[1] += 1
            if fixes.party[fix] != register[subject].party:
                join_party(register, parties, subject, fixes.party[fix])
                _announce(subject, now, register, parties, members, told)

        for fix in range(begin, end):
            subject = fixes.subject[fix]
            if not fixes.sampled[fix]:
                continue
            for seat in range(SEATS):
                together[sample, seat] = members[subject].together[seat]
            sample += 1
            if _disagrees(subject, now, register, members, threshold):
                for index in range(_link_again(subject, now, register, members, threshold, work)):
                    _announce(work.leaders[index], now, register, parties, members, told)
            team, other = register[subject].team, follow_live(register, subject)
            if register[subject].team != team:
                _announce(subject, now, register, parties, members, told)
            if other >= 0:
                _announce(other, now, register, parties, members, told)

        for fix in range(begin, end):
            behind[fix] = register[fixes.subject[fix]].team
        for index in range(1, told[0] + 1):
            subject, member = told[index], members[told[index]]
            member.listed, register[subject].shown = 0, shown_id(register, subject)
            rows[0, count], rows[1, count], rows[2, count] = now, subject, member.fix
            rows[3, count], rows[4, count] = member.sample, register[subject].shown
            confidence[count] = _confidence(subject, register, members)
            count += 1
        done[0] += 1
    return count


@kernel
def _tell(subject: int, members: Records, told: Ints) -> None:
    if not members[subject].listed:
        told[0] += 1
        told[told[0]], members[subject].listed = subject, 1


@kernel
def _announce(
    subject: int, now: int, register: Records, parties: Ints, members: Records, told: Ints
) -> None:
    """Give a row to each of a subject's team, and of any whose name it takes, if theirs is old."""
    own = register[subject].team
    for team in (own, entitle(register, parties, own)):
        member = register[team].first if team >= 0 else -1
        while member >= 0:
            changed = register[member].shown != shown_id(register, member)
            if changed and members[member].expires >= now:
                _tell(member, members, told)
            member = register[member].next


@kernel
def _note(
    subject: int,
    now: int,
    evidence: Evidence,
    sample: int,
    pair: int,
    register: Records,
    members: Records,
) -> int:
    """Take in a sample's seats and pairs, on both sides. Gives the next pair."""
    own = members[subject]
    for seat in range(SEATS):
        old, other = own.mate[seat], evidence.mates[sample, seat]
        if old != other:
            own.unsure |= old >= 0 and register[old].team == register[subject].team
            own.mate[seat], own.together[seat] = other, 0
        if evidence.compared[sample, seat]:
            for one, place in ((subject, seat), (other, seat_of(members[other].mate, subject))):
                if place >= 0:
                    members[one].together[place] = evidence.together[pair]
                    members[one].leaning[place] = evidence.leaning[pair]
                    members[one].when[place] = now
            pair += 1
    return pair


@kernel
def _is_here(subject: int, now: int, members: Records) -> bool:
    return bool(subject >= 0 and now <= members[subject].expires + _LINGERS)


@kernel
def _pull(subject: int, seat: int, register: Records, members: Records) -> float:
    """A pair's probability, with a margin in favour of things as they are."""
    same = register[members[subject].mate[seat]].team == register[subject].team
    return float(members[subject].leaning[seat] + (_MARGIN if same else -_MARGIN))


@kernel
def _disagrees(
    subject: int, now: int, register: Records, members: Records, threshold: float
) -> bool:
    own = members[subject]
    for seat in range(SEATS):
        if _is_here(own.mate[seat], now, members):
            same = register[own.mate[seat]].team == register[subject].team
            own.unsure |= same != (_pull(subject, seat, register, members) > threshold)
    return bool(own.unsure and now >= own.due)


@kernel
def _link_again(
    subject: int, now: int, register: Records, members: Records, threshold: float, work: _Work
) -> int:
    """Regroup a subject's team with all that it might join. Gives the number of new teams."""
    listed, count, waits = work.members, _list_team(subject, 0, register, members, work.members), 0
    index = edges = 0
    while index < count and not waits:
        own = members[listed[index]]
        waits = now < own.due
        for seat in range(SEATS if _is_here(listed[index], now, members) else 0):
            other = own.mate[seat]
            if not _is_here(other, now, members):
                continue
            if _pull(listed[index], seat, register, members) > threshold:
                count = _list_team(other, count, register, members, listed)
        index += 1

    ends, links = work.edges[:2].reshape(-1), work.edges[2:4].reshape(-1)
    weights, sizes = work.edges[4], work.edges[5]
    for index in range(0 if waits else count):
        own, work.group[index] = members[listed[index]], index
        own.unsure, own.due = 0, now + (min(count * count // 10, 60_000) if count > _CROWD else 0)
        for seat in range(SEATS if _is_here(listed[index], now, members) else 0):
            other = own.mate[seat]
            if _is_here(other, now, members) and members[other].local >= 0:
                ends[2 * edges], ends[2 * edges + 1] = index, members[other].local
                sizes[edges] = 1 + _NEW * _FRESH // (_FRESH + now - own.when[seat])
                weights[edges] = sizes[edges] * int(
                    ONE * _pull(listed[index], seat, register, members)
                )
                edges += 1
        # With seats to spare, whoever has none is out of reach. Otherwise one who changes teams
        # between two fixes would join teams that are far apart.
        spare = _spare_seats(own.mate) if count <= _CROWD else 0
        for far in range(count if _is_here(listed[index], now, members) else 0):
            other = listed[far]
            if spare and far != index and _are_strangers(listed[index], other, now, members):
                ends[2 * edges], ends[2 * edges + 1] = index, far
                sizes[edges], weights[edges] = _STRANGER, 0
                edges, spare = edges + 1, spare - 1
    for index in range(count):
        members[listed[index]].local = -1
    if waits:
        return 0
    work.linkage[: 7 * count] = 0
    group, space = work.group[:count], work.linkage[: 7 * count].reshape(7, count)
    merge_nearest(ends[: 2 * edges], weights, sizes, threshold * ONE, group, links, space)
    return regroup(register, listed[:count], group, work.leaders)


@kernel
def _spare_seats(mates: Ints) -> int:
    spare = 0
    for seat in range(SEATS):
        spare += mates[seat] < 0
    return spare


@kernel
def _are_strangers(one: int, other: int, now: int, members: Records) -> bool:
    seated = seat_of(members[one].mate, other) >= 0 or seat_of(members[other].mate, one) >= 0
    return _is_here(other, now, members) and not seated


@kernel
def _list_team(subject: int, count: int, register: Records, members: Records, listed: Ints) -> int:
    member = register[register[subject].team].first if members[subject].local < 0 else -1
    while member >= 0:
        listed[count], members[member].local = member, count
        member, count = register[member].next, count + 1
    return count


@kernel
def _confidence(subject: int, register: Records, members: Records) -> float:
    """The mean probability of its seated teammates or, with none, that no neighbour is one."""
    own = members[subject]
    total, count, likeliest = 0.0, 0, 0.0
    for seat in range(SEATS):
        if own.mate[seat] >= 0:
            likeliest = max(likeliest, own.together[seat])
            if register[own.mate[seat]].team == register[subject].team:
                total, count = total + own.together[seat], count + 1
    return total / count if count else 1 - likeliest
