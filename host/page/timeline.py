"""The timeline's bars, with their true times, and no more of them than a screen can show."""

from dataclasses import replace

import numpy as np

from host.arrays import Ints
from host.page.shapes import Json
from host.page.source import Names, Setting, Source
from host.page.stretches import Stretches
from host.recording import LABEL_COLUMNS
from host.ticks import team_name

MOST_COMPARED = 2000  # subjects; in a larger site, someone alone is drawn as a team of one

Bar = tuple[int, float, float, str]


def timeline(source: Source, start: int, end: int, subjects: Ints, pixels: int) -> Json:
    """Each layer is a list of [subject, start, end, label]."""
    setting, width = source.setting(), max((end - start) // pixels, 1)
    is_small = len(setting.roster) <= MOST_COMPARED
    everyone = source.stretches(
        start, end, np.arange(len(setting.roster)) if is_small else subjects
    )
    setting = source.setting()  # again, so that its parties cover the stretches
    shown = everyone[np.isin(everyone.subject, subjects)].merged()

    def bars(layer: Stretches, names: Names) -> list[Bar]:
        layer = layer[(layer.end > start) & (layer.start <= end)]
        return _bars(_thinned(layer, width), names, setting)

    layers = {"present": bars(_layer(shown, None), {})}
    for column in LABEL_COLUMNS:
        layer = _layer(shown, column)
        if column == "team" and is_small:
            layer = _in_company(layer, _layer(everyone.merged(), column))
        layers[column] = bars(layer, setting.names)
    given, names = setting.given or (shown[:0], {})
    layers["given"] = [
        bar for bar in bars(given[np.isin(given.subject, subjects)], names) if bar[3]
    ]
    return {**layers, "busy": _busy(everyone)}


def _layer(stretches: Stretches, column: str | None) -> Stretches:
    """The stretches of one label alone, where it is known. They must be merged."""
    blank = np.full(len(stretches), -1)
    layer = replace(stretches, **{other: blank for other in LABEL_COLUMNS if other != column})
    return (layer[getattr(layer, column) >= 0] if column else layer).merged()


def _in_company(shown: Stretches, everyone: Stretches) -> Stretches:
    """The parts of these stretches in which the team has a second member."""
    if len(shown) == 0:
        return shown
    # Teams are laid end to end on one line, so that one running sum counts the members of all.
    teams, zero = np.unique(everyone.team), everyone.start.min()
    length = everyone.end.max() - zero + 1

    def shift(rows: Stretches) -> Ints:
        return np.asarray(np.searchsorted(teams, rows.team) * length - zero)

    moments, index = np.unique(
        np.concatenate([everyone.start, everyone.end]) + np.tile(shift(everyone), 2),
        return_inverse=True,
    )
    members = np.cumsum(np.bincount(index, np.repeat([1, -1], len(everyone))))
    opens, closes = moments[np.flatnonzero(np.diff(members > 1, prepend=False))].reshape(-1, 2).T

    offset = shift(shown)
    first = np.searchsorted(closes, shown.start + offset, "right")
    counts = np.searchsorted(opens, shown.end + offset) - first
    row = np.repeat(np.arange(len(shown)), counts)
    met = first[row] + np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
    start = np.maximum(shown.start[row], opens[met] - offset[row])
    return replace(
        shown[row], start=start, end=np.minimum(shown.end[row], closes[met] - offset[row])
    )


def _thinned(layer: Stretches, width: int) -> Stretches:
    """Of a subject's stretches that lie within one pixel, the first stands for all."""
    pixel = layer.start // width
    is_first = (np.diff(pixel, prepend=pixel[:1] - 1) != 0) | (
        np.diff(layer.subject, prepend=-1) != 0
    )
    return layer[is_first | (layer.end // width > pixel)]


def _bars(layer: Stretches, names: Names, setting: Setting) -> list[Bar]:
    def text(*codes: int) -> str:
        return " · ".join(
            names[column][code] if column in names else team_name(code, setting.parties)
            for column, code in zip(LABEL_COLUMNS, codes, strict=True)
            if code >= 0
        )

    texts = map(text, *(getattr(layer, column).tolist() for column in LABEL_COLUMNS))
    times = (layer.start / 1000).tolist(), (layer.end / 1000).tolist()
    return list(zip(layer.subject.tolist(), *times, texts, strict=True))


def _busy(stretches: Stretches) -> list[float] | None:
    """Where most of the time is one empty gap, the side of it on which more happens."""
    if len(stretches) < 2:
        return None
    rows = stretches[np.argsort(stretches.start)]
    reached = np.maximum.accumulate(rows.end)
    gap = int(np.argmax(rows.start[1:] - reached[:-1])) + 1
    if 2 * (rows.start[gap] - reached[gap - 1]) < reached[-1] - rows.start[0]:
        return None
    side = max(rows[gap:], rows[:gap], key=lambda side: (side.end - side.start).sum())
    return [side.start.min() / 1000, side.end.max() / 1000]
