"""Array types, and the few operations on tables of arrays that every layer shares."""

from collections.abc import Sequence
from dataclasses import dataclass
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
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: slice | Ints | Flags) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
            rows = np.flatnonzero(rows)  # once, and not for each column
        picked = {
            name: {k: part[rows] for k, part in column.items()}
            if type(column) is dict
            else column[rows]
            for name, column in vars(self).items()
        }
        return self._of_columns(picked)

    @classmethod
    def _of_columns(cls, columns: dict[str, Any]) -> Self:
        """Three times as quick as the constructor of a frozen class."""
        table = object.__new__(cls)
        vars(table).update(columns)
        return table

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        """The rows of one or more tables, in order."""
        tables = [table for table in tables if len(table)] or tables[:1]
        if len(tables) == 1:
            return tables[0]

        def stack(columns: list[Any]) -> Any:
            if isinstance(columns[0], dict):
                return {name: stack([column[name] for column in columns]) for name in columns[0]}
            return np.concatenate(columns)

        return cls._of_columns(
            {name: stack([vars(t)[name] for t in tables]) for name in vars(tables[0])}
        )


def grown(array: Array, rows: int, fill: float = 0) -> Array:
    """The array itself if it has that many rows, else a copy with room to spare."""
    if len(array) >= rows:
        return array
    larger = np.full((max(rows, len(array) * 3 // 2), *array.shape[1:]), fill, array.dtype)
    larger[: len(array)] = array
    return larger  # type: ignore[return-value]


def run_starts(values: NDArray[Any]) -> Ints:
    """Where each run of equal values starts, and last, where they all end."""
    starts = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:-1])
    return starts.nonzero()[0]
