"""The OwnTracks Recorder's logs: a line for each message, of which the locations are fixes."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from host.formats.logs.gathering import Track, gather_tracks, numbers
from host.formats.notices import note
from host.formats.reading import Part, Request
from host.formats.receivers import KMH
from host.formats.text import opened, tidy

KEYS = ("tst", "lon", "lat", "alt", "", "acc", "vel", "cog")
SCALES = (1, 1, 1, 1, 1, 1, KMH, 1)


def read_rec(request: Request) -> Part:
    phones: dict[str, list[dict[str, Any]]] = defaultdict(list)
    damaged = 0
    with opened(request.path) as file:
        for line in (line for block in file for line in block.splitlines()):
            try:
                message = json.loads(line[line.index(b"{") :].decode(errors="replace"))
            except (ValueError, RecursionError):
                damaged += b"{" in line
                continue
            if message.get("_type") == "location":
                phones[str(message.get("topic", "")).removeprefix("owntracks/")].append(message)
    if damaged:
        note(f"{request.path}: left out {damaged:,} damaged lines")
    tracks = []
    for topic, messages in phones.items():
        columns = [numbers([message.get(key) for message in messages]) for key in KEYS]
        tracks.append(Track(topic, np.column_stack(columns) * SCALES))
    # Only some versions of the apps name their topic, so it counts only beside another.
    if tracks and len(phones.keys() - {""}) < 2:
        tracks = [Track("", np.concatenate([track.points for track in tracks]))]
    request = replace(request, subject=_phone(request.path) or request.subject)
    return gather_tracks(request, tracks, by_name=True)


def _phone(path: Path) -> str | None:
    """The Recorder keeps a file for each month, in rec/USER/DEVICE."""
    *_, store, user, device, name = ("", "", *path.absolute().parts)
    is_stored = store == "rec" and re.match(r"\d{4}-\d\d\.rec", name)
    return tidy(f"{user}/{device}") if is_stored else None
