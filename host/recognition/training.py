"""From labelled recordings to a model, stage by stage, on the cues that the engine computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from host.arrays import Floats, Ints
from host.cues.places import shared_roles
from host.cues.scene import Observer, Scene
from host.cues.sensing import Sensing
from host.cues.ticker import Ticker
from host.cues.tracker import Tracker
from host.errors import InputError
from host.recognition.classifier import Classifier, PairClassifier
from host.recognition.fitting import Examples, Lesson, fit_classifier
from host.recognition.model import Model
from host.recognition.network import Recipe
from host.recognition.runs import enrol_all, require_objects
from host.recognition.stages import COLUMN_OF, CustomCues, Evidence, stages_for
from host.recording import LABEL_COLUMNS, Landmarks, Recording
from host.ticks import Poses, Roster

MOST_LABELS = 64
HORIZONS = {
    "guess": (3, 12, 100),
    "team": (4, 20, 200),
    "activity": (3, 12, 100),
    "behaviour": (2, 5, 30),
}
RECIPES = {
    "guess": Recipe((64, 32)),
    "team": Recipe((32, 16)),
    "activity": Recipe((64, 32)),
    "behaviour": Recipe((96, 48)),
}


@dataclass(frozen=True)
class Study:
    """One recording as the engine sees it, with the true label of each row of its scene."""

    poses: Poses  # objects too
    roster: Roster
    landmarks: Landmarks
    evidence: Evidence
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
    landmarks = landmarks or [{}] * len(recordings)
    sensing = sensing or Sensing.learn(recordings)
    names = _label_names(recordings, objects)
    sites = [
        (marks, _squads(one, objects)) for marks, one in zip(landmarks, recordings, strict=True)
    ]
    roles = shared_roles(sites) if set(names) != {"team"} else ()
    studies = [
        _study(recording, marks, sensing, roles, objects, names, cues or {})
        for recording, marks in zip(recordings, landmarks, strict=True)
    ]

    order = stages_for(list(names))
    stages = {
        stage: _fit_stage(stage, studies, names, lambda share: advance(share / len(order)))
        for stage in order
    }
    labels = {column: known for column, known in names.items() if column != "team"}
    return Model(
        sensing,
        stages,
        names=labels,
        usual={column: int(_counts(studies, column, names).argmax()) for column in labels},
        roles=roles,
        objects=tuple(objects),
        spacing=_spacing(studies) if "team" in names else 1.0,
        custom=dict(cues or {}),
    )


def _label_names(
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


def _study(
    recording: Recording,
    landmarks: Landmarks,
    sensing: Sensing,
    roles: Sequence[str],
    objects: Sequence[str],
    names: dict[str, tuple[str, ...]],
    custom: CustomCues,
) -> Study:
    observer, ticker = Observer(sensing.tick, roles, objects, landmarks), Ticker(sensing)
    numbers = enrol_all(recording, observer.enrol)
    fixes = recording[np.lexsort((recording.t, numbers[recording.subject.codes]))]
    subjects, ms = numbers[fixes.subject.codes], fixes.milliseconds
    ticker.add(subjects, Tracker(sensing).frames(subjects, ms, fixes.x, fixes.y, fixes.heading))
    poses = ticker.close(ticker.horizon)
    scene = observer.observe(poses, pair_up="team" in names)

    # Each row takes the labels of the fix that it came from.
    first, length = ms.min(), np.ptp(ms) + sensing.tick + 1
    wanted = scene.poses.subject * length + scene.poses.time - first
    source = np.searchsorted(subjects * length + ms - first, wanted, "right") - 1
    truth = {column: np.full(len(scene), -1) for column in names}
    for column in names.keys() & fixes.labels.keys():
        labels, index = fixes.labels[column], {name: i for i, name in enumerate(names[column])}
        codes = np.array([index.get(name, -1) for name in labels.names] + [-1])
        truth[column] = codes[labels.codes[source]]
    return Study(poses, observer.roster, landmarks, Evidence(scene, custom), truth)


def _fit_stage(
    stage: str,
    studies: Sequence[Study],
    names: dict[str, tuple[str, ...]],
    advance: Callable[[float], None],
) -> Classifier:
    examples = [_examples(stage, study, names.get("activity", ())) for study in studies]
    ends = np.cumsum([len(part.labels) for part in examples])[:-1]
    lesson = Lesson.of(examples, HORIZONS[stage])
    del examples
    if not (lesson.labels >= 0).any():
        raise InputError("teams cannot be learned: no two labelled subjects of a squad ever meet")
    count = 2 if stage == "team" else len(names[COLUMN_OF[stage]])
    classifier, beliefs = fit_classifier(lesson, count, RECIPES[stage], advance)
    for study, part in zip(studies, np.split(beliefs, ends), strict=True):
        study.evidence.beliefs[stage] = part
    return PairClassifier(**vars(classifier)) if stage == "team" else classifier


def _examples(stage: str, study: Study, activities: Sequence[str]) -> Examples:
    scene, cues = study.evidence.scene, study.evidence.cues(stage, activities)
    truth = study.truth[COLUMN_OF[stage]]
    if stage == "team":
        return Examples(cues, scene.pairs.slot, scene.tick[scene.pairs.a], _together(scene, truth))
    return Examples(cues, scene.poses.subject, scene.tick, truth)


def _together(scene: Scene, team: Ints) -> Ints:
    one, other = team[scene.pairs.a], team[scene.pairs.b]
    return np.where(np.minimum(one, other) < 0, -1, one == other)


def _counts(studies: Sequence[Study], column: str, names: dict[str, tuple[str, ...]]) -> Ints:
    labels = np.concatenate([study.truth[column] for study in studies])
    return np.bincount(labels[labels >= 0], minlength=len(names[column]))


def _spacing(studies: Sequence[Study]) -> float:
    """The median distance from a team's member to the nearest other."""
    gaps: list[Floats] = []
    for study in studies:
        scene = study.evidence.scene
        mates = _together(scene, study.truth["team"]) == 1
        a, b = scene.pairs.a[mates], scene.pairs.b[mates]
        nearest = np.full(len(scene), np.inf)
        for rows in (a, b):
            np.minimum.at(nearest, rows, np.hypot(*(scene.position[:, a] - scene.position[:, b])))
        gaps.append(nearest[(nearest > 0) & (nearest < np.inf)])
    return float(np.median(np.concatenate(gaps))) if any(map(len, gaps)) else 1.0
