"""The routes for what a user takes away: their own labels, the report and the lines."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response
from starlette.routing import BaseRoute

from host.errors import InputError
from host.formats import write_recording
from host.page.endpoints import Nothing, document, get, post
from host.page.marks import MOST_MARKS, Mark, Marks, label
from host.page.shapes import Json
from host.page.source import Source

_LINES = {
    "gpx": "application/gpx+xml",
    "kml": "application/vnd.google-earth.kml+xml",
    "geojson": "application/geo+json",
}


class _Change(BaseModel):
    id: int | None = None  # None adds a label
    mark: Mark | None = None  # None removes it


class _Given(BaseModel):
    marks: list[Mark] = Field(min_length=1, max_length=MOST_MARKS)


class _Format(BaseModel):
    format: Literal["gpx", "kml", "geojson"]


class Downloads:
    def __init__(self, source: Source) -> None:
        self.source = source

    def routes(self) -> list[BaseRoute]:
        return [
            get("/api/marks", Nothing, self.marks),
            post("/api/marks", _Change, self.change),
            get("/api/labelled", Nothing, lambda _: self.labelled([*self._marks().all().values()])),
            post("/api/labelled", _Given, lambda given: self.labelled(given.marks)),
            get("/api/report", Nothing, self.report),
            get("/api/lines", _Format, self.lines),
        ]

    def marks(self, _: Nothing) -> list[Json]:
        return [{"id": number, **mark.model_dump()} for number, mark in self._marks().all().items()]

    def change(self, asked: _Change) -> Json:
        if asked.id is None and asked.mark is None:
            raise InputError("give a mark to add, or the id of one to remove")
        return {"id": self._marks().put(asked.id, asked.mark)}

    def labelled(self, marks: list[Mark]) -> Response:
        """The positions from the first label to the last. A site's own guesses are left out."""
        given = self.source.setting().given
        times = [time for mark in marks for time in mark.stretch]
        times += [int(given[0].start.min()), int(given[0].end.max())] if given else []
        if not times:
            raise InputError("there are no labels yet")
        recording = self.source.recording(min(times), max(times))
        with TemporaryDirectory() as folder:
            path = Path(folder, "labelled.csv")
            write_recording(
                label(recording if given else replace(recording, labels={}), marks), path
            )
            return Response(path.read_bytes(), media_type="text/csv")

    def report(self, _: Nothing) -> Response:
        from host.reports import report_html

        return document(report_html(self.source.operation()))

    def lines(self, asked: _Format) -> Response:
        from host.reports import lines_text

        text = lines_text(self.source.operation(), asked.format)
        return Response(text, media_type=_LINES[asked.format])

    def _marks(self) -> Marks:
        if not (path := self.source.setting().marks):
            raise InputError("there is no file to keep labels in")
        return Marks(path)
