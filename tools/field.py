"""What `field` learns from: days made up at random, and real tracks put into made-up company.

python -m tools.field ../shared/data/gps                     rebuild the shipped model
python -m tools.field ../shared/data/gps --held-out MODEL    the same, with no squads or phones
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from threadpoolctl import threadpool_limits

from firmware_sim.exercises import ACTIVITIES, Style, random_exercise
from firmware_sim.exercises.days import random_day
from firmware_sim.exercises.routes import Points, Route
from firmware_sim.exercises.trackers import report
from host.cues.sensing import SAMPLE, Sensing
from host.formats import read_recording
from host.recognition.model import Model
from host.recording import Coded, Recording
from host.training.fit_fixes import train_on_fixes
from host.training.recipes import Recipe

SENSING = Sensing(
    0.1, 1000, span=1500, window=15_000, gap=45_000, top_speed=1000, patience=20_000, sample=SAMPLE
)
ABOUT = (
    "For GPS tracks at any rate, on foot and in vehicles. Trained on simulation, and on real "
    "tracks from FLOCK-GPS (McIntyre, Elkin-Frankston and others, 2025; MIT), MobilityNet "
    "(Shankari and others, 2020; BSD-3-Clause), gps-accuracy (R. Jordan; Apache-2.0) and GOAL "
    "(Eftelioglu and others, 2022; CC-BY-4.0)."
)
NAMES = {"team": (), "activity": ACTIVITIES}
RECIPES = {
    "team": Recipe((), (64, 32), most_steps=24_000, dropout=0.03, sparsity=0.002),
    "activity": Recipe(
        (), (96, 48), most_steps=45_000, tolerance=0.02, dropout=0.03, sparsity=0.002
    ),
}
FIRST_SEED = 10_000  # tests and benchmarks use smaller ones
DAYS = 420
_DRILLS = (
    Style(sizes=(2, 8), sweep_spacing=(8, 50), room=(150, 600)),
    Style(sizes=(3, 6), travel_spacing=(1, 6), sweep_spacing=(6, 20)),
    Style(
        sizes=(2, 8),
        sweep_spacing=(8, 50),
        wobble=(0.01, 0.3),
        winding=(0.01, 2),
        dawdles=(0.01, 1),
        room=(150, 600),
    ),
)
_MOST_FIXES = 10_000  # of a day, so that quick trackers do not outweigh slow ones


def made_up(days: int = DAYS) -> Iterator[Recording]:
    for seed in range(FIRST_SEED, FIRST_SEED + days):
        yield _shortened(report(random_day(seed, 9000, 3 + seed % 21), seed))
        if seed % 2 == 0:  # a drill, with a new order every few minutes
            drill = random_exercise(seed, 1200, 4 + seed % 13, _DRILLS[seed // 2 % len(_DRILLS)])
            yield report(drill, seed, (1, 3, 5, 10, 30)[seed % 5], error=1 + seed // 6 % 4)


def _shortened(day: Recording) -> Recording:
    rate = len(day) / len(day.subject.names) / np.ptp(day.t)
    return day[: int(_MOST_FIXES * max(1, rate * 7))]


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
        vague = recording.measures.get("accuracy", speed * 0) > 20 * np.maximum(speed, 1)
        doing = np.where(vague, -1, _by_speed(speed))
        labels = recording.labels | {"activity": Coded(doing, ACTIVITIES)}
        measures = recording.measures if random.random() < 0.7 else {}
        yield replace(recording, labels=labels, measures=measures)[keep]


def _by_speed(speed: np.ndarray) -> np.ndarray:
    labels = ACTIVITIES.index("still"), ACTIVITIES.index("travel")
    return np.select([speed < 0.2, speed > 0.4], labels, -1)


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


def build(folder: Path, held_out: bool = False) -> Model:
    """With `held_out`, it sees none of the squads and phones, so that they can test it."""
    (couriers,) = read(folder, "couriers")
    halves = [couriers[couriers.subject.codes % 10 == digit] for digit in range(0, 10, 2)]
    recordings = [*made_up(DAYS), *thinned(halves, DAYS // 50)]
    if not held_out:
        recordings += marches(read(folder, "squad-a", "squad-b", "squad-c"), DAYS // 6)
        recordings += thinned(read(folder, "phones-1", "cyclist"), DAYS // 25)
    mixed = [recordings[n] for n in np.random.default_rng(0).permutation(len(recordings))]
    with threadpool_limits(1):
        model = train_on_fixes(mixed, [{}] * len(mixed), NAMES, SENSING, recipes=RECIPES)
    return finished(model)


def finished(model: Model) -> Model:
    """With the settings that fitting does not find, since it scores pairs and not teams.

    Linkage has a margin of its own, so pairs as steady as fitted would show a split late.
    """
    team = model.stages["team"]
    team = replace(team, chains=replace(team.chains, steadiness=3.0), threshold=0.6)
    return replace(model, stages=model.stages | {"team": team}, about=ABOUT, pooling=15.0)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder]:
            build(Path(folder)).save(Path(__file__).parents[1] / "host" / "models" / "field.json")
        case [folder, "--held-out", out]:
            build(Path(folder), held_out=True).save(out)
        case _:
            sys.exit(__doc__)
