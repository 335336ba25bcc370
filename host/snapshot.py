"""Saving and restoring running state, as msgpack and never as a pickle.

An object takes part by naming its changing attributes in `state`. Each is an array, a `Table`,
plain data, another such object, or a list or dict of these. Tuples come back as lists. State is
restored into an object that was built with the same settings.
"""

from typing import Any

import msgpack
import numpy as np

from host.arrays import Table

_ARRAY = 1


def save(owner: object) -> bytes:
    return bytes(msgpack.packb(owner, default=_plain))


def restore(owner: object, snapshot: bytes) -> None:
    _refill(owner, msgpack.unpackb(snapshot, ext_hook=_array, strict_map_key=False))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        parts = [value.dtype.str, value.shape, value.tobytes()]
        return msgpack.ExtType(_ARRAY, msgpack.packb(parts))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Table):
        return vars(value)
    return {name: getattr(value, name) for name in value.state}


def _array(_code: int, data: bytes) -> Any:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()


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
