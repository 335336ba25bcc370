"""The page and its API as one ASGI application."""

import logging
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from host.errors import InputError
from host.page import viewers
from host.page.actions import Actions, Identify
from host.page.routes import routes as page_routes
from host.page.source import Source


def application(
    source: Source,
    identify: Identify,
    port: int,
    actions: Actions | None = None,
    more: Sequence[BaseRoute] = (),
) -> ASGIApp:
    """Of `more`, routes under /api are guarded like the page's own, and the rest are open."""
    app = Starlette(
        routes=[*more, *viewers.routes(source), *page_routes(source)],
        exception_handlers={Exception: _fail, InputError: _refuse},
    )
    return viewers.Guard(app, identify, port)


def _refuse(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"error": str(error)}, 400)


def _fail(_: Request, error: Exception) -> JSONResponse:
    logging.getLogger(__name__).error("A request failed.", exc_info=error)
    return JSONResponse({"error": "a fault in the host: see its terminal"}, 500)
