"""Several parts become one recording, in metres, with no subject in two places at once."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from host.arrays import Flags, Ints
from host.errors import InputError
from host.formats.credibility import review
from host.formats.notices import note
from host.formats.projection import ORIGIN_VOTERS, FirstFix, Origin, choose_origin, to_metres
from host.formats.reading import Part
from host.recording import Coded, Recording


def join(parts: Sequence[Part], origin: Origin | None) -> Recording:
    if origin is None and len({part.in_degrees for part in parts}) > 1:
        example = {part.in_degrees: part.fixes.name for part in parts}
        raise InputError(
            f"{example[True]} is in degrees but {example[False]} in metres: "
            "say where x = y = 0 lies with --origin LAT,LON"
        )
    if not any(part.in_degrees for part in parts):
        origin = None
    elif origin is None:
        origin = _first_fix(parts)
    _note_apart(parts)
    pieces = [_projected(p.fixes, origin) if origin and p.in_degrees else p.fixes for p in parts]
    recording = Recording.join(pieces)
    order = np.lexsort((recording.milliseconds, recording.subject.codes))
    settled = _settled(recording, order, parts)
    if settled is not recording:
        order = np.lexsort((settled.t, settled.subject.codes))
    recording = _pruned(replace(settled, origin=origin))
    review(recording, order, is_projected=origin is not None)
    return recording


def _note_apart(parts: Sequence[Part]) -> None:
    """Files that share no moment often differ in their time zone or their clock."""
    spans = sorted((part.fixes.t.min(), part.fixes.t.max()) for part in parts)
    if len(parts) > 1 and all(end < start for (_, end), (start, _) in pairwise(spans)):
        note("no two files or sheets overlap in time; if they should, see --zone and --time-unit")


def _first_fix(parts: Sequence[Part]) -> FirstFix:
    """An origin that the order of the rows cannot move."""
    earliest = []
    for part in parts:
        t = part.fixes.t
        last = min(ORIGIN_VOTERS, len(t)) - 1
        rows = np.flatnonzero(t <= np.partition(t, last)[last])
        earliest.append([part.fixes.x[rows], part.fixes.y[rows], t[rows]])
    table = np.concatenate(earliest, axis=1)
    lon, lat, _ = table[:, np.lexsort(table)]
    return choose_origin(lat, lon)


def _projected(fixes: Recording, origin: Origin) -> Recording:
    x, y = to_metres(fixes.y, fixes.x, origin)
    if not np.isfinite(x + y).all():
        raise InputError(f"{fixes.name} has a position at the very antipode of the rest")
    return replace(fixes, x=x, y=y)


def _settled(recording: Recording, order: Ints, parts: Sequence[Part]) -> Recording:
    """Refuse a table's rows that contradict each other, and thin out a log's."""
    ms = recording.milliseconds
    repeats = _same_as_previous(ms, order) & _same_as_previous(recording.subject.codes, order)
    later = np.flatnonzero(repeats)
    if not len(later):
        return recording
    first, second = order[later - 1], order[later]
    moved = (recording.x[first] != recording.x[second]) | (
        recording.y[first] != recording.y[second]
    )
    starts = np.cumsum([0, *(len(part.fixes) for part in parts)])
    in_table = np.repeat([part.place is not None for part in parts], np.diff(starts))
    for clash in np.flatnonzero(moved & in_table[second])[:1]:
        _refuse(parts, starts, int(first[clash]), int(second[clash]))

    if moved.any():
        note(f"{recording.name}: left out {moved.sum():,} fixes that repeat an earlier fix's time")
    keep = np.ones(len(recording), bool)
    keep[second[~in_table[second]]] = False
    return recording if keep.all() else recording[keep]


def _same_as_previous(values: Ints, order: Ints) -> Flags:
    ordered = values[order]
    return np.concatenate(([False], ordered[1:] == ordered[:-1]))


def _refuse(parts: Sequence[Part], starts: Ints, *rows: int) -> None:
    places = []
    for row in rows:
        index = int(starts.searchsorted(row, "right")) - 1
        part, within = parts[index], row - int(starts[index])
        places.append(f"{part.fixes.name}, {part.place(within)}" if part.place else part.fixes.name)
    who = part.fixes.subject.names[part.fixes.subject.codes[within]]
    second = places[1].removeprefix(f"{part.fixes.name}, ") if len(parts) == 1 else places[1]
    advice = part.advice or "Remove one row, or choose another --column for t or subject"
    raise InputError(f"{places[0]} and {second}: {who!r} is in two places at one time. {advice}")


def _pruned(recording: Recording) -> Recording:
    """Without the subjects that had only failed fixes."""
    codes, names = recording.subject
    used = np.bincount(codes, minlength=len(names)) > 0
    if used.all():
        return recording
    subject = Coded((used.cumsum() - 1)[codes], tuple(compress(names, used)))
    return replace(recording, subject=subject, squads=tuple(compress(recording.squads, used)))
