"""How well recognised labels agree with a recording's own. Unlabelled rows are left out."""

from dataclasses import replace

import numpy as np

from host.arrays import Flags, Floats, Ints
from host.recording import Coded, Labelling


def score(labelling: Labelling) -> dict[str, float]:
    """Accuracy, F1, calibration error and flicker, for each column that has both kinds of label."""
    recording = labelling.recording
    figures: dict[str, float] = {}
    for column, guess in labelling.labels.items():
        truth = recording.labels.get(column)
        if truth is None or not (known := truth.codes >= 0).any():
            continue
        time, subject = recording.milliseconds[known], recording.subject.codes[known]
        confidence = labelling.confidence[column][known]
        if column == "team":
            squad = np.unique(recording.squads, return_inverse=True)[1][subject]
            alphabetical = np.argsort(np.argsort(recording.subject.names))[subject]
            actual, claimed = _joint(time, truth.codes[known]), _joint(time, guess.codes[known])
            right = _share_right(actual, claimed)
            figures["pair_f1"] = pair_f1(actual, claimed)
            figures["group_mitre_f1"] = _group_mitre_f1(_joint(time), actual, claimed)
            figures["size_matched_f1"] = _size_matched_f1(
                _joint(time, squad), alphabetical, actual, claimed
            )
            actual, claimed = truth.codes[known], guess.codes[known]
        else:
            actual, claimed = truth.codes[known], _recode(guess, truth)[known]
            right = (actual == claimed).astype(np.float64)
            figures[f"{column}_accuracy"] = float(right.mean())
            by_label = f1_by_label(truth, guess)
            figures[f"{column}_macro_f1"] = float(np.mean(list(by_label.values())))
            claimed = guess.codes[known]
        figures[f"{column}_calibration_error"] = calibration_error(confidence, right)
        figures[f"{column}_changes_a_minute"] = _changes_a_minute(time, subject, claimed)
        figures[f"{column}_true_changes_a_minute"] = _changes_a_minute(time, subject, actual)
    return figures


def side_by_side(labelling: Labelling, step: int) -> Labelling:
    """Each subject's first fix in every `step` milliseconds, all dated alike.

    Teams are scored among rows of one time, and phones do not report at one moment.
    """
    recording = labelling.recording
    moments = (recording.milliseconds - recording.milliseconds.min()) // step
    order = np.argsort(recording.t, kind="stable")
    keys = (moments * len(recording.subject.names) + recording.subject.codes)[order]
    rows = order[np.unique(keys, return_index=True)[1]]
    return Labelling(
        replace(recording[rows], t=moments[rows] * step / 1000),
        {name: Coded(one.codes[rows], one.names) for name, one in labelling.labels.items()},
        {name: one[rows] for name, one in labelling.confidence.items()},
    )


def confusion(truth: Coded, guess: Coded) -> Ints:
    """Rows by [true label, recognised label], in the truth's order; last, any other label."""
    known, size = truth.codes >= 0, len(truth.names)
    cells = truth.codes[known] * (size + 1) + _recode(guess, truth)[known]
    return np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)


def f1_by_label(truth: Coded, guess: Coded) -> dict[str, float]:
    table = confusion(truth, guess)
    return {
        name: float(2 * table[i, i] / (table[i].sum() + table[:, i].sum()))
        for i, name in enumerate(truth.names)
        if table[i].any()
    }


def calibration_error(confidence: Floats, right: Floats | Flags) -> float:
    """Expected calibration error over ten equal bins."""
    bins = np.minimum(confidence * 10, 9).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(bins))


def pair_f1(actual: Ints, claimed: Ints) -> float:
    """Teams are numbered across all ticks."""
    hits, actual_pairs, claimed_pairs = (
        int((sizes * (sizes - 1)).sum())
        for sizes in map(np.bincount, (_joint(actual, claimed), actual, claimed))
    )
    return 2 * hits / (actual_pairs + claimed_pairs) if actual_pairs + claimed_pairs else 1.0


def _recode(guess: Coded, truth: Coded) -> Ints:
    index = {name: code for code, name in enumerate(truth.names)}
    return np.array([index.get(name, len(index)) for name in (*guess.names, "")])[guess.codes]


def _joint(*columns: Ints) -> Ints:
    """A number from 0 for each distinct combination, in sorted order."""
    joint = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        dense = np.unique(column, return_inverse=True)[1]
        joint = np.unique(joint * (dense.max() + 1) + dense, return_inverse=True)[1]
    return joint


def _size(teams: Ints) -> Ints:
    return np.bincount(teams)[teams]


def _share_right(actual: Ints, claimed: Ints) -> Floats:
    """The share of each row's claimed teammates that are right or, alone, whether it really is."""
    mates, right = _size(claimed) - 1, _size(_joint(actual, claimed)) - 1
    return np.where(mates > 0, right / np.maximum(mates, 1), _size(actual) == 1)


def _harmonic(precision: Floats, recall: Floats) -> Floats:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)


def _group_mitre_f1(tick: Ints, actual: Ints, claimed: Ints) -> float:
    both_alone = (_size(actual) == 1) & (_size(claimed) == 1)
    kept = np.bincount(tick, 1 - 1 / _size(_joint(actual, claimed)) + both_alone)
    shares = [
        kept / np.bincount(tick, np.maximum(size - 1, 1) / size)
        for size in (_size(actual), _size(claimed))
    ]
    crowded = np.bincount(tick) > 1
    return float(_harmonic(*shares)[crowded].mean()) if crowded.any() else 1.0


def _size_matched_f1(squad: Ints, alphabetical: Ints, actual: Ints, claimed: Ints) -> float:
    """The team paper's figure: in each squad, the largest teams are compared, then the next."""

    def places(teams: Ints) -> Ints:
        teams = _joint(squad, teams)
        first = np.full(teams.max() + 1, alphabetical.max())
        np.minimum.at(first, teams, alphabetical)
        overall = _joint(squad, -_size(teams), first[teams])
        lowest = np.full(squad.max() + 1, overall.max())
        np.minimum.at(lowest, squad, overall)
        return np.asarray(squad * len(squad) + overall - lowest[squad])

    true_place, place = places(actual), places(claimed)
    matches = len(np.intersect1d(true_place, place))
    hit = true_place == place
    shares = [(hit / _size(_joint(side))).sum() / matches for side in (place, true_place)]
    return float(_harmonic(*shares))


def _changes_a_minute(time: Ints, subject: Ints, labels: Ints) -> float:
    """For one subject, on average."""
    order = np.lexsort((time, subject))
    same = np.diff(subject[order]) == 0
    minutes = np.diff(time[order])[same].sum() / 60_000
    return float((np.diff(labels[order])[same] != 0).sum() / minutes) if minutes else 0.0
