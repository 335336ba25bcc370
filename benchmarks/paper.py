"""The team paper's Table 2 and its activity experiment on one match, beside teamcue's defaults.

    python -m benchmarks.paper RECORDING LANDMARKS

As in the paper: its cues, averaged over a centred window; a tick every 2 s; three folds.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import harmonic_mean

import numpy as np
import pandas as pd
import typer

from benchmarks import equation9
from benchmarks.timing import table
from host.arrays import Floats, Ints
from host.chain import CRF, Decoded
from host.chain.rank_one import RankOneWindow
from host.cues.pairs import nearness_cues, pair_cues
from host.cues.scales import learn_knots, scaled
from host.cues.scene import Cues, Scene
from host.cues.sensing import Sensing
from host.cues.vectors import length
from host.formats import read_landmarks, read_recording
from host.pipeline import recognise
from host.recognition.options import Options
from host.recognition.teammates import Seating, Teammates
from host.recording import Landmarks, Recording
from host.training import fit_ticks
from host.training import train as training
from host.training.fit_stage import Dataset, Examples
from host.training.fit_teammates import fit_teammates
from host.training.fit_ticks import LabelledScene, labelled_scene

TICK = 2000
HALF_WIDTHS = (0, 2, 4, 8, 16, 30)  # seconds
OBJECTS = ("flag",)
TABLE_1 = ("distance", "velocity: ", "acceleration: ", "following: ")
DECODERS = ("forward-backward", "Viterbi")


class Experiment:
    """One window size. It gives tables of rows with true and recognised labels."""

    def __init__(self, thirds: Sequence[LabelledScene], seconds: int) -> None:
        self.thirds, self.seconds, self.reach = thirds, seconds, seconds * 1000 // TICK
        self.scenes = [third.inputs.scene for third in thirds]
        self.resets: list[tuple[float, float]] = []

    def run(self) -> dict[str, pd.DataFrame]:
        folds = [self.fold(test) for test in range(3)]
        return {name: pd.concat([fold[name] for fold in folds]) for name in DECODERS}

    def fold(self, test: int) -> dict[str, pd.DataFrame]:
        taught = [third for third in range(3) if third != test]
        raw = [self.table_1(scene) for scene in self.scenes]
        slots = [(scene.pairs.slot, scene.tick[scene.pairs.a]) for scene in self.scenes]
        cues = self.scored(raw, slots, taught)
        together = [fit_ticks.together(s.inputs.scene, s.truth["team"]) for s in self.thirds]
        lesson = Dataset.of([Examples(cues[k], *slots[k], together[k]) for k in taught], ())
        model = fit_teammates(lesson, [self.scenes[k] for k in taught], lambda _: None)[0]
        windowed = Options(window=self.seconds)
        teams = [find_teams(model, cues[k], self.scenes[k], windowed) for k in range(3)]
        best = find_teams(model, cues[test], self.scenes[test], Options(math.inf, "viterbi"))
        if self.reach:
            self.resets.append(self.by_equation9(model, cues[test], self.scenes[test]))
        activities = self.activities(raw, teams, taught, test)
        found = zip(DECODERS, (teams[test], best), activities, strict=True)
        return {name: rows_of(self.thirds[test], *labels) for name, *labels in found}

    def table_1(self, scene: Scene) -> Cues:
        """With no window, the paper leaves out all that needs two ticks."""
        wanted = TABLE_1 if self.reach else TABLE_1[:1]
        return {
            name: cue
            for name, cue in (nearness_cues(scene) | pair_cues(scene, {})).items()
            if name.startswith(wanted)
        }

    def scored(
        self, raw: list[Cues], slots: list[tuple[Ints, Ints]], taught: list[int]
    ) -> list[Cues]:
        """Cues as scores from 0 to 1, averaged over the window."""
        knots = np.array(
            [learn_knots(np.hstack([raw[k][name] for k in taught])) for name in raw[0]]
        )
        means = [
            centred_means(scaled(list(cues.values()), knots), *rows, self.reach)
            for cues, rows in zip(raw, slots, strict=True)
        ]
        return [dict(zip(raw[0], part.astype(np.float32), strict=True)) for part in means]

    def activities(
        self, raw: list[Cues], teams: list[Ints], taught: list[int], test: int
    ) -> tuple[Ints, Ints]:
        own = [self.own_cues(*part) for part in zip(self.scenes, raw, teams, strict=True)]
        slots = [(scene.poses.subject, scene.tick) for scene in self.scenes]
        features = [np.column_stack(list(c.values())) for c in self.scored(own, slots, taught)]
        chains = [(k, rows) for k in taught for rows in each_subject(self.scenes[k])]
        labels = [self.thirds[k].truth["activity"][rows] for k, rows in chains]
        crf = CRF.fit([features[k][rows] for k, rows in chains], labels)
        windowed, best = np.empty((2, len(features[test])), np.int64)
        for rows in each_subject(self.scenes[test]):
            scores, window = crf.scores(features[test][rows]), crf.chain.window(self.reach)
            windowed[rows] = Decoded.join([window.push(scores), window.finish()]).label
            best[rows] = crf.chain.viterbi(scores)
        return windowed, best

    def own_cues(self, scene: Scene, of_pairs: Cues, team: Ints) -> Cues:
        """Team size, the means of Table 1 over a subject's team, and its own motion."""
        inside = np.tile(team[scene.pairs.a] == team[scene.pairs.b], 2)
        ends = np.concatenate([scene.pairs.a, scene.pairs.b])
        size = np.bincount(team)[team]
        cues = {
            name: np.bincount(ends, np.tile(cue, 2) * inside, len(scene)) / np.maximum(size - 1, 1)
            for name, cue in of_pairs.items()
        }
        motion = {"speed": length(scene.velocity), "acceleration": length(scene.acceleration)}
        return cues | {"team size": size.astype(np.float32)} | (motion if self.reach else {})

    def by_equation9(self, model: Teammates, cues: Cues, scene: Scene) -> tuple[float, float]:
        """How often the paper's update is reset on these scores, and its worst error."""
        ticks = scene.tick[scene.pairs.a]
        values = model.inputs.read(cues, model.inputs.trails(), scene.pairs.slot, ticks).values
        scores = Seating().step(scene).scores(model.network.scores(values), model.alone)
        scores[np.isinf(scores)] = scores[np.isfinite(scores)].min()  # the paper has no empty seats
        chains = each_subject(scene)
        grid = np.stack([scores[rows[: min(map(len, chains))]] for rows in chains], axis=1)
        theirs, resets = equation9.window_marginals(grid, self.reach)
        tick, chain = np.indices(grid.shape[:2]).reshape(2, -1)
        window = RankOneWindow(grid.shape[3], self.reach)
        window.push(chain, tick, tick == 0, grid.reshape(-1, *grid.shape[2:]))
        exact = window.pull(len(grid) - 1).probabilities.reshape(-1, *theirs.shape[1:])
        return resets, np.abs(theirs - exact[self.reach :]).max()


def centred_means(values: Floats, slots: Ints, ticks: Ints, reach: int) -> Floats:
    """Of values [cue, row], over the rows of the same slot within `reach` ticks."""
    keys = (slots << 32) + ticks
    order = np.argsort(keys)
    sums = np.pad(values[:, order].cumsum(1, np.float64), ((0, 0), (1, 0)))
    low, high = np.searchsorted(keys[order], [keys - reach, keys + reach + 1])
    return (sums[:, high] - sums[:, low]) / (high - low)


def each_subject(scene: Scene) -> list[Ints]:
    subject = scene.poses.subject
    return [np.flatnonzero(subject == number) for number in np.unique(subject)]


def find_teams(model: Teammates, cues: Cues, scene: Scene, options: Options) -> Ints:
    run = model.run(options, TICK)
    run.step(cues, scene)
    return run.settle(None, len(scene)).label


def rows_of(third: LabelledScene, team: Ints, activity: Ints) -> pd.DataFrame:
    poses, roster = third.inputs.scene.poses, third.roster
    who = {"subject": roster.names, "squad": roster.squads}
    return pd.DataFrame(
        {name: np.array(column)[poses.subject] for name, column in who.items()}
        | {"time": poses.time, "team": team, "true_team": third.truth["team"]}
        | {
            "right": np.where(
                third.truth["activity"] < 0, np.nan, activity == third.truth["activity"]
            )
        }
    )


def by_default(thirds: list[Recording], landmarks: Landmarks, method: str) -> pd.DataFrame:
    """teamcue as it ships: live, at the recording's own rate. Scored at the paper's ticks."""
    folds = []
    for test in thirds:
        taught = [third for third in thirds if third is not test]
        model = training.train(taught, [landmarks] * 2, OBJECTS, method=method)
        found = recognise(test, model, landmarks)
        fixes, activity = found.recording, found.recording.labels["activity"]
        right = found.labels["activity"].text() == activity.text()
        rows = {
            "subject": fixes.subject.text(),
            "squad": np.array(fixes.squads)[fixes.subject.codes],
            "time": fixes.milliseconds,
            "team": found.labels["team"].codes,
            "true_team": fixes.labels["team"].codes,
            "right": np.where(activity.codes < 0, np.nan, right),
        }
        folds.append(pd.DataFrame(rows)[fixes.milliseconds % TICK == 0])
    return pd.concat(folds)


def size_matched(rows: pd.DataFrame) -> Iterator[str]:
    """For each squad, precision / recall / F of teams that are matched in the order of size."""
    for _, squad in rows[rows.true_team >= 0].groupby("squad"):
        overlaps = [
            (len(found & true) / len(found), len(found & true) / len(true))
            for _, tick in squad.groupby("time")
            for found, true in zip(
                teams_of(tick, "team"), teams_of(tick, "true_team"), strict=False
            )
        ]
        precision, recall = np.mean(overlaps, axis=0) * 100
        yield f"{precision:.1f} / {recall:.1f} / {harmonic_mean([precision, recall]):.1f}"


def teams_of(tick: pd.DataFrame, column: str) -> list[set[str]]:
    members = defaultdict(set)
    for subject, team in zip(tick.subject, tick[column], strict=True):
        members[team].add(subject)
    return sorted(members.values(), key=lambda team: (-len(team), min(team)))


def line(name: str, rows: pd.DataFrame, resets: str = "") -> tuple[str, ...]:
    return name, *size_matched(rows), f"{rows.right.mean() * 100:.1f}", resets


def lines(recording: Recording, landmarks: Landmarks) -> Iterator[tuple[str, ...]]:
    ms = recording.milliseconds
    thirds = [recording[ms // TICK * 3 // (ms.max() // TICK + 1) == third] for third in range(3)]
    sampled = [third[third.milliseconds % TICK == 0] for third in thirds]
    sensing = replace(Sensing.learn(sampled), tick=TICK)
    names = {column: recording.labels[column].names for column in ("team", "activity")}
    studies = [labelled_scene(third, {}, sensing, (), OBJECTS, names, {}) for third in sampled]
    for seconds in HALF_WIDTHS:
        experiment = Experiment(studies, seconds)
        windowed, best = experiment.run().values()
        shares, errors = np.reshape(experiment.resets, (-1, 2)).T
        resets = f"{shares.mean():.0%}; {errors.max():.2f}" if len(shares) else ""
        yield line(f"W = {seconds} s, forward-backward", windowed, resets)
        yield line(f"W = {seconds} s, Viterbi", best)
    activity = recording.labels["activity"].codes
    commonest = np.bincount(activity[activity >= 0]).argmax()
    trivial = pd.concat([rows_of(third, 0, commonest) for third in studies])
    yield line("Whole squad, commonest activity", trivial)
    for method in ("teammates", "pairs"):
        yield line(f"teamcue, live, `--method {method}`", by_default(thirds, landmarks, method))


def main(recording: Path, landmarks: Path) -> None:
    match = read_recording(recording, labels=True)
    squads = [f"{squad}: P / R / F" for squad in sorted(set(match.squads) - {""})]
    header = ["Method", *squads, "Activity accuracy", "Equation 9: resets; worst error"]
    table(f"{recording.name}, per cent", header, lines(match, read_landmarks(landmarks, None)))


if __name__ == "__main__":
    typer.run(main)
