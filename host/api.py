"""Training and recognition from Python, on paths and on pandas or Polars frames."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from host.formats import Reading, Source, labels_frame, read_recording
from host.formats.output import PathLike
from host.recognition import training
from host.recognition.model import Model
from host.recognition.options import Options
from host.recognition.stages import CustomCues
from host.session import Places, Session, read_lessons

if TYPE_CHECKING:
    import pandas as pd


def train(
    tables: "Source | Sequence[Source]",
    landmarks: Places | Sequence[Places] | None = None,
    objects: Sequence[str] | None = None,
    *,
    cues: CustomCues | None = None,
    method: Literal["pairs", "teammates"] = "pairs",
    reading: Reading | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Model:
    """Learn each label column that has labels. Each table is one recording.

    `landmarks` is a file or a mapping, or one for each table. `cues` are functions of a
    `host.Scene` that give a number for each of its rows. `advance` is told each share of the work.
    """
    lessons = read_lessons(tables, landmarks, objects, reading)
    return training.train(*lessons, cues=cues, method=method, advance=advance)


def recognise(
    table: "Source | Sequence[Source]",
    model: Model | PathLike | None = None,
    lag: float = 0,
    *,
    landmarks: Places | None = None,
    objects: Sequence[str] = (),
    hindsight: bool = False,
    decoder: Literal["window", "viterbi"] = "window",
    window: float | None = None,
    spacing: float | None = None,
    reading: Reading | None = None,
) -> "pd.DataFrame":
    """A row of labels for each row of a subject. Several tables form one recording."""
    options = Options(math.inf if hindsight else lag, decoder, window, spacing=spacing)
    session = Session.of(read_recording(table, reading), model, landmarks, objects)
    return labels_frame(session.recognise(options)[0], like=table, reading=reading)


def events(
    table: "Source | Sequence[Source]",
    model: Model | PathLike | None = None,
    *,
    behaviours: PathLike | None = None,
    plan: PathLike | None = None,
    landmarks: Places | None = None,
    objects: Sequence[str] = (),
    reading: Reading | None = None,
) -> list[dict[str, Any]]:
    """What behaviours and a plan make of a recording, live: the lines of `--events`."""
    recording = read_recording(table, reading)
    session = Session.of(recording, model, landmarks, objects, behaviours, plan, narrate=True)
    return [event.as_json() for event in session.recognise(Options())[1]]
