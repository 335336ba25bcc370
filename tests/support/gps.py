"""Sparse GPS tracks with known teams, and figures for subjects who report at different moments."""

from dataclasses import replace

import numpy as np
import pandas as pd

from host.formats import read_recording
from host.recording import Coded, Labelling
from host.training.metrics import score

STEP = 10  # seconds between the moments that are scored


def tracks(paths, every=30, seconds=1800, error=3.0, seed=0, teams=None):
    """Fixes at staggered times that are not whole seconds, from functions of time by name.

    Each of `paths` gives a complex position, and each of `teams` a team's name.
    """
    random, parts = np.random.default_rng(seed), []
    for name, path in paths.items():
        step = every[name] if isinstance(every, dict) else every
        t = np.arange(random.uniform(0, step), seconds, step).round(3)
        place = path(t) + random.normal(0, error, 2 * len(t)).view(complex)
        part = pd.DataFrame({"t": t, "subject": name, "x": place.real, "y": place.imag})
        parts.append(part.assign(team=teams[name](t)) if teams else part)
    return read_recording(pd.concat(parts).sort_values("t"), labels=True)


def split(every, at=900, seed=0, speed=1.3):
    """Four walk east in file. At one moment, two of them turn north."""

    def path(place, turns):
        return lambda t: speed * (t + turns * (1j - 1) * np.maximum(t - at, 0)) - 6 * place

    names = "ann", "bob", "cat", "dan"
    paths = {name: path(place, place >= 2) for place, name in enumerate(names)}
    teams = {n: lambda t, n=n: np.where((t > at) & (n >= "cat"), "b", "a") for n in names}
    return tracks(paths, every, 2 * at, seed=seed, teams=teams)


def moments(labelling):
    """Each subject's latest row at each step, for a minute or for three of its usual intervals."""
    fixes, rows, times = labelling.recording, [], []
    clock = np.arange(fixes.t.min(), fixes.t.max() + STEP, STEP)
    for code in np.unique(fixes.subject.codes):
        own = np.flatnonzero(fixes.subject.codes == code)
        own = own[np.argsort(fixes.t[own], kind="stable")]
        stands = max(60, 3 * np.median(np.diff(fixes.t[own]))) if len(own) > 1 else 60
        latest = own[np.searchsorted(fixes.t[own], clock, "right") - 1]
        here = (fixes.t[latest] <= clock) & (clock - fixes.t[latest] <= stands)
        rows.append(latest[here])
        times.append(clock[here])
    rows = np.concatenate(rows)
    return Labelling(
        replace(fixes[rows], t=np.concatenate(times)),
        {name: Coded(one.codes[rows], one.names) for name, one in labelling.labels.items()},
        {name: one[rows] for name, one in labelling.confidence.items()},
    )


def flips(labelling):
    """Pairs joined or parted while their truth stays the same, in an hour of a true pair."""
    rows = labelling.recording
    moment = np.rint((rows.t - rows.t.min()) / STEP).astype(int)
    actual, claimed = np.full((2, moment.max() + 1, len(rows.subject.names)), -1)
    actual[moment, rows.subject.codes] = rows.labels["team"].codes
    claimed[moment, rows.subject.codes] = labelling.labels["team"].codes
    a, b = np.triu_indices(actual.shape[1], 1)
    known = (actual[:, a] >= 0) & (actual[:, b] >= 0)
    true, said = actual[:, a] == actual[:, b], claimed[:, a] == claimed[:, b]
    steady = known[1:] & known[:-1] & (true[1:] == true[:-1])
    return (steady & (said[1:] != said[:-1])).sum() / ((true & known).sum() * STEP / 3600)


def team_figures(labelling):
    """Of a labelling by `moments`."""
    figures = score(labelling)
    return {
        "pair F1": figures["pair_f1"],
        "flips": flips(labelling),
        "calibration": figures["team_calibration_error"],
    }
