"""Whether the host's engine fits a small computer: its peak memory, and the time of a tick."""

import resource
import sys
import time
from dataclasses import dataclass

import numpy as np

from firmware_sim.exercises import degrade, random_exercise
from host.recognition.engine import Engine
from host.recognition.model import Model
from host.recording import Landmarks

_PARTY = 20  # walkers in one exercise; more subjects are copies of it, side by side
_APART = 5000  # metres between copies
_TICKS = 120
_WARM_UP = 10  # ticks that load compiled code


@dataclass(frozen=True)
class HostReport:
    subjects: int
    fits: bool
    broken: dict[str, str]  # by budget: memory or time
    peak_mb: float  # of this whole process
    memory_mb: float
    tick_ms: float  # the mean here, times the slowdown, as is the worst
    worst_tick_ms: float
    allowed_tick_ms: int
    slowdown: float


def check_host(
    model: Model,
    subjects: int,
    memory_mb: float,
    slowdown: float,
    landmarks: Landmarks | None = None,
) -> HostReport:
    """`slowdown` is how many times slower the handheld is than this machine."""
    engine = Engine(model, landmarks)
    numbers = np.array([engine.enrol(f"walker {index}") for index in range(subjects)])
    exercise = degrade(random_exercise(0, _TICKS, _PARTY), 0, intervals=(1, 1), aligned=True)
    copy, walker = np.divmod(numbers, _PARTY)
    seconds = []
    for index, moment in enumerate(np.unique(exercise.t)):
        fixes = exercise[exercise.t == moment]
        rows = np.argsort(fixes.subject.codes)[walker]
        x, y = fixes.x[rows] + copy % 100 * _APART, fixes.y[rows] + copy // 100 * _APART
        began = time.thread_time()
        engine.add_fixes(numbers, index * engine.tick, x, y)
        engine.advance(index * engine.tick)
        seconds.append(time.thread_time() - began)

    ticks = np.array(seconds[_WARM_UP:]) * 1000 * slowdown
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    mean, worst = float(ticks.mean()), float(ticks.max())
    broken = {}
    if peak_mb > memory_mb:
        broken["memory"] = f"it needs {peak_mb:.0f} MB, and has {memory_mb:g} MB"
    if worst > engine.tick:
        broken["time"] = f"a tick may take {worst:,.0f} ms, and one comes every {engine.tick} ms"
    return HostReport(
        subjects, not broken, broken, peak_mb, memory_mb, mean, worst, engine.tick, slowdown
    )


def describe(report: HostReport) -> str:
    return (
        f"A host with {report.subjects:,} subjects: {'fits' if report.fits else 'does not fit'}\n"
        f"Memory   {report.peak_mb:.0f} MB at its peak, of {report.memory_mb:g} MB\n"
        f"A tick   {report.tick_ms:.1f} ms on average and {report.worst_tick_ms:.1f} ms at worst, "
        f"of {report.allowed_tick_ms} ms: an estimate, at {report.slowdown:g} times the time here"
    )
