"""Cross-validation by recording or by time. Neighbouring rows are too alike to be split by row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from host.errors import InputError
from host.pipeline import recognise
from host.recognition.classifier import Classifier
from host.recognition.model import Model
from host.recognition.options import Options
from host.recording import Coded, Labelling, Landmarks, Recording
from host.training.metrics import side_by_side
from host.training.rules import rules
from host.training.train import label_names, train


@dataclass(frozen=True)
class Evaluation:
    """Each part of the data, labelled by a model that was trained without it."""

    split: str
    options: Options
    tested: list[Labelling]
    baselines: dict[str, list[Labelling]]  # by name, for the same parts
    importance: dict[str, dict[str, float]]  # by column and cue


def cross_validate(
    recordings: Sequence[Recording],
    landmarks: Sequence[Landmarks],
    objects: Sequence[str],
    folds: int,
    options: Options,
    method: str = "pairs",
    progress: Callable[[float], None] = lambda _: None,
) -> Evaluation:
    label_names(recordings, objects)  # to refuse in the name of the whole, not of a fold
    split = "recording"
    if len(recordings) == 1:
        split, recordings, landmarks = (
            "time",
            stretches(recordings[0], folds),
            [landmarks[0]] * folds,
        )
    folds = min(folds, len(recordings))
    tested: list[Labelling] = []
    baselines: dict[str, list[Labelling]] = defaultdict(list)
    importance: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for fold in range(folds):
        seen = [index for index in range(len(recordings)) if index % folds != fold]
        model = train(
            [recordings[index] for index in seen],
            [landmarks[index] for index in seen],
            objects,
            method=method,
            progress=lambda share: progress(share / folds),
        )
        for index in range(fold, len(recordings), folds):
            labelling = recognise(recordings[index], model, landmarks[index], options)
            fixes = labelling.recording
            if model.sensing.sample or _staggered(fixes):
                labelling = side_by_side(labelling, max(_usual_interval(fixes), model.sensing.tick))
            tested.append(labelling)
            plain = trivial(labelling.recording, model)
            if model.sensing.sample or fixes.origin:
                plain |= rules(fixes, labelling.recording)
            for name, labelling in plain.items():
                baselines[name].append(labelling)
        for column, decider in model.deciders.items():
            if isinstance(stage := model.stages[decider], Classifier):
                for cue, rise in zip(stage.inputs.cues, stage.importance, strict=True):
                    importance[column][cue] += rise / folds
    return Evaluation(f"{folds} folds by {split}", options, tested, baselines, importance)


def stretches(recording: Recording, count: int) -> list[Recording]:
    """Stretches of time with about as many rows each."""
    cuts = np.quantile(recording.t, np.arange(1, count) / count)
    part = np.searchsorted(cuts, recording.t, "right")
    if len(np.unique(part)) < count:
        raise InputError(f"{recording.name} is too short to cut into {count} stretches of time")
    return [
        replace(recording[part == index], name=f"{recording.name}, part {index + 1}")
        for index in range(count)
    ]


def _staggered(recording: Recording) -> bool:
    """Whether subjects report at different moments: most fixes share their time with no other."""
    return bool(np.median(np.unique(recording.milliseconds, return_counts=True)[1]) < 2)


def _usual_interval(recording: Recording) -> int:
    """The median milliseconds from a fix to its subject's next."""
    order = np.lexsort((recording.t, recording.subject.codes))
    steps = np.diff(recording.milliseconds[order])[np.diff(recording.subject.codes[order]) == 0]
    return int(np.median(steps)) if len(steps) else 0


def trivial(recording: Recording, model: Model) -> dict[str, Labelling]:
    """Baselines that look at no position."""

    def labelling(labels: dict[str, Coded]) -> Labelling:
        return Labelling(recording, labels, {column: np.ones(len(recording)) for column in labels})

    baselines = {}
    if "team" in model.columns:
        squads, squad = np.unique(recording.squads, return_inverse=True)
        whole = Coded(squad[recording.subject.codes], tuple(squads))
        baselines["whole squad"] = labelling({"team": whole})
        baselines["everyone alone"] = labelling({"team": recording.subject})
    if model.usual:
        usual = {
            c: Coded(np.full(len(recording), n), model.names[c]) for c, n in model.usual.items()
        }
        baselines["commonest label"] = labelling(usual)
    return baselines
