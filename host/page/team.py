"""What a member in the field gets: their own party and its work, and nothing of any other."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from host.formats import grid_references
from host.page import map_view
from host.page.actions import Actions
from host.page.endpoints import Shared, body, parse, query, response
from host.page.shapes import Json
from host.page.source import Source
from host.ticks import Ticks

SHARED_FOR = 1  # seconds for which all members' views come from one reading of the site


class _Present(NamedTuple):
    time: int | None
    rows: Ticks
    coverage: dict[str, bytes]


class _Asked(BaseModel):
    grid: grid_references.Grid = "utm"


class _Call(BaseModel):
    text: str = Field("", max_length=200)


def routes(source: Source, actions: Actions) -> list[BaseRoute]:
    recent = Shared(lambda: _Present(*source.present(), source.coverage()), SHARED_FOR)

    def team(request: Request) -> Response:
        name, grid = request.state.viewer.subject, query(request, _Asked).grid
        return response(_view(source, recent(), name, grid))

    async def sos(request: Request) -> Response:
        call = parse(await body(request), _Call).model_dump(exclude_defaults=True)
        await run_in_threadpool(actions.enter, "sos", request.state.viewer.subject, call)
        return response(None)

    return [Route("/api/team", team), Route("/api/team/sos", sos, methods=["POST"])]


def _view(source: Source, present: _Present, name: str, grid: grid_references.Grid) -> Json:
    """Someone in no party is a party of one."""
    (time, rows, grids), status = present, source.status()
    setting, plan = source.setting(), status.get("plan") or {}
    parties, numbers = plan.get("parties", {}), setting.roster.numbers
    party = next((party for party, members in parties.items() if name in members), None)
    members = parties.get(party, [name])
    squad = setting.roster.squads[numbers[name]]

    steps = {step["name"]: step for step in plan.get("steps", [])}
    tasks = [_task(step, steps) for step in steps.values() if _is_for(step, party, squad)]
    own = {task["name"] for task in tasks}
    back = plan.get("returns", {}).get(party, {})
    places = {back.get("base"), *(task.get("at") for task in tasks)}

    rows = rows[np.isin(rows.subject, [numbers[one] for one in members if one in numbers])]
    people = map_view.people(rows, time or 0, setting, grid)
    people["name"] = [setting.roster.names[number] for number in people.pop("number")]
    people["team"] = [party if team == party else None for team in people["team"]]
    grids = {task: cells for task, cells in grids.items() if task in own}
    return map_view.ground(setting) | {
        "t": time and time / 1000,
        "delay": source.delay() / 1000,
        "name": name,
        "party": party,
        "members": members,
        "people": people,
        "started": plan.get("started"),
        "tasks": tasks,
        "base": back.get("base"),
        "due": back.get("due"),
        "places": [
            map_view.place(*one, setting) for one in setting.landmarks.items() if one[0] in places
        ],
        "coverage": map_view.coverage(grids, setting),
        "alerts": _alerts(status.get("alerts", []), party, members, own),
    }


def _is_for(step: Json, party: str | None, squad: str) -> bool:
    """A task that names nobody is for everyone."""
    is_open_to = step.get("party") in (None, party) and step.get("squad") in (None, squad)
    return is_open_to and "of" not in step


def _task(step: Json, steps: dict[str, Json]) -> Json:
    """Without its crew, who may be of other parties."""
    waits_for = [need for need in step["needs"] if steps[need]["state"] in ("waiting", "active")]
    return {key: value for key, value in step.items() if key != "members"} | {
        "waits_for": waits_for
    }


def _alerts(
    alerts: list[Json], party: str | None, members: list[str], tasks: set[str]
) -> list[Json]:
    """A text may name all whom it is about, unless it only says that a task is late."""
    own = []
    for alert in alerts:
        about = set(alert["members"])
        if alert["cause"] in ("late", "at_risk") and alert["task"] in tasks:
            own.append(alert | {"members": [name for name in members if name in about]})
        elif about <= set(members) and (about or (party and alert["party"] == party)):
            own.append(alert)
    return own
