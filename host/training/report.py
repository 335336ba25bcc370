"""The figures of an evaluation, as data and as tables."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from host.recording import LABEL_COLUMNS, Labelling
from host.training.evaluate import Evaluation
from host.training.metrics import score

_TOP_CUES = 8


def figures(evaluation: Evaluation) -> dict[str, Any]:
    """Scores are means over the tested parts, weighed by their rows."""
    lag = evaluation.options.lag
    return {
        "split": evaluation.split,
        "mode": "hindsight" if lag == math.inf else f"live, with a lag of {lag:g} s",
        "scores": mean_scores(evaluation.tested),
        "baselines": {
            name: {k: v for k, v in mean_scores(parts).items() if k.endswith(("f1", "accuracy"))}
            for name, parts in evaluation.baselines.items()
        },
        "confusion": {
            column: table
            for column in LABEL_COLUMNS[1:]
            if (table := _confusion(evaluation.tested, column))
        },
        "cues": {
            column: dict(sorted(rises.items(), key=lambda item: -item[1])[:_TOP_CUES])
            for column, rises in evaluation.importance.items()
        },
    }


def mean_scores(parts: Sequence[Labelling]) -> dict[str, float]:
    scored = [(score(part), len(part.recording)) for part in parts]
    means = {}
    for name in dict.fromkeys(name for scores, _ in scored for name in scores):
        values, rows = zip(*((s[name], rows) for s, rows in scored if name in s), strict=True)
        means[name] = float(np.average(values, weights=rows))
    return means


def show(evaluation: Evaluation) -> None:
    data = figures(evaluation)

    def rules(figure: str) -> str:
        rivals = [(s[figure], name) for name, s in data["baselines"].items() if figure in s]
        return "\n".join(f"{name} {value:.3f}" for value, name in sorted(rivals, reverse=True))

    _print(
        f"{data['split']}; {data['mode']}",
        ["figure", "teamcue", "plain rules, best first"],
        (
            [name.replace("_", " "), f"{value:.3f}", rules(name)]
            for name, value in data["scores"].items()
        ),
    )
    for column, table in data["confusion"].items():
        names = sorted({*table, *(name for row in table.values() for name in row)})
        _print(
            f"{column}: true labels down, recognised across",
            ["", *(str(number + 1) for number in range(len(names)))],
            (
                [f"{number + 1} {true}", *(str(table.get(true, {}).get(n, 0)) for n in names)]
                for number, true in enumerate(names)
            ),
        )
    for column, rises in data["cues"].items():
        rows = ([cue, f"{rise:.3f}"] for cue, rise in rises.items())
        _print(f"{column}: the cues that matter most", ["cue", "loss added by shuffling"], rows)


def _confusion(parts: Sequence[Labelling], column: str) -> dict[str, dict[str, int]]:
    counts: Counter[tuple[str, str]] = Counter()
    for part in parts:
        if column in part.labels and column in part.recording.labels:
            truth, guess = part.recording.labels[column], part.labels[column]
            counts.update(zip(truth.text(), guess.text(), strict=True))
    table: dict[str, dict[str, int]] = {}
    for (true, recognised), count in sorted(counts.items()):
        if true:
            table.setdefault(true, {})[recognised] = count
    return table


def _print(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(title, table)
