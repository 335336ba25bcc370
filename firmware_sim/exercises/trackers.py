"""What a mixed fleet of phones, trackers and boards makes of true tracks at 1 Hz."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from firmware_sim.exercises.gps import white_noise
from firmware_sim.exercises.routes import Points
from host.arrays import Flags, Floats, Ints
from host.recording import Recording

INTERVALS = (1, 5, 5, 10, 15, 20, 30, 30, 30, 30, 45, 60, 60, 120, 120, 300, 600)  # seconds
_MEASURES = ("accuracy", "speed", "course", "mean_speed", "peak_speed", "still")
_STILL = 0.5  # m/s, under which a board counts a second as still


@dataclass(frozen=True)
class Device:
    interval: float  # seconds
    phase: float  # as a share of the interval
    unevenness: float
    metres: float  # if not 0, it reports only once it has moved this far ...
    heartbeat: float  # ... or has been silent for this many seconds
    error: float  # metres along each axis
    jumps: float  # share of fixes that are far off, and do not say so
    coarse: float  # share of the time in which it falls back on Wi-Fi or on cell towers
    dropouts: float  # an hour
    delay: float  # seconds by which its positions trail their stamps
    freezes: bool  # it holds its position while it seems to stand
    rates_fixes: bool
    states_speed: bool
    averages: bool  # a board, which sees a fix each second


def report(
    day: Recording, seed: int, interval: float | None = None, error: float | None = None
) -> Recording:
    """The day as a fleet drawn at random would report it, in time order and with its labels.

    `interval` gives every device that rate. An `error` of 0 suits tracks that are real already.
    """
    random = np.random.default_rng([seed, 4])
    mixed = interval is None and random.random() < 0.45
    usual = _any_device(random, interval, error)
    in_step = random.random() < 0.2
    sky = _drift(random, int(np.ptp(day.t)) + 2, 300)
    parts = []
    for code in np.unique(day.subject.codes):
        own = np.flatnonzero(day.subject.codes == code)
        device = _any_device(random, None, error) if mixed else usual
        device = replace(device, error=device.error * random.uniform(0.6, 1.5))
        if not in_step:
            device = replace(device, phase=random.random())
        if error is None and random.random() < 0.04:  # a wrong clock
            device = replace(device, delay=random.uniform(-30, 30))
        clock = np.arange(day.t[own[0]], day.t[own[-1]] + 1)
        track = np.asarray(day.x[own] + 1j * day.y[own], np.complex128)
        true: Points = np.interp(clock - device.delay, day.t[own], track)
        seconds, place, measures = _fixes(random, device, true, sky[: len(true)])
        rows = own[np.searchsorted(day.t[own], clock[seconds], "right") - 1]
        parts.append((rows, clock[seconds], place, *(measures[name] for name in _MEASURES)))
    rows, t, place, *columns = map(np.concatenate, zip(*parts, strict=True))
    measures = dict(zip(_MEASURES, columns, strict=True))
    fixes = replace(day[rows], t=t, x=place.real, y=place.imag, measures=measures, stamps=None)
    return fixes[np.argsort(t, kind="stable")]


def _any_device(random: np.random.Generator, interval: float | None, error: float | None) -> Device:
    def between(low: float, high: float, chance: float = 1) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))) * (random.random() < chance))

    metres = between(8, 100, 0.2) if interval is None else 0
    interval = interval or (random.choice((1, 5, 10, 30)) if metres else random.choice(INTERVALS))
    faulty = error != 0
    return Device(
        interval=interval,
        phase=0,
        unevenness=random.choice((0, 0, 0.05, 0.4)),
        metres=metres,
        heartbeat=random.choice((120, 300, 900, np.inf)),
        error=random.choice((between(1.5, 6), between(5, 15))) if error is None else error,
        jumps=between(0.001, 0.02, 0.5 * faulty),
        coarse=between(0.01, 0.8, 0.2 * faulty),
        dropouts=between(0.2, 3, 0.4),
        delay=0,
        freezes=random.random() < 0.2,
        rates_fixes=random.random() < 0.6,
        states_speed=random.random() < 0.3,
        averages=not metres and interval >= 10 and random.random() < 0.2,
    )


def _fixes(
    random: np.random.Generator, device: Device, true: Points, sky: Points
) -> tuple[Ints, Points, dict[str, Floats]]:
    """The seconds at which a device reports, the places that it gives, and what it says of them."""
    count = len(true)
    # Errors grow and shrink with the cover overhead.
    size = device.error * np.exp(random.uniform(0.1, 0.5) * _drift(random, count, 400).real)
    own = _drift(random, count, np.exp(random.uniform(np.log(8), np.log(240))))
    white = np.exp(random.uniform(np.log(0.03), np.log(1.5)))
    noise = (own + 0.5 * sky + white * white_noise(random, count)) / np.sqrt(1.25 + white**2)
    place = true + size * noise
    accuracy = (size + 2 * (device.error == 0)) * random.uniform(0.8, 2.5)
    accuracy = np.maximum(accuracy, random.choice((3, 5, 10)))
    if random.random() < 0.25:
        accuracy[:] = np.median(accuracy)

    velocity = np.gradient(true) + random.uniform(0.03, 0.3) * _drift(random, count, 3)
    if device.freezes:
        moving = np.abs(np.gradient(true)) > 0.25
        place = place[np.maximum.accumulate(np.arange(count) * moving)]
        velocity *= moving
    if device.coarse:
        for spell in np.split(np.arange(count), np.sort(random.integers(0, count, count // 150))):
            if len(spell) and random.random() < device.coarse:
                place[spell], accuracy[spell] = _coarse(random, true[spell], device.rates_fixes)

    seconds = _schedule(random, device, place)
    far = np.flatnonzero(random.random(len(seconds)) < device.jumps)
    place[seconds[far]] += white_noise(random, len(far)) * 60 * (1 + random.pareto(1.5, len(far)))
    measures = dict.fromkeys(_MEASURES, np.full(len(seconds), np.nan))
    if device.rates_fixes:
        measures["accuracy"] = accuracy[seconds]
    if device.averages and not device.states_speed:  # its velocity is from its positions
        velocity = (place - np.append(np.repeat(place[0], 3), place)[:count]) / 3
    if device.states_speed or device.averages:
        measures["speed"] = np.abs(velocity[seconds])
        measures["course"] = np.angle(velocity[seconds], deg=True)
    if device.averages:
        speed = np.abs(velocity[: seconds[-1] + 1])
        starts = np.append(0, seconds[:-1] + 1)
        measures["mean_speed"] = np.add.reduceat(speed, starts) / (seconds + 1 - starts)
        measures["peak_speed"] = np.maximum.reduceat(speed, starts)
        measures["still"] = np.add.reduceat(1.0 * (speed < _STILL), starts) / (seconds + 1 - starts)
    return seconds, place[seconds], measures


def _coarse(random: np.random.Generator, true: Points, admitted: bool) -> tuple[Points, float]:
    """Positions that cling to the nearest of a few masts or routers, and the accuracy stated."""
    cell = random.choice((40, 65, 65, 150, 600, 2500) if admitted else (30, 40, 65))
    origin = cell * white_noise(random, 1)
    late = true[np.maximum(np.arange(len(true)) - random.integers(0, 15), 0)]
    return np.round((late - origin) / (1.5 * cell)) * 1.5 * cell + origin, float(cell)


def _schedule(random: np.random.Generator, device: Device, place: Points) -> Ints:
    count = len(place)
    steps = device.interval * (1 + device.unevenness * random.uniform(-1, 1, count))
    times = np.cumsum(steps) - steps[0] + device.phase * min(device.interval, count - 1)
    seconds: Ints = np.unique(times[times < count].astype(np.int64))
    heard: Flags = np.ones(count, np.bool_)
    for start in random.integers(0, count, random.poisson(device.dropouts * count / 3600)):
        heard[start : start + int(np.exp(random.uniform(np.log(20), np.log(1200))))] = False
    heard[seconds[0]] = True
    seconds = seconds[heard[seconds]]
    if not device.metres:
        return seconds
    kept, last = [int(seconds[0])], place[seconds[0]]
    for second, here in zip(seconds.tolist(), place[seconds].tolist(), strict=True):
        if abs(here - last) >= device.metres or second - kept[-1] >= device.heartbeat:
            kept.append(second)
            last = here
    return np.array(kept)


def _drift(random: np.random.Generator, seconds: int, memory: float) -> Points:
    """A Gauss-Markov process of unit variance along each axis."""
    fading = np.exp(-1 / memory)
    shocks = white_noise(random, seconds) * np.sqrt(1 - fading**2)
    shocks[0] = white_noise(random, 1)[0]
    return np.asarray(lfilter([1], [1, -fading], shocks), np.complex128)
