"""What `field` learns from: days made up at random, and real tracks put into made-up company."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from firmware_sim.exercises import ACTIVITIES
from firmware_sim.exercises.days import random_day
from firmware_sim.exercises.routes import Points, Route
from firmware_sim.exercises.trackers import report
from host.cues.sensing import SAMPLE, Sensing
from host.formats import read_recording
from host.recording import Coded, Recording
from host.training.recipes import Recipe

SENSING = Sensing(
    0.1, 1000, span=1500, window=15_000, gap=45_000, top_speed=400, patience=20_000, sample=SAMPLE
)
NAMES = {"team": (), "activity": ACTIVITIES}
RECIPES = {
    "team": Recipe((), (64, 32), most_steps=24_000, dropout=0.03, sparsity=0.002),
    "activity": Recipe((), (64, 32), most_steps=16_000, dropout=0.03, sparsity=0.002),
}
FIRST_SEED = 10_000  # tests and benchmarks use smaller ones
DAYS = 700
_MOST_FIXES = 6000  # of a day, so that quick trackers do not outweigh slow ones


def made_up(days: int = DAYS) -> Iterator[Recording]:
    for seed in range(FIRST_SEED, FIRST_SEED + days):
        yield _shortened(report(random_day(seed, 9000, 3 + seed % 17), seed))


def _shortened(day: Recording) -> Recording:
    rate = len(day) / len(day.subject.names) / np.ptp(day.t)
    return day[: int(_MOST_FIXES * max(1, rate * SAMPLE / 1000))]


def marches(squads: list[Recording], count: int) -> Iterator[Recording]:
    """Real squads at 1 Hz, moved onto one route at other times, spread out, and split."""
    tracks = [_as_table(squad) for squad in squads]
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        random = np.random.default_rng([seed, 5])
        seconds, road = 5400, Route(_centre(tracks[seed % len(tracks)])[::20])
        start, places, teams, activities = random.uniform(0, road.length / 3), [], [], []
        for squad in range(random.integers(1, 4)):
            whole = tracks[random.integers(len(tracks))]
            first = random.integers(len(whole) - seconds)
            part = whole[first : first + seconds, random.permutation(whole.shape[1])]
            part = part[:, : random.integers(2, whole.shape[1] + 1)]
            centre = _centre(part)
            covered = np.cumsum(np.maximum(np.abs(np.gradient(centre)) - 0.05, 0))
            along = np.repeat((start + covered)[:, None], part.shape[1], axis=1)
            team = np.full(part.shape, 2 * squad)
            if random.random() < 0.4:  # some stop, and go on later by themselves
                second, leavers = random.integers(600, seconds), random.integers(1, part.shape[1])
                wait = np.clip(np.arange(seconds) - second, 0, random.integers(300, 2000))
                along[:, :leavers] = along[np.arange(seconds) - wait, :leavers]
                parted = np.maximum.accumulate(along[:, -1] - along[:, 0] > 30)
                team[parted, :leavers] += 1
            spread = random.choice((1, 1, 1, 2, random.uniform(2, 7)))
            turn = road.heading(along, 20) / Route(centre[::10]).heading(covered, 20)[:, None]
            places.append(road.at(along) + spread * (part - centre[:, None]) * turn)
            speed = uniform_filter1d(np.gradient(along, axis=0), 20, axis=0)
            activities.append(_by_speed(speed))
            teams.append(team)
            start += random.uniform(50, 300) * spread**0.5
        day = _from_table(*map(np.hstack, (places, teams, activities)))
        yield _shortened(report(day, seed, error=random.choice((0, 0, 0, 2, 5))))


def thinned(recordings: list[Recording], count: int) -> Iterator[Recording]:
    """Real devices as they are, and at slower rates. Whoever moves is taken to travel."""
    for seed in range(count):
        random, recording = np.random.default_rng([seed, 6]), recordings[seed % len(recordings)]
        keep, speed = np.zeros(len(recording), np.bool_), np.zeros(len(recording))
        usual = random.choice((1, 5, 15, 30, 60, 120))
        for code in np.unique(recording.subject.codes):
            own = np.flatnonzero(recording.subject.codes == code)
            own = own[np.argsort(recording.t[own])]
            t, place = recording.t[own], recording.x[own] + 1j * recording.y[own]
            speed[own] = np.abs(np.interp(t + 20, t, place) - np.interp(t - 20, t, place)) / 40
            turns = (t / (usual * random.choice((0.5, 1, 1, 2))) + random.random()).astype(int)
            keep[own[np.unique(turns, return_index=True)[1]]] = True
        labels = recording.labels | {"activity": Coded(_by_speed(speed), ACTIVITIES)}
        measures = recording.measures if random.random() < 0.7 else {}
        yield replace(recording, labels=labels, measures=measures)[keep]


def _by_speed(speed: np.ndarray) -> np.ndarray:
    return np.where(speed < 0.3, ACTIVITIES.index("still"), ACTIVITIES.index("travel"))


def _as_table(squad: Recording) -> Points:
    """Places as [second, member]."""
    clock, place = np.arange(squad.t.min(), squad.t.max()), squad.x + 1j * squad.y
    members = [squad.subject.codes == code for code in np.unique(squad.subject.codes)]
    return np.column_stack([np.interp(clock, squad.t[own], place[own]) for own in members])


def _centre(table: Points) -> Points:
    return uniform_filter1d(table.mean(axis=1), 20, mode="nearest")


def _from_table(place: Points, team: np.ndarray, activity: np.ndarray) -> Recording:
    t, subject = np.divmod(np.arange(place.size), place.shape[1])
    names = tuple(f"member{number:02}" for number in range(place.shape[1]))
    labels = {
        "team": Coded(team.ravel(), tuple(map(str, range(team.max() + 1)))),
        "activity": Coded(activity.ravel(), ACTIVITIES),
    }
    x, y, squads = place.real.ravel(), place.imag.ravel(), ("",) * len(names)
    return Recording("march", t.astype(float), Coded(subject, names), squads, x, y, labels=labels)


def read(folder: Path, *names: str) -> list[Recording]:
    return [read_recording(folder / f"{name}.csv.gz", labels=True) for name in names]
