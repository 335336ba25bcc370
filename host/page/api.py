"""The API for programs: the present, the history and the events, in metres and seconds."""

import asyncio
import json
from collections.abc import AsyncIterator

import numpy as np
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from host.page import shapes
from host.page.endpoints import Nothing, Seconds, Shared, encoded, get, milliseconds, query
from host.page.shapes import Json
from host.page.source import MAX_ROWS, Source
from host.ticks import Ticks

POLL = 0.2  # seconds between looks for new events
KEEP_ALIVE = 50  # looks between the comments that keep a quiet stream open
_LONG_STEP = 3_600_000  # milliseconds times subjects, past which no rows between ticks are read


class Period(BaseModel):
    start: Seconds = -1e12
    end: Seconds = 1e12
    step: Seconds = 0

    @property
    def milliseconds(self) -> tuple[int, int, int]:
        return milliseconds(self.start), milliseconds(self.end), max(milliseconds(self.step), 0)


class _Page(BaseModel):
    after: int = Field(0, ge=0, lt=2**63)
    limit: int = Field(1000, ge=1, le=10_000)


def routes(source: Source) -> list[BaseRoute]:
    state = Shared(lambda: encoded(shapes.state(source)))

    def history(asked: Period) -> Json:
        return shapes.columns(_history(source, *asked.milliseconds), source.setting())

    def events(asked: _Page) -> list[Json]:
        found = source.events(asked.after, asked.limit)
        return [{**event.as_json(), "id": number} for number, event in found]

    async def stream(request: Request) -> Response:
        last = request.headers.get("last-event-id", "")
        after = int(last) if last.isdecimal() and len(last) < 18 else query(request, _Page).after
        return StreamingResponse(_stream(source, after), media_type="text/event-stream")

    return [
        get("/api/site", Nothing, lambda _: shapes.site(source.setting())),
        get("/api/state", Nothing, lambda _: state()),
        get("/api/history", Period, history),
        get("/api/events", _Page, events),
        Route("/api/stream", stream),
    ]


def _history(source: Source, start: int, end: int, step: int) -> Ticks:
    """Everyone present at each tick, up to MAX_ROWS, however sparse the source's rows are."""
    (first, last), tick = source.span() or (0, -1), source.setting().tick
    step, end = max(-(-step // tick), 1) * tick, min(end, last)
    time, parts, count = max(start, first), [source.ticks(0, -1)], 0
    while (time := time + (last - time) % tick) <= end and count < MAX_ROWS:
        held = source.latest(time)
        held = held[held.expires >= time]
        if len(held) == 0:
            time = _next_row(source, time, end, step)
            continue
        if step * len(held) > _LONG_STEP:
            part, until = shapes.aged(held, np.full(len(held), time)), time
        else:
            until = min(end, time + step * min((MAX_ROWS - count) // len(held), 1000))
            later = source.ticks(time + 1, until)
            until = int(later.time[-1]) if len(later) >= MAX_ROWS else until
            part = _at_times(Ticks.join([held, later]), time, until, step)
        parts.append(part)
        count, time = count + len(part), time + ((until - time) // step + 1) * step
    ticks = Ticks.join(parts)
    return ticks[ticks.time <= ticks.time[MAX_ROWS - 1]] if count > MAX_ROWS else ticks


def _next_row(source: Source, time: int, end: int, reach: int) -> int:
    """The time of the first row after this, or one past the end."""
    while time < end:
        if len(ahead := source.ticks(time + 1, min(time + reach, end))):
            return int(ahead.time[0])
        time, reach = time + reach, 2 * reach
    return end + 1


def _at_times(rows: Ticks, start: int, end: int, step: int) -> Ticks:
    """A copy of each row for each of those times at which it stands."""
    rows = rows[np.lexsort((rows.time, rows.subject))]
    replaced = np.where(np.diff(rows.subject, append=-1) == 0, np.roll(rows.time, -1) - 1, end)
    first = np.maximum(-((start - rows.time) // step), 0)
    copies = np.maximum((np.minimum(rows.expires, replaced) - start) // step - first + 1, 0)
    row = np.repeat(np.arange(len(rows)), copies)
    time = start + step * (first[row] + np.arange(len(row)) - (np.cumsum(copies) - copies)[row])
    order = np.argsort(time, kind="stable")
    return shapes.aged(rows[row[order]], time[order])


async def _stream(source: Source, after: int) -> AsyncIterator[str]:
    while True:
        yield ":\n\n"
        for _ in range(KEEP_ALIVE):
            found = await run_in_threadpool(source.events, after, 1000)
            for number, event in found:
                yield f"id: {number}\ndata: {json.dumps(event.as_json())}\n\n"
                after = number
            await asyncio.sleep(0 if found else POLL)
