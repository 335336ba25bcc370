"""The routes that only a live host has: its health, its devices, and the start of its plan."""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from host.live import actions
from host.live.intake.committer import Committer
from host.live.source import SiteSource


def routes(
    committer: Committer, source: SiteSource, faults: Callable[[], list[str]]
) -> list[BaseRoute]:
    open_site = committer.intake.site.again

    def alive(_: Request) -> Response:
        ok = not faults()
        return JSONResponse({"ok": ok}, 200 if ok else 503)

    def health(_: Request) -> Response:
        with open_site() as site:
            closed, found = site.record.facts.closed, faults()
        answer = {
            "ok": not found,
            "fault": "; ".join(found) or None,
            "closed": closed and closed / 1000,
            **source.progress(),
            "clock_offset": committer.clock.offset / 1000,
            "counters": dict(committer.intake.counters),
        }
        return JSONResponse(answer, 503 if found else 200)

    def devices(_: Request) -> Response:
        with open_site() as site:
            listed, unheard = site.contacts.devices(committer.clock.now()), site.contacts.unheard()
        return JSONResponse({"devices": listed, "unheard": unheard})

    def start_plan(_: Request) -> Response:
        with open_site() as site:
            actions.start_plan(site)
        return JSONResponse({"started": True})

    return [
        Route("/health", alive),
        Route("/api/health", health),
        Route("/api/devices", devices),
        Route("/api/plan/start", start_plan, methods=["POST"]),
    ]
