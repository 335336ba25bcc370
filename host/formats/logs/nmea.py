"""NMEA 0183 logs: one fix for each time at which a sentence reports a valid position."""

import math
import re
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from pynmeagps import GET, NMEAMessage, NMEAMessageError, NMEATypeError, calc_checksum

from host.arrays import Floats
from host.formats.logs.gathering import LoggedFix, dated, gather
from host.formats.notices import note
from host.formats.reading import DAY, Part, Request
from host.formats.receivers import KNOT, accuracy_of
from host.formats.text import opened

# Anywhere in a line: loggers add prefixes, and a serial line splices sentences. P is proprietary.
SENTENCE = re.compile(
    rb"\$([A-OQ-Z][A-Z](RMC|GGA|GLL|GNS|ZDA),([-+.,\w ]*))(?:\*([0-9A-Fa-f]{2})|(?=[\r\n]))"
)
EPOCH = date(1970, 1, 1)


class Sentence(NamedTuple):
    """What one sentence says. NaN is unknown."""

    clock: float  # seconds since midnight
    day: float  # since 1970
    lon: float = math.nan
    lat: float = math.nan
    height: float = math.nan
    hdop: float = math.nan
    quality: float = math.nan
    knots: float = math.nan
    course: float = math.nan


def read_nmea(request: Request) -> Part:
    with opened(request.path) as file:
        sentences = [found for line in file for found in SENTENCE.findall(line)]
    reports = np.array(list(_reports(sentences, request)), float).reshape(-1, len(Sentence._fields))
    clock, day, _, lat = reports.T[:4]
    located = ~np.isnan(lat)
    if not np.isnan(day[located]).all():
        day[~located] = np.nan  # a receiver without a fix may not know the date either

    # Of the sentences of one time, the first that knows a value gives it.
    t, fix = np.unique(_times(clock, day)[located].round(3), return_inverse=True)
    merged = np.full((len(Sentence._fields) - 2, len(t)), np.nan)
    for column, values in zip(merged, reports[located, 2:].T, strict=True):
        known = np.flatnonzero(~np.isnan(values))
        fixes, first = np.unique(fix[known], return_index=True)
        column[fixes] = values[known[first]]
    lon, lat, height, hdop, quality, knots, course = merged
    unknown, accuracy = np.full(len(t), np.nan), accuracy_of(hdop, quality)
    table = np.column_stack((t, lon, lat, height, unknown, accuracy, knots * KNOT, course))
    part = gather(
        request, (LoggedFix(request.subject, *row) for row in table.tolist()), in_degrees=True
    )
    if len(t) and np.isnan(day).all():
        note(f"{request.path} has no date, so its times count from midnight")
        return part
    return dated(part)


def _reports(sentences: list[tuple[bytes, ...]], request: Request) -> Iterator[Sentence]:
    # In a log with checksums, a sentence without one was cut short.
    has_checksums = any(checksum for *_, checksum in sentences)
    damaged = 0
    for sentence in sentences:
        content, kind, fields, checksum = (part.decode() for part in sentence)
        try:
            if has_checksums and checksum.upper() != calc_checksum(content):
                raise NMEAMessageError("wrong checksum")
            # Always as GN, since the library does not know every talker.
            report = _report(kind, vars(NMEAMessage("GN", kind, GET, payload=fields.split(","))))
        except (NMEAMessageError, NMEATypeError, ValueError):
            damaged += 1
        else:
            if report:
                yield report
    if damaged:
        note(f"{request.path}: left out {damaged:,} damaged sentences")


def _report(kind: str, fields: dict[str, Any]) -> Sentence | None:
    if not (time := fields.get("time")):
        return None
    clock = time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6
    if kind == "ZDA":
        if not all(parts := [fields.get(key, 0) for key in ("year", "month", "day")]):
            return None
        return Sentence(clock, (date(*parts) - EPOCH).days)

    is_valid = (
        fields.get("status", "A") == "A"
        and (kind != "GGA" or fields.get("quality"))
        and set(fields.get("posMode", "")) != {"N"}
    )
    lon, lat = fields.get("lon"), fields.get("lat")
    if not (is_valid and fields.get("EW") and isinstance(lon, float) and isinstance(lat, float)):
        return None
    day = (fields["date"] - EPOCH).days if fields.get("date") else math.nan
    measures = (fields.get(key) for key in ("alt", "HDOP", "quality", "spd", "cog"))
    known = (value if isinstance(value, int | float) else math.nan for value in measures)
    return Sentence(clock, day, lon, lat, *known)


def _times(clock: Floats, day: Floats) -> Floats:
    """Seconds that run on over midnight, dated by the closer of the dated sentences around each."""
    running = np.unwrap(clock, period=DAY)
    anchors = np.flatnonzero(~np.isnan(day))
    if not len(anchors):
        return running
    following = anchors.searchsorted(np.arange(len(clock)))
    before, after = anchors[(following - 1).clip(0)], anchors[following.clip(0, len(anchors) - 1)]
    is_closer = np.abs(running[before] - running) < np.abs(running[after] - running)
    anchor = np.where(is_closer, before, after)
    times: Floats = day[anchor] * DAY + clock[anchor] + (running - running[anchor])
    return times
