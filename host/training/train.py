"""From labelled recordings to a model: a new one, or one adapted from another."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from host.cues.sensing import Sensing
from host.errors import InputError
from host.formats import Reading, Source, read_landmarks, read_recording
from host.pipeline import Places, Progress, object_names, require_objects
from host.recognition.classifier import Classifier
from host.recognition.model import Model
from host.recognition.stages import CustomCues
from host.recording import LABEL_COLUMNS, Landmarks, Recording
from host.training.as_frames import with_frames
from host.training.fit_fixes import train_on_fixes
from host.training.fit_ticks import train_on_ticks

MOST_LABELS = 64
MOST_ROWS = 3_000_000  # since all their cues are held in memory


def train(
    recordings: Sequence[Recording],
    landmarks: Sequence[Landmarks] = (),
    objects: Sequence[str] = (),
    *,
    cues: CustomCues | None = None,
    method: str = "pairs",
    sensing: Sensing | None = None,
    base: Model | None = None,
    progress: Progress = lambda _: None,
) -> Model:
    """Learn each label column that has labels. With a `base`, that model is adapted."""
    if method not in ("pairs", "teammates"):
        raise InputError(f"the method must be pairs or teammates, not '{method}'")
    if (rows := sum(map(len, recordings))) > MOST_ROWS:
        raise InputError(f"training takes {MOST_ROWS:,} rows at most, and was given {rows:,}")
    landmarks = landmarks or [{}] * len(recordings)
    if base:
        return _adapt(base, recordings, landmarks, objects, cues or {}, progress)
    names = label_names(recordings, objects)
    if sensing is None:
        sensing = Sensing.learn(recordings)
        if not (cues or objects or "behaviour" in names or method != "pairs"):
            sensing = sensing.for_fixes(recordings)  # whose cues know of none of these
    with threadpool_limits(1):  # the matrices are small, so threads only wait for each other
        if sensing.sample:
            return train_on_fixes(
                *_framed(recordings, landmarks), names, sensing, objects, progress
            )
        given = recordings, landmarks, names, sensing, objects, cues or {}
        return train_on_ticks(*given, progress, method)


def _adapt(
    base: Model,
    recordings: Sequence[Recording],
    landmarks: Sequence[Landmarks],
    objects: Sequence[str],
    cues: CustomCues,
    progress: Progress,
) -> Model:
    """The base's labels keep their places, and a column with no new labels stays as it was."""
    if not all(isinstance(stage, Classifier) for stage in base.stages.values()):
        raise InputError("a model of the method teammates cannot be adapted: train a new one")
    objects = tuple(dict.fromkeys((*base.objects, *objects)))
    new = label_names(recordings, objects)
    names = {
        column: tuple(dict.fromkeys((*base.names.get(column, ()), *new.get(column, ()))))
        for column in LABEL_COLUMNS
        if column in new or column in base.columns
    }
    places = [marks or base.default_landmarks for marks in landmarks]
    with threadpool_limits(1):
        if not base.sensing.sample:
            given = recordings, places, names, base.sensing, objects, {**base.custom, **cues}
            model = train_on_ticks(*given, progress, base=base)
        elif "behaviour" in new or cues:
            raise InputError("a model of sparse fixes cannot learn behaviours or custom cues")
        else:
            framed = _framed(recordings, places)
            model = train_on_fixes(*framed, names, base.sensing, objects, progress, base=base)
    spacing = base.spacing if "team" in base.columns else model.spacing
    about = f"{base.about} Adapted to further labels.".strip()
    usual = model.usual | base.usual
    model = replace(model, pooling=base.pooling)
    return replace(
        model, spacing=spacing, usual=usual, lag=base.lag, landmarks=base.landmarks, about=about
    )


def _framed(
    recordings: Sequence[Recording], landmarks: Sequence[Landmarks]
) -> tuple[list[Recording], list[Landmarks]]:
    """The recordings, and the same as boards would send them, each with its landmarks."""
    if all(marks == landmarks[0] for marks in landmarks):
        framed = with_frames(recordings)
        return framed, [landmarks[0]] * len(framed)
    each = [with_frames([one]) for one in recordings]
    places = [marks for marks, some in zip(landmarks, each, strict=True) for _ in some]
    return [one for some in each for one in some], places


def label_names(
    recordings: Sequence[Recording], objects: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    found: dict[str, set[str]] = {column: set() for column in LABEL_COLUMNS}
    for recording in recordings:
        require_objects(recording, objects)
        is_subject = ~np.isin(recording.subject.names, objects)[recording.subject.codes]
        for column, labels in recording.labels.items():
            used = np.unique(labels.codes[is_subject])
            found[column] |= {labels.names[code] for code in used if code >= 0}
    where = ", ".join(recording.name for recording in recordings)
    for column in LABEL_COLUMNS[1:]:
        if len(found[column]) > MOST_LABELS:
            count = len(found[column])
            raise InputError(
                f"{where}: {column} has {count} labels, and the limit is {MOST_LABELS}"
            )
    if not any(found.values()):
        raise InputError(
            f"{where}: nothing to learn: give labels in a team, activity or behaviour column"
        )
    return {column: tuple(sorted(labels)) for column, labels in found.items() if labels}


def read_labelled(
    sources: "Source | Sequence[Source]",
    landmarks: Places | Sequence[Places] | None,
    objects: Sequence[str] | None,
    reading: Reading | None,
) -> tuple[list[Recording], list[Landmarks], tuple[str, ...]]:
    """Labelled recordings, the landmarks of each, and the names of objects."""
    each = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not each:
        raise InputError("give at least one recording")
    places = [landmarks] if isinstance(landmarks, str | os.PathLike | Mapping) else landmarks or []
    if len(places) not in (0, 1, len(each)):
        raise InputError(
            f"{len(places)} landmarks files for {len(each)} recordings: give one, or one for each"
        )
    recordings = [read_recording(source, reading, labels=True) for source in each]
    marks = [
        read_landmarks(places[index % len(places)], recording.origin) if places else {}
        for index, recording in enumerate(recordings)
    ]
    return recordings, marks, object_names(objects or ())
