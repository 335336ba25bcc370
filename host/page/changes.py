"""The routes by which a coordinator runs a live site: people, places, the plan and alerts."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from host.errors import InputError
from host.formats.text import tidy
from host.page.actions import Actions
from host.page.endpoints import Nothing, body, document, get, post, query
from host.page.shapes import Json

MOST_MAP_BYTES = 50_000_000
MOST_AT_ONCE = 1000  # people in one request
CODES = ("owntracks_qr", "traccar_qr", "member_url")
_LEAST_CORNERS = {"point": 1, "line": 2, "area": 3}

_Name = Annotated[str, AfterValidator(tidy), Field(min_length=1, max_length=200)]


class _Signed(BaseModel):
    who: _Name
    note: str = Field("", max_length=1000)


class _OnAlert(_Signed):
    action: Literal["acknowledge", "clear"]
    alert: str


class _OnTask(_Signed):
    action: Literal["close", "cancel", "reassign"]
    task: _Name
    party: _Name | None = None


class _Person(BaseModel):
    name: _Name


class _People(BaseModel):
    names: list[_Name] = Field(min_length=1, max_length=MOST_AT_ONCE)


class _Edit(BaseModel):
    table: Literal["task", "party", "choice"]
    name: str | None = None  # None adds an entry
    fields: dict[str, Any] | None = None  # None removes it


class _Text(BaseModel):
    text: str
    was: str


class _Upload(BaseModel):
    name: str = Field(pattern=r"^[^/\\\x00]{1,100}\.\w{1,10}$")


class _Place(BaseModel, allow_inf_nan=False):
    """No corners remove the place. They are as the map gives them, north first."""

    name: _Name
    kind: Literal["point", "line", "area"] = "area"
    corners: list[tuple[float, float]] = Field([], max_length=10_000)
    on_earth: bool = True


class Changes:
    def __init__(self, actions: Actions) -> None:
        self.actions = actions

    def routes(self) -> list[BaseRoute]:
        return [
            post("/api/alert", _OnAlert, self.enter),
            post("/api/task", _OnTask, self.enter),
            get("/api/setup", Nothing, self.setup),
            post("/api/setup/people", _People, self.enrol),
            post("/api/setup/codes", _Person, self.codes),
            get("/api/setup/sheet", Nothing, lambda _: document(self.actions.sheet())),
            post("/api/setup/plan", _Edit, self.edit_plan),
            post("/api/setup/plan/text", _Text, self.replace_plan),
            post("/api/setup/place", _Place, self.draw),
            Route("/api/setup/map", self.upload, methods=["POST"]),
        ]

    def enter(self, asked: _OnAlert | _OnTask) -> None:
        details = asked.model_dump(exclude={"action"}, exclude_none=True)
        if asked.action == "reassign" and "party" not in details:
            raise InputError("say which party takes the task")
        self.actions.enter(asked.action, None, details)

    def setup(self, _: Nothing) -> Json:
        """The plan as its author wrote it, for forms to edit, and the links to share."""
        from host.plans.editing import written

        text = self.actions.plan_text()
        try:
            plan = written(text)
        except InputError:
            plan = {}  # the status says why, and the text can be mended on the page
        links = self.actions.links()
        return links | {"observer_qr": _qr(links["observer_url"]), "text": text, "plan": plan}

    def enrol(self, asked: _People) -> list[str]:
        return [card["subject"] for card in self.actions.enrol(asked.names)]

    def codes(self, asked: _Person) -> Json:
        [card] = self.actions.enrol([asked.name])
        return card | {"pictures": {key: _qr(card[key]) for key in CODES}}

    def edit_plan(self, asked: _Edit) -> None:
        from host.plans.editing import edit_plan

        self.actions.edit_plan(lambda text: edit_plan(text, asked.table, asked.name, asked.fields))

    def replace_plan(self, asked: _Text) -> None:
        def replace(text: str) -> str:
            if text != asked.was:
                raise InputError("plan.toml has changed since you opened it: open it again")
            return asked.text

        self.actions.edit_plan(replace)

    def draw(self, asked: _Place) -> None:
        if not asked.corners:
            return self.actions.set_landmark(asked.name, None)
        if len(set(asked.corners)) < (least := _LEAST_CORNERS[asked.kind]):
            raise InputError(f"the {asked.kind} {asked.name} needs at least {least} corners")
        points = [[east, north] for north, east in asked.corners]
        if not asked.on_earth:
            if asked.kind == "line":
                raise InputError("a line can be drawn only on a site with latitude and longitude")
            drawn: Json = {asked.name: points[0] if asked.kind == "point" else points}
        else:
            points = [[(lon + 180) % 360 - 180, lat] for lon, lat in points]
            shapes = {
                "point": {"type": "Point", "coordinates": points[0]},
                "line": {"type": "LineString", "coordinates": points},
                "area": {"type": "Polygon", "coordinates": [[*points, points[0]]]},
            }
            feature = {"geometry": shapes[asked.kind], "properties": {"name": asked.name}}
            drawn = {"type": "FeatureCollection", "features": [{"type": "Feature", **feature}]}
        self._import("drawing.json", json.dumps(drawn).encode())
        return None

    async def upload(self, request: Request) -> Response:
        name, content = query(request, _Upload).name, await body(request, MOST_MAP_BYTES)
        return JSONResponse(await run_in_threadpool(self._import, name, content))

    def _import(self, name: str, content: bytes) -> list[str]:
        with TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(content)
            try:
                return self.actions.import_landmarks(path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from error


def _qr(text: str) -> str:
    import segno

    return segno.make_qr(text, mask=0).svg_data_uri(light="#fff", omitsize=True)
