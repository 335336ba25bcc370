"""The `people` behaviours on scripted encounters, at several rates and errors of position.

python -m benchmarks.people [BEHAVIOURS [SEED]]
"""

import sys
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.timing import table
from host.formats import read_recording
from host.pipeline import Playback

SECONDS = 30
Track = dict[float, complex]


def encounters(rng: np.random.Generator) -> Iterator[tuple[str, Track, Track, list[str]]]:
    """Each has a name, the tracks of a and b, and who should be told to complete what."""

    def walk(end: complex, course: complex, arrives: float) -> Track:
        return {0: end - course * rng.uniform(0.7, 1.7) * arrives, arrives: end}

    def through(point: complex, course: complex, speed: float) -> Track:
        return {t: point + course * speed * (t - SECONDS / 2) for t in (0, SECONDS)}

    gap, speed = rng.uniform(0.7, 1.3), rng.uniform(0.8, 1.7)
    course, side = np.exp(1j * rng.uniform(1.5, 4.8)), rng.uniform(0.7, 1.5) * 1j
    first, second = walk(0, 1, 12), walk(-course * gap, course, rng.uniform(11.5, 12.5))
    yield "Meet", first, second, ["a meet", "b meet"]
    yield "Approach", first, {0: gap}, ["a approach"]
    behind = -rng.uniform(2, 5) + 1j * rng.uniform(-0.4, 0.4)
    yield "Follow", through(behind, 1, speed), through(0, 1, speed), ["a follow"]
    yield "Pass", through(0, 1, speed), through(side, course, rng.uniform(0.8, 1.7)), []
    yield "Walk by", through(0, 1, speed), {0: side}, []
    yield "Abreast", through(0, 1, speed), through(side, 1, speed), []
    yield "Stand", {0: 0}, {0: gap}, []


def shares(behaviours: str, rate: float, error: float, seed: int, each: int) -> dict[str, float]:
    """The share of each kind of encounter that is told exactly. All play at once, far apart."""
    rng, t = np.random.default_rng(seed), np.arange(0, SECONDS, 1 / rate)
    stories, parts = [story for _ in range(each) for story in encounters(rng)], []
    for number, (_, *tracks, _) in enumerate(stories):
        for role, track in zip("ab", tracks, strict=True):
            at = np.interp(t, list(track), np.array(list(track.values()), complex)) + 200j * number
            x, y = np.array([at.real, at.imag]) + rng.normal(0, error, (2, len(t)))
            parts.append(pd.DataFrame({"t": t, "subject": f"{role}{number}", "x": x, "y": y}))
    told: list[list[str]] = [[] for _ in stories]
    for event in Playback.of(read_recording(pd.concat(parts)), behaviours=behaviours).narrate():
        if event.kind == "completed":
            subject = event.details["subject"]
            told[int(subject[1:])].append(f"{subject[0]} {event.details['behaviour']}")
    right: Counter[str] = Counter()
    for (name, *_, expected), found in zip(stories, told, strict=True):
        right[name] += sorted(found) == expected
    return {name: count / each for name, count in right.items()}


def main(behaviours: str = "people", seed: str = "1") -> None:
    found = {
        (rate, error): shares(behaviours, rate, error, int(seed), 50)
        for rate in (1, 2.5, 10)
        for error in (0.02, 0.1, 0.3)
    }
    rows = ([*key, *(f"{share:.0%}" for share in row.values())] for key, row in found.items())
    table("Encounters told exactly", ["Hz", "Error, m", *found[1, 0.1]], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
