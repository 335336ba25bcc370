"""From the probabilities of pairs to teams, and from teams to ids that last."""

import numpy as np

from host.arrays import Floats, Ints, grown, run_starts
from host.compiled import kernel

_ONE = 1 << 20  # probabilities become integers, so that a sum is the same in any order


def link(rows: int, a: Ints, b: Ints, together: Floats, threshold: float) -> Ints:
    """Average linkage over the listed pairs. Each row gets one row of its team, as a label."""
    work = np.zeros((7, rows), np.int64)
    ends = np.stack([a, b], axis=1).ravel()
    weights = (together * _ONE).astype(np.int64)
    team = np.arange(rows)
    _link(ends, weights, threshold * _ONE, team, np.empty_like(ends), work)
    return team


def team_confidence(team: Ints, a: Ints, b: Ints, together: Floats) -> Floats:
    """The expected share of a row's teammates that are right or, alone, the chance that it is."""
    ends, chance = np.concatenate([a, b]), np.tile(together, 2)
    within = np.tile(team[a] == team[b], 2)
    mates = np.bincount(ends, within, len(team))
    likeliest = np.zeros(len(team))
    np.maximum.at(likeliest, ends, chance)
    share = np.bincount(ends, chance * within, len(team)) / np.maximum(mates, 1)
    return np.where(mates > 0, share, 1 - likeliest)


class TeamIds:
    """A team takes the id that most of its members had, unless another team has more of them."""

    state = ("ids", "issued")

    def __init__(self) -> None:
        self.ids = np.zeros(0, np.int64)  # of each subject, when last seen
        self.issued = 0

    def name(self, time: Ints, subject: Ints, team: Ints) -> Ints:
        """Ids for rows in tick order, given the labels of `link`."""
        self.ids = grown(self.ids, int(subject.max(initial=-1)) + 1, -1)
        starts = run_starts(time)
        first = np.full(len(team), len(team))
        np.minimum.at(first, team, np.arange(len(team)))
        order = np.argsort(first[team], kind="stable")
        work = np.empty((5, 2 * int(np.diff(starts).max(initial=0))), np.int64)
        sorted_ids, ids = np.empty_like(team), np.empty_like(team)
        self.issued = _name(
            starts, subject[order], team[order], self.ids, self.issued, work, sorted_ids
        )
        ids[order] = sorted_ids
        return ids


@kernel
def _link(
    ends: Ints, weights: Ints, threshold: float, team: Ints, next_end: Ints, work: Ints
) -> None:
    """Follow a chain of nearest teams until two are each other's nearest, and merge them."""
    first_end, next_member, size, chain = work[0], work[1], work[2], work[3]
    sums, counts, touched = work[4], work[5], work[6]
    for row in range(len(team)):
        first_end[row], next_member[row], size[row] = -1, -1, 1
    for end in range(len(ends)):
        next_end[end], first_end[ends[end]] = first_end[ends[end]], end

    seed = depth = 0
    while depth or seed < len(team):
        if depth == 0:
            if size[team[seed]] == 0:  # settled: no team is near enough, and none ever will be
                seed += 1
                continue
            chain[0], depth = team[seed], 1
        top, found = chain[depth - 1], 0
        member = top
        while member >= 0:
            end = first_end[member]
            while end >= 0:
                other = team[ends[end ^ 1]]
                if other != top:
                    if counts[other] == 0:
                        touched[found] = other
                        found += 1
                    sums[other] += weights[end >> 1]
                    counts[other] += 1
                end = next_end[end]
            member = next_member[member]

        previous = chain[depth - 2] if depth > 1 else -1
        nearest, best = -1, threshold
        for index in range(found):
            other = touched[index]
            average = sums[other] / counts[other]
            sums[other] = counts[other] = 0
            if average > best or (average == best and other == previous):
                nearest, best = other, average

        if nearest < 0:
            size[top], depth = 0, depth - 1
        elif nearest != previous:
            chain[depth], depth = nearest, depth + 1
        else:
            large, small = (top, nearest) if size[top] > size[nearest] else (nearest, top)
            member = last = small
            while member >= 0:
                team[member], last, member = large, member, next_member[member]
            next_member[last], next_member[large] = next_member[large], small
            size[large] += size[small]
            depth -= 2


@kernel
def _name(
    starts: Ints, subject: Ints, team: Ints, ids: Ints, issued: int, work: Ints, out: Ints
) -> int:
    """Rows are sorted by tick and then by team. Claims on ids meet in a small hash table."""
    olds, votes, claimed, support, claimant = work[0], work[1], work[2], work[3], work[4]
    for tick in range(len(starts) - 1):
        begin, end = starts[tick], starts[tick + 1]
        places = 2 * (end - begin)
        for place in range(places):
            claimed[place] = -1
        for row in range(begin, end):
            out[row] = -1

        row = begin
        while row < end:
            leader, distinct, best = row, 0, -1
            while row < end and team[row] == team[leader]:
                old, index = ids[subject[row]], 0
                row += 1
                if old < 0:
                    continue
                while index < distinct and olds[index] != old:
                    index += 1
                if index == distinct:
                    olds[index], votes[index], distinct = old, 0, distinct + 1
                votes[index] += 1
                lead = votes[index] - votes[best]
                if best < 0 or lead > 0 or (lead == 0 and old < olds[best]):
                    best = index
            if best >= 0:
                place = olds[best] % places
                while claimed[place] >= 0 and claimed[place] != olds[best]:
                    place = (place + 1) % places
                if claimed[place] < 0 or votes[best] > support[place]:
                    claimed[place], support[place], claimant[place] = (
                        olds[best],
                        votes[best],
                        leader,
                    )

        for place in range(places):
            if claimed[place] >= 0:
                out[claimant[place]] = claimed[place]
        for row in range(begin, end):
            if row > begin and team[row] == team[row - 1]:
                out[row] = out[row - 1]
            elif out[row] < 0:
                out[row], issued = issued, issued + 1
            ids[subject[row]] = out[row]
    return issued
