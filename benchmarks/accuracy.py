"""The figures of docs/accuracy.md, for precise tracks.

python -m benchmarks.accuracy ../shared/data [arena] [pedestrians] [caviar]
"""

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import table
from host.formats import read_landmarks, read_recording
from host.pipeline import recognise
from host.recognition.options import Options
from host.recording import Coded, Recording
from host.training.evaluate import stretches, trivial
from host.training.metrics import f1_by_label, score
from host.training.report import mean_scores
from host.training.train import train

MODES = {"live": Options(), "hindsight": Options(lag=math.inf)}
SCENES = ("eth", "hotel", "zara01", "zara02", "students003")
MATCHES = (
    (("hydronex-1", "hydronex-2"), "hydronex-3"),
    (("ps37ctf2-1", "ps37ctf2-2"), "ps37ctf2-3"),
    (("hydronex-1", "ps37ctf2-1"), "ps9ctf-1"),
)


def read(path: Path) -> Recording:
    return read_recording(path.with_name(f"{path.name}.csv.gz"), labels=True)


def cells(figures: dict[str, float], *names: str) -> list[str]:
    return [f"{figures[name]:.3f}" for name in names]


def flicker(figures: dict[str, float], column: str) -> str:
    changes, true = (figures[f"{column}_{kind}changes_a_minute"] for kind in ("", "true_"))
    return f"{changes / true:.2f}x"


def errors(figures: dict[str, float]) -> str:
    return "; ".join(cells(figures, "team_calibration_error", "activity_calibration_error"))


def flickers(figures: dict[str, float]) -> str:
    return f"{flicker(figures, 'team')}; {flicker(figures, 'activity')}"


def arena(data: Path) -> None:
    folder, rows = data / "openarena", []
    main = "pair_f1", "activity_accuracy", "activity_macro_f1"
    for lessons, test in MATCHES:
        *places, test_places = (
            read_landmarks(folder / f"{name.split('-')[0]}.landmarks.json", None)
            for name in (*lessons, test)
        )
        model = train([read(folder / name) for name in lessons], places, ["flag"])
        for mode, options in MODES.items():
            labelling = recognise(read(folder / test), model, test_places, options)
            got = score(labelling)
            rows.append([test, mode, *cells(got, *main), errors(got), flickers(got)])
        baselines = trivial(labelling.recording, model)
        got = score(baselines["whole squad"]) | score(baselines["commonest label"])
        rows.append([test, "whole squad, commonest activity", *cells(got, *main), "", ""])
    header = ["Test", "Method", "Pair F1", "Accuracy", "Macro F1", "Calibration error", "Changes"]
    table("OpenArena", header, rows)


def pedestrians(data: Path) -> None:
    scenes = [read(data / "pedestrians" / name) for name in SCENES]
    results: dict[tuple[str, str], list[dict[str, float]]] = {}
    for scene in scenes:
        first, second = stretches(scene, 2)
        across = train([other for other in scenes if other is not scene])
        protocols = {
            "the other half": [(first, train([second])), (second, train([first]))],
            "the other four scenes": [(scene, across)],
        }
        for protocol, tests in protocols.items():
            for mode, options in MODES.items():
                parts = [recognise(part, model, options=options) for part, model in tests]
                ticks = [len(np.unique(part.t)) for part, _ in tests]
                scores = [score(part) for part in parts]
                means = {k: np.average([s[k] for s in scores], weights=ticks) for k in scores[0]}
                results.setdefault((protocol, mode), []).append(means)
        alone = score(trivial(scene, across)["everyone alone"])
        results.setdefault(("nothing", "everyone alone"), []).append(alone)
    means = "group_mitre_f1", "pair_f1", "team_calibration_error", "team_changes_a_minute"
    rows = [
        [
            *key,
            *(f"{figures['group_mitre_f1']:.3f}" for figures in each),
            *(f"{np.mean([figures[name] for figures in each]):.3f}" for name in means),
        ]
        for key, each in results.items()
    ]
    header = ["Mean", "Pair F1", "Calibration error", "Changes a minute"]
    table("Pedestrians", ["Trained on", "Method", *SCENES, *header], rows)


def caviar(data: Path, folds: int = 10) -> None:
    paths = sorted((data / "caviar").glob("*.csv.gz"))
    once = [path for path in paths if "labelling" not in path.name or "labelling1" in path.name]
    clips = [read_recording(path, labels=True) for path in once]
    parts: dict[str, list] = defaultdict(list)
    for fold in range(folds):
        model = train([clip for index, clip in enumerate(clips) if index % folds != fold])
        for clip in clips[fold::folds]:
            for mode, options in MODES.items():
                parts[mode].append(recognise(clip, model, options=options))
            own = {
                name: stage for name, stage in model.stages.items() if name != "activity in team"
            }
            parts["live, with no second stage"].append(recognise(clip, replace(model, stages=own)))
            parts["commonest activity"].append(trivial(clip, model)["commonest label"])
    rows = []
    for method, labellings in parts.items():
        truth = pooled([part.recording.labels["activity"] for part in labellings])
        f1 = f1_by_label(truth, pooled([part.labels["activity"] for part in labellings]))
        got = mean_scores(labellings)
        rest = *cells(got, "activity_accuracy"), flicker(got, "activity")
        rows.append([method, *cells(f1, "moving", "meeting"), *rest])
    table("CAVIAR", ["Method", "F1 of moving", "F1 of meeting", "Accuracy", "Changes"], rows)


def pooled(columns: Sequence[Coded]) -> Coded:
    names, codes = np.unique(np.concatenate([c.text() for c in columns]), return_inverse=True)
    return Coded(codes, tuple(names))


def main() -> None:
    parts = {part.__name__: part for part in (arena, pedestrians, caviar)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))


if __name__ == "__main__":
    main()
