"""The one way in which the host compiles a function."""

import hashlib
import inspect
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., object])
FOLDER = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("teamcue")) / "kernels"
_LIBRARIES = ("numba", "numpy", "math", "builtins")  # their versions stand for their source


def kernel(function: Function, **options: object) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Only fused multiply-adds are allowed: sums keep their order, so that a result does not
    depend on how the ticks were cut into blocks.
    """
    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    compiled = numba.njit(**options)(function)  # type: ignore[call-overload]
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so counts no references as it calls others."""
    return kernel(function, _nrt=False, forceinline=True)


class _Cache(NullCache):
    """Machine code, filed under a hash of all that went into it.

    Numba's own cache looks at the kernel's file alone, so it misses a change to a function or a
    constant from another. Where nothing can be written, each process compiles for itself.
    """

    def __init__(self, function: Any) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            saved = pickle.loads(self._path(signature, context).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        rtsys.initialize(context)  # and not the whole compiler, which takes half a second
        return CompileResult._rebuild(context, *saved)

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.target_context)
        with suppress(OSError):
            FOLDER.mkdir(0o700, parents=True, exist_ok=True)
            draft = path.with_name(uuid.uuid4().hex)
            draft.write_bytes(serialize.dumps(result._reduce()))
            draft.replace(path)

    def _path(self, signature: Any, context: Any) -> Path:
        machine = context.codegen().magic_tuple(), numba.__version__, np.__version__, sys.version
        sources = sorted(set(_ingredients(self.function, set())))
        key = repr([self.function.__module__, str(signature), machine, _source(__file__), sources])
        return FOLDER / f"{self.function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def _ingredients(function: Any, seen: set[Any]) -> Iterator[str]:
    """The files of a function and of all that it calls, and the constants that they read."""
    seen.add(function)
    yield _source(function.__code__.co_filename)
    names = function.__code__.co_names
    used = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
    seen_here = set()
    for name, value in used:
        value = getattr(value, "py_func", value)
        if inspect.ismodule(value):
            if value.__name__ not in _LIBRARIES and value not in seen_here:
                seen_here.add(value)
                used += [(one, vars(value)[one]) for one in names if one in vars(value)]
        elif inspect.isfunction(value):
            yield from () if value in seen else _ingredients(value, seen)
        else:
            yield f"{name} = {getattr(value, '_fields', value)!r}"


@cache
def _source(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


class _Announcer(event.Listener):
    """Says once why the first run is slow. Loading from the cache raises no such event."""

    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("teamcue").warning("Compiling for this machine; this happens once.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
