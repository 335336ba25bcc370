"""The fields of a board's frame, and how they become positions and are made from them.

A board that reports every fix sends the first `BRIEF` fields, and the host works out the motion.
One that skips fixes adds what it has learnt from them. `edge/sampler.py` fills them in.
"""

import math
from dataclasses import replace
from operator import le
from typing import Any

import numpy as np

from edge.cues import FAR, MAX_SPEED, TICK_MASK
from edge.outbox import BRIEF
from host.arrays import Floats, Ints
from host.positions import Positions, Source

UNIT = 0  # stands for the site's unit, in which lengths are counted
# Each field's column in `Positions`, what one step of it is, and its least and most. Where
# the least is -1, that means unknown. The most useful come first, since those that do not fit
# are left off the end. The first nine always fit.
FIELDS = (
    ("time", 1, 0, TICK_MASK),
    ("x", UNIT, -FAR, FAR),
    ("y", UNIT, -FAR, FAR),
    ("heading", 360 / 256, -1, 255),
    ("accuracy", 0.1, -1, 65535),
    ("speed", UNIT, -1, MAX_SPEED),
    ("course", 2, -1, 179),
    ("vx", UNIT, -MAX_SPEED, MAX_SPEED),
    ("vy", UNIT, -MAX_SPEED, MAX_SPEED),
    ("still", 0.01, -1, 100),
    ("mean_speed", UNIT, -1, MAX_SPEED),
    ("peak_speed", UNIT, -1, MAX_SPEED),
    ("pace", UNIT, -1, MAX_SPEED),
    ("acceleration", UNIT, -FAR, FAR),
    ("turn", UNIT, -FAR, FAR),
)
STILL = 0.5  # metres a second, below which a subject counts as still
LEFT_OFF = -(2**31)  # stands for a field that a frame did not have
_, _, _LEAST, _MOST = zip(*FIELDS, strict=True)
_PADDING = [[LEFT_OFF] * (len(FIELDS) - length) for length in range(len(FIELDS) + 1)]


def is_frame(frame: Any) -> bool:
    return (
        type(frame) is list
        and (len(frame) == BRIEF or BRIEF + 2 <= len(frame) <= len(FIELDS))
        and set(map(type, frame)) == {int}
        and all(map(le, _LEAST, frame))
        and all(map(le, frame, _MOST))
    )


def padded(frame: list[int]) -> list[int]:
    return frame + _PADDING[len(frame)]


def to_positions(subjects: Ints, frames: Ints, unit: float) -> Positions:
    """Dated frames, in metres and degrees."""
    known: dict[str, Floats] = {}
    for (name, step, least, _), column in zip(FIELDS[1:], frames.T[1:], strict=True):
        is_known = column >= (0 if least == -1 and name != "pace" else least)
        known[name] = np.where(is_known, column * (step or unit), np.nan)
    has_motion = frames[:, BRIEF] != LEFT_OFF
    usual: dict[str, Any] = {
        "pace": np.hypot(known["vx"], known["vy"]),
        "acceleration": 0,
        "turn": 0,
    }
    for name, value in usual.items():
        known[name] = np.where(has_motion & np.isnan(known[name]), value, known[name])
    source = np.where(has_motion, Source.FRAME, Source.FIX)
    return Positions.of(subjects, frames[:, 0], source=source, **known)


def to_steps(fixes: Positions, unit: float, fields: int = BRIEF) -> dict[str, Ints]:
    """The first so many fields, but for the time, in the steps of a frame."""
    counted = {}
    for name, step, least, most in FIELDS[1:fields]:
        count = np.rint(getattr(fixes, name) / (step or unit))
        if name in ("heading", "course"):
            count = np.where(np.isfinite(count), count, np.nan) % (most + 1)
        if name not in ("x", "y"):  # which may lie further out than any board reaches
            count = np.clip(np.nan_to_num(count, nan=-1 if least == -1 else 0), least, most)
        counted[name] = count.astype(np.int64)
    return counted


def rounded(fixes: Positions, unit: float) -> Positions:
    """As they would come off the wire, so that a recording and its replay get the same labels."""
    counted, columns = to_steps(fixes, unit), {}
    for name, step, least, _ in FIELDS[1:BRIEF]:
        is_unknown = (counted[name] < 0) & (least == -1)
        columns[name] = np.where(is_unknown, np.nan, counted[name] * (step or unit))
    return replace(fixes, **columns)


def tracker_cues(unit: float) -> dict[str, int]:
    """How a GPS tracker works out its motion, whatever the model. For `edge.reporter.Reporting`."""
    top_speed, slow = round(100 / unit), math.ceil(STILL / unit)
    return {"span": 750, "window": 8000, "gap": 15_000, "top_speed": top_speed, "slow": slow}
