"""Tables whose fields a kernel reads and writes by name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.arrays import Singles

Record = Any  # one row of `Records`
Records = NDArray[np.void]
Vectors = NDArray[np.complex64]


def record(dtype: type, *names: str, **sized: int | tuple[int, ...]) -> list[Any]:
    """Fields of one type: single values, and then arrays with their sizes."""
    return [(name, dtype) for name in names] + [(n, dtype, size) for n, size in sized.items()]


def columns_of(records: Records) -> Singles:
    return records.view(np.float32).reshape(*records.shape, records.itemsize // 4)


def by_name(dtype: np.dtype[np.void], columns: Singles, prefix: str = "") -> dict[str, Singles]:
    names = [
        " ".join([prefix + name.replace("_", " "), *map(str, index)])
        for name in dtype.names or ()
        for index in np.ndindex(dtype[name].shape)
    ]
    return dict(zip(names, columns.T, strict=True))
