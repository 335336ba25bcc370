"""The one shape of a position, from a file, a phone or a board, on its way to the engine."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from host.arrays import Floats, Ints, Table


class Source(IntEnum):
    FIX = 0  # from a file or a phone: the host works out its motion
    FRAME = 1  # from a board, which has worked out the motion from all of its fixes


@dataclass(frozen=True)
class Positions(Table):
    """Lengths are metres, and angles are degrees counter-clockwise from +x. NaN is unknown."""

    subject: Ints
    time: Ints  # milliseconds
    source: Ints
    x: Floats
    y: Floats
    # What the receiver says of the fix.
    accuracy: Floats
    speed: Floats
    course: Floats  # the way it moves
    heading: Floats  # the way it faces
    # A board's averages since its last frame.
    mean_speed: Floats
    peak_speed: Floats
    still: Floats  # the share of that time
    # A board's motion, as in `Poses`.
    vx: Floats
    vy: Floats
    acceleration: Floats
    turn: Floats
    pace: Floats

    @classmethod
    def of(
        cls,
        subject: ArrayLike,
        time: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        source: ArrayLike = Source.FIX,
        **known: ArrayLike | None,
    ) -> Self:
        """From arrays or single values. Columns that are not given are unknown."""
        given = {name: values for name, values in known.items() if values is not None}
        rows = np.broadcast(subject, time, x, y, source, *given.values()).size
        whole, real = np.empty((3, rows), np.int64), np.empty((3 + len(given), rows))
        whole[0], whole[1], whole[2], real[0], real[1], real[2] = (
            subject,
            time,
            source,
            x,
            y,
            np.nan,
        )
        columns = {"subject": whole[0], "time": whole[1], "source": whole[2]}
        columns |= {"x": real[0], "y": real[1]} | dict.fromkeys(MEASURES, real[2])
        for row, (name, values) in enumerate(given.items(), 3):
            if name not in MEASURES:
                raise TypeError(f"a position has no measure '{name}'")
            real[row], columns[name] = values, real[row]
        return cls._of_columns(columns)


_WHOLE = ("subject", "time", "source")
MEASURES = tuple(f.name for f in fields(Positions) if f.name not in (*_WHOLE, "x", "y"))
NO_POSITIONS = Positions.of([], [], [], [], [])
