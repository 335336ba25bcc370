"""Training on precise tracks, stage by stage, with the cues that the engine has at each tick."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from host.arrays import Floats, Ints
from host.cues.objects import learn_habits
from host.cues.places import shared_roles
from host.cues.resample import Resampler
from host.cues.scene import Observer, Scene
from host.cues.sensing import Sensing
from host.errors import InputError
from host.pipeline import Progress, enrol_all
from host.recognition.classifier import Classifier, PairClassifier
from host.recognition.model import Fitted, Model
from host.recognition.stages import STAGES, CustomCues, StageInputs
from host.recognition.teams import link
from host.recording import Landmarks, Recording
from host.ticks import Poses, Roster
from host.training.adapt import fit_or_adapt
from host.training.fit_behaviours import fit_behaviours
from host.training.fit_stage import Dataset, Examples
from host.training.fit_teammates import fit_teammates
from host.training.recipes import RECIPES, TEAMS_ALONE, Recipe
from host.training.selection import select

_LASTING = 40  # ticks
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


def train_on_ticks(
    recordings: Sequence[Recording],
    landmarks: Sequence[Landmarks],
    names: dict[str, tuple[str, ...]],
    sensing: Sensing,
    objects: Sequence[str],
    cues: CustomCues,
    progress: Progress,
    method: str = "pairs",
    base: Model | None = None,
) -> Model:
    teams_alone = set(names) == {"team"}
    if teams_alone and len(recordings) == 1 and len(recordings[0]) < _SCANT:
        # A team is still a team when time runs backwards, which doubles a scant dataset.
        recordings = [recordings[0], replace(recordings[0], t=-recordings[0].t)]
        landmarks = [landmarks[0]] * 2
    placed = list(zip(recordings, landmarks, strict=True))
    roles = base.roles if base else ()
    if not (roles or teams_alone or (base and names.keys() == set(base.columns))):
        roles = shared_roles([(marks, _squads(one, objects)) for one, marks in placed])
    scenes = [labelled_scene(*one, sensing, roles, objects, names, cues) for one in placed]
    stages, behaviours = _fit_stages(scenes, names, sensing.tick, method, progress, base)
    labels = {column: known for column, known in names.items() if column != "team"}
    return Model(
        sensing,
        stages,
        names=labels,
        usual={column: int(_counts(scenes, column, names).argmax()) for column in labels},
        roles=roles,
        objects=tuple(objects),
        spacing=_spacing(scenes) if "team" in names else 1.0,
        behaviours=behaviours,
        lag=_lag(stages) * sensing.tick / 1000,
        custom=dict(cues),
    )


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
    scenes: Sequence[LabelledScene],
    names: dict[str, tuple[str, ...]],
    tick: int,
    method: str,
    progress: Progress,
    base: Model | None,
) -> tuple[dict[str, Fitted], dict[str, Any] | None]:
    """The stages, and what is learned of behaviours besides."""
    known = base.stages if base else {}
    behaviours = base.behaviours if base else None
    if "behaviour" in names and not behaviours:
        behaviours = {"habits": learn_habits([labelled.inputs.scene for labelled in scenes])}
    for labelled in scenes:
        labelled.inputs.behaviours = behaviours
    new = names.keys() - set(base.columns if base else ())
    order = [
        name
        for name, stage in STAGES.items()
        if name in known or (stage.column in new and names.keys() >= set(stage.needs))
    ]
    stages: dict[str, Fitted] = {}
    for name in order:
        column, start = STAGES[name].column, cast("Classifier | None", known.get(name))
        recipe = TEAMS_ALONE if name == "team" and "activity" not in names else RECIPES[name]
        dataset = _dataset(name, scenes, recipe, start)
        count = 2 if STAGES[name].of_pairs else len(names[column])
        given = dataset, count, recipe, lambda share: progress(share / len(order))
        fitted = _fit(name, scenes, method, start, *given)
        rivals = [earlier for earlier in stages if STAGES[earlier].column == column]
        if start or all(_loss(scenes, name) <= _SHARPER * _loss(scenes, one) for one in rivals):
            stages[name] = fitted
        if column == "behaviour" and behaviours:
            behaviours = fit_behaviours(dataset, names[column], tick, behaviours)
        del dataset, given  # before the next is built
    return stages, behaviours


def _lag(stages: dict[str, Fitted]) -> int:
    """Ticks, from 2 to 10: about as far ahead as the loosest settling chain can see."""
    chains = [stage.chains for stage in stages.values() if isinstance(stage, Classifier)]
    change = max((1 - float(one.shares @ np.diag(one.changes)) for one in chains), default=0)
    return round(min(max(1 / max(change, 0.1), 2), 10))


def _loss(scenes: Sequence[LabelledScene], stage: str) -> float:
    """The cross-entropy of a stage's beliefs, which are for rows that it had not seen."""
    total = 0.0
    for labelled in scenes:
        truth = labelled.truth[STAGES[stage].column]
        total -= np.log(labelled.inputs.beliefs[stage][truth >= 0, truth[truth >= 0]] + 1e-4).sum()
    return total


def _dataset(
    name: str, scenes: Sequence[LabelledScene], recipe: Recipe, base: Classifier | None
) -> Dataset:
    stage, examples = STAGES[name], []
    for labelled in scenes:
        scene = labelled.inputs.scene
        slots, ticks, truth = scene.poses.subject, scene.tick, labelled.truth[stage.column]
        if stage.of_pairs:
            slots, ticks, truth = scene.pairs.slot, ticks[scene.pairs.a], together(scene, truth)
        examples.append(Examples(stage.cues(labelled.inputs), slots, ticks, truth))
    is_taught = any((part.labels >= 0).any() for part in examples)
    if base:
        own = [part._replace(cues={c: part.cues[c] for c in base.inputs.cues}) for part in examples]
        return Dataset.of(examples if is_taught else own, base.inputs.horizons, base.inputs)
    if not is_taught:
        cause = "no two labelled subjects of a squad meet" if stage.of_pairs else "too few labels"
        raise InputError(f"the {stage.column} column cannot be learned: {cause}")
    if stage.of_pairs and not scenes[0].inputs.activities:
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
    scenes: Sequence[LabelledScene],
    method: str,
    base: Classifier | None,
    dataset: Dataset,
    count: int,
    recipe: Recipe,
    progress: Progress,
) -> Fitted:
    """Fit a stage, and add its beliefs to the scenes' evidence."""
    plain = [labelled.inputs.scene for labelled in scenes]
    fitted: Fitted
    of_pairs = STAGES[stage].of_pairs
    if of_pairs and method == "teammates":
        fitted, beliefs = fit_teammates(dataset, plain, progress)
    else:
        fitted, beliefs = fit_or_adapt(dataset, count, recipe, progress, base)
    ends = np.cumsum([len(scene.pairs.a if of_pairs else scene) for scene in plain])
    for labelled, part in zip(scenes, np.split(beliefs, ends[:-1]), strict=True):
        labelled.inputs.beliefs[stage] = part
    if of_pairs and method == "pairs" and not base:
        return PairClassifier(**vars(fitted), threshold=_best_threshold(scenes))
    return fitted


def _best_threshold(scenes: Sequence[LabelledScene]) -> float:
    """The threshold of linkage whose teams have the best pair F1."""

    def f1(threshold: float) -> float:
        hits = pairs = 0
        for labelled in scenes:
            scene, beliefs = labelled.inputs.scene, labelled.inputs.beliefs["team"][:, 1]
            teams = link(len(scene), scene.pairs.a, scene.pairs.b, beliefs, threshold)
            actual, claimed = together(scene, labelled.truth["team"]), together(scene, teams)
            hits += int(claimed[actual == 1].sum())
            pairs += int((claimed + actual)[actual >= 0].sum())
        return 2 * hits / max(pairs, 1)

    return max(_THRESHOLDS, key=f1)


def together(scene: Scene, team: Ints) -> Ints:
    one, other = team[scene.pairs.a], team[scene.pairs.b]
    return np.where(np.minimum(one, other) < 0, -1, one == other)


def _counts(
    scenes: Sequence[LabelledScene], column: str, names: dict[str, tuple[str, ...]]
) -> Ints:
    labels = np.concatenate([labelled.truth[column] for labelled in scenes])
    return np.bincount(labels[labels >= 0], minlength=len(names[column]))


def _spacing(scenes: Sequence[LabelledScene]) -> float:
    """The median distance from a team's member to the nearest other."""
    gaps: list[Floats] = []
    for labelled in scenes:
        scene = labelled.inputs.scene
        mates = together(scene, labelled.truth["team"]) == 1
        a, b = scene.pairs.a[mates], scene.pairs.b[mates]
        nearest = np.full(len(scene), np.inf)
        for rows in (a, b):
            np.minimum.at(nearest, rows, np.hypot(*(scene.position[:, a] - scene.position[:, b])))
        gaps.append(nearest[(nearest > 0) & (nearest < np.inf)])
    return float(np.median(np.concatenate(gaps))) if any(map(len, gaps)) else 1.0
