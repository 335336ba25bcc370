"""Labels that a user sets on the page, applied to the fixes that they cover."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from host.errors import InputError
from host.recording import Coded, Recording

MOST_MARKS = 2000


class Mark(BaseModel, str_strip_whitespace=True):
    subjects: list[str]
    start: float = Field(gt=-1e13, lt=1e13)
    end: float = Field(gt=-1e13, lt=1e13)
    team: str = Field("", max_length=100)
    activity: str = Field("", max_length=100)

    @property
    def stretch(self) -> tuple[int, int]:
        """In milliseconds, both ends included."""
        return round(self.start * 1000), round(self.end * 1000)


class _Marks(BaseModel):
    marks: list[Mark] = Field(min_length=1, max_length=MOST_MARKS)


def parse_marks(body: bytes) -> list[Mark]:
    try:
        return _Marks.model_validate_json(body).marks
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{' '.join(map(str, fault['loc']))}: {fault['msg']}".strip()) from error


def label(recording: Recording, marks: list[Mark]) -> Recording:
    """The recording with these labels and no others. Where marks overlap, the later one holds."""
    recording = recording[np.argsort(recording.t, kind="stable")]
    times, labels = recording.milliseconds, {}
    for column in ("team", "activity"):
        names = tuple(sorted({getattr(mark, column) for mark in marks} - {""}))
        codes = np.full(len(recording), -1)
        for mark in (mark for mark in marks if getattr(mark, column)):
            start, end = mark.stretch
            rows = slice(*np.searchsorted(times, [start, end + 1]))
            picked = np.isin(recording.subject.names, mark.subjects)[recording.subject.codes[rows]]
            codes[rows][picked] = names.index(getattr(mark, column))
        if (codes >= 0).any():
            labels[column] = Coded(codes, names)
    if not labels:
        raise InputError("the labels cover no fix: choose a longer stretch of time")
    return replace(recording, labels=labels)
