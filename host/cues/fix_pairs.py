"""How two subjects stand to each other, from fixes that need not fall at the same moments.

When a subject reports, a neighbour's latest fix lies in time between the subject's last two. It is
compared with the point between those two, once. So a pair is seen at the latest moment that both
tracks cover, and nothing is ever extrapolated into its memory.

Where two have seated each other, the newer of their two memories replaces the older, so that each
holds the evidence of both.
"""

import math

import numpy as np

from host.arrays import Ints
from host.compiled import kernel
from host.cues.fix_motion import (
    HORIZONS,
    alignment,
    length,
    log_metres,
    log_seconds,
    log_speed,
    relative,
    tracked_for,
)
from host.cues.fix_seats import SEATS, paths_apart, place_at, remoteness_of, seat_of
from host.cues.records import Record, Records, record

SHORTEST_GAP = 9000  # milliseconds from one comparison of a pair to the next
_JITTER = 0.2  # m/s at which someone who stands still may seem to move

# Standing near someone says little, and having walked a kilometre with them says much. So three
# memories fade by the second, two by the metre that both have moved, and one by either's metre.
_FADES = (60.0, 300.0, 1500.0, 120.0, 1200.0, 400.0)
# What each memory holds the mean of: the logarithm of distance and its square, the seconds from one
# to the other, their difference in velocity, and cosines of their courses and of their bearing.
DISTANCE, SQUARE, HEADWAY, PARTING, SAME_WAY, ABREAST = range(6)

SEAT = np.dtype(
    record(np.float64, "compared", "met")  # the times of the latest comparison and of the first
    + record(np.int64, "chained")  # a chain of labels has been begun for its present holder
    + record(np.complex64, "offset", mean_offset=2)
    + record(np.float32, "distance", "remoteness", means=(6, 6), filled=6)
)
PAIR_CUES = np.dtype(
    record(np.float32, "distance", "distance_before", "off_path", "along", "across", "headway")
    + record(np.float32, "age", "between_fixes", "blur", "since_compared", "latest_distance")
    + record(np.float32, "reckoned_distance", "best_accuracy", "worst_accuracy", "known_for")
    + record(np.float32, "tracked_for", "interval", "other_interval", "speed", "other_speed")
    + record(np.float32, "rank", "nearest", "other_nearest", "bridge", "neighbours")
    + record(np.float32, slower=4, faster=4, parting=4, same_way=4, paths_apart=2)
    + record(np.float32, mean_offset=2, shifted=2, means=(6, 6), filled=6)
)


@kernel
def take_over(seat: Record, other: Record) -> None:
    """Take the neighbour's memory of the pair, seen from this side."""
    seat.compared, seat.met, seat.offset = other.compared, other.met, -other.offset
    seat.distance, seat.remoteness = other.distance, other.remoteness
    for memory in range(len(_FADES)):
        seat.filled[memory] = other.filled[memory]
        for value in range(ABREAST + 1):
            seat.means[memory, value] = other.means[memory, value]
    for memory in range(2):
        seat.mean_offset[memory] = -other.mean_offset[memory]


@kernel
def compare(own: Record, other: Record, seat: Record, cues: Record) -> None:
    """Add the neighbour's latest fix to the pair's memory, and fill in the pair's own cues."""
    offset = (other.place - place_at(own, other.time)) * own.stretch
    distance, age = length(offset), (own.time - other.time) / 1000
    between = min(age, abs(own.interval - age)) if own.interval else age
    blur = between * (0.1 + 0.2 * max(length(own.step), length(other.velocity[1])))
    accuracy = max(own.accuracy, own.accuracy_before) if between else own.accuracy
    way = own.velocity[1] + other.velocity[1]
    bearing = relative(offset, way, 1e-6)

    cues.distance = log_metres(distance)
    cues.off_path = log_metres(_off_path(own, other.place) * own.stretch)
    cues.along, cues.across = log_metres(abs(bearing.real)), log_metres(abs(bearing.imag))
    speed = max(length(own.velocity[0]), length(other.velocity[0]))
    cues.headway = log_seconds(distance / (speed + 0.5))
    cues.age, cues.between_fixes = log_seconds(age), log_seconds(between)
    latest = (other.place - own.place) * own.stretch
    cues.blur, cues.latest_distance = log_metres(blur), log_metres(length(latest))
    cues.reckoned_distance = log_metres(length(latest + other.velocity[0] * (age * own.stretch)))
    cues.best_accuracy = log_metres(min(accuracy, other.accuracy))
    cues.worst_accuracy = log_metres(max(accuracy, other.accuracy))
    cues.tracked_for = min(tracked_for(own), tracked_for(other))
    cues.interval, cues.other_interval = log_seconds(own.interval), log_seconds(other.interval)
    cues.speed, cues.other_speed = log_speed(length(own.step)), log_speed(length(other.step))
    for horizon in range(len(HORIZONS)):
        one, two = own.velocity[horizon], other.velocity[horizon]
        cues.slower[horizon] = log_speed(min(length(one), length(two)))
        cues.faster[horizon] = log_speed(max(length(one), length(two)))
        cues.parting[horizon] = log_speed(length(one - two))
        cues.same_way[horizon] = alignment(one, two)
    for index in range(2):
        cues.paths_apart[index] = log_metres(paths_apart(own, other, 2 + index) * own.stretch)

    seconds = max(other.time - seat.compared, 0) / 1000
    if seconds == np.inf:
        seconds, seat.met, seat.distance = 4.0, other.time, cues.distance
        for memory in range(len(_FADES)):
            seat.filled[memory] = 0
    cues.distance_before, cues.since_compared = seat.distance, log_seconds(seconds)
    cues.known_for = log_seconds(min((other.time - seat.met) / 1000, 3600))
    seat.compared, seat.offset, seat.distance = other.time, offset, cues.distance
    seat.remoteness = remoteness_of(own, other)

    abreast = (bearing.imag**2 - bearing.real**2) / (distance * distance + 9)
    abreast *= length(way) / (length(way) + 2 * _JITTER)
    nearness = cues.distance, cues.distance * cues.distance, cues.headway
    values = (*nearness, cues.parting[1], cues.same_way[1], np.float32(abreast))
    # A coarse or ill-timed comparison counts for less.
    seconds /= 1 + (accuracy**2 + other.accuracy**2 + blur**2) / 40**2
    both = seconds * _moving(min(length(own.velocity[1]), length(other.velocity[1])))
    either = seconds * _moving(max(length(own.velocity[1]), length(other.velocity[1])))
    _remember(seat, values, (seconds, seconds, seconds, both, both, either), cues)


@kernel
def _moving(speed: float) -> float:
    """Metres a second that count. A drive counts for no more than a run, or it would erase all."""
    return min(max(speed - _JITTER, 0.002), 3.0)


@kernel
def _off_path(own: Record, place: complex) -> float:
    """From a place to the line of the subject's latest step, drawn on by ten seconds each way."""
    margin = own.step * 10
    start, path = own.place_before - margin, own.place - own.place_before + 2 * margin
    share = relative(place - start, path, 1e-6).real / (length(path) + 1e-6)
    return length(start + path * min(max(share, 0.0), 1.0) - place)


@kernel
def _remember(
    seat: Record, values: tuple[np.float32, ...], amounts: tuple[float, ...], cues: Record
) -> None:
    for memory in range(len(_FADES)):
        gain = amounts[memory] / (amounts[memory] + _FADES[memory])
        # The first value replaces whatever the seat's last holder left, to the bit.
        first = seat.filled[memory] == 0
        seat.filled[memory] += gain * (1 - seat.filled[memory])
        gain /= seat.filled[memory]
        cues.filled[memory] = math.sqrt(seat.filled[memory])
        for value in range(len(values)):
            mean = values[value] if first else seat.means[memory, value]
            seat.means[memory, value] = mean + gain * (values[value] - mean)
            cues.means[memory, value] = seat.means[memory, value]
        variance = seat.means[memory, SQUARE] - seat.means[memory, DISTANCE] ** 2
        cues.means[memory, SQUARE] = math.sqrt(max(variance, 0) + 0.01)
        if memory < 2:
            offset = seat.offset if first else seat.mean_offset[memory]
            seat.mean_offset[memory] = offset + gain * (seat.offset - offset)
            cues.mean_offset[memory] = log_metres(length(complex(seat.mean_offset[memory])))
            cues.shifted[memory] = log_metres(length(complex(seat.offset - offset)))


@kernel
def _usual(seat: Record) -> float:
    return float(seat.means[0, DISTANCE] + seat.means[1, DISTANCE]) / 2


@kernel
def among_others(subject: int, seat: int, mates: Ints, seats: Records, cues: Record) -> None:
    """Cues of a pair among its neighbours. The ends of a search line are joined by its middle."""
    other, usual = mates[subject, seat], _usual(seats[subject, seat])
    nearest = other_nearest = bridge = usual
    rank = neighbours = 0
    for index in range(SEATS):
        if mates[other, index] >= 0:
            other_nearest = min(other_nearest, _usual(seats[other, index]))
        if mates[subject, index] < 0:
            continue
        first = _usual(seats[subject, index])
        nearest, rank, neighbours = min(nearest, first), rank + (first < usual), neighbours + 1
        back = seat_of(mates[other], mates[subject, index]) if first < bridge else -1
        if back >= 0:
            bridge = min(bridge, max(first, _usual(seats[other, back])))
    cues.nearest, cues.other_nearest, cues.bridge = nearest, other_nearest, bridge
    cues.rank, cues.neighbours = rank, neighbours
