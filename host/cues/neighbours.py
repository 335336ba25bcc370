"""Which pairs could be teammates at each tick, and a lasting slot for each pair's history."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from host.arrays import Floats, Ints, grown, run_starts
from host.compiled import kernel
from host.cues.trailing_means import MEMORY

NEIGHBOURS = 10  # so that all pairs count in a squad of up to eleven
_CROWD = 500  # the size of group from which a k-d tree is quicker than a sweep


class Pairs(NamedTuple):
    """Each candidate pair once, in tick order. `a` and `b` are rows of a scene."""

    a: Ints
    b: Ints
    rank_a: Ints  # how many of a's squad are nearer to it than b, up to NEIGHBOURS
    rank_b: Ints
    slot: Ints


class Neighbours:
    state = ("keys", "slots", "seen")

    def __init__(self) -> None:
        self.keys = np.array([np.iinfo(np.int64).max])  # sorted; the last one stops every search
        self.slots = np.zeros(1, np.int64)  # of each key
        self.seen = np.zeros(1, np.int64)  # the latest tick of each slot

    def pairs(self, subject: Ints, tick: Ints, group: Ints, x: Floats, y: Floats) -> Pairs:
        """Pair each row with the nearest rows of its group. Groups are numbered in tick order."""
        a, b, rank_a, rank_b = nearest_pairs(group, x, y)
        one, other = subject[a], subject[b]
        keys = np.minimum(one, other) << 32 | np.maximum(one, other)
        return Pairs(a, b, rank_a, rank_b, self._slots(keys, tick[a]))

    def _slots(self, keys: Ints, ticks: Ints) -> Ints:
        places = self.keys.searchsorted(keys)
        known = self.keys[places] == keys
        if not known.all():
            keep = self.seen[self.slots] >= ticks[0] - MEMORY
            keep[places[known]] = keep[-1] = True
            self._admit(np.unique(keys[~known]), keep)
            places = self.keys.searchsorted(keys)
        slots = self.slots[places]
        np.maximum.at(self.seen, slots, ticks)
        return slots

    def _admit(self, new: Ints, keep: Ints) -> None:
        """Give slots to new pairs, those of forgotten pairs first."""
        keys, slots = self.keys[keep], self.slots[keep]
        self.seen = grown(self.seen, len(keys) + len(new), -(2**61))
        free = np.ones(len(self.seen), np.bool_)
        free[slots] = False
        places = np.searchsorted(keys, new)
        self.keys = np.insert(keys, places, new)
        self.slots = np.insert(slots, places, np.flatnonzero(free)[: len(new)])


def nearest_pairs(group: Ints, x: Floats, y: Floats) -> tuple[Ints, Ints, Ints, Ints]:
    """The first four fields of `Pairs`."""
    # Any axis would be right. An oblique one stays quick for people lined up on a map's grid.
    axis = 0.8 * x + 0.6 * y
    order = np.lexsort((axis, group))
    near = np.full((len(x), NEIGHBOURS), -1)
    group, x, y = group[order], x[order], y[order]
    for begin, end in pairwise(run_starts(group).tolist() if len(group) >= _CROWD else ()):
        if end - begin >= _CROWD:
            near[begin:end] = begin + _nearest_by_tree(x[begin:end], y[begin:end])
    found = np.empty((4, near.size), np.int64)
    count = _pair(group, axis[order], x, y, near, np.empty(NEIGHBOURS), found)
    a, b, rank_a, rank_b = found[:, :count]
    return order[a], order[b], rank_a, rank_b


def _nearest_by_tree(x: Floats, y: Floats) -> Ints:
    from scipy.spatial import KDTree

    points = np.column_stack([x, y])
    nearest: Ints = KDTree(points, balanced_tree=False).query(points, NEIGHBOURS + 1)[1]
    # Where several share a spot, a row may come anywhere in its own list, or be crowded out of it.
    others = nearest != np.arange(len(x))[:, None]
    others[others.all(axis=1), -1] = False
    return np.reshape(nearest[others], (-1, NEIGHBOURS))


@kernel
def _pair(
    group: Ints, axis: Floats, x: Floats, y: Floats, near: Ints, squares: Floats, found: Ints
) -> int:
    """Find the nearest that are not yet known by walking along the axis, then list the pairs."""
    rows = len(group)
    for row in range(rows):
        for place in range(NEIGHBOURS):
            squares[place] = np.inf
        left, right = row - 1, row + 1
        unknown = near[row, 0] < 0
        while unknown:
            behind = axis[row] - axis[left] if left >= 0 and group[left] == group[row] else np.inf
            ahead = (
                axis[right] - axis[row] if right < rows and group[right] == group[row] else np.inf
            )
            if min(behind, ahead) ** 2 >= squares[-1]:
                break
            if behind < ahead:
                other, left = left, left - 1
            else:
                other, right = right, right + 1
            square = (x[other] - x[row]) ** 2 + (y[other] - y[row]) ** 2
            place = NEIGHBOURS - 1
            if square < squares[place]:
                while place and squares[place - 1] > square:
                    squares[place], near[row, place] = squares[place - 1], near[row, place - 1]
                    place -= 1
                squares[place], near[row, place] = square, other

    count = 0
    for row in range(rows):
        for rank in range(NEIGHBOURS):
            other = near[row, rank]
            if other < 0:
                break
            back = 0
            while back < NEIGHBOURS and near[other, back] != row:
                back += 1
            if row < other or back == NEIGHBOURS:
                found[0, count], found[1, count] = row, other
                found[2, count], found[3, count] = rank, back
                count += 1
    return count
