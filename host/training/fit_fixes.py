"""Training on sparse tracks, with the cues that the engine computes for each fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from host.arrays import Flags, Floats, Ints
from host.cues.fix_scene import FixObserver, FixScene
from host.cues.gate import Gate
from host.cues.places import shared_roles
from host.cues.scales import learn_knots
from host.cues.scene import Cues, Observer
from host.cues.sensing import Sensing
from host.errors import InputError
from host.frames import rounded
from host.pipeline import enrol_all
from host.recognition.classifier import Classifier, Inputs, PairClassifier
from host.recognition.fix_teams import Evidence, Fixes, FixTeams
from host.recognition.model import Fitted, Model
from host.recording import Landmarks, Recording
from host.ticks import latest_rows
from host.training.adapt import fit_or_adapt
from host.training.fit_stage import Dataset
from host.training.recipes import Recipe

RECIPES = {
    "team": Recipe((), (32, 16)),
    "activity": Recipe((), (64, 32), trees=200, most_steps=20_000),
}
_LAG = 60.0  # seconds
_LOOSENING = 0.1
_KNOT_ROWS = 200_000


@dataclass(frozen=True)
class LabelledFixes:
    """One recording as the engine sees it. A label of -1 is unknown."""

    scene: FixScene
    places: Cues
    together: Ints  # for each pair
    activity: Ints  # for each sample


def train_on_fixes(
    recordings: Sequence[Recording],
    landmarks: Sequence[Landmarks],
    names: dict[str, tuple[str, ...]],
    sensing: Sensing,
    objects: Sequence[str] = (),
    progress: Callable[[float], None] = lambda _: None,
    recipes: dict[str, Recipe] = RECIPES,
    base: Model | None = None,
) -> Model:
    """Learn teams, and then activities with the help of the teams that were recognised."""
    placed, roles = list(zip(recordings, landmarks, strict=True)), base.roles if base else ()
    if "activity" in names and not base:
        roles = shared_roles([(marks, one.squads) for one, marks in placed])
    studies = [labelled_fixes(*one, names, sensing, roles, objects) for one in placed]
    stages: dict[str, Fitted] = {}
    known = cast("dict[str, Classifier]", base.stages if base else {})
    inputs = {column: stage.inputs for column, stage in known.items()}

    def fit(column: str, dataset: Dataset, count: int) -> tuple[Classifier, Floats]:
        if (dataset.labels < 0).all() and column not in known:
            cause = "no two labelled subjects of a squad meet" * (column == "team")
            raise InputError(f"the {column} column cannot be learned: {cause or 'too few labels'}")
        given = dataset, count, recipes[column], lambda x: progress(x / len(names))
        return fit_or_adapt(*given, known.get(column))

    beliefs = None
    if "team" in names:
        classifier, beliefs = fit("team", pair_dataset(studies, inputs.get("team")), 2)
        stages["team"] = (
            classifier if "team" in known else PairClassifier(**vars(classifier), threshold=0.5)
        )
    usual, labels = {}, {column: names[column] for column in names if column != "team"}
    if "activity" in names:
        dataset = activity_dataset(studies, beliefs, inputs.get("activity"))
        classifier = fit("activity", dataset, len(names["activity"]))[0]
        stages["activity"] = classifier if "activity" in known else _for_any_rate(classifier)
        counts = np.bincount(dataset.labels[dataset.labels >= 0], minlength=1)
        usual["activity"] = int(counts.argmax())
    spacing = _spacing(studies) if "team" in names else 1.0
    return Model(sensing, stages, labels, usual, roles, tuple(objects), spacing, lag=_LAG)


def _for_any_rate(classifier: Classifier) -> Classifier:
    """Chains count rows, and most rows are of the quickest devices. Slow ones need looser chains.

    A lag may also hold no fix at all, so a settled label must be no slower to change.
    """
    chains = classifier.chains
    changes = (1 - _LOOSENING) * chains.changes + _LOOSENING * chains.shares
    return replace(classifier, chains=replace(chains, changes=changes, least_settled=1.0))


def labelled_fixes(
    recording: Recording,
    landmarks: Landmarks,
    names: dict[str, tuple[str, ...]],
    sensing: Sensing,
    roles: Sequence[str],
    objects: Sequence[str],
) -> LabelledFixes:
    observer = Observer(sensing.tick, roles, objects, landmarks)
    numbers = enrol_all(recording, observer.enrol)
    fixes = recording[np.lexsort((numbers[recording.subject.codes], recording.milliseconds))]
    positions = rounded(fixes.positions(numbers), sensing.unit)
    squad = observer.squad[positions.subject]
    paired = squad if "team" in names else np.full(len(squad), -1)
    scene = FixObserver(sensing).observe(positions, Gate().check(positions), paired)

    truth = {column: np.full(len(fixes), -1) for column in ("team", "activity")}
    for column in names.keys() & fixes.labels.keys():
        labels, index = fixes.labels[column], {name: i for i, name in enumerate(names[column])}
        if column == "team":  # whose names mean nothing beyond one recording
            index = {name: i for i, name in enumerate(labels.names)}
        codes = np.array([index.get(name, -1) for name in labels.names] + [-1])
        truth[column] = np.where(squad >= 0, codes[labels.codes], -1)
    # A pair's truth is as their latest fixes have it.
    one = np.flatnonzero(scene.sampled)[np.nonzero(scene.compared)[0]]
    mates = scene.mates[scene.compared]
    other = latest_rows(positions.subject, positions.time, mates, positions.time[one])
    teams = truth["team"][one], truth["team"][other]
    together = np.where(np.minimum(*teams) < 0, -1, teams[0] == teams[1])
    return LabelledFixes(
        scene, scene.place_cues(observer), together, truth["activity"][scene.sampled]
    )


def pair_dataset(studies: Sequence[LabelledFixes], inputs: Inputs | None = None) -> Dataset:
    """`inputs` are those of a model to start from."""
    parts = [(s.scene.pair_cues(), s.scene.slot, s.scene.met, s.together) for s in studies]
    return _dataset(parts, inputs)


def activity_dataset(
    studies: Sequence[LabelledFixes], beliefs: Floats | None, inputs: Inputs | None = None
) -> Dataset:
    """`beliefs` are the team stage's, for the rows of `pair_dataset`."""
    parts, first = [], 0
    for study in studies:
        scene, together = study.scene, None
        if beliefs is not None:
            poses, nobody = scene.poses, np.full(len(scene.poses), -1)
            fixes = Fixes(poses.time, poses.subject, poses.expires, nobody, nobody, scene.sampled)
            own = beliefs[first : first + len(scene.slot), 1].copy()
            together = FixTeams(0.5).step(fixes, Evidence(scene.mates, scene.compared, own, own))[1]
            first += len(own)
        cues = scene.own_cues(together) | study.places
        parts.append((cues, scene.samples[0], scene.fresh, study.activity))
    return _dataset(parts, inputs)


def _dataset(parts: Sequence[tuple[Cues, Ints, Flags, Ints]], inputs: Inputs | None) -> Dataset:
    cues, *columns = zip(*parts, strict=True)
    slots, fresh, labels = map(np.concatenate, columns)
    if inputs is None:
        step = len(slots) // _KNOT_ROWS + 1
        knots = {n: learn_knots(np.concatenate([one[n][::step] for one in cues])) for n in cues[0]}
        inputs = Inputs.of(knots, ())
    values = np.concatenate([inputs.read_alone(one) for one in cues])
    return Dataset(inputs, values, slots, fresh, labels)


def _spacing(studies: Sequence[LabelledFixes]) -> float:
    """The median distance from a team's member to the nearest other."""
    nearest = np.concatenate([s.scene.pairs["nearest"][s.together == 1] for s in studies])
    return max(4 * float(np.expm1(np.median(nearest))), 0.1) if len(nearest) else 1.0
