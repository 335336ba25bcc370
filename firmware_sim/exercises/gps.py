"""What a GPS receiver and a poor link make of true tracks."""

from dataclasses import replace

import numpy as np

from firmware_sim.exercises.routes import Points
from host.arrays import Floats, Ints, run_starts
from host.recording import Recording

_SHARED = 0.3  # of the drift's variance comes from the sky, and is the same for everyone
_ECHOES = 3 / 3600  # a second: spells in which a reflected signal throws the position off


def degrade(
    recording: Recording,
    seed: int,
    error: float = 3.0,
    intervals: tuple[float, float] = (1, 10),
    loss: float = 0.0,
    *,
    aligned: bool = False,
) -> Recording:
    """The recording as receivers would report it, in time order and with its labels.

    `error` is the typical drift along each axis, in metres. Each subject reports at an uneven
    rate of its own within `intervals` seconds, and a share `loss` of its fixes never arrives.
    `aligned` keeps fixes to the recording's own times, so that teams can be scored row by row.
    """
    random = np.random.default_rng([seed, 2])
    start = recording.t.min()
    seconds = int(recording.t.max() - start) + 2
    sky = _drift(random, seconds, 200)
    order = np.lexsort((recording.t, recording.subject.codes))
    parts = []
    for own in np.split(order, run_starts(recording.subject.codes[order])[1:-1]):
        rows, t = _fixes(random, recording.t[own], intervals, loss, aligned)
        place = np.interp(t, recording.t[own], recording.x[own] + 1j * recording.y[own])
        place += error * np.interp(t - start, np.arange(seconds), _errors(random, sky))
        parts.append((own[rows], t, place))
    rows, t, place = map(np.concatenate, zip(*parts, strict=True))
    reported = replace(recording[rows], t=t, x=place.real, y=place.imag, heading=None, stamps=None)
    return reported[np.argsort(t, kind="stable")]


def _fixes(
    random: np.random.Generator,
    true_times: Floats,
    intervals: tuple[float, float],
    loss: float,
    aligned: bool,
) -> tuple[Ints, Floats]:
    """When one subject's fixes are taken, and the true row before each."""
    interval = np.exp(random.uniform(*np.log(intervals)))
    unevenness = 0 if aligned else random.choice((0.02, 0.15, 0.4))
    count = int(2 * np.ptp(true_times) / interval) + 2
    steps = interval * random.uniform(1 - unevenness, 1 + unevenness, count)
    t = np.round(true_times[0] + np.cumsum(steps) - steps[0] * random.random(), 3)
    rows = np.maximum(np.searchsorted(true_times, t, "right") - 1, 0)
    usual_step = np.median(np.diff(true_times)) if len(true_times) > 1 else 0
    tracked = (t <= true_times[-1]) & (t - true_times[rows] <= 3 * usual_step)
    arrives = tracked & (random.random(count) >= loss)
    if aligned:
        rows = np.unique(rows[arrives])
        return rows, true_times[rows]
    return rows[arrives], t[arrives]


def _errors(random: np.random.Generator, sky: Points) -> Points:
    """One receiver's error each second, for a typical error of 1."""
    seconds = len(sky)
    own = _drift(random, seconds, np.exp(random.uniform(np.log(15), np.log(240))))
    own += np.exp(random.uniform(np.log(0.03), np.log(0.6))) * white_noise(random, seconds)
    for start in random.integers(0, seconds, random.poisson(_ECHOES * seconds)):
        own[start : start + random.integers(1, 12)] += 3 * white_noise(random, 1)
    quality = random.uniform(0.6, 1.35)
    return float(np.sqrt(_SHARED)) * sky + float(np.sqrt(1 - _SHARED) * quality) * own


def _drift(random: np.random.Generator, seconds: int, memory: float) -> Points:
    """A Gauss-Markov process of unit variance along each axis."""
    fading = np.exp(-np.arange(int(5 * memory)) / memory)
    shocks = white_noise(random, seconds + len(fading) - 1)
    return np.asarray(np.convolve(shocks, fading / np.linalg.norm(fading), "valid"), np.complex128)


def white_noise(random: np.random.Generator, count: int) -> Points:
    return random.normal(size=2 * count).view(np.complex128)
