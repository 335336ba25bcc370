"""The one way in which the host compiles a function."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Only fused multiply-adds are allowed: sums keep their order, so that a result does not
    depend on how the ticks were cut into blocks.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    return cast(Function, numba.njit(**options)(function))  # type: ignore[call-overload]


class _Announcer(event.Listener):
    """Says once why the first run is slow. Loading from the cache raises no such event."""

    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("teamcue").warning("Compiling for this machine; this happens once.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
