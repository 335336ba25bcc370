"""The page's own routes: its files, which hold no data, and the export of a user's labels."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from host.errors import InputError
from host.formats import write_recording
from host.page.marks import Mark, label
from host.page.source import Source
from host.page.tiles import tile_server

STATIC = Path(__file__).with_name("static")
MOST_BYTES = 2_000_000  # of marks in one export


def routes(source: Source) -> list[BaseRoute]:
    def page(_: Request) -> Response:
        # The browser itself then refuses to reach any server but this one and the basemap's.
        basemap = source.setting().basemap
        tiles = tile_server(basemap) if basemap else ""
        policy = f"default-src 'self'; img-src 'self' {tiles}; frame-ancestors 'none'"
        return FileResponse(STATIC / "index.html", headers={"content-security-policy": policy})

    async def labelled(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                raise InputError(f"the labels take more than {MOST_BYTES:,} bytes")
        return Response(await run_in_threadpool(_export, source, body), media_type="text/csv")

    return [
        Route("/", page),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/labelled", labelled, methods=["POST"]),
    ]


def _export(source: Source, body: bytes) -> bytes:
    marks = [Mark(**mark) for mark in json.loads(body)["marks"]]
    starts, ends = zip(*(mark.stretch for mark in marks), strict=True)
    recording = label(source.recording(min(starts), max(ends)), marks)
    with TemporaryDirectory() as folder:
        path = Path(folder, "labelled.csv")
        write_recording(recording, path)
        return path.read_bytes()
