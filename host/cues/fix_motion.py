"""How one subject moves, from fixes at any rate. Memories fade by the second, and not by the fix.

A point or a vector is a complex number: metres east, plus metres north times j.
"""

import math

import numpy as np

from host.compiled import kernel
from host.cues.records import Record, record

HORIZONS = (15.0, 60.0, 240.0, 1200.0)  # seconds, of the means of velocity
_RADII = (12.0, 40.0)  # metres within which a subject counts as staying in one place
_BACK = 20.0  # metres walked back along a leg, after which a new leg has begun
_LEGS_FADE = 2400.0  # seconds


FIX = np.dtype(
    record(np.complex128, "place", "velocity")  # the velocity that the device states, or NaN
    + record(np.float64, "time", "accuracy", "rated", "speed", "mean_speed", "peak_speed", "still")
    + record(np.float64, "stretch")  # of the gaps between subjects, to suit the model's spacing
    + record(np.int64, "subject", "squad", "restarts")
)
TRACK = np.dtype(
    record(np.complex128, "place", "place_before", "step", "axis", velocity=4, stay=2)
    + record(np.complex128, "leg_start", "leg_end", "last_leg", "last_start")
    + record(np.float64, "time", "time_before", "born", "accuracy", "accuracy_before", "interval")
    + record(
        np.float64,
        "top_speed",
        "jitter",
        "stated",
        "leg_before",
        "turns",
        filled=4,
        pace=4,
        since=2,
    )
    + record(np.float64, "stretch")
    + record(np.int64, "squad")
)
MOTION_CUES = np.dtype(
    record(np.float32, "interval", "accuracy", "accuracy_known", "tracked_for", "top_speed")
    + record(np.float32, "jitter", "surprise", "two_steps")
    + record(np.float32, "speed", "speed_before", "step", "straight_on", "one_axis", "turns")
    + record(np.float32, "leg", "last_leg", "leg_before", "legs_opposed", "lane_offset")
    + record(np.float32, "speed_known", "stated_speed", "stated_lately", "stated_on_course")
    + record(np.float32, "averages_known", "mean_speed", "peak_speed", "time_still")
    + record(np.float32, progress=4, pace=4, on_course=3, stayed_for=2)
)


@kernel
def length(vector: complex) -> float:
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


@kernel
def relative(vector: complex, way: complex, least: float) -> complex:
    """A vector as (along, left of) a way. It shrinks to nothing as the way does, below `least`."""
    return vector * way.conjugate() * (1 / (length(way) + least))


@kernel
def alignment(one: complex, other: complex) -> float:
    """The cosine between two velocities, or near 0 if either is too slow to have a direction."""
    return relative(one, other, 0.1).real / (length(one) + 0.1)


@kernel
def log_metres(metres: float) -> float:
    return math.log(1 + metres / 4)


@kernel
def log_speed(speed: float) -> float:
    return math.log(1 + speed * 5)


@kernel
def log_seconds(seconds: float) -> float:
    return math.log(1 + seconds / 5)


@kernel
def start_track(track: Record, fix: Record) -> None:
    track.time = track.born = fix.time
    track.place = track.leg_start = track.leg_end = track.last_start = fix.place
    track.accuracy, track.squad, track.stretch = fix.accuracy, fix.squad, fix.stretch
    track.step = track.axis = track.last_leg = 0
    track.jitter = log_metres(fix.accuracy)
    track.top_speed = track.stated = track.leg_before = track.turns = 0
    for horizon in range(len(HORIZONS)):
        track.velocity[horizon] = track.filled[horizon] = track.pace[horizon] = 0
    for size in range(len(_RADII)):
        track.stay[size], track.since[size] = fix.place, fix.time


@kernel
def follow(track: Record, fix: Record, cues: Record) -> None:
    """Move a track on to a fix, and fill in the fix's cues."""
    seconds_before = track.interval if track.time > track.born else 0.0
    track.time_before, track.place_before = track.time, track.place
    track.accuracy_before, step_before = track.accuracy, track.step
    track.time, track.place, track.accuracy = fix.time, fix.place, fix.accuracy
    seconds = track.interval = (fix.time - track.time_before) / 1000
    track.step = (fix.place - track.place_before) * (1 / max(seconds, 1e-3))
    speed = length(track.step)

    for horizon in range(len(HORIZONS)):
        # Until a track is as long as the horizon, this is the plain mean.
        gain = 1 - math.exp(-seconds / HORIZONS[horizon])
        track.filled[horizon] += gain * (1 - track.filled[horizon])
        gain /= max(track.filled[horizon], 1e-9)
        track.velocity[horizon] += gain * (track.step - track.velocity[horizon])
        # Long means are of smoothed speeds, to which the jitter of fixes adds little.
        smoothed = speed if horizon < 2 else length(track.velocity[horizon - 2])
        track.pace[horizon] += gain * (smoothed - track.pace[horizon])
        cues.progress[horizon] = log_speed(length(track.velocity[horizon]))
        cues.pace[horizon] = log_speed(track.pace[horizon])
        if horizon:
            cues.on_course[horizon - 1] = alignment(
                track.velocity[horizon - 1], track.velocity[horizon]
            )
    # Squaring doubles an angle, so that walking up and down one axis adds up.
    way = track.velocity[1]
    track.axis += gain * (way * way * (1 / (length(way) + 1e-6)) - track.axis)
    track.top_speed = max(track.top_speed * 120 / (120 + seconds), length(track.velocity[0]))

    for size in range(len(_RADII)):
        if length(fix.place - track.stay[size]) > _RADII[size] + fix.accuracy:
            track.stay[size], track.since[size] = fix.place, fix.time
        stayed = (fix.time - track.since[size]) / 1000
        track.stay[size] += (fix.place - track.stay[size]) * (seconds / (stayed + seconds + 1))
        cues.stayed_for[size] = log_seconds(stayed)

    cues.interval, cues.tracked_for = log_seconds(seconds), tracked_for(track)
    cues.accuracy, cues.accuracy_known = log_metres(fix.accuracy), fix.rated
    cues.speed, cues.speed_before = log_speed(speed), log_speed(length(step_before))
    cues.step, cues.straight_on = log_metres(speed * seconds), alignment(track.step, step_before)
    # How far fixes usually are from where the step before led shows how far to trust one step.
    cues.surprise = log_metres(length(track.step - step_before) * min(seconds, seconds_before))
    if seconds_before:
        track.jitter += (cues.surprise - track.jitter) * max(gain, 0.05)
    both = (track.step * seconds + step_before * seconds_before) / (seconds + seconds_before + 1e-3)
    cues.jitter, cues.two_steps = track.jitter, log_speed(length(both))
    cues.top_speed = log_speed(track.top_speed)
    cues.one_axis = length(track.axis) / (track.pace[3] + 0.05)
    _follow_legs(track, cues)
    _take_stated(track, fix, cues)


@kernel
def tracked_for(track: Record) -> float:
    return log_seconds(min((track.time - track.born) / 1000, 1800))


@kernel
def _follow_legs(track: Record, cues: Record) -> None:
    """Cut the track where it turns back. Lanes are legs of one length, opposed and side by side."""
    place = track.place - track.velocity[0] * max(10 - track.interval, 0)
    leg = track.leg_end - track.leg_start
    track.turns *= _LEGS_FADE / (_LEGS_FADE + track.interval)
    if relative(place - track.leg_end, leg, 1e-6).real < -_BACK - track.accuracy:
        alike = min(length(leg), length(track.last_leg)) / (
            max(length(leg), length(track.last_leg)) + 20
        )
        track.turns += alike * max(-alignment(leg, track.last_leg), 0) ** 4
        track.leg_before, track.last_leg = length(track.last_leg), leg
        track.last_start, track.leg_start, track.leg_end = track.leg_start, track.leg_end, place
    elif length(place - track.leg_start) >= length(leg):
        track.leg_end = place
    cues.leg = log_metres(min(length(place - track.leg_start), 2000))
    cues.last_leg = log_metres(min(length(track.last_leg), 2000))
    cues.leg_before, cues.turns = log_metres(min(track.leg_before, 2000)), track.turns
    cues.legs_opposed = -alignment(track.velocity[1], track.last_leg)
    offset = relative(place - track.last_start, track.last_leg, 1e-6).imag
    cues.lane_offset = log_metres(min(abs(offset), 500))


@kernel
def _take_stated(track: Record, fix: Record, cues: Record) -> None:
    """What the device says of its own motion. Where it says nothing, the cues are 0."""
    known, averaged = not math.isnan(fix.speed), not math.isnan(fix.mean_speed)
    stated = log_speed(fix.speed) if known else 0.0
    track.stated += (stated - track.stated) * (track.interval + 1) / (track.interval + 20)
    cues.speed_known, cues.stated_speed, cues.stated_lately = known, stated, track.stated * known
    directed = not math.isnan(fix.velocity.real)
    cues.stated_on_course = alignment(fix.velocity, track.step) if directed else 0.0
    cues.averages_known = averaged
    cues.mean_speed = log_speed(fix.mean_speed) if averaged else 0.0
    cues.peak_speed = 0.0 if math.isnan(fix.peak_speed) else log_speed(fix.peak_speed)
    cues.time_still = 0.0 if math.isnan(fix.still) else fix.still
