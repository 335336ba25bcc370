"""The one way in which the host compiles a function."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    Only fused multiply-adds are allowed: sums keep their order, so that a result does not
    depend on how the ticks were cut into blocks.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    return cast(Function, numba.njit(**options)(function))  # type: ignore[call-overload]
