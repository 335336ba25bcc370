"""Faults that are the user's to mend, as opposed to bugs."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the cause."""


def need(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module}: install it from teamcue's folder with pip install '.[{extra}]'"
        ) from error
