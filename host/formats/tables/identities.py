"""Who each of a table's rows is about, and their squads."""

import re

import numpy as np

from host.arrays import Flags, Floats
from host.errors import InputError
from host.formats.notices import note
from host.formats.tables.cells import Cells
from host.formats.tables.periods import overlap
from host.recording import Coded

FEW_ROWS = 10
PLACEHOLDERS = {"unknown", "undefined", "n/a", "na", "nan", "none", "null", "-"}


def read_subjects(cells: Cells, located: Flags, t: Floats) -> Coded | None:
    """From the likeliest column that tells the subjects apart, or None if no column names any."""
    columns = {role: cells.names(role) for role in cells.header.alike("subject")}
    if not columns or cells.header.columns["subject"].is_certain:
        return _whole(cells, "subject", columns["subject"], located) if columns else None

    filled = {role: column for role, column in columns.items() if _named(column)[located].any()}
    filled = {role: c for role, c in filled.items() if not _is_measure(cells, role, c)}
    lasting = {role: c for role, c in filled.items() if not _numbers_rows(c, located, t)}
    if filled and not lasting:
        raise InputError(
            f"{cells.name}: {cells.header.columns[next(iter(filled))].name} differs in every row, "
            "so it cannot name the subjects. "
            "Give --column subject=NAME, or --column subject= if the file has only one"
        )
    if not lasting:
        return None
    best = likeliest = next(iter(lasting))
    for role, column in list(lasting.items())[1:]:
        # One name with two ids at once is two subjects. One after the other is a change of device.
        is_whole = _named(column)[located].all()
        has_gaps = not _named(lasting[best])[located].all()
        if is_whole and (
            has_gaps or overlap(lasting[best].codes[located], column.codes[located], t[located])
        ):
            best = role
    if best != likeliest:
        chosen, other = (cells.header.columns[role].name for role in (best, likeliest))
        note(
            f"{cells.name}: subjects go by {chosen}, as {other} does not tell them all apart. "
            "--column subject=NAME chooses another column"
        )
    return _whole(cells, best, lasting[best], located)


def _whole(cells: Cells, role: str, subject: Coded, located: Flags) -> Coded:
    if not cells.header.is_movebank:  # where a tag may be on no animal
        cells.require(role, located & (subject.codes < 0), ", but there is a position")
    return subject


def _named(column: Coded) -> Flags:
    is_name = [name.casefold() not in PLACEHOLDERS for name in column.names]
    return np.array([*is_name, False])[column.codes]


def _is_measure(cells: Cells, role: str, column: Coded) -> bool:
    """To a receiver a track is a course, and to a logger a tag is why it took the fix."""
    name = cells.header.columns[role].name.lower()
    if name == "track":
        is_angle = all(re.fullmatch(r"\d{1,3}(\.\d+)?", value) for value in column.names)
        return is_angle and (role != "subject" or any("." in value for value in column.names))
    return name == "tag" and "T" in column.names and set(column.names) <= set("TCVGD")


def _numbers_rows(column: Coded, located: Flags, t: Floats) -> bool:
    return bool(len(column.names) >= located.sum() >= FEW_ROWS and np.ptp(t[located]) > 0)


def read_squads(cells: Cells, subject: Coded) -> tuple[str, ...]:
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
