"""What a subject's teammates say of its activity: their shape, and how they move."""

import math

import numpy as np

from host.arrays import Singles
from host.compiled import kernel
from host.cues.fix_motion import (
    alignment,
    length,
    log_metres,
    log_seconds,
    log_speed,
    relative,
)
from host.cues.fix_pairs import ABREAST, DISTANCE, SAME_WAY
from host.cues.fix_seats import SEATS
from host.cues.records import Record, Records, Vectors, by_name, columns_of, record

# What a neighbour adds to the picture of a subject's activity.
COMPANY = np.dtype(
    record(np.float32, "distance", "width", "depth", "abreast", "abreast_lately", "closing")
    + record(np.float32, "closing_lately", "same_way", "speed", "turns", "age", "stayed_for")
    + record(np.float32, "width_now", "depth_now", "same_way_now", "speed_before", progress=3)
)


def team_cues(together: Singles, company: Records, velocities: Vectors) -> dict[str, Singles]:
    """Means over each sample's seats, by the probability that each holds a teammate."""
    means = np.zeros((len(together), COMPANY.itemsize // 4 + 1), np.float32)
    _mean_over_team(together, columns_of(company), means)
    speeds = np.empty((len(together), velocities.shape[2]), np.float32)
    _speeds_of_team(together, velocities, speeds)
    cues = by_name(COMPANY, means[:, :-1], "team: ") | {"team size": means[:, -1]}
    return cues | {f"team: joint speed {n}": row for n, row in enumerate(speeds.T)}


@kernel
def describe_company(
    own: Record, other: Record, seat: Record, cues: Record, velocities: Vectors
) -> None:
    """Fill in the neighbour's cues, and its velocities from the latest step to the slowest mean."""
    offset, usual = complex(seat.offset), complex(seat.mean_offset[0])
    bearing = relative(usual, own.velocity[1] + other.velocity[1], 1e-6)
    cues.width, cues.depth = log_metres(abs(bearing.imag)), log_metres(abs(bearing.real))
    bearing = relative(offset, own.velocity[0] + other.velocity[0], 1e-6)
    cues.width_now, cues.depth_now = log_metres(abs(bearing.imag)), log_metres(abs(bearing.real))
    cues.distance = seat.means[0, DISTANCE]
    cues.abreast, cues.abreast_lately = seat.means[0, ABREAST], seat.means[1, ABREAST]
    closing = relative(own.velocity[0] - other.velocity[0], offset, 5.0).real
    cues.closing = math.copysign(log_speed(abs(closing)), closing)
    cues.closing_lately = seat.means[0, DISTANCE] - log_metres(length(offset))
    cues.same_way = seat.means[0, SAME_WAY]
    cues.same_way_now = alignment(own.velocity[0], other.velocity[0])
    cues.speed, cues.speed_before = log_speed(length(other.step)), log_speed(other.pace[1])
    cues.turns, cues.age = other.turns, log_seconds(max(own.time - other.time, 0) / 1000)
    cues.stayed_for = log_seconds(max(other.time - other.since[0], 0) / 1000)
    velocities[0] = other.step
    for horizon in range(3):
        cues.progress[horizon] = log_speed(length(other.velocity[horizon]))
        velocities[1 + horizon] = other.velocity[horizon]


@kernel
def _mean_over_team(together: Singles, company: Singles, means: Singles) -> None:
    """The last column is the logarithm of the team's size. Alone, every mean tends to 0."""
    for sample in range(len(together)):
        total = 0.0
        for seat in range(SEATS):
            weight = together[sample, seat] ** 2
            total += weight
            for cue in range(company.shape[2]):
                means[sample, cue] += weight * company[sample, seat, cue]
        for cue in range(company.shape[2]):
            means[sample, cue] /= total + 0.05
        means[sample, -1] = np.log(1 + total)


@kernel
def _speeds_of_team(together: Singles, velocities: Vectors, speeds: Singles) -> None:
    """A team's mean velocity is far less noisy than a member's."""
    for sample in range(len(together)):
        for horizon in range(velocities.shape[2]):
            total, weights = complex(velocities[sample, SEATS, horizon]), 1.0
            for seat in range(SEATS):
                total += together[sample, seat] ** 2 * velocities[sample, seat, horizon]
                weights += together[sample, seat] ** 2
            speeds[sample, horizon] = log_speed(length(total) / weights)
