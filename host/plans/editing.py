"""Changes to the text of a plan that leave its comments and layout as they are."""

import tomllib
from collections.abc import Mapping
from datetime import date, time
from typing import Any, Literal

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from host.errors import InputError
from host.formats.text import tidy

Table = Literal["task", "choice", "party"]
TABLES: tuple[Table, ...] = ("task", "choice", "party")


def written(text: str) -> dict[Table, list[dict[str, Any]]]:
    """The tasks, choices and parties with their values as written, as JSON data for a form."""
    document = _parse(text).unwrap()
    return {
        table: [
            {key: str(v) if isinstance(v, date | time) else v for key, v in entry.items()}
            for entry in document.get(table, [])
        ]
        for table in TABLES
    }


def edit_plan(text: str, table: Table, name: str | None, fields: Mapping[str, Any] | None) -> str:
    """With no `name`, add an entry. With no `fields`, remove one. With both, replace its keys.

    Those that name a renamed entry follow it, and none waits any longer for a removed one.
    `parse_plan` says whether the result is a plan.
    """
    document = _parse(text)
    entries = document.setdefault(table, tomlkit.aot())
    names = [tidy(str(entry.get("name"))) for entry in entries]
    if name is not None and name not in names:
        raise InputError(f'the plan has no {table} "{name}"')
    kept = {key: value for key, value in (fields or {}).items() if value not in (None, "", [])}
    try:
        if name is None:
            entries.append(
                tomlkit.inline_table() if isinstance(entries, Array) else tomlkit.table()
            )
        index = len(names) if name is None else names.index(name)
        if fields is None:
            del entries[index]
        else:
            _replace(entries[index], kept)
        if name is not None and kept.get("name") != name:
            _follow(document, table, name, kept.get("name"))
        edited = tomlkit.dumps(document)
        tomllib.loads(edited)
    except (TOMLKitError, ValueError, TypeError) as error:
        raise InputError(f"that cannot be written in a plan: {error}") from error
    return edited


def _parse(text: str) -> tomlkit.TOMLDocument:
    try:
        document = tomlkit.parse(text if text.endswith("\n") or not text else text + "\n")
    except (TOMLKitError, RecursionError) as error:
        raise InputError(f"the plan is not valid TOML: {error}") from error
    for table in TABLES:
        entries = document.get(table, [])
        if not isinstance(entries, list) or not all(isinstance(one, dict) for one in entries):
            raise InputError(f"in the plan, write each {table} under [[{table}]]")
    return document


def _replace(entry: Any, fields: Mapping[str, Any]) -> None:
    for key in [key for key in entry if key not in fields]:
        del entry[key]
    for key, value in fields.items():
        if entry.get(key) != value:
            entry[key] = value


def _follow(document: tomlkit.TOMLDocument, table: Table, old: str, new: str | None) -> None:
    for step in [*document.get("task", []), *document.get("choice", [])]:
        if table == "party" and new and step.get("party") == old:
            step["party"] = new
        for key in ("after", "of") if table != "party" else ():
            if old in step.get(key, []):
                step[key] = [new if one == old else one for one in step[key] if new or one != old]
