"""Faults that are the user's to mend, as opposed to bugs."""

import importlib
import sys
from types import ModuleType


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the cause."""


def need(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # In this very Python, pip adds to the teamcue that is there, however that was installed.
        install = f'{sys.executable} -m pip install "teamcue[{extra}]"'
        raise InputError(f"this needs {module}: install it with {install}") from error
