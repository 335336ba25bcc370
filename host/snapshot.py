"""Saving and restoring running state, as msgpack and never as a pickle.

An object takes part by naming its changing attributes in `state`. Each is an array, a `Table`,
plain data, another such object, or a list or dict of these. Tuples come back as lists. State is
restored into an object that was built with the same settings.
"""

import math
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from host.arrays import Table

_ARRAY = 1


def save(owner: object) -> bytes:
    """The msgpack, and then the arrays that it stands for: so each is copied only once."""
    arrays: list[NDArray[Any]] = []

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
            return msgpack.ExtType(_ARRAY, msgpack.packb([value.dtype.str, value.shape]))
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Table):
            return vars(value)
        return {name: getattr(value, name) for name in value.state}

    head = msgpack.packb(owner, default=plain)
    return b"".join([len(head).to_bytes(8), head, *(array.data for array in arrays)])


def restore(owner: object, snapshot: bytes) -> None:
    offset = 8 + int.from_bytes(snapshot[:8])

    def next_array(_code: int, data: bytes) -> NDArray[Any]:
        nonlocal offset
        dtype, shape = msgpack.unpackb(data)
        array = np.frombuffer(snapshot, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        return array.copy()

    _refill(owner, msgpack.unpackb(snapshot[8:offset], ext_hook=next_array, strict_map_key=False))


def _refill(present: Any, saved: Any) -> Any:
    if hasattr(present, "state"):
        for name in present.state:
            setattr(present, name, _refill(getattr(present, name), saved[name]))
        return present
    if isinstance(present, Table):
        return type(present)(**saved)
    if isinstance(present, dict):
        return {key: _refill(present.get(key), value) for key, value in saved.items()}
    if isinstance(present, list) and len(present) == len(saved):
        return [_refill(old, new) for old, new in zip(present, saved, strict=True)]
    return saved
