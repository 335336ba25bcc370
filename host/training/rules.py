"""The plain rules that a model of GPS tracks has to beat. Neither looks at a later fix."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from host.arrays import Ints, run_starts
from host.recording import Coded, Labelling, Recording

REACHES = (20, 50, 75, 100)  # metres
_SPAN = 120.0  # seconds over which speed is taken
_SPEEDS = {"still": 0.22, "sweep": 0.7, "travel": np.inf}  # m/s, below which each holds


def rules(fixes: Recording, moments: Recording) -> dict[str, Labelling]:
    """By name, the rules that suit a recording's labels, applied to its `moments`.

    Those are rows of `fixes` dated alike, so that teams can be compared: see `side_by_side`.
    """
    found = {}
    if "team" in moments.labels:
        found = {f"within {r} m": {"team": distance_rule(moments, r)} for r in REACHES}
    if "activity" in moments.labels and _SPEEDS.keys() & set(moments.labels["activity"].names):
        found["by speed"] = {"activity": speed_rule(fixes, moments)}
    return {
        name: Labelling(moments, labels, dict.fromkeys(labels, np.ones(len(moments))))
        for name, labels in found.items()
    }


def distance_rule(moments: Recording, reach: float) -> Coded:
    """Chain together the rows of one squad and one time that are within reach of each other.

    A team goes by its first member's name.
    """
    squad = np.unique(moments.squads, return_inverse=True)[1][moments.subject.codes]
    moment = np.unique(moments.milliseconds, return_inverse=True)[1]
    points = np.column_stack([moments.x, moments.y, 2 * reach * moment, 2 * reach * squad])
    a, b = KDTree(points).query_pairs(reach, output_type="ndarray").T
    links = coo_array((np.ones(len(a)), (a, b)), (len(moments), len(moments)))
    count, team = connected_components(links, directed=False)
    first = np.full(count, len(moments.subject.names))
    np.minimum.at(first, team, moments.subject.codes)
    return Coded(first[team], moments.subject.names)


def speed_rule(fixes: Recording, moments: Recording) -> Coded:
    """Still, sweep or travel, by how far a subject is from where it was two minutes before."""
    speed = np.empty(len(moments))
    tracks = _by_subject(fixes)
    for code, rows in _by_subject(moments).items():
        own = tracks[code]
        before = np.interp(moments.t[rows] - _SPAN, fixes.t[own], fixes.x[own] + 1j * fixes.y[own])
        speed[rows] = np.abs(moments.x[rows] + 1j * moments.y[rows] - before) / _SPAN
    return Coded(np.searchsorted(list(_SPEEDS.values()), speed, "right"), tuple(_SPEEDS))


def _by_subject(recording: Recording) -> dict[int, Ints]:
    order = np.lexsort((recording.t, recording.subject.codes))
    parts = np.split(order, run_starts(recording.subject.codes[order])[1:-1])
    return {int(recording.subject.codes[rows[0]]): rows for rows in parts}
