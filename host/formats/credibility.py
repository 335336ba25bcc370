"""One look over any recording: what was read, and what in it is hard to believe."""

import logging
from datetime import UTC, datetime

import numpy as np

from host.arrays import Floats, Ints
from host.formats.notices import note, printable
from host.formats.reading import DAY, UNIX_TIMES
from host.formats.receivers import from_compass
from host.recording import Recording

JUMP = 500.0  # metres, there and back again ...
JUMP_SPEED = 50.0  # ... at this many metres a second or more
SHORT_JUMP = 5.0  # metres, which are enough if ...
MANY = 0.1  # ... this share of all fixes jump
TOP_SPEED = 350.0  # metres a second, which nothing that is tracked keeps up
FAR = 1e6  # metres from the origin, where distances stretch by 0.6%
YEAR = 365.25 * DAY
MAX_STEPS_COMPARED = 10_000
log = logging.getLogger(__name__)


def review(recording: Recording, order: Ints, is_projected: bool) -> None:
    """`order` sorts the rows by subject and then by time."""
    is_far = (recording.x**2 + recording.y**2 > FAR**2) & is_projected
    near = recording if is_far.all() or not is_far.any() else recording[~is_far]
    log.info("Read %s", printable(_summary(recording, np.ptp(near.x), np.ptp(near.y))))
    subjects, t = recording.subject.codes[order], recording.t[order]
    x, y = recording.x[order], recording.y[order]
    east, north, seconds = np.diff(x), np.diff(y), np.diff(t)
    seconds[(subjects[1:] != subjects[:-1]) | (seconds == 0)] = np.inf
    lengths = np.sqrt(east**2 + north**2)  # several times as fast as `hypot`
    speeds = lengths / seconds

    is_jump = (lengths > SHORT_JUMP) & (speeds > JUMP_SPEED)
    away = np.flatnonzero(is_jump[:-1] & is_jump[1:]) + 1
    missed = np.hypot(x[away + 1] - x[away - 1], y[away + 1] - y[away - 1])
    away = away[2 * missed < lengths[away]]
    if len(away) < MANY * len(t):
        away = away[lengths[away] > JUMP]
    if len(away):
        note(
            f"{recording.name}: {recording.subject.names[subjects[away[0]]]!r} jumps "
            f"{_length(lengths[away[0]])} and back at {_time(t[away[0]])}, and {len(away):,} "
            "fixes do so in all. They are wild, or two subjects or periods are mixed (see --column)"
        )
    elif 2 * np.count_nonzero(speeds > TOP_SPEED) > np.count_nonzero(speeds) > 2:
        note(f"{recording.name}: most steps are faster than sound; see --unit and --time-unit")

    _check_span(recording)
    if far := np.count_nonzero(is_far):
        note(
            f"{recording.name}: {far:,} fixes lie over {_length(FAR)} from the origin. "
            "They are wild, or distances there are stretched (see --origin)"
        )
    if recording.heading is not None:
        moves = np.flatnonzero(speeds > 0.5)[:MAX_STEPS_COMPARED]
        course = np.arctan2(north[moves], east[moves])
        _check_heading(recording, recording.heading[order[moves]], course)


def _check_span(recording: Recording) -> None:
    """A receiver with no date yet, or one that miscounts weeks, gives times years away."""
    if np.ptp(recording.t) < 30 * DAY:
        return
    t = np.sort(recording.t)
    gap = int(np.diff(t).argmax())
    stray, rest = sorted((t[: gap + 1], t[gap + 1 :]), key=len)
    length = t[gap + 1] - t[gap]
    is_few = len(stray) <= max(2, len(t) / 100) and length > max(30 * DAY, 10 * np.ptp(rest))
    if is_few or length > 5 * YEAR:
        note(
            f"{recording.name}: {len(stray):,} row(s) at {_time(stray[0])} lie "
            f"{_duration(length)} from the rest, so a clock was probably wrong"
        )


def _check_heading(recording: Recording, degrees: Floats, course: Floats) -> None:
    """Most things face the way they move."""
    known = ~np.isnan(degrees)
    if np.count_nonzero(known) < 3:
        return
    as_read, as_compass = (
        np.cos(np.radians(facing) - course[known]).mean()
        for facing in (degrees[known], from_compass(degrees[known]))
    )
    if as_compass > max(0.8, as_read + 0.5):
        note(
            f"{recording.name}: the headings do not fit the motion. Give --column compass=NAME "
            "if they run clockwise from north, or --column heading=NAME if the other way from east"
        )


def _summary(recording: Recording, width: float, height: float) -> str:
    start, end = recording.t.min(), recording.t.max()
    return (
        f"{recording.name}: {len(recording.subject.names):,} subject(s), {len(recording):,} rows, "
        f"{_duration(end - start)} from {_time(start)}, over {_length(width)} by {_length(height)}."
    )


def _time(seconds: float) -> str:
    if seconds < UNIX_TIMES:
        return f"t = {seconds:g}"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}Z"


def _duration(seconds: float) -> str:
    units = (YEAR, "years"), (DAY, "days"), (3600, "h"), (60, "min")
    size, unit = next(((size, unit) for size, unit in units if seconds >= 2 * size), (1, "s"))
    return f"{seconds / size:.3g} {unit}"


def _length(metres: float) -> str:
    if metres >= 1e5:
        return f"{metres / 1000:,.0f} km"
    return f"{metres / 1000:.3g} km" if metres >= 999.5 else f"{round(metres, 3):.3g} m"
