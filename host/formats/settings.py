"""Users' TOML files, checked against a pydantic model."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from host.errors import InputError
from host.formats.output import PathLike
from host.formats.text import read_document

Settings = TypeVar("Settings", bound=BaseModel)
MAX_FAULTS_SHOWN = 5


def read_toml(path: PathLike, model: type[Settings]) -> Settings:
    return parse_toml(read_document(Path(path)), model, str(path))


def parse_toml(text: str, model: type[Settings], name: str) -> Settings:
    """As `read_toml`, for text that is not in a file. `name` is for messages."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply") from error
    try:
        return model.model_validate(document)
    except ValidationError as error:
        faults = [_explain(fault, document) for fault in error.errors()[:MAX_FAULTS_SHOWN]]
        raise InputError(f"{name}: {'; '.join(faults)}") from error


def _explain(fault: ErrorDetails, document: dict[str, Any]) -> str:
    place = _place(fault["loc"], document)
    match fault["type"]:
        case "missing":
            return f"{place} is missing"
        case "extra_forbidden":
            return f"{place} is not a known key"
        case "value_error":
            cause = str(fault["ctx"]["error"])
        case "too_short" | "too_long":
            cause = fault["msg"].replace(" after validation", "")
        case _:
            cause = f"{fault['msg'].replace('Input should', 'should')}, not {fault['input']!r:.60}"
    return f"{place}: {cause}" if place else cause


def _place(keys: tuple[int | str, ...], value: Any) -> str:
    """A path such as `task "sweep", size 2`: an entry of a list goes by its name, or from 1."""
    words = []
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            value = None
        if isinstance(key, str):
            words.append(f", {key}")
        elif isinstance(value, dict) and isinstance(value.get("name"), str):
            words.append(f' "{value["name"]}"')
        else:
            words.append(f" {key + 1}")
    return "".join(words).removeprefix(", ")
