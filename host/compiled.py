"""The one way in which the host compiles a function."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Only fused multiply-adds are allowed: sums keep their order, so that a result does not
    depend on how the ticks were cut into blocks.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    compiled = numba.njit(**options)(function)  # type: ignore[call-overload]
    compiled._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)


class _QuickCache(FunctionCache):
    """Loads machine code without first importing Numba's compiler, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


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
