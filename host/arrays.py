"""Array types, and the few operations on tables of arrays that every layer shares."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(frozen=True)
class Table:
    """Columns of equal length. A field is an array, or a dict of arrays."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: slice | Ints | Flags) -> Self:
        def pick(column: Any) -> Any:
            if isinstance(column, dict):
                return {name: part[rows] for name, part in column.items()}
            return column[rows]

        return replace(self, **{name: pick(column) for name, column in vars(self).items()})

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        """The rows of one or more tables, in order."""
        if len(tables) == 1:
            return tables[0]

        def stack(columns: list[Any]) -> Any:
            if isinstance(columns[0], dict):
                return {name: stack([column[name] for column in columns]) for name in columns[0]}
            return np.concatenate(columns)

        return cls(**{name: stack([vars(t)[name] for t in tables]) for name in vars(tables[0])})


def grown(array: Array, rows: int, fill: float = 0) -> Array:
    """The array itself if it has that many rows, else a copy with room to spare."""
    if len(array) >= rows:
        return array
    larger = np.full((max(rows, len(array) * 3 // 2), *array.shape[1:]), fill, array.dtype)
    larger[: len(array)] = array
    return larger  # type: ignore[return-value]


def run_starts(values: NDArray[Any]) -> Ints:
    """Where each run of equal values starts, and last, where they all end."""
    if len(values) == 0:
        return np.zeros(1, np.int64)
    return np.concatenate(([0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]))
