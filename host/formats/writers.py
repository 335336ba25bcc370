"""Labels, episodes, recordings and events as files. The name's ending sets the format."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from host.formats.output import PathLike, replacing
from host.formats.projection import to_degrees
from host.formats.reading import MEASURE_COLUMNS, Reading
from host.formats.receivers import from_compass
from host.formats.tables.writing import Columns, as_frame, is_geojson, write_table
from host.recording import LABEL_COLUMNS, Coded, Labelling, Recording

if TYPE_CHECKING:
    import pandas

    from host.watching import Event

CONFIDENCE_DECIMALS = 3
DEGREE_DECIMALS = 9  # 0.1 mm, and coarse enough to undo the projection's rounding
METRE_DECIMALS = 6
MEASURE_DECIMALS = 9
RECORDING_COLUMNS = (
    *("t", "subject", "squad", "x", "y", "lat", "lon", "z", "heading"),
    *MEASURE_COLUMNS.values(),
    *LABEL_COLUMNS,
)


def write_labels(labelling: Labelling, path: PathLike, positions: bool = False) -> None:
    write_table([_label_columns(labelling, positions or is_geojson(Path(path)))], Path(path))


def write_recording(recording: Recording | Iterable[Recording], path: PathLike) -> None:
    """With `t` in seconds, and in degrees if the recording has an origin.

    It may come as one or more blocks, of which only one at a time is held in memory.
    """
    blocks = [recording] if isinstance(recording, Recording) else recording
    write_table(map(_recording_columns, blocks), Path(path), order=RECORDING_COLUMNS)


def _recording_columns(recording: Recording) -> Columns:
    columns: Columns = {"t": recording.t, "subject": recording.subject}
    if any(recording.squads):
        columns["squad"] = Coded(recording.subject.codes, recording.squads)
    columns |= _position_columns(recording)
    for name, values in ("z", recording.z), ("heading", recording.heading):
        if values is not None:
            columns[name] = values.round(METRE_DECIMALS)
    for name, values in recording.measures.items():
        stated = from_compass(values) if name == "course" else values
        columns[MEASURE_COLUMNS.get(name, name)] = stated.round(MEASURE_DECIMALS)
    return columns | recording.labels


def write_events(events: Iterable["Event"], path: PathLike) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(event.as_json(), ensure_ascii=False) + "\n" for event in events)


def labels_frame(
    labelling: Labelling,
    like: object = None,
    reading: Reading | None = None,
    positions: bool = False,
) -> "pandas.DataFrame":
    """The labels as a pandas frame.

    If `like` is the pandas frame that was read, `t` and `subject` get the types that they have
    there, so that the two merge.
    """
    import pandas

    from host.formats.tables.typed import with_types_of

    frame = as_frame(_label_columns(labelling, positions))
    if isinstance(like, pandas.DataFrame):
        return with_types_of(like, frame, reading or Reading())
    return frame


def _label_columns(labelling: Labelling, positions: bool) -> Columns:
    recording = labelling.recording
    times = recording.t if recording.stamps is None else recording.stamps
    columns: Columns = {"t": times, "subject": recording.subject, **labelling.labels}
    for name, confidence in labelling.confidence.items():
        columns[f"{name}_confidence"] = confidence.astype(float).round(CONFIDENCE_DECIMALS)
    if labelling.forced is not None:
        columns["forced"] = labelling.forced
    return columns | (_position_columns(recording) if positions else {})


def _position_columns(recording: Recording) -> Columns:
    if recording.origin is None:
        return {"x": recording.x.round(METRE_DECIMALS), "y": recording.y.round(METRE_DECIMALS)}
    lat, lon = to_degrees(recording.x, recording.y, recording.origin)
    return {"lat": lat.round(DEGREE_DECIMALS), "lon": lon.round(DEGREE_DECIMALS)}
