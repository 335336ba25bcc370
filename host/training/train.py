"""From labelled recordings to a model, stage by stage, on the cues that the engine computes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from host.arrays import Floats, Ints
from host.cues.objects import learn_habits
from host.cues.places import shared_roles
from host.cues.resample import Resampler
from host.cues.scene import Observer, Scene
from host.cues.sensing import Sensing
from host.errors import InputError
from host.formats import Reading, Source, read_landmarks, read_recording
from host.pipeline import Places, enrol_all, object_names, require_objects
from host.recognition.classifier import PairClassifier
from host.recognition.model import Fitted, Model
from host.recognition.stages import STAGES, CustomCues, StageInputs
from host.recognition.teams import link
from host.recording import LABEL_COLUMNS, Landmarks, Recording
from host.ticks import Poses, Roster
from host.training.behaviours import fit_behaviours
from host.training.fit_fixes import train_on_fixes
from host.training.fit_stage import Dataset, Examples, fit_classifier
from host.training.fit_teammates import fit_teammates
from host.training.recipes import RECIPES
from host.training.selection import select

MOST_LABELS = 64
MOST_ROWS = 3_000_000  # since all their cues are held in memory
_LASTING = 40  # ticks
_LAG = 10  # ticks
_THRESHOLDS = (0.5, 0.45, 0.55, 0.4)
_SHARPER = 0.97  # of the loss of an earlier stage, for a second stage to be worth its time
_SCANT = 50_000  # rows


@dataclass(frozen=True)
class LabelledScene:
    """One recording as the engine sees it, with the true label of each row of its scene."""

    poses: Poses  # objects too
    roster: Roster
    landmarks: Landmarks
    inputs: StageInputs
    truth: dict[str, Ints]


def train(
    recordings: Sequence[Recording],
    landmarks: Sequence[Landmarks] = (),
    objects: Sequence[str] = (),
    *,
    cues: CustomCues | None = None,
    method: str = "pairs",
    sensing: Sensing | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Model:
    """Learn each label column that has labels. `advance` is told each share of the work done."""
    if method not in ("pairs", "teammates"):
        raise InputError(f"the method must be pairs or teammates, not '{method}'")
    if (rows := sum(map(len, recordings))) > MOST_ROWS:
        raise InputError(f"training takes {MOST_ROWS:,} rows at most, and was given {rows:,}")
    landmarks = landmarks or [{}] * len(recordings)
    names = label_names(recordings, objects)
    if sensing is None:
        sensing = Sensing.learn(recordings)
        if not (cues or objects or any(landmarks) or "behaviour" in names or method != "pairs"):
            sensing = sensing.for_fixes(recordings)  # whose cues know of none of these
    if sensing.sample:
        with threadpool_limits(1):
            return train_on_fixes(recordings, names, sensing, objects, advance)
    if set(names) == {"team"} and len(recordings) == 1 and len(recordings[0]) < _SCANT:
        # A team is still a team when time runs backwards, which doubles a scant dataset.
        recordings = [recordings[0], replace(recordings[0], t=-recordings[0].t)]
        landmarks = [landmarks[0]] * 2
    sites = [
        (marks, _squads(one, objects)) for marks, one in zip(landmarks, recordings, strict=True)
    ]
    roles = shared_roles(sites) if set(names) != {"team"} else ()
    studies = [
        labelled_scene(recording, marks, sensing, roles, objects, names, cues or {})
        for recording, marks in zip(recordings, landmarks, strict=True)
    ]

    with threadpool_limits(1):  # the matrices are small, so threads only wait for each other
        stages, behaviours = _fit_stages(studies, names, sensing.tick, method, advance)
    labels = {column: known for column, known in names.items() if column != "team"}
    return Model(
        sensing,
        stages,
        names=labels,
        usual={column: int(_counts(studies, column, names).argmax()) for column in labels},
        roles=roles,
        objects=tuple(objects),
        spacing=_spacing(studies) if "team" in names else 1.0,
        behaviours=behaviours,
        lag=_LAG * sensing.tick / 1000,
        custom=dict(cues or {}),
    )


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


def _squads(recording: Recording, objects: Sequence[str]) -> set[str]:
    members = zip(recording.subject.names, recording.squads, strict=True)
    return {squad for name, squad in members if name not in objects}


def labelled_scene(
    recording: Recording,
    landmarks: Landmarks,
    sensing: Sensing,
    roles: Sequence[str],
    objects: Sequence[str],
    names: dict[str, tuple[str, ...]],
    custom: CustomCues,
) -> LabelledScene:
    observer, resampler = Observer(sensing.tick, roles, objects, landmarks), Resampler(sensing)
    numbers = enrol_all(recording, observer.enrol)
    fixes = recording[np.lexsort((recording.t, numbers[recording.subject.codes]))]
    subjects, ms = numbers[fixes.subject.codes], fixes.milliseconds
    resampler.add(fixes.positions(numbers))
    poses = resampler.close(resampler.horizon)
    scene = observer.observe(poses, pair_up="team" in names)

    # Each row takes the labels of the fix that it came from.
    first, length = ms.min(), np.ptp(ms) + sensing.tick + 1
    wanted = scene.poses.subject * length + scene.poses.time - first
    source = np.searchsorted(subjects * length + ms - first, wanted, "right") - 1
    # One who has left lingers for a few ticks, and those have no truth.
    following = np.append(np.where(np.diff(subjects) == 0, ms[1:], np.inf), np.inf)[source]
    here = scene.poses.time - ms[source] < sensing.tick
    here |= following - scene.poses.time <= sensing.patience
    truth = {column: np.full(len(scene), -1) for column in names}
    for column in names.keys() & fixes.labels.keys():
        labels, index = fixes.labels[column], {name: i for i, name in enumerate(names[column])}
        codes = np.array([index.get(name, -1) for name in labels.names] + [-1])
        truth[column] = np.where(here, codes[labels.codes[source]], -1)
    return LabelledScene(
        poses,
        observer.roster,
        landmarks,
        StageInputs(scene, custom, names.get("activity", ())),
        truth,
    )


def _fit_stages(
    studies: Sequence[LabelledScene],
    names: dict[str, tuple[str, ...]],
    tick: int,
    method: str,
    advance: Callable[[float], None],
) -> tuple[dict[str, Fitted], dict[str, Any] | None]:
    """The stages, and what is learned of behaviours besides."""
    behaviours = None
    if "behaviour" in names:
        behaviours = {"habits": learn_habits([study.inputs.scene for study in studies])}
    for study in studies:
        study.inputs.behaviours = behaviours
    order = [name for name, one in STAGES.items() if {one.column, *one.needs} <= names.keys()]
    stages: dict[str, Fitted] = {}
    for name in order:
        column, dataset = STAGES[name].column, _dataset(name, studies)
        count = 2 if STAGES[name].of_pairs else len(names[column])
        fitted = _fit(name, dataset, count, studies, method, lambda x: advance(x / len(order)))
        rivals = [earlier for earlier in stages if STAGES[earlier].column == column]
        if all(_loss(studies, name) <= _SHARPER * _loss(studies, rival) for rival in rivals):
            stages[name] = fitted
        if column == "behaviour" and behaviours:
            behaviours |= fit_behaviours(dataset, names[column], tick)
        del dataset  # before the next is built
    return stages, behaviours


def _loss(studies: Sequence[LabelledScene], stage: str) -> float:
    """The cross-entropy of a stage's beliefs, which are for rows that it had not seen."""
    total = 0.0
    for study in studies:
        truth = study.truth[STAGES[stage].column]
        total -= np.log(study.inputs.beliefs[stage][truth >= 0, truth[truth >= 0]] + 1e-4).sum()
    return total


def _dataset(name: str, studies: Sequence[LabelledScene]) -> Dataset:
    stage, recipe, examples = STAGES[name], RECIPES[name], []
    for study in studies:
        scene = study.inputs.scene
        slots, ticks, truth = scene.poses.subject, scene.tick, study.truth[stage.column]
        if stage.of_pairs:
            slots, ticks, truth = scene.pairs.slot, ticks[scene.pairs.a], together(scene, truth)
        examples.append(Examples(stage.cues(study.inputs), slots, ticks, truth))
    if all((part.labels < 0).all() for part in examples):
        cause = "no two labelled subjects of a squad meet" if stage.of_pairs else "too few labels"
        raise InputError(f"the {stage.column} column cannot be learned: {cause}")
    if stage.of_pairs and not studies[0].inputs.activities:
        return select(examples, recipe)
    horizons = recipe.horizons
    if not stage.of_pairs and _typical_run(examples) < _LASTING:
        horizons = horizons[:2]  # a mean over several episodes would only help to memorise them
    return Dataset.of(examples, horizons)


def _typical_run(examples: Sequence[Examples]) -> float:
    """For how many ticks a label lasts, on average."""
    labels = np.concatenate(
        [part.labels[np.argsort(part.slots, kind="stable")] for part in examples]
    )
    labels = labels[labels >= 0]
    return len(labels) / (1 + np.count_nonzero(np.diff(labels)))


def _fit(
    stage: str,
    dataset: Dataset,
    count: int,
    studies: Sequence[LabelledScene],
    method: str,
    advance: Callable[[float], None],
) -> Fitted:
    """Fit a stage, and add its beliefs to the scenes' evidence."""
    scenes = [study.inputs.scene for study in studies]
    fitted: Fitted
    of_pairs = STAGES[stage].of_pairs
    if of_pairs and method == "teammates":
        fitted, beliefs = fit_teammates(dataset, scenes, advance)
    else:
        fitted, beliefs = fit_classifier(dataset, count, RECIPES[stage], advance)
    ends = np.cumsum([len(scene.pairs.a if of_pairs else scene) for scene in scenes])
    for study, part in zip(studies, np.split(beliefs, ends[:-1]), strict=True):
        study.inputs.beliefs[stage] = part
    if of_pairs and method == "pairs":
        return PairClassifier(**vars(fitted), threshold=_best_threshold(studies))
    return fitted


def _best_threshold(studies: Sequence[LabelledScene]) -> float:
    """The threshold of linkage whose teams have the best pair F1."""

    def f1(threshold: float) -> float:
        hits = pairs = 0
        for study in studies:
            scene, beliefs = study.inputs.scene, study.inputs.beliefs["team"][:, 1]
            teams = link(len(scene), scene.pairs.a, scene.pairs.b, beliefs, threshold)
            actual, claimed = together(scene, study.truth["team"]), together(scene, teams)
            hits += int(claimed[actual == 1].sum())
            pairs += int((claimed + actual)[actual >= 0].sum())
        return 2 * hits / max(pairs, 1)

    return max(_THRESHOLDS, key=f1)


def together(scene: Scene, team: Ints) -> Ints:
    one, other = team[scene.pairs.a], team[scene.pairs.b]
    return np.where(np.minimum(one, other) < 0, -1, one == other)


def _counts(
    studies: Sequence[LabelledScene], column: str, names: dict[str, tuple[str, ...]]
) -> Ints:
    labels = np.concatenate([study.truth[column] for study in studies])
    return np.bincount(labels[labels >= 0], minlength=len(names[column]))


def _spacing(studies: Sequence[LabelledScene]) -> float:
    """The median distance from a team's member to the nearest other."""
    gaps: list[Floats] = []
    for study in studies:
        scene = study.inputs.scene
        mates = together(scene, study.truth["team"]) == 1
        a, b = scene.pairs.a[mates], scene.pairs.b[mates]
        nearest = np.full(len(scene), np.inf)
        for rows in (a, b):
            np.minimum.at(nearest, rows, np.hypot(*(scene.position[:, a] - scene.position[:, b])))
        gaps.append(nearest[(nearest > 0) & (nearest < np.inf)])
    return float(np.median(np.concatenate(gaps))) if any(map(len, gaps)) else 1.0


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
