"""Who may ask for what. Every request passes here before it reaches a route."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from host.page.actions import Identify, Viewer

READS = ("GET", "HEAD")
# The first path that a request falls under gives the roles that may read it, and change it.
RULES = {
    "/api/team": ({"member"}, {"member"}),
    "/api/tiles": ({"coordinator", "observer", "member"}, set()),
    "/api/setup": ({"coordinator"}, {"coordinator"}),  # it holds secrets
    "/api": ({"coordinator", "observer"}, {"coordinator"}),
}
MEMBER_COOKIE_AGE = 30 * 86_400  # seconds; a phone closes its browser whenever it likes
_PRIVATE = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Guard:
    """A token comes as a bearer, or in the cookie that /?token= sets."""

    def __init__(self, app: ASGIApp, identify: Identify, port: int) -> None:
        self.app, self.identify = app, identify
        # Cookies ignore ports. A member has one apart, so that a coordinator can try their link.
        self.cookie, self.member_cookie = f"teamcue-{port}", f"teamcue-{port}-member"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _PRIVATE.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._answer(Request(scope)) or self.app)(scope, receive, send_privately)

    def _answer(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path == "/":
            return self._admit(request)
        rule = next((RULES[root] for root in RULES if f"{path}/".startswith(f"{root}/")), None)
        if rule is None:
            return None
        viewers = [viewer for token in self._tokens(request) if (viewer := self.identify(token))]
        for viewer in viewers:
            if viewer.role in rule[request.method not in READS]:
                request.state.viewer = viewer
                return None
        if viewers:
            return JSONResponse({"error": "this link does not allow that"}, 403)
        return JSONResponse({"error": "this needs a token"}, 401, {"www-authenticate": "Bearer"})

    def _admit(self, request: Request) -> Response | None:
        """Move a link's token into a cookie, which takes it out of the address bar."""
        token = request.query_params.get("token")
        viewer: Viewer | None = self.identify(token) if token else None
        if not (token and viewer):
            return None
        is_member = viewer.role == "member"
        answer = RedirectResponse("./team" if is_member else "./", 303)
        answer.set_cookie(
            self.member_cookie if is_member else self.cookie,
            token,
            max_age=MEMBER_COOKIE_AGE if is_member else None,
            secure=request.scope["scheme"] == "https",
            httponly=True,
        )
        return answer

    def _tokens(self, request: Request) -> list[str]:
        offered = [request.headers.get("authorization", "").removeprefix("Bearer ")]
        if not _may_be_forged(request):
            offered += [request.cookies.get(name, "") for name in (self.cookie, self.member_cookie)]
        return [token for token in offered if token]


def _may_be_forged(request: Request) -> bool:
    """Whether another origin's page, even one on this machine, could be borrowing the cookie.

    Browsers send Sec-Fetch-Site only over HTTPS and loopback, so a local network needs more.
    They send Origin with every change, and let only this host's pages add a header to one.
    """
    headers = request.headers
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    return request.method not in READS and "origin" in headers and "x-requested-with" not in headers
