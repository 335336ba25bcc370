"""FIT, as watches, bicycle computers and handheld receivers write it."""

from collections.abc import Iterator
from typing import Any

import fitdecode
import numpy as np

from host.formats.logs.fixes import Track, gather_tracks, numbers
from host.formats.notes import note
from host.formats.reading import Part, Request
from host.formats.text import opened

FIT_EPOCH = 631_065_600  # 1989-12-31 in Unix seconds
SEMICIRCLE = 180 / 2**31  # degrees


def read_fit(request: Request) -> Part:
    records = list(_records(request))

    def column(name: str) -> np.ndarray:
        return numbers([record.get(f"enhanced_{name}", record.get(name)) for record in records])

    place = column("position_long") * SEMICIRCLE, column("position_lat") * SEMICIRCLE
    measures = column("altitude"), column(""), column("gps_accuracy"), column("speed")
    table = np.column_stack((column("timestamp") + FIT_EPOCH, *place, *measures))
    return gather_tracks(request, [Track("", table)])


def _records(request: Request) -> Iterator[dict[str, Any]]:
    with opened(request.path) as file:
        frames = fitdecode.FitReader(
            file,
            processor=None,
            check_crc=fitdecode.CrcCheck.RAISE,
            error_handling=fitdecode.ErrorHandling.IGNORE,
        )
        try:
            for frame in frames:
                if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                    yield {f.name: f.value for f in frame.fields if f.value is not None}
        except (fitdecode.FitError, AssertionError, LookupError, TypeError, ValueError) as error:
            note(f"{request.path} is cut short or damaged ({error}); what comes before is read")
