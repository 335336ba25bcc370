"""Accuracy of behaviours on labelled soccer: labels, the bank's own events, and anticipation.

Matching: an execution is a subject's unbroken run of one label that lasts 1 s or more. A
detection spans from a `started` event to its `completed`. In order of time, each takes the first
free execution of its subject and behaviour that it overlaps. All other detections are false,
those of a shorter run included.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import host
from benchmarks.timing import table
from host.formats import read_recording
from host.pipeline import Playback

FOUR = ("go_to_ball", "go_behind_ball", "intercept_ball", "goalie_align_to_ball")
STEP = 0.1
Span = tuple[str, float, float]


def runs(holds: pd.DataFrame, rows: int) -> list[Span]:
    """The stretches of at least so many rows, in a table of times by subjects."""
    spans = []
    for subject, column in holds.items():
        edges = np.flatnonzero(np.diff(column.to_numpy(int), prepend=0, append=0)).reshape(-1, 2)
        spans += [(subject, holds.index[a], holds.index[b - 1]) for a, b in edges if b - a >= rows]
    return spans


def tally(detections: list[Span], executions: list[Span]) -> np.ndarray:
    """Matches, detections and executions."""
    free = list(executions)
    for subject, start, end in sorted(detections, key=lambda span: span[2]):
        overlaps = (e for e in free if e[0] == subject and start <= e[2] and end >= e[1])
        if found := next(overlaps, None):
            free.remove(found)
    return np.array([len(executions) - len(free), len(detections), len(executions)])


def f1(guess, truth) -> float:
    return 2 * np.sum(guess & truth) / (np.sum(guess) + np.sum(truth))


class Match:
    """Labels, and five measures of how each player stands to the ball, as times by subjects."""

    def __init__(self, path: Path) -> None:
        wide = pd.read_csv(path).pivot(index="t", columns="subject")
        self.labels = wide["behaviour"].drop(columns="ball")
        place = wide["x"] + 1j * wide["y"]
        players, ball = place.drop(columns="ball").to_numpy(), place[["ball"]].to_numpy()
        own, its = (np.diff(p, axis=0, prepend=p[:1]) / STEP for p in (players, ball))
        own, its = own * (abs(own) < 20), its * (abs(its) < 33)  # faster moves are the referee's
        towards = np.exp(-1j * np.angle(ball - players))
        facing = np.exp(1j * np.radians(wide["heading"].drop(columns="ball").to_numpy(float)))
        measures = abs(ball - players), abs(np.angle(facing * towards)), abs(own)
        self.measures = np.array(np.broadcast_arrays(*measures, (own * towards).real, abs(its)))

    def within(self, bounds: np.ndarray) -> pd.DataFrame:
        low, high = bounds.T[:, :, None, None]
        holds = ((self.measures >= low) & (self.measures <= high)).all(axis=0)
        return pd.DataFrame(holds, self.labels.index, self.labels.columns)

    def tally(self, name: str, detections: list[Span]) -> np.ndarray:
        return tally(detections, runs(self.labels == name, round(1 / STEP)))


def tune_rule(matches: list[Match], name: str) -> tuple[np.ndarray, int]:
    """Bounds, tuned one at a time for F1 a row, and the best least length for a detection."""
    values = np.concatenate([match.measures.reshape(5, -1) for match in matches], axis=1)
    truth = np.concatenate([(match.labels == name).to_numpy().ravel() for match in matches])
    bounds = np.array([[-np.inf, np.inf]] * 5)
    for measure, side in [(measure, side) for measure in range(5) for side in (0, 1)] * 3:
        bounds[measure, side] = (-np.inf, np.inf)[side]
        rest = ((values >= bounds[:, :1]) & (values <= bounds[:, 1:])).all(axis=0)
        sign, hits = (1, -1)[side], truth[rest]
        order = np.argsort(-sign * values[measure, rest])
        ranked = values[measure, rest][order]
        scores = np.cumsum(hits[order]) / (np.arange(1, len(order) + 1) + truth.sum())
        bounds[measure, side] = ranked[np.argmax(scores * (np.diff(ranked, append=np.inf) != 0))]

    def event_f1(rows: int) -> float:
        hits, *totals = sum(m.tally(name, runs(m.within(bounds), rows)) for m in matches)
        return hits / sum(totals)

    return bounds, max(range(2, 21), key=event_f1)


def executions_told(playback: Playback) -> Iterator[dict]:
    begun = {}
    for event in playback.narrate():
        key = event.details["subject"], event.details["behaviour"]
        if event.kind == "started":
            begun[key] = event.details | {"start": event.t}
        elif key[1] in FOUR:
            yield begun[key] | {"end": event.t, "done": event.kind == "completed"}


def anticipation(told: pd.DataFrame) -> list[str]:
    """Of the forecasts in `started` events."""
    bins = told.groupby((told["probability"] * 5).clip(upper=4).astype(int))
    error = (bins["probability"].sum() - bins["done"].sum()).abs().sum() / len(told)
    brier, plain = ((told["probability"] - told["done"]) ** 2).mean(), told["done"].var(ddof=0)
    done = told[told["done"]]
    lead = done["end"] - done["start"]
    figures = told["probability"].mean(), told["done"].mean(), error, brier, plain
    seconds = lead.median(), (lead - done["expected_in"]).abs().median()
    return [str(len(told)), *(f"{value:.2f}" for value in (*figures, *seconds))]


def main(folder: Path = Path("../shared/data/soccer"), train: str = "12", test: str = "3") -> None:
    *lessons, exam = (Path(folder, f"match-{number}.csv.gz") for number in train + test)
    landmarks = Path(folder, "landmarks.json")
    began = time.process_time()
    model = host.train(lessons, landmarks=landmarks, objects=["ball"])
    print(f"Training took {time.process_time() - began:.0f} s of one core.")
    match, known = Match(exam), [Match(path) for path in lessons]
    rules = {name: tune_rule(known, name) for name in FOUR}

    labels = host.recognise(exam, model, landmarks=landmarks, lag=0)
    guess = labels.pivot(index="t", columns="subject", values="behaviour").to_numpy()
    truth = match.labels.to_numpy()
    scores = {
        "teamcue": [f1(guess == name, truth == name) for name in FOUR],
        "threshold rule": [f1(match.within(rules[n][0]).to_numpy(), truth == n) for n in FOUR],
    }
    rows = ([name, *(f"{v:.3f}" for v in (*row, np.mean(row)))] for name, row in scores.items())
    table("F1 a row, live", ("Method", *FOUR, "Mean"), rows)

    recording = read_recording(exam)
    told = {
        "fitted HMMs": pd.DataFrame(executions_told(Playback.of(recording, model, landmarks))),
        "written HMMs": pd.DataFrame(
            executions_told(Playback.of(recording, None, landmarks, behaviours="soccer"))
        ),
    }

    def detections(method: str, name: str) -> list[Span]:
        if method not in told:
            return runs(match.within(rules[name][0]), rules[name][1])
        done = told[method][told[method]["done"] & (told[method]["behaviour"] == name)]
        return list(done[["subject", "start", "end"]].itertuples(index=False))

    rows = []
    for method in (*told, "threshold rule"):
        counts = [match.tally(name, detections(method, name)) for name in FOUR]
        hits, claimed, actual = sum(counts)
        each = (" / ".join(map(str, count)) for count in counts)
        rows.append((method, *each, f"{hits / claimed:.3f}", f"{hits / actual:.3f}"))
    table("Events: matched / told / true", ("Method", *FOUR, "Precision", "Recall"), rows)

    header = "Starts", "Forecast", "Completed", "Calibration error", "Brier", "Brier, constant"
    table(
        "Anticipation at the start of an execution",
        ("Method", *header, "Median lead (s)", "Median timing error (s)"),
        ((method, *anticipation(frame)) for method, frame in told.items()),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
