"""The routes that phones post to. The secret says who is speaking, never the message.

A phone with a good secret gets 200 for anything that it would otherwise retry for ever.
"""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from host.live.gate import Gate
from host.live.inputs import cot, osmand, owntracks
from host.live.inputs.report import MAX_MESSAGE, Report
from host.live.intake import Busy

PATIENCE = 20  # seconds for a body to arrive
Parser = Callable[[bytes, bytes], Report]  # of a query and a body
PROTOCOLS: dict[str, tuple[Parser, str]] = {
    "osmand": (osmand.parse, ""),
    "owntracks": (lambda _, body: owntracks.parse(body), "[]"),
    "cot": (lambda _, body: cot.parse(body)[1], ""),
}


def urls(base: str, secret: str) -> dict[str, str]:
    return {f"{protocol}_url": f"{base}/{protocol}/{secret}" for protocol in PROTOCOLS}


def routes(gate: Gate) -> list[BaseRoute]:
    return [
        Route(f"/{protocol}{rest}", _endpoint(gate, parse, reply), methods=["GET", "POST"])
        for protocol, (parse, reply) in PROTOCOLS.items()
        for rest in ("/{secret}", "/{secret}/", "")
    ]


def _endpoint(gate: Gate, parse: Parser, reply: str) -> Callable[[Request], Awaitable[Response]]:
    async def take(request: Request) -> Response:
        device = gate.intake.site.registry.by_secret(_secret(request))
        if device is None:
            gate.intake.count("unknown_device")
            return PlainTextResponse("unknown or revoked secret", 401, {"connection": "close"})
        try:
            async with asyncio.timeout(PATIENCE):
                body = await _body(request)
            if body is None:
                gate.intake.count("malformed")
            else:
                await gate.report(device, lambda: parse(request.scope["query_string"], body))
        except (Busy, TimeoutError, ClientDisconnect) as error:
            # Not 429 or 408: on any 4xx, OwnTracks for iOS throws the fix away.
            return PlainTextResponse(str(error), 503, {"retry-after": "5"})
        return Response(reply, media_type="application/json" if reply else None)

    return take


def _secret(request: Request) -> str:
    """From the path, or else the password of Basic authentication."""
    if "secret" in request.path_params:
        return str(request.path_params["secret"])
    try:
        basic = b64decode(request.headers.get("authorization", "").removeprefix("Basic "))
        return basic.decode().rpartition(":")[2]
    except ValueError:
        return ""


async def _body(request: Request) -> bytes | None:
    """None if it is over the limit."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_MESSAGE:
            return None
    return body
