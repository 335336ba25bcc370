"""Reading and writing users' files. Each format's library is imported when it is needed."""

from host.formats.landmarks import landmarks_origin, read_landmarks
from host.formats.output import check_output
from host.formats.reading import Reading
from host.formats.recordings import Source, read_recording
from host.formats.tables.writing import check_table
from host.formats.writers import (
    labels_frame,
    write_events,
    write_labels,
    write_recording,
)

__all__ = [
    "Reading",
    "Source",
    "check_output",
    "check_table",
    "labels_frame",
    "landmarks_origin",
    "read_landmarks",
    "read_recording",
    "write_events",
    "write_labels",
    "write_recording",
]
