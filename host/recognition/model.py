"""A trained model, which never changes and so is safe to share between threads, and its file."""

import base64
import json
import os
import zlib
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from host.cues.sensing import Sensing
from host.errors import InputError
from host.formats.output import replacing
from host.recognition import migrations
from host.recognition.classifier import Classifier, Inputs, PairClassifier
from host.recognition.decoding import Chains
from host.recognition.forest import Forest
from host.recognition.network import Network
from host.recognition.stages import STAGES, CustomCues
from host.recognition.teammates import Teammates
from host.recording import LABEL_COLUMNS, Landmark, Landmarks

FORMAT = 2
SHIPPED = ("walkers", "field", "soccer")
LARGEST_FILE = 64 << 20
Fitted = Classifier | Teammates


@dataclass(frozen=True)
class Model:
    sensing: Sensing
    stages: dict[str, Fitted]  # by their names in `STAGES`, and in that order
    names: dict[str, tuple[str, ...]]  # the labels of each column but `team`
    usual: dict[str, int]  # and the commonest of them
    roles: tuple[str, ...] = ()  # of the landmarks that it needs
    objects: tuple[str, ...] = ()
    spacing: float = 1.0  # metres from a teammate to the nearest, typically
    behaviours: dict[str, Any] | None = None  # fitted behaviour HMMs
    lag: float = 0.0  # seconds after which a site settles a label
    pooling: float = 0.0  # seconds for which a teammate's activity counts towards one's own
    about: str = ""
    # Where its roles lie, unless a user says.
    landmarks: dict[str, tuple[float, float]] = field(default_factory=dict)
    custom: CustomCues = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, stage in self.stages.items():
            column = STAGES[name].column
            size = 2 if STAGES[name].of_pairs else len(self.names[column])
            if isinstance(stage, Classifier) and len(stage.chains.start) != size:
                raise ValueError(f"its stage '{name}' does not have {size} labels")
            if not 0 <= self.usual.get(column, 0) < size:
                raise ValueError(f"its usual {column} is not one of its labels")
        texts = chain(self.roles, self.objects, *self.names.values())
        if self.spacing == 0 or not all(isinstance(text, str) for text in texts):
            raise ValueError("its spacing must be positive, and its names text")
        if learned := self.behaviours:
            count, states = len(self.names["behaviour"]), learned["transitions"].shape[-1]
            shapes = learned["transitions"].shape, learned["weights"].shape
            if shapes != ((count, states, states), (count,)) or learned["habits"]["top_speed"] <= 0:
                raise ValueError("what it has learned of behaviours does not fit them")

    @cached_property
    def deciders(self) -> dict[str, str]:
        """For each label column that it knows, the stage that has the last word."""
        last = {STAGES[name].column: name for name in self.stages}
        return {column: last[column] for column in LABEL_COLUMNS if column in last}

    @property
    def default_landmarks(self) -> Landmarks:
        return {name: Landmark(*point) for name, point in self.landmarks.items()}

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.deciders)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON. Of custom cues only the names are kept."""
        content = _plain(replace(self, custom=dict.fromkeys(self.custom, len)))
        document = {"format": FORMAT, "checksum": _checksum(content), "model": content}
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def default_model(on_earth: bool, file_format: str = "") -> str:
    if file_format == "rcg":
        return "soccer"
    return "field" if on_earth else "walkers"


def load(source: str | os.PathLike[str], cues: CustomCues | None = None) -> Model:
    """Open a model's file or a shipped model. `cues` are the custom cues that it learned from."""
    path = Path(source)
    if source in SHIPPED and not path.is_file():
        path = Path(__file__).parents[1] / "models" / f"{source}.json"
    if not path.is_file():
        raise InputError(f"{source}: no such model file; the shipped ones are {', '.join(SHIPPED)}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{source} is not a teamcue model: it is over {LARGEST_FILE >> 20} MiB")
    try:
        model = _parse(json.loads(path.read_bytes()))
    except InputError as error:
        raise InputError(f"{source} {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{source} is damaged, or not a teamcue model: {error}") from error
    cues = cues or {}
    if missing := [name for name in model.custom if name not in cues]:
        raise InputError(f"{source} needs the custom cues {missing}: use host.load(path, cues=...)")
    return replace(model, custom={name: cues[name] for name in model.custom})


_PARTS = Sensing, Classifier, PairClassifier, Teammates, Inputs, Network, Forest, Chains
_KINDS = {kind.__name__: kind for kind in (Model, *_PARTS)}


def _parse(document: Any) -> Model:
    version, content = document["format"], document["model"]
    if version not in range(1, FORMAT + 1):
        raise InputError(f"has format {version}, and this teamcue reads up to format {FORMAT}")
    if document["checksum"] != _checksum(content):
        raise InputError("is damaged: its content does not match its checksum")
    for earlier in range(version, FORMAT):
        migrations.STEPS[earlier](content)
    model = _built(content)
    if not isinstance(model, Model):
        raise ValueError("it holds only a part of one")
    return model


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _plain(value: Any) -> Any:
    """Every JSON object says what it is, so that users' names cannot be taken for structure."""
    if is_dataclass(value):
        parts = {part.name: _plain(getattr(value, part.name)) for part in fields(value)}
        return {type(value).__name__: parts}
    if isinstance(value, np.ndarray):
        return {"array": [value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]}
    if isinstance(value, dict):
        return {"map": {key: _plain(part) for key, part in value.items()}}
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    return None if callable(value) else value


def _built(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_built, value))
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        dtype, shape, data = content
        array = np.frombuffer(bytearray(base64.b64decode(data)), dtype).reshape(shape)
        if not np.isfinite(array).all():
            raise ValueError("it holds a number that is not finite")
        return array
    parts = {key: _built(part) for key, part in content.items()}
    if kind == "map":
        return parts
    for part in fields(_KINDS[kind]):
        if part.type in (int, float) and not 0 <= parts.get(part.name, 0) < 2**31:
            raise ValueError(f"its {part.name} is out of range")
    return _KINDS[kind](**parts)
