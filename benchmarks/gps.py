"""The figures of `field`, each beside the plain rules.

python -m benchmarks.gps ../shared/data [--model FILE] [recordings] [lags] [splits] [sweep] [crowd]
python -m benchmarks.gps ../shared/data --against CHECKOUT    times the command beside another's
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import race, table
from firmware_sim.exercises.days import random_day
from firmware_sim.exercises.trackers import report
from host.errors import InputError
from host.formats import read_recording
from host.pipeline import recognise
from host.recognition.engine import Engine
from host.recognition.model import Model, load
from host.recognition.options import Options
from host.recording import Coded, Labelling, Recording
from host.training.metrics import score
from host.training.rules import REACHES, distance_rule, speed_rule
from tests.support.gps import moments, team_figures

REAL = "march-5s", "march-60s", "phones-1", "phones-2", "phones-3", "phones-transit", "cyclist"
GENERATED = "search-day-30", "search-day-mixed"


def read(data: Path, name: str) -> Recording:
    return read_recording(data / "gps" / f"{name}.csv.gz", labels=True)


def by_rule(fixes: Recording, column: str, labels: Coded) -> Labelling:
    return Labelling(fixes, {column: labels}, {column: np.ones(len(fixes))})


def activity(labelling: Labelling) -> float:
    alone = {"activity": labelling.labels["activity"]}
    return score(replace(labelling, labels=alone))["activity_accuracy"]


def recordings(data: Path, model: Model) -> None:
    def row(name: str) -> list[str]:
        fixes = read(data, name)
        live, after = (recognise(fixes, model, options=Options(lag)) for lag in (0, math.inf))
        found, grid = team_figures(moments(live)), moments(live).recording
        rule, reach = max(
            (team_figures(by_rule(grid, "team", distance_rule(grid, r)))["pair F1"], r)
            for r in REACHES
        )
        doing = ["", ""]
        if name in GENERATED:
            plain = activity(by_rule(fixes, "activity", speed_rule(fixes, fixes)))
            doing = [f"{activity(live):.3f}; {activity(after):.3f}", f"{plain:.3f}"]
        return [
            name,
            f"{found['pair F1']:.3f}; {team_figures(moments(after))['pair F1']:.3f}",
            f"{rule:.3f} ({reach} m)",
            f"{found['flips']:.1f}",
            f"{found['calibration']:.3f}",
            str(len(live.labels["team"].names)),
            *doing,
        ]

    header = "Recording", "Pair F1: live; hindsight", "Best distance rule", "Flips a true pair-hour"
    header += "Calibration error", "Team ids", "Activity: live; hindsight", "Speed rule"
    table("Teams are scored every 10 s", header, map(row, (*REAL, *GENERATED)))


def parted(squad: Recording, at: float, every: int) -> Recording:
    """A real squad, half of which has its way turned by a right angle from one moment on."""
    squad = squad[((squad.t + 7 * squad.subject.codes) % every < 1) & (abs(squad.t - at) < 1500)]
    place, leaves = squad.x + 1j * squad.y, (squad.subject.codes % 2 == 1) & (squad.t > at)
    for code in np.unique(squad.subject.codes[leaves]):
        own = squad.subject.codes == code
        corner = np.interp(at, squad.t[own], place[own])
        place[own & leaves] = corner + 1j * (place[own & leaves] - corner)
    labels = {"team": Coded(leaves.astype(np.int64), ("stay", "leave"))}
    return replace(squad, x=place.real, y=place.imag, labels=labels)


def real_splits(data: Path, every: int) -> Iterator[tuple[Recording, float]]:
    """At each half hour from which a squad walks on for three minutes."""
    for squad in (read(data, f"squad-{name}") for name in "abc"):
        one = squad[squad.subject.codes == 0]
        for at in np.arange(squad.t.min() + 1500, squad.t.max() - 1500, 1800):
            if abs(np.diff(np.interp([at, at + 180], one.t, one.x + 1j * one.y))[0]) > 150:
                yield parted(squad, at, every), at


def splits(data: Path, model: Model) -> None:
    def row(every: int) -> list[object]:
        delays = []
        for fixes, at in real_splits(data, every):
            seen = moments(recognise(fixes, model))
            rows, team = seen.recording, seen.labels["team"].codes
            keys, left = rows.milliseconds * 100 + team, rows.labels["team"].codes == 1
            joined = np.isin(keys, keys[left]) & (rows.subject.codes % 2 == 0)
            delays.append(rows.t[joined & (rows.t < at + 600)].max(initial=at) + 10 - at)
        return [every, len(delays), f"{np.median(delays):.0f}", f"{max(delays):.0f}"]

    header = "Seconds a fix", "Splits", "Median seconds until seen", "Longest"
    table("Real squads, half of which turn off", header, map(row, (1, 5, 30, 60, 120)))


def lags(data: Path, model: Model) -> None:
    squads = [fixes for every in (5, 30) for fixes, _ in real_splits(data, every)]
    days = [report(random_day(seed, 7200, 14), seed, (5, 30, 60)[seed % 3]) for seed in range(12)]

    def row(options: Options) -> list[object]:
        cells: list[object] = [options.decoder, f"{options.lag:g}"]
        for part in (squads, days):
            labellings = [recognise(one, model, options=options) for one in part]
            teams = [team_figures(moments(one)) for one in labellings]
            f1, flips = (np.mean([one[name] for one in teams]) for name in ("pair F1", "flips"))
            cells.append(f"{f1:.3f} ({flips:.1f})")
        doing = [score(one) for one in labellings]
        right = np.mean([one["activity_accuracy"] for one in doing])
        changes = np.mean([one["activity_changes_a_minute"] for one in doing])
        return [*cells, f"{right:.3f} ({60 * changes:.1f})"]

    choices = (10, 30, model.lag, 300, math.inf)
    modes = [Options(), *(Options(lag, d) for d in ("window", "viterbi") for lag in choices)]
    header = "Decoder", "Lag", "Real splits: pair F1 (flips)", "Generated days: the same"
    table("What a lag adds", (*header, "Activity (changes an hour)"), map(row, modes))


def sweep(data: Path, model: Model) -> None:
    def rows() -> Iterator[list[str]]:
        couriers = read(data, "couriers")
        found = {name: read(data, name) for name in REAL}
        found["couriers, the half not trained on"] = couriers[couriers.subject.codes % 2 == 1]
        for path in sorted((data / "formats" / "gpx").glob("*.gpx")):
            with suppress(InputError):  # some have no times
                found[path.name] = read_recording(path)
        for name, fixes in found.items():
            said = recognise(fixes, model).labels["activity"], speed_rule(fixes, fixes)
            yield [name, *(f"{np.mean(one.text() == 'sweep'):.1%}" for one in said)]

    table("Rows called sweep where nobody searches", ("Recording", "field", "Speed rule"), rows())


def crowd(_data: Path, model: Model, seconds: int = 100) -> None:
    def row(count: int) -> list[object]:
        random, engine = np.random.default_rng(0), Engine(model, {}, Options(model.lag, "viterbi"))
        subjects = np.array([engine.enrol(str(number)) for number in range(count)])
        start, way = random.normal(size=(2, count // 5, 2)).view(complex).repeat(5, axis=1)[..., 0]
        phase, costs = random.integers(0, 1000, count), []
        for second in range(seconds):
            place = 15 * count**0.5 * start + second * way / abs(way)
            place += random.normal(0, 3, 2 * count).view(complex)
            began = time.process_time()
            engine.add_fixes(subjects, 1000 * second + phase, place.real, place.imag)
            engine.advance(1000 * second + 999)
            costs.append(time.process_time() - began)
        size = len(engine.save()) / count / 1000
        return [f"{count:,}", f"{1000 * np.mean(costs[-32:]):.1f}", f"{size:.1f}"]

    header = "Devices at 1 Hz", "CPU ms a second", "State, kB a device"
    table("Teams of five, with live and settled labels", header, map(row, (100, 1000, 10_000)))


def against(data: Path, checkout: Path) -> None:
    def run(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as out:
            day = (data / "gps" / "search-day-30.csv.gz").resolve()
            command = [sys.executable, "-m", "host", "recognise", day, "--out", f"{out}/out.csv"]
            environment = os.environ | {"PYTHONPATH": str(folder)}
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

    folders = Path(__file__).parents[1], checkout.resolve()
    clocks = {"wall": time.perf_counter, "CPU": lambda: sum(os.times()[2:4])}
    rows = []
    for name, clock in clocks.items():
        ours, theirs = race(*(partial(run, folder) for folder in folders), rounds=4, clock=clock)
        rows.append([name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"])
    table("recognise on search-day-30, whole process", ("Seconds", "Ours", "Other", "Times"), rows)


def main() -> None:
    parts = {part.__name__: part for part in (recordings, lags, splits, sweep, crowd)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--model", default="field")
    parser.add_argument("--against", type=Path)
    given = parser.parse_intermixed_args()
    if given.against:
        return against(given.data, given.against)
    for name in given.parts or parts:
        parts[name](given.data, load(given.model))


if __name__ == "__main__":
    main()
