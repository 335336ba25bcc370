"""The routes that phones post to. The secret says who is speaking, never the message.

A phone with a good secret gets 200 for anything that it would otherwise retry for ever.
"""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from host.live.committer import Committer
from host.live.intake import Busy
from host.live.protocols import PROTOCOLS, Parser
from host.live.protocols.messages import MAX_MESSAGE

PATIENCE = 20  # seconds for a body to arrive


def routes(committer: Committer) -> list[BaseRoute]:
    return [
        Route(
            f"/{protocol}{rest}",
            _endpoint(committer, parse, "[]" * (protocol == "owntracks")),
            methods=["GET", "POST"],
        )
        for protocol, parse in PROTOCOLS.items()
        for rest in ("/{secret}", "/{secret}/", "")
    ]


def _endpoint(
    committer: Committer, parse: Parser, reply: str
) -> Callable[[Request], Awaitable[Response]]:
    async def take(request: Request) -> Response:
        device = committer.intake.phone(_secret(request))
        if device is None:
            committer.intake.count("unknown_device")
            return PlainTextResponse("unknown or revoked secret", 401, {"connection": "close"})
        try:
            async with asyncio.timeout(PATIENCE):
                body = await _body(request)
            if body is None:
                committer.intake.count("malformed")
            else:
                await committer.report(device, lambda: parse(request.scope["query_string"], body))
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
