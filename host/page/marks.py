"""Labels that a user sets on the page: the file that keeps them, and the fixes that they cover."""

import os
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Annotated, Self

import numpy as np
from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from host.errors import InputError
from host.formats.output import replacing
from host.formats.text import tidy
from host.recording import LABEL_COLUMNS, Coded, Recording

MOST_MARKS = 10_000
_Label = Annotated[str, AfterValidator(tidy), Field(max_length=100)]


class Mark(BaseModel):
    subjects: list[str] = Field(min_length=1)
    start: float = Field(gt=-1e13, lt=1e13)
    end: float = Field(gt=-1e13, lt=1e13)
    team: _Label = ""
    activity: _Label = ""
    behaviour: _Label = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.end < self.start:
            raise ValueError("it ends before it starts")
        if not (self.team or self.activity or self.behaviour):
            raise ValueError("give a team, an activity or a behaviour")
        return self

    @property
    def stretch(self) -> tuple[int, int]:
        """In milliseconds, both ends included."""
        return round(self.start * 1000), round(self.end * 1000)


class _File(BaseModel):
    issued: int = 0  # no number is given twice, so a stale tab cannot change another label
    marks: dict[int, Mark] = {}


class Marks:
    """Each change reads the file afresh, so that tabs and restarts lose nothing."""

    _lock = Lock()

    def __init__(self, path: Path) -> None:
        self.path = path

    def revision(self) -> str:
        return str(self.path.stat().st_mtime_ns) if self.path.exists() else ""

    def all(self) -> dict[int, Mark]:
        """By number, which is the order in which they were made."""
        return dict(sorted(self._read().marks.items()))

    def put(self, number: int | None, mark: Mark | None) -> int:
        """Add a label, or else replace, restore or remove that of a number. Give its number."""

        def change(file: _File) -> None:
            if number is None and len(file.marks) >= MOST_MARKS:
                raise InputError(f"there are {MOST_MARKS:,} labels, which is the limit")
            if number is not None and not 0 < number <= file.issued:
                raise InputError(f"there is no label {number}")
            file.issued += number is None
            file.marks.pop(number or file.issued, None)
            file.marks |= {number or file.issued: mark} if mark else {}

        issued = self._change(change).issued
        return number or issued

    def forget(self, name: str) -> None:
        def change(file: _File) -> None:
            for mark in file.marks.values():
                mark.subjects = [subject for subject in mark.subjects if subject != name]
            file.marks = {number: mark for number, mark in file.marks.items() if mark.subjects}

        if self.path.exists():
            self._change(change)

    def _read(self) -> _File:
        try:
            return _File.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return _File()
        except ValidationError as error:
            raise InputError(f"{self.path} is damaged: {error.errors()[0]['msg']}") from error

    def _change(self, change: Callable[[_File], None]) -> _File:
        with self._lock:
            change(file := self._read())
            with replacing(self.path) as temporary:
                temporary.write_text(file.model_dump_json(indent=1), encoding="utf-8")
        return file


def beside(files: list[Path]) -> Path:
    """Where a recording's labels are kept: next to it, or else in the user's data folder."""
    first, *others = paths = sorted(path.resolve() for path in files)
    is_beside = os.access(first.parent, os.W_OK)
    names = [path.name if is_beside else str(path) for path in paths]
    digest = "" if is_beside and not others else f".{zlib.crc32(repr(names).encode()):08x}"
    folder = first.parent if is_beside else user_data_path("teamcue", ensure_exists=True)
    return folder / f"{first.name}{digest}.marks.json"


def label(recording: Recording, marks: list[Mark]) -> Recording:
    """The recording with these labels over its own. Where marks overlap, the later one holds."""
    recording = recording[np.argsort(recording.t, kind="stable")]
    times, labels = recording.milliseconds, {}
    for column in LABEL_COLUMNS:
        codes, names = recording.labels.get(column, (np.full(len(recording), -1), ()))
        given = [(mark, getattr(mark, column)) for mark in marks if getattr(mark, column)]
        names = tuple(dict.fromkeys([*names, *(name for _, name in given)]))
        for mark, name in given:
            start, end = mark.stretch
            rows = slice(*np.searchsorted(times, [start, end + 1]))
            picked = np.isin(recording.subject.names, mark.subjects)[recording.subject.codes[rows]]
            codes[rows][picked] = names.index(name)
        if (codes >= 0).any():
            labels[column] = Coded(codes, names)
    if not labels:
        raise InputError("the labels cover no fix: choose a longer stretch of time")
    return replace(recording, labels=labels)
