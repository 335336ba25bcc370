"""What the readers of logs share: from fixes, one by one, to a part of a recording."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from host.arrays import Floats
from host.formats.reading import MAX_METRES, Part, Request
from host.recording import Coded, Recording


class Fix(NamedTuple):
    subject: str
    t: float
    x: float  # or the longitude
    y: float  # or the latitude
    z: float = math.nan
    heading: float = math.nan


def gather(request: Request, fixes: Iterable[Fix], in_degrees: bool) -> Part:
    """Those of the fixes that are real, in order of time."""
    code_of: dict[str, int] = {}
    rows = [(code_of.setdefault(fix[0], len(code_of)), *fix[1:]) for fix in fixes]
    codes, t, x, y, z, heading = np.array(rows, float).reshape(-1, len(Fix._fields)).T
    if in_degrees:
        real = (np.abs(x) <= 360) & (np.abs(y) <= 90) & ((x != 0) | (y != 0))
    else:
        real = np.hypot(x, y) <= MAX_METRES
    subject = Coded(codes.astype(np.int64), tuple(code_of))
    recording = Recording(
        str(request.path), t, subject, ("",) * len(code_of), x, y, _known(heading), _known(z)
    )
    order = t.argsort(kind="stable")
    return Part(recording[order[real[order]]], in_degrees)


def dated(part: Part) -> Part:
    """With its Unix times also as dates, as the log has them."""
    ms = part.fixes.milliseconds
    dates = ms.astype("M8[ms]")
    text = np.datetime_as_string(dates, "ms" if (ms % 1000).any() else "s", "UTC")
    return replace(part, fixes=replace(part.fixes, stamps=text.astype("S24")))


def _known(values: Floats) -> Floats | None:
    finite = np.isfinite(values)
    return np.where(finite, values, np.nan) if finite.any() else None
