"""Tracks and places in memory, whatever file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats, Ints
from host.positions import MEASURES, Positions, Source

LABEL_COLUMNS = ("team", "activity", "behaviour")
# Only a board's frames have these, so they tell a frame from a fix.
BOARD_MEASURES = tuple(m for m in MEASURES if m not in ("accuracy", "speed", "course", "heading"))


class Coded(NamedTuple):
    """A column of text, as indices into its distinct values. -1 is an empty cell."""

    codes: Ints
    names: tuple[str, ...]

    def text(self) -> NDArray[np.object_]:
        return np.array([*self.names, ""], dtype=object)[self.codes]


@dataclass(frozen=True)
class Recording:
    """Fixes in the user's order. Times and positions are finite.

    Rows of one subject within one millisecond are copies of one fix.
    """

    name: str  # for messages
    t: Floats  # seconds
    subject: Coded
    squads: tuple[str, ...]  # of each name in `subject`; "" for none
    x: Floats  # metres
    y: Floats
    heading: Floats | None = None  # degrees counter-clockwise from +x; NaN where unknown
    z: Floats | None = None
    measures: dict[str, Floats] = field(default_factory=dict)  # by their names in `Positions`
    labels: dict[str, Coded] = field(default_factory=dict)
    origin: tuple[float, float] | None = None  # latitude and longitude of (0, 0), if on Earth
    stamps: NDArray[Any] | None = None  # the user's own times, where they are not `t`
    format: str = ""  # of its files, if they share one: "rcg", "gpx", "text_table" and so on

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice | Ints | Flags) -> "Recording":
        def pick(column: Coded) -> Coded:
            return Coded(column.codes[rows], column.names)

        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        labels = {name: pick(column) for name, column in self.labels.items()}
        measures = {name: column[rows] for name, column in self.measures.items()}
        return replace(self, subject=pick(self.subject), labels=labels, measures=measures, **arrays)

    @classmethod
    def of_positions(
        cls,
        name: str,
        positions: Positions,
        names: Sequence[str],
        squads: Sequence[str],
        origin: tuple[float, float] | None = None,
        labels: dict[str, Coded] | None = None,
    ) -> "Recording":
        """The inverse of `positions`. `names` and `squads` go by the subjects' numbers."""
        numbers, codes = np.unique(positions.subject, return_inverse=True)
        measures = {measure: getattr(positions, measure) for measure in MEASURES}
        measures = {key: values for key, values in measures.items() if not np.isnan(values).all()}
        return cls(
            name,
            positions.time / 1000,
            Coded(codes, tuple(names[number] for number in numbers)),
            tuple(squads[number] for number in numbers),
            positions.x,
            positions.y,
            heading=measures.pop("heading", None),
            measures=measures,
            labels=labels or {},
            origin=origin,
        )

    def positions(self, numbers: Ints) -> Positions:
        """As the engine takes them, given its number for each of the subjects' names."""
        is_frame = np.zeros(len(self), np.bool_)
        for measure in self.measures.keys() & BOARD_MEASURES:
            is_frame |= ~np.isnan(self.measures[measure])
        source = np.where(is_frame, Source.FRAME, Source.FIX)
        known = {"heading": self.heading, **self.measures}
        subject, time = numbers[self.subject.codes], self.milliseconds
        return Positions.of(subject, time, self.x, self.y, source, **known)

    @property
    def milliseconds(self) -> Ints:
        return np.rint(self.t * 1000).astype(np.int64)


@dataclass(frozen=True)
class Landmark:
    """A point, or an area or a line with its centre. In the metres of its recording or site."""

    x: float
    y: float
    outline: tuple[tuple[float, float], ...] = ()  # of an area
    line: tuple[tuple[float, float], ...] = ()


Landmarks = dict[str, Landmark]


@dataclass(frozen=True)
class Labelling:
    """What was recognised for each row of a recording, objects' rows left out."""

    recording: Recording
    labels: dict[str, Coded]  # those of LABEL_COLUMNS that the model knows
    confidence: dict[str, Floats]
    forced: Flags | None = None  # from the Viterbi decoder: committed at the cap on lag
