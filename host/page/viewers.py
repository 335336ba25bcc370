"""The routes that read a source, and the guard that keeps them behind the viewers' token."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from host.errors import InputError
from host.page import shapes
from host.page.actions import Identify, Viewer
from host.page.source import Source

POLL = 0.2  # seconds between looks for new events
KEEP_ALIVE = 50  # looks between the comments that keep a quiet stream open
_PRIVATE = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}

Seconds = Annotated[float, Field(gt=-1e13, lt=1e13)]
Query = TypeVar("Query", bound=BaseModel)


class _Stretch(BaseModel):
    start: Seconds = -1e12
    end: Seconds = 1e12
    step: Seconds = 0


class _Page(BaseModel):
    after: int = Field(0, ge=0, lt=2**63)
    limit: int = Field(1000, ge=1, le=10_000)


def routes(source: Source) -> list[BaseRoute]:
    def history(request: Request) -> Response:
        asked = _query(request, _Stretch)
        ticks = source.ticks(*(round(t * 1000) for t in (asked.start, asked.end, asked.step)))
        return JSONResponse(shapes.columns(ticks, source.setting()))

    def events(request: Request) -> Response:
        asked = _query(request, _Page)
        found = source.events(asked.after, asked.limit)
        return JSONResponse([{**event.as_json(), "id": number} for number, event in found])

    async def stream(request: Request) -> Response:
        last = request.headers.get("last-event-id", "")
        after = int(last) if last.isdecimal() and len(last) < 18 else _query(request, _Page).after
        return StreamingResponse(_stream(source, after), media_type="text/event-stream")

    return [
        Route("/api/site", lambda _: JSONResponse(shapes.site(source.setting()))),
        Route("/api/state", lambda _: JSONResponse(shapes.state(source))),
        Route("/api/history", history),
        Route("/api/events", events),
        Route("/api/stream", stream),
    ]


async def _stream(source: Source, after: int) -> AsyncIterator[str]:
    while True:
        yield ":\n\n"
        for _ in range(KEEP_ALIVE):
            found = await run_in_threadpool(source.events, after, 1000)
            for number, event in found:
                yield f"id: {number}\ndata: {json.dumps(event.as_json())}\n\n"
                after = number
            await asyncio.sleep(0 if found else POLL)


def _query(request: Request, form: type[Query]) -> Query:
    try:
        return form.model_validate(dict(request.query_params))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}") from error


class Guard:
    """Everything under /api needs the token: as a bearer, or in the cookie that /?token= sets."""

    def __init__(self, app: ASGIApp, identify: Identify, port: int) -> None:
        self.app, self.identify = app, identify
        self.cookie = f"teamcue-{port}"  # since cookies ignore ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE)
            await send(message)

        await (self._answer(Request(scope)) or self.app)(scope, receive, send_privately)

    def _answer(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path == "/" and self._is_token([request.query_params.get("token", "")]):
            answer = RedirectResponse("./", 303)  # which takes the token out of the address bar
            is_secure = request.scope["scheme"] == "https"
            answer.set_cookie(
                self.cookie, request.query_params["token"], secure=is_secure, httponly=True
            )
            return answer
        if not path.startswith("/api"):
            return None
        offered = [request.headers.get("authorization", "").removeprefix("Bearer ")]
        # Another origin's page cannot borrow the cookie, even from another port of this machine.
        if request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            offered.append(request.cookies.get(self.cookie, ""))
        if self._is_token(offered):
            return None
        return JSONResponse(
            {"error": "this needs the viewers' token"}, 401, {"www-authenticate": "Bearer"}
        )

    def _is_token(self, offered: Sequence[str]) -> bool:
        return Viewer("coordinator") in map(self.identify, offered)
