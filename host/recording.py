"""Tracks and places in memory, whatever file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from host.arrays import Flags, Floats, Ints
from host.errors import InputError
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

    @classmethod
    def join(cls, pieces: Sequence["Recording"]) -> "Recording":
        """The rows of one or more recordings that share an origin, in order."""
        if len(pieces) == 1:
            return pieces[0]

        def filled(columns: list[Floats | None]) -> Floats:
            pairs = zip(columns, pieces, strict=True)
            return np.concatenate([np.full(len(p), np.nan) if c is None else c for c, p in pairs])

        def optional(columns: list[Floats | None]) -> Floats | None:
            return None if all(column is None for column in columns) else filled(columns)

        def label(column: str) -> Coded:
            return _stacked_names(
                [p.labels.get(column, Coded(np.full(len(p), -1), ())) for p in pieces]
            )

        subject = _stacked_names([piece.subject for piece in pieces])
        names = list(dict.fromkeys(piece.name for piece in pieces))
        measures = dict.fromkeys(name for piece in pieces for name in piece.measures)
        return cls(
            name=", ".join(names[:3]) + (" and others" if names[3:] else ""),
            t=np.concatenate([piece.t for piece in pieces]),
            subject=subject,
            squads=_squads(pieces, subject.names),
            x=np.concatenate([piece.x for piece in pieces]),
            y=np.concatenate([piece.y for piece in pieces]),
            heading=optional([piece.heading for piece in pieces]),
            z=optional([piece.z for piece in pieces]),
            measures={name: filled([p.measures.get(name) for p in pieces]) for name in measures},
            labels={c: label(c) for c in LABEL_COLUMNS if any(c in p.labels for p in pieces)},
            origin=pieces[0].origin,
            stamps=_stamps(pieces),
            format=pieces[0].format if len({piece.format for piece in pieces}) == 1 else "",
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


def _stacked_names(columns: Sequence[Coded]) -> Coded:
    code_of: dict[str, int] = {}
    codes = [
        np.array([*(code_of.setdefault(name, len(code_of)) for name in names), -1])[old]
        for old, names in columns
    ]
    return Coded(np.concatenate(codes), tuple(code_of))


def _squads(pieces: Sequence[Recording], subjects: Sequence[str]) -> tuple[str, ...]:
    squad_of: dict[str, str] = {}
    for piece in pieces:
        for name, squad in zip(piece.subject.names, piece.squads, strict=True):
            if squad and squad_of.setdefault(name, squad) != squad:
                raise InputError(
                    f"{piece.name}: {name!r} is in squad {squad!r}, "
                    f"but in {squad_of[name]!r} in an earlier file"
                )
    return tuple(squad_of.get(name, "") for name in subjects)


def _stamps(pieces: Sequence[Recording]) -> NDArray[Any] | None:
    """Each file's own times. Where dates meet numbers, all are text."""
    if all(piece.stamps is None for piece in pieces):
        return None
    stamps = [piece.t if piece.stamps is None else piece.stamps for piece in pieces]
    kinds = {column.dtype.kind for column in stamps}
    if len(kinds) > 1 and kinds != {"i", "f"}:
        stamps = [column.astype(np.bytes_) for column in stamps]
    return np.concatenate(stamps)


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

    def spread(self, has_labels: Flags) -> dict[str, Coded]:
        """The labels over the rows of the whole recording, in which objects have none."""
        labels = {}
        for column, (codes, names) in self.labels.items():
            labels[column] = Coded(np.full(len(has_labels), -1), names)
            labels[column].codes[has_labels] = codes
        return labels
