"""Commands on files, and the options of every command that reads a recording."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from host.errors import InputError

if TYPE_CHECKING:
    from host.formats import Reading

app = typer.Typer()


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def _reading(
    *,
    column: Annotated[
        list[str] | None,
        _option("--column", "ROLE=NAME", "A table's own name for t, subject, x, lat, squad, ..."),
    ] = None,
    unit: Annotated[
        str | None, _option("--unit", "UNIT", "Of x and y: m, cm, mm, km, ft or yd.")
    ] = None,
    time_unit: Annotated[
        str | None,
        _option("--time-unit", "UNIT", "Of t: s, ms, us, ns, min, h, or excel for its dates."),
    ] = None,
    rate: Annotated[
        float | None, _option("--rate", "HZ", "Frames a second, where time is a frame number.")
    ] = None,
    dates: Annotated[
        str | None, _option("--dates", "FORMAT", "How dates are written: '%d/%m/%Y %H:%M:%S'.")
    ] = None,
    zone: Annotated[
        str, _option("--zone", "ZONE", "Of dates that name none, such as Europe/Oslo; else UTC.")
    ] = "UTC",
    origin: Annotated[
        str | None, _option("--origin", "LAT,LON", "Where x = y = 0 lies on Earth.")
    ] = None,
    topic: Annotated[
        list[str] | None, _option("--topic", "TOPIC", "Of a ROS bag; else the best of each robot.")
    ] = None,
    in_sequence: Annotated[
        bool, typer.Option("--in-sequence", help="Where the clock restarts, carry it on.")
    ] = False,
) -> "Reading":
    from host.formats import Reading

    if any("=" not in pair for pair in column or ()):
        raise InputError("--column takes ROLE=NAME, such as --column subject=Runner")
    columns = {role.strip().lower(): name for role, name in (p.split("=", 1) for p in column or ())}
    place = parse_origin(origin) if origin else None
    return Reading(columns, unit, time_unit, rate, dates, zone, place, topic or (), in_sequence)


def parse_origin(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError as error:
        raise InputError(f"--origin takes LAT,LON, such as 46.43,13.75, not {text!r}") from error
    return lat, lon


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options on reading, which reach it as its parameter `reading`."""
    options = inspect.signature(_reading).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        reading = _reading(**{name: arguments.pop(name) for name in options})
        command(**arguments, reading=reading)

    parameters = [*own, *options.values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


@app.command()
@reads_recordings
def convert(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Tables, GPX, FIT, KML, NMEA, bags, ...")
    ],
    out: Annotated[Path, _option("--out", "RECORDING", "A .csv, .csv.gz, .parquet or .geojson.")],
    reading: "Reading",
) -> None:
    """Join track files into one recording, with t in seconds."""
    from host.formats import check_output, read_recording, write_recording

    check_output(out, files)
    recording = read_recording(files, reading, labels=True)
    write_recording(recording, out)
    subjects = len(recording.subject.names)
    typer.echo(f"Wrote {out}: {len(recording):,} positions of {subjects:,} subject(s).", err=True)
