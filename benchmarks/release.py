"""This tree against an earlier release, taking turns in one run, and training against LightGBM.

python -m benchmarks.release [--commit 81d8d08] [--data ../shared/data]
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import lightgbm
import numpy as np
import typer

import host
from benchmarks.engine import process
from benchmarks.timing import race, table
from host.training import fit_stage

HERE = Path(__file__).parents[1]
TEAMCUE = (sys.executable, "-P", "-m", "host")
Rows = Iterator[tuple[str, ...]]


def compared(name: str, old: float, new: float, unit: float = 1) -> tuple[str, ...]:
    return (
        name,
        *(f"{x / unit:,.{2 if unit == 1 else 0}f}" for x in (old, new)),
        f"{old / new:.1f}x",
    )


def against_release(release: Path, data: Path, work: Path) -> Rows:
    trees = str(release), str(HERE)

    def both(*words: object, rounds: int) -> list[float]:
        runs = [partial(process, *TEAMCUE, *words, PYTHONPATH=tree) for tree in trees]
        return race(*runs, rounds=rounds)  # the first round compiles

    def ticking(*words: object) -> np.ndarray:
        script = sys.executable, HERE / "benchmarks" / "ticking.py", *words, data
        runs = [[float(process(*script, PYTHONPATH=tree)) for tree in trees] for _ in range(2)]
        return np.min(runs, axis=0)

    day = "recognise", data / "gps" / "search-day-30.csv.gz", "--out", work / "labels.csv"
    yield compared("`recognise`, a search day, s", *both(*day, rounds=5))
    arena = data / "openarena"
    match = "train", arena / "hydronex-1.csv.gz", "--landmarks", arena / "hydronex.landmarks.json"
    match += "--object", "flag", "--out", work / "match.json"
    yield compared("`train`, an OpenArena match, s", *both(*match, rounds=3))

    soccer, learned = data / "soccer", work / "soccer.json"
    lesson = soccer / "match-1.csv.gz", "--landmarks", soccer / "landmarks.json", "--object", "ball"
    process(*TEAMCUE, "train", *lesson, "--out", learned, PYTHONPATH=trees[0])
    yield compared("`Engine`, a tick of 22, µs", *ticking("none", "walkers"), 1e-6)
    yield compared("The same with written behaviours", *ticking("written", "walkers"), 1e-6)
    yield compared("The same with learned behaviours", *ticking("learned", learned), 1e-6)
    yield compared("Bounded Viterbi, 6 labels, ns a row", *ticking("viterbi", "-"), 1e-9)


def against_lightgbm(data: Path) -> Rows:
    """LightGBM is handed each stage's cues, and fits its defaults to the same folds and to all."""
    arena = data / "openarena"
    given = arena / "hydronex-1.csv.gz", arena / "hydronex.landmarks.json", ["flag"]
    with patch.object(fit_stage, "cross_fit", wraps=fit_stage.cross_fit) as watched:
        stages = len(host.train(*given).stages)
    datasets = [call.args[:2] for call in watched.call_args_list[:stages]]

    def theirs() -> None:
        for dataset, count in datasets:
            known = dataset.labels >= 0
            folds, fold = fit_stage.folds_of(known)
            settings = (
                {"objective": "multiclass", "num_class": count}
                if count > 2
                else {"objective": "binary"}
            )
            for rows in (known & (fold != held) for held in range(-1, folds)):
                examples = lightgbm.Dataset(dataset.values[rows], dataset.labels[rows])
                lightgbm.train(settings | {"verbose": -1}, examples)

    yield compared("An OpenArena match, s", *race(theirs, partial(host.train, *given), rounds=2))


def main(commit: str = "81d8d08", data: Path = Path("../shared/data")) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work, release = Path(folder), Path(folder, "release")
        subprocess.run(["git", "clone", "--quiet", "--shared", "-n", HERE, release], check=True)
        subprocess.run(["git", "-C", release, "checkout", "--quiet", commit], check=True)
        rows = against_release(release, data.resolve(), work)
        table("Against a release", ["Work", commit, "Now", "Speed-up"], rows)
    header = ["Work", "LightGBM's fits", "All of `host.train`", "Speed-up"]
    table("Against LightGBM", header, against_lightgbm(data))


if __name__ == "__main__":
    typer.run(main)
