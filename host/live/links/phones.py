"""The addresses that phones post to. The secret says who is speaking, never the message.

A phone with a good secret gets 200 for anything that it would otherwise retry for ever. This is
plain ASGI in front of the page's application, since a framework would double a request's cost.
"""

from base64 import b64decode
from collections.abc import Callable
from functools import partial

from starlette.types import ASGIApp, Receive, Scope, Send

from host.live.intake.committer import Committer
from host.live.intake.intake import Busy
from host.live.protocols import PROTOCOLS
from host.live.protocols.messages import MAX_MESSAGE
from host.live.store.registry import Device

Headers = list[tuple[bytes, bytes]]
Answer = tuple[int, bytes, Headers]
_TEXT = [(b"content-type", b"text/plain; charset=utf-8")]
_JSON = [(b"content-type", b"application/json")]
_FOR_AN_APP = b"This address is for a tracking app, not a browser. Enter it in the app's settings."


class Phones:
    def __init__(self, committer: Committer, friends: Callable[[Device], bytes], app: ASGIApp):
        """`friends` gives the reply to OwnTracks, and `app` takes all other requests."""
        self.committer, self.friends, self.app = committer, friends, app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        protocol, _, secret = scope["path"][1:].removesuffix("/").partition("/")
        if protocol not in PROTOCOLS:
            return await self.app(scope, receive, send)
        status, body, headers = await self._answer(protocol, secret, scope, receive)
        headers = [
            *headers,
            (b"content-length", b"%d" % len(body)),
            (b"cache-control", b"no-store"),
        ]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, protocol: str, secret: str, scope: Scope, receive: Receive) -> Answer:
        intake, method, query = self.committer.intake, scope["method"], scope["query_string"]
        device = intake.phone(secret or _password(scope["headers"]))
        if device is None:
            intake.count("unknown_device")
            return 401, b"unknown or revoked secret", [*_TEXT, (b"connection", b"close")]
        if method != "POST" and not (method == "GET" and protocol == "osmand" and _is_fix(query)):
            return 200, _FOR_AN_APP, _TEXT  # a camera app opened it, which is no sign of tracking
        try:
            body = await _body(receive)
            if body is None:
                intake.count("malformed")
            else:
                await self.committer.report(device, partial(PROTOCOLS[protocol], query, body))
        except Busy as error:
            # Not 429 or 408: on any 4xx, OwnTracks for iOS throws the fix away.
            return 503, str(error).encode(), [*_TEXT, (b"retry-after", b"5")]
        return (200, self.friends(device), _JSON) if protocol == "owntracks" else (200, b"", [])


def _is_fix(query: bytes) -> bool:
    """As opposed to nothing, or the settings in Traccar Client's QR code."""
    return bool(query) and b"stop_detection=" not in query


def _password(headers: Headers) -> str:
    """Of Basic authentication."""
    try:
        basic = b64decode(dict(headers).get(b"authorization", b"").removeprefix(b"Basic "))
        return basic.decode().rpartition(":")[2]
    except ValueError:
        return ""


async def _body(receive: Receive) -> bytes | None:
    """None if it is over the limit."""
    body = b""
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Busy("the message was cut short")
        body += bytes(message["body"])
        if len(body) > MAX_MESSAGE:
            return None
        if not message["more_body"]:
            return body
