"""The routes that only a live host has: its health, its devices, and the start of its plan."""

from collections.abc import Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from host.live import clock
from host.live.gate import Gate
from host.live.site import Site
from host.live.store.registry import Registry


def routes(gate: Gate, is_labelling: Callable[[], bool]) -> list[BaseRoute]:
    folder = gate.intake.site.folder

    def fault() -> str | None:
        return gate.fault or (None if is_labelling() else "the labeller is starting")

    async def alive(_: Request) -> Response:
        return JSONResponse({"ok": not fault()}, 503 if fault() else 200)

    def health(_: Request) -> Response:
        with Site(folder) as site, site.open_labels() as labels:
            closed, done = site.record.fact("closed"), labels.fact("done")
            answer = {
                "ok": not fault(),
                "fault": fault(),
                "closed": closed and closed / 1000,
                "labelled": done and done / 1000,
                "stale_stretches": labels.one("SELECT count(*) FROM stale"),
                "counters": dict(gate.intake.counters),
            }
        return JSONResponse(answer, 503 if fault() else 200)

    def devices(_: Request) -> Response:
        with Site(folder) as site:
            return JSONResponse(device_news(site.registry, clock.now()))

    def start_plan(_: Request) -> Response:
        with Site(folder) as site:
            site.start_plan()
        return JSONResponse({"started": True})

    return [
        Route("/health", alive),
        Route("/api/health", health),
        Route("/api/devices", devices),
        Route("/api/plan/start", start_plan, methods=["POST"]),
    ]


def device_news(registry: Registry, now: int) -> dict[str, Any]:
    """Each device's latest news, with ages in seconds, and who has not been heard from yet."""
    listed = []
    for name, number, kind, contact in registry.contacts():
        news = contact._asdict() if contact else {}
        heard, fixed = news.pop("heard", None), news.pop("fixed", None)
        ages = {"heard_age": heard, "fix_age": fixed}
        news |= {key: time and (now - time) / 1000 for key, time in ages.items()}
        listed.append({"name": name, "device": number, "kind": kind, **news})
    return {"devices": listed, "unheard": registry.unheard()}
