"""The routes that only a live host has: its health, its devices, and the start of its plan."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from host.live import actions
from host.live.committer import Committer
from host.live.labelling.process import LabellerProcess
from host.live.site import Site
from host.live.source import SiteSource


def routes(committer: Committer, labeller: LabellerProcess, source: SiteSource) -> list[BaseRoute]:
    folder = committer.intake.site.folder

    def fault() -> str | None:
        return committer.fault or labeller.fault or source.fault()

    def alive(_: Request) -> Response:
        return JSONResponse({"ok": not fault()}, 503 if fault() else 200)

    def health(_: Request) -> Response:
        with Site(folder) as site:
            closed = site.record.facts.closed
            answer = {
                "ok": not fault(),
                "fault": fault(),
                "closed": closed and closed / 1000,
                **source.progress(),
                "counters": dict(committer.intake.counters),
            }
        return JSONResponse(answer, 503 if fault() else 200)

    def devices(_: Request) -> Response:
        with Site(folder) as site:
            return JSONResponse(
                {
                    "devices": site.contacts.devices(committer.clock.now()),
                    "unheard": site.contacts.unheard(),
                }
            )

    def start_plan(_: Request) -> Response:
        with Site(folder) as site:
            actions.start_plan(site)
        return JSONResponse({"started": True})

    return [
        Route("/health", alive),
        Route("/api/health", health),
        Route("/api/devices", devices),
        Route("/api/plan/start", start_plan, methods=["POST"]),
    ]
