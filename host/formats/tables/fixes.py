"""From a table's cells to its fixes."""

from dataclasses import replace

import numpy as np

from host.arrays import Flags, Floats
from host.errors import InputError
from host.formats.reading import MAX_METRES, MAX_SECONDS, METRES, Part, Reading, note
from host.formats.receivers import accuracy_of, credible_measures
from host.formats.tables.cells import Cells
from host.formats.tables.times import read_times, time_role
from host.recording import BOARD_MEASURES, LABEL_COLUMNS, Coded, Recording

FEW_ROWS = 10
TINY_SITE = 0.1  # metres


def read_fixes(cells: Cells, reading: Reading, lone_subject: str) -> Part:
    """Rows without a position are failed fixes, and are left out. All others must be whole."""
    x, y, located = _positions(cells, reading)
    times = read_times(cells, reading)
    cells.require(time_role(cells), located & np.isnan(times.seconds), ", but there is a position")
    cells.require(time_role(cells), np.abs(times.seconds) > MAX_SECONDS, ", too large for a time")

    advice = ""
    if "subject" in cells:
        subject = cells.names("subject")
        if cells.header.is_movebank:
            located &= subject.codes >= 0  # else the tag was on no animal
        _check_subjects(cells, subject, located, times.seconds)
    else:
        subject = Coded(np.zeros(len(x), np.int64), (lone_subject,))
        advice = "No column is called subject: name it with --column subject=NAME"

    fixes = Recording(cells.name, times.seconds, subject, _squads(cells, subject), x, y)
    fixes = replace(
        fixes,
        heading=_measure(cells, "heading"),
        z=_optional(cells, "z", reading.unit),
        measures=_measures(cells),
        labels={role: cells.names(role) for role in LABEL_COLUMNS if role in cells},
        stamps=times.stamps,
    )
    place = cells.place
    if not located.all():
        if failed := np.count_nonzero(~located & ~np.isnan(times.seconds)):
            note(f"{cells.name}: left out {failed:,} rows that have no position")
        rows = np.flatnonzero(located)
        fixes, place = fixes[rows], lambda row: cells.place(int(rows[row]))
    return Part(fixes, cells.header.in_degrees, None if cells.header.is_movebank else place, advice)


def _positions(cells: Cells, reading: Reading) -> tuple[Floats, Floats, Flags]:
    if cells.header.in_degrees:
        roles = "lon", "lat"
        x, y = map(cells.numbers, roles)
        cells.require("lat", np.abs(y) > 90, ", but a latitude lies between -90 and 90")
        cells.require("lon", np.abs(x) > 360, ", but a longitude lies between -180 and 360")
        failed = (x == 0) & (y == 0)  # what receivers report before they lock on
    else:
        roles = "x", "y"
        x, y = (_scaled(cells, role, reading.unit) for role in roles)
        for role, values in zip(roles, (x, y), strict=True):
            cells.require(role, np.abs(values) > MAX_METRES, ", which is beyond any site")
        failed = np.zeros(len(x), bool)
        if len(x) >= FEW_ROWS and 0 < np.ptp(x) + np.ptp(y) < TINY_SITE:
            note(f"{cells.name}: if x and y are degrees, give --column lon=x --column lat=y")
    cells.require(roles[0], np.isnan(x) & ~np.isnan(y), ", so the position is only half there")
    cells.require(roles[1], np.isnan(y) & ~np.isnan(x), ", so the position is only half there")
    return x, y, ~(failed | np.isnan(x))


def _scaled(cells: Cells, role: str, unit: str | None) -> Floats:
    values = cells.numbers(role)
    values *= METRES[unit] if unit else cells.header.columns[role].scale or 1
    return values


def _measure(cells: Cells, role: str, unit: str | None = None) -> Floats | None:
    """An optional column, or None if it is absent or empty."""
    if role not in cells:
        return None
    values = _scaled(cells, role, unit)
    return None if np.isnan(values).all() else values


def _optional(cells: Cells, role: str, unit: str | None = None) -> Floats | None:
    """Recognition can do without it, so a fault in it is no reason to refuse the table."""
    try:
        return _measure(cells, role, unit)
    except InputError as error:
        note(f"{error}, so that column is left out")
        return None


def _measures(cells: Cells) -> dict[str, Floats]:
    roles = {name: name for name in ("accuracy", "speed", "course")}
    roles |= {name: f"board_{name}" for name in BOARD_MEASURES}
    stated = {name: v for name, role in roles.items() if (v := _optional(cells, role)) is not None}
    measures = credible_measures(stated)
    if (hdop := _optional(cells, "hdop")) is not None:
        quality = _optional(cells, "quality")
        from_hdop = accuracy_of(hdop, 1 if quality is None else quality)
        accuracy = measures.get("accuracy", from_hdop)
        measures |= credible_measures({"accuracy": np.where(accuracy > 0, accuracy, from_hdop)})
    return measures


def _check_subjects(cells: Cells, subject: Coded, located: Flags, t: Floats) -> None:
    cells.require("subject", located & (subject.codes < 0), ", but there is a position")
    column = cells.header.columns["subject"].name
    numbers_rows = len(subject.names) >= located.sum() >= FEW_ROWS and np.ptp(t[located]) > 0
    if numbers_rows and column.lower() != "subject":
        raise InputError(
            f"{cells.name}: {column} differs in every row, so it cannot name the subjects. "
            "Give --column subject=NAME, or --column subject= if the file has only one"
        )


def _squads(cells: Cells, subject: Coded) -> tuple[str, ...]:
    if "squad" not in cells:
        return ("",) * len(subject.names)
    squad = cells.names("squad")
    stated = (squad.codes >= 0) & (subject.codes >= 0)
    of_subject = np.full(len(subject.names) + 1, -1)
    of_subject[subject.codes[stated]] = squad.codes[stated]
    differs = stated & (of_subject[subject.codes] != squad.codes)
    if differs.any():
        row = int(differs.argmax())
        who = subject.codes[row]
        other = int(((subject.codes == who) & (squad.codes == of_subject[who])).argmax())
        one, two = (f"{squad.names[squad.codes[r]]!r} ({cells.place(r)})" for r in (row, other))
        raise InputError(
            f"{cells.name}: {subject.names[who]!r} is in two squads, {one} and {two}. "
            "Give each subject a name of its own"
        )
    return tuple(Coded(of_subject[:-1], squad.names).text())
