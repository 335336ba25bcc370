"""FIT, as watches, bicycle computers and handheld receivers write it."""

import io
from collections.abc import Iterator
from typing import Any

import fitdecode
import numpy as np

from host.formats.logs.gathering import Track, gather_tracks, numbers
from host.formats.notices import note
from host.formats.reading import Part, Request
from host.formats.text import read_bytes

LENGTH = slice(4, 8)  # of the records, in the header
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
    content = bytearray(read_bytes(request.path))
    # The length is filled in last, so a device that died has left it at zero, and no checksum.
    if is_unfinished := not any(content[LENGTH]):
        note(f"{request.path} was not finished; the records that are whole are read")
        content[LENGTH] = (len(content) - content[0]).to_bytes(4, "little")
    frames = fitdecode.FitReader(
        io.BytesIO(content),
        processor=None,
        check_crc=fitdecode.CrcCheck.DISABLED if is_unfinished else fitdecode.CrcCheck.RAISE,
        error_handling=fitdecode.ErrorHandling.IGNORE,
    )
    try:
        for frame in frames:
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                yield {f.name: f.value for f in frame.fields if f.value is not None}
    except (fitdecode.FitError, AssertionError, LookupError, TypeError, ValueError) as error:
        if not is_unfinished:
            note(f"{request.path} is cut short or damaged ({error}); what comes before is read")
