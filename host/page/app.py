"""The page and its API as one ASGI application."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from xstatic.pkg import leaflet

from host.errors import InputError
from host.page import api, team
from host.page.actions import Actions, Identify
from host.page.changes import Changes
from host.page.downloads import Downloads
from host.page.guard import Guard
from host.page.overview import Overview
from host.page.source import Source
from host.page.tiles import open_tiles, tile_server

STATIC = Path(__file__).with_name("static")
_MOST_ZOOM = 30


def application(
    source: Source,
    identify: Identify,
    port: int,
    actions: Actions | None = None,
    more: Sequence[BaseRoute] = (),
) -> ASGIApp:
    """Of `more`, routes under /api are guarded like the page's own, and the rest are open."""
    routes = [*more, *api.routes(source), *Overview(source, actions).routes()]
    routes += [*Downloads(source).routes(), *_files(source)]
    if actions:
        routes += [*Changes(actions).routes(), *team.routes(source, actions)]
    app = Starlette(routes=routes, exception_handlers={Exception: _fail, InputError: _refuse})
    return Guard(app, identify, port)


class _Static(StaticFiles):
    """Files that hold no data, so a browser may keep them if it asks whether they have changed."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response


def _files(source: Source) -> list[BaseRoute]:
    def page(name: str) -> Response:
        # The browser itself then refuses to reach any server but this one and the basemap's.
        basemap = source.setting().basemap
        tiles = tile_server(basemap) if basemap else ""
        policy = f"default-src 'self'; img-src 'self' data: {tiles}; frame-ancestors 'none'"
        return FileResponse(STATIC / name, headers={"content-security-policy": policy})

    def tile(request: Request) -> Response:
        path, (z, x, y) = source.setting().tiles, (request.path_params[key] for key in "zxy")
        is_tile = z <= _MOST_ZOOM and max(x, y) < 2**z
        if path and is_tile and (picture := open_tiles(path).get(z, x, y)):
            kept = {"cache-control": "private, max-age=3600"}
            return Response(picture, headers=kept, media_type=open_tiles(path).media_type)
        return Response(status_code=404)

    return [
        Route("/", lambda _: page("index.html")),
        Route("/team", lambda _: page("team.html")),
        Route("/api/tiles/{z:int}/{x:int}/{y:int}", tile),
        Mount("/static/leaflet", _Static(directory=leaflet.BASE_DIR)),
        Mount("/static", _Static(directory=STATIC)),
    ]


def _refuse(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"error": str(error)}, 400)


def _fail(_: Request, error: Exception) -> JSONResponse:
    logging.getLogger(__name__).error("A request failed.", exc_info=error)
    return JSONResponse({"error": "a fault in the host: see its terminal"}, 500)
