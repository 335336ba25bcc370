"""From the probabilities of pairs to teams."""

import numpy as np

from host.arrays import Floats, Ints
from host.compiled import kernel

ONE = 1 << 20  # probabilities become integers, so that a sum is the same in any order


def link(rows: int, a: Ints, b: Ints, together: Floats, threshold: float) -> Ints:
    """Average linkage over the listed pairs. Each row gets one row of its team, as a label."""
    work = np.zeros((7, rows), np.int64)
    ends = np.array([a, b]).ravel(order="F")
    weights = (together * ONE).astype(np.int64)
    team = np.arange(rows)
    merge_nearest(
        ends, weights, np.ones_like(weights), threshold * ONE, team, np.empty_like(ends), work
    )
    return team


@kernel
def team_confidence(team: Ints, a: Ints, b: Ints, together: Floats) -> Floats:
    """The expected share of a row's teammates that are right or, alone, the chance that it is."""
    mates, total, likeliest = np.zeros((3, len(team)))
    for pair in range(len(a)):
        for row in (a[pair], b[pair]):
            likeliest[row] = max(likeliest[row], together[pair])
            if team[a[pair]] == team[b[pair]]:
                mates[row] += 1
                total[row] += together[pair]
    for row in range(len(team)):
        total[row] = total[row] / mates[row] if mates[row] else 1 - likeliest[row]
    return np.asarray(total)


@kernel
def merge_nearest(
    ends: Ints, weights: Ints, sizes: Ints, threshold: float, team: Ints, next_end: Ints, work: Ints
) -> None:
    """Follow a chain of nearest teams until two are each other's nearest, and merge them.

    The nearness of two teams is the sum of their pairs' weights over the sum of their sizes.
    """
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
                    counts[other] += sizes[end >> 1]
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
