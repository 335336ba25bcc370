"""The addresses that phones post to. The secret says who is speaking, never the message.

A phone with a good secret gets 200 for anything that it would otherwise retry for ever.
"""

from base64 import b64decode
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from host.live.intake.committer import Committer
from host.live.intake.intake import Busy
from host.live.protocols import PROTOCOLS
from host.live.protocols.messages import MAX_MESSAGE
from host.live.store.registry import Device
from host.page.connection import Respond, Shortcut, TakeBody

Headers = list[tuple[bytes, bytes]]
_PRIVATE = b"cache-control: no-store\r\n"
_TEXT = _PRIVATE + b"content-type: text/plain; charset=utf-8\r\n"
_JSON = _PRIVATE + b"content-type: application/json\r\n"
_FOR_AN_APP = b"This address is for a tracking app, not a browser. Enter it in the app's settings."


def phone_link(committer: Committer, friends: Callable[[Device], bytes]) -> Shortcut:
    """`friends` gives the reply to OwnTracks."""
    intake = committer.intake

    def begin(method: bytes, url: bytes, headers: Headers, respond: Respond) -> TakeBody | None:
        path, _, query = url.partition(b"?")
        protocol, _, secret = path[1:].decode("latin-1").removesuffix("/").partition("/")
        device = intake.phone(secret or _password(headers)) if protocol in PROTOCOLS else None
        if device is None:
            intake.count("unknown_device")
            refusal = _TEXT + b"connection: close\r\n"
            respond(HTTPStatus.UNAUTHORIZED, refusal, b"unknown or revoked secret")
            return None
        if method == b"POST" or (method == b"GET" and protocol == "osmand" and _is_fix(query)):
            return partial(take, device, protocol, query, respond)
        # A camera app opened it, which is no sign of tracking.
        text = b"" if method == b"HEAD" else _FOR_AN_APP
        return lambda _: committer.after_commit(lambda _: respond(HTTPStatus.OK, _TEXT, text))

    def take(
        device: Device, protocol: str, query: bytes, respond: Respond, body: bytes | None
    ) -> None:
        refusal = None
        try:
            if body is None:
                intake.count("malformed")
            else:
                committer.take(device, partial(PROTOCOLS[protocol], query, body))
        except Busy as busy:
            refusal = busy
        committer.after_commit(lambda fault: answer(device, protocol, respond, refusal or fault))

    def answer(device: Device, protocol: str, respond: Respond, refusal: Busy | None) -> None:
        if refusal:  # not with 429 or 408: on any 4xx, OwnTracks for iOS throws the fix away
            later = _TEXT + b"retry-after: 5\r\n"
            respond(HTTPStatus.SERVICE_UNAVAILABLE, later, str(refusal).encode())
        elif protocol == "owntracks":
            respond(HTTPStatus.OK, _JSON, friends(device))
        else:
            respond(HTTPStatus.OK, _PRIVATE, b"")

    return Shortcut(tuple(f"/{protocol}".encode() for protocol in PROTOCOLS), MAX_MESSAGE, begin)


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
