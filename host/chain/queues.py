"""The rows of each chain that still wait for their future, as queues through one backlog.

A slot's `marks` are the numbers of three rows: its oldest, which is -1 while none waits, its
newest, and a pivot between them. A row's number is its index plus `first`. Its `links` say how
many rows away its neighbours in the queue are.
"""

from host.arrays import Ints
from host.compiled import lean_kernel

OLDEST, PIVOT, NEWEST = range(3)
BEFORE, AFTER = range(2)


@lean_kernel
def enqueue(marks: Ints, links: Ints, first: int, slot: int, row: int) -> bool:
    """Add a row. True means that it is the only one, and so must become the pivot."""
    newest, marks[slot, NEWEST] = marks[slot, NEWEST] - first, row + first
    if marks[slot, OLDEST] < 0:
        marks[slot, OLDEST] = row + first
        return True
    links[row, BEFORE] = links[newest, AFTER] = row - newest
    return False


@lean_kernel
def dequeue(marks: Ints, links: Ints, first: int, slot: int) -> bool:
    """Drop the oldest row. True means that the next is past the pivot, which must then move."""
    if marks[slot, OLDEST] == marks[slot, NEWEST]:
        marks[slot, OLDEST] = -1
        return False
    marks[slot, OLDEST] += links[marks[slot, OLDEST] - first, AFTER]
    return bool(marks[slot, OLDEST] > marks[slot, PIVOT])
