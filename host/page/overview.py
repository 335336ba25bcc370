"""The routes that the page reads: everyone, at the present or at any time."""

import zlib
from functools import partial
from typing import Annotated, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from host.formats import grid_references
from host.page import map_view
from host.page.actions import Actions
from host.page.api import Period
from host.page.endpoints import Seconds, Shared, encoded, get, milliseconds
from host.page.marks import Marks
from host.page.shapes import Json
from host.page.source import Setting, Source
from host.page.timeline import timeline

PLAN_CHECK = 2  # seconds between looks at plan.toml

_Numbers = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**31)]],
    BeforeValidator(lambda text: text.split(",") if text else []),
    Field(max_length=1000),
]


class _Moment(BaseModel):
    t: Seconds | None = None  # None is the present
    grid: grid_references.Grid = "utm"

    @property
    def time(self) -> int | None:
        return None if self.t is None else milliseconds(self.t)


class _Lanes(Period):
    subjects: _Numbers = Field(default_factory=list)
    pixels: int = Field(1000, ge=1, le=10_000)


class _Position(BaseModel):
    text: str = Field(max_length=100)


class Overview:
    def __init__(self, source: Source, actions: Actions | None) -> None:
        self.source = source
        self._described: tuple[Setting, Json] | None = None
        self._recent_people = {
            grid: Shared(partial(self._people, None, grid))
            for grid in get_args(grid_references.Grid)
        }
        self._recent_fault = Shared(lambda: actions and actions.plan_fault(), PLAN_CHECK)

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/api/page/site", self.site),
            get("/api/page/status", _Moment, self.status),
            get("/api/page/people", _Moment, self.people),
            get("/api/page/tracks", _Lanes, self.tracks),
            get("/api/page/timeline", _Lanes, self.timeline),
            get("/api/page/coverage", _Moment, self.coverage),
            get("/api/page/locate", _Position, lambda asked: grid_references.read(asked.text)),
        ]

    def site(self, request: Request) -> Response:
        return JSONResponse(self._site() | {"role": request.state.viewer.role})

    def status(self, asked: _Moment) -> Json:
        """The plan and the alerts, and the revisions of all that the page need not poll for."""
        source, span = self.source, self.source.span()
        status, marks = source.status(asked.time), source.setting().marks
        return {
            "span": span and [end / 1000 for end in span],
            "delay": source.delay() / 1000,
            "plan": status.get("plan"),
            "alerts": status.get("alerts", []),
            "plan_fault": self._recent_fault(),
            "last_event": source.last_event(),
            "site": self._site()["revision"],
            "marks": marks and Marks(marks).revision(),
        }

    def people(self, asked: _Moment) -> bytes:
        if asked.time is None:
            return self._recent_people[asked.grid]()
        return self._people(asked.time, asked.grid)

    def tracks(self, asked: _Lanes) -> list[Json]:
        subjects = np.array(asked.subjects) if asked.subjects else None
        rows = self.source.ticks(*asked.milliseconds, subjects)
        return map_view.tracks(rows, self.source.setting())

    def timeline(self, asked: _Lanes) -> Json:
        start, end, _ = asked.milliseconds
        return timeline(self.source, start, end, np.array(asked.subjects, np.int64), asked.pixels)

    def coverage(self, asked: _Moment) -> Json:
        return map_view.coverage(self.source.coverage(asked.time), self.source.setting())

    def _people(self, when: int | None, grid: grid_references.Grid) -> bytes:
        when, rows = self.source.present() if when is None else (when, self.source.latest(when))
        people = map_view.people(rows, when or 0, self.source.setting(), grid)
        return encoded({"t": when and when / 1000, "people": people})

    def _site(self) -> Json:
        setting, described = self.source.setting(), self._described
        if described is None or described[0] is not setting:
            roster, landmarks = setting.roster, setting.landmarks
            site = map_view.ground(setting) | {
                "model": setting.model,
                "labels": setting.names,
                "places": [map_view.place(name, one, setting) for name, one in landmarks.items()],
                "extent": setting.extent and map_view.place("", setting.extent, setting),
                "subjects": {
                    "name": roster.names,
                    "squad": roster.squads,
                    "is_object": roster.is_object,
                },
            }
            described = setting, site | {"revision": zlib.crc32(repr(site).encode())}
            self._described = described
        return described[1]
