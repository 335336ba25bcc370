"""An operation's paperwork: a printable report, and its tracks, episodes and gaps as lines."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from host.errors import InputError
from host.formats.output import PathLike, replacing
from host.reports.document import report_html
from host.reports.lines import WRITERS, lines_text
from host.reports.operation import Operation, operation_of

__all__ = ["Operation", "kind_of", "lines_text", "operation_of", "report_html", "write_paperwork"]


def kind_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind != "html" and kind not in WRITERS:
        raise InputError(f"cannot write {path}: end its name in .html, .gpx, .kml or .geojson")
    return kind


def write_paperwork(operation: Operation, paths: Iterable[PathLike]) -> None:
    """All of the files, or none."""
    with ExitStack() as files:
        for path in paths:
            kind = kind_of(path)
            text = report_html(operation) if kind == "html" else lines_text(operation, kind)
            files.enter_context(replacing(path)).write_text(text, encoding="utf-8")
