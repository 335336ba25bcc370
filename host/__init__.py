"""Recognition of teams, activities and behaviours from position tracks.

The names below load on first use, so that the command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from host.analysis import Analysis as Analysis
    from host.api import analyse as analyse
    from host.api import events as events
    from host.api import recognise as recognise
    from host.api import train as train
    from host.cues.scene import Scene as Scene
    from host.errors import InputError as InputError
    from host.formats import Reading as Reading
    from host.recognition.engine import Engine as Engine
    from host.recognition.model import Model as Model
    from host.recognition.model import load as load
    from host.recognition.options import Options as Options
    from host.recording import Landmark as Landmark

_HOMES = {
    "Analysis": "analysis",
    "Engine": "recognition.engine",
    "InputError": "errors",
    "Landmark": "recording",
    "Model": "recognition.model",
    "Options": "recognition.options",
    "Reading": "formats",
    "Scene": "cues.scene",
    "analyse": "api",
    "events": "api",
    "load": "recognition.model",
    "recognise": "api",
    "train": "api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'host' has no attribute '{name}'")
    return getattr(importlib.import_module(f"host.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
