"""Who is compared with whom. Each subject has seats, which go to its nearest neighbours.

A neighbour keeps its seat, and the memory in it, until another is clearly nearer.
"""

import numpy as np

from host.arrays import Floats, Ints
from host.compiled import kernel
from host.cues.fix_motion import HORIZONS, length
from host.cues.records import Record, Records

SEATS = 10
LONGEST_GAP = 1_800_000  # milliseconds by which a fix may be older than one it is compared with
_FORGOTTEN = 3 * 3_600_000  # milliseconds of silence after which a neighbour loses its seat
_REACH = 450.0  # metres within which a neighbour may take a seat


@kernel
def bearing_line(place: complex) -> float:
    """Subjects are kept in order along this line. An oblique one parts those on a map's grid."""
    return 0.8 * place.real + 0.6 * place.imag


@kernel
def move_along(subject: int, place: float, order: Ints, line: Floats, index: Ints) -> int:
    """One step of an insertion sort, by place and then by number. Gives the new index."""
    at = index[subject]
    for side in (-1, 1):
        while 0 <= at + side < len(order):
            gap = (
                line[at + side] - place if line[at + side] != place else order[at + side] - subject
            )
            if gap * side > 0:
                break
            order[at], line[at] = order[at + side], line[at + side]
            index[order[at]] = at
            at += side
    order[at], line[at], index[subject] = subject, place, at
    return int(at)


@kernel
def place_at(own: Record, time: float) -> complex:
    """Where a subject was at a time between its last two fixes."""
    place: complex = own.place - own.step * ((own.time - time) / 1000)
    return place


@kernel
def paths_apart(own: Record, other: Record, horizon: int) -> float:
    """Between the two mean positions. It tells of the past of a pair that has only just met."""
    span, age = HORIZONS[horizon], (own.time - other.time) / 1000
    one = own.place - own.velocity[horizon] * (own.filled[horizon] * span)
    trailing = other.velocity[horizon] * (other.filled[horizon] * span * span / (span + age))
    return length(other.place - trailing - one)


@kernel
def remoteness_of(own: Record, other: Record) -> float:
    """In metres, and at least half the distance. It decides who deserves a seat."""
    distance = length(other.place - place_at(own, other.time))
    return (distance + min(paths_apart(own, other, 2), distance + _REACH)) / 2


@kernel
def _reach(own: Record) -> float:
    return float(_REACH + 2 * own.accuracy + length(own.place - own.place_before) / 2)


@kernel
def seat_neighbours(
    subject: int, tracks: Records, mates: Ints, seats: Records, order: Ints, line: Floats, at: int
) -> None:
    """Free the seats of those who have gone, and give the remotest to any who are clearly nearer.

    `order` lists the subjects by their places on the `line`, and this one is `at` that index.
    """
    own, reach = tracks[subject], _reach(tracks[subject])
    for seat in range(SEATS):
        if mates[seat] >= 0:
            other = tracks[mates[seat]]
            far = seats[seat].remoteness > 1.5 * reach + 2 * other.accuracy
            if far or own.time - other.time > _FORGOTTEN:
                mates[seat] = -1
    worst, limit = _worst_seat(own, tracks, mates, seats, reach)
    earliest = own.time - (min(own.interval * 1000, LONGEST_GAP) if own.interval else 60_000)
    stride = length(own.place - own.place_before)
    for side in (-1, 1):
        index = at + side
        while 0 <= index < len(order) and abs(line[index] - line[at]) < 2 * limit + stride:
            number = order[index]
            index += side
            other = tracks[number]
            if not earliest <= other.time <= own.time or other.squad != own.squad:
                continue
            if length(other.place - own.place) >= 2 * limit + stride or seat_of(mates, number) >= 0:
                continue
            remoteness = remoteness_of(own, other)
            if remoteness < limit:
                mates[worst], seats[worst].remoteness = number, remoteness
                seats[worst].compared, seats[worst].chained = -np.inf, 0
                worst, limit = _worst_seat(own, tracks, mates, seats, reach)


@kernel
def seat_of(mates: Ints, subject: int) -> int:
    for seat in range(SEATS):
        if mates[seat] == subject:
            return seat
    return -1


@kernel
def _worst_seat(
    own: Record, tracks: Records, mates: Ints, seats: Records, reach: float
) -> tuple[int, float]:
    """The seat to give up first, and how near a neighbour must be to take it."""
    worst, most = 0, -1.0
    for seat in range(SEATS):
        if mates[seat] < 0:
            return seat, reach
        silence = (own.time - tracks[mates[seat]].time) / 1000
        remoteness = seats[seat].remoteness + 0.02 * silence
        if remoteness > most:
            worst, most = seat, remoteness
    return worst, min(0.8 * most, reach)
