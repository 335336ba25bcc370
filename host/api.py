"""Training and recognition from Python, on paths and on pandas or Polars frames."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from host.analysis import Analysis
from host.formats import Reading, Source, read_recording
from host.formats.output import PathLike
from host.pipeline import Places, Playback
from host.recognition.model import Model, load
from host.recognition.options import Options
from host.recognition.stages import CustomCues

if TYPE_CHECKING:
    import pandas as pd


def train(
    tables: "Source | Sequence[Source]",
    landmarks: Places | Sequence[Places] | None = None,
    objects: Sequence[str] | None = None,
    *,
    base: Model | PathLike | None = None,
    cues: CustomCues | None = None,
    method: Literal["pairs", "teammates"] = "pairs",
    reading: Reading | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Model:
    """Learn each label column that has labels. Each table is one recording.

    `base` is a model to adapt. `landmarks` is a file or a mapping, or one for each table. `cues`
    are functions of a `host.Scene` that give a number for each of its rows. `advance` is told each
    share of the work.
    """
    from host.training import train as training

    start = base if base is None or isinstance(base, Model) else load(base, cues)
    labelled = training.read_labelled(tables, landmarks, objects, reading)
    return training.train(*labelled, cues=cues, method=method, base=start, progress=advance)


def analyse(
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
) -> Analysis:
    """Recognise once, for labels, groups, pairs, changes and plots. Tables form one recording."""
    options = Options(math.inf if hindsight else lag, decoder, window, spacing=spacing)
    playback = Playback.of(read_recording(table, reading), model, landmarks, objects)
    return Analysis(playback.recognise(options, watch=False)[0], table, reading)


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
    positions: bool = False,
) -> "pd.DataFrame":
    """A row of labels for each row of a subject, with its position if asked."""
    return analyse(
        table,
        model,
        lag,
        landmarks=landmarks,
        objects=objects,
        hindsight=hindsight,
        decoder=decoder,
        window=window,
        spacing=spacing,
        reading=reading,
    ).labels(positions)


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
    """The events of teams, behaviours, people and a plan: the lines of `--events`."""
    recording = read_recording(table, reading)
    zone = reading.zone if reading else None
    playback = Playback.of(recording, model, landmarks, objects, behaviours, plan, zone)
    return [event.as_json() for event in playback.recognise()[1]]
