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
    from host.reports import Operation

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


@app.command()
@reads_recordings
def report(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SITE|RECORDING...", help="A site's folder, or a recording's files."
        ),
    ],
    out: Annotated[
        list[Path],
        _option(
            "--out", "FILE", "The report as .html, or lines as .gpx, .kml or .geojson; or several."
        ),
    ],
    reading: "Reading",
    title: Annotated[str | None, _option("--title", "TEXT", "The incident's name.")] = None,
    model: Annotated[str | None, _option("--model", "MODEL", "A file or a shipped model.")] = None,
    landmarks: Annotated[Path | None, _option("--landmarks", "FILE", "Named places.")] = None,
    plan: Annotated[Path | None, _option("--plan", "FILE", "Parties and tasks.")] = None,
    objects: Annotated[
        list[str] | None, _option("--object", "NAME", "A subject that others act on.")
    ] = None,
) -> None:
    """Write a printable report with each party's log, or tracks, episodes and gaps as lines."""
    from dataclasses import replace

    from host import reports
    from host.formats import Reading, check_output, read_recording
    from host.pipeline import Playback

    inputs = [*sources, *(Path(path) for path in (model, landmarks, plan) if path)]
    for index, path in enumerate(out):
        reports.kind_of(path)
        check_output(path, inputs + out[:index])
    if (sources[0] / "site.toml").is_file():
        if inputs[1:] or objects or reading != Reading():
            raise InputError("a site has its own model, landmarks, plan and zone: give it alone")
        operation = _of_site(sources[0], out)
    else:
        recording = read_recording(sources, reading)
        playback = Playback.of(
            recording, model, landmarks, objects or (), plan=plan, zone=reading.zone
        )
        operation = reports.operation_of(playback)
    reports.write_paperwork(replace(operation, title=title or operation.title), out)
    typer.echo(f"Wrote {', '.join(map(str, out))}.", err=True)


def _of_site(folder: Path, outputs: list[Path]) -> "Operation":
    from host.formats import check_output
    from host.live import paperwork, withdrawals
    from host.live.site import Site

    with Site(folder) as site:
        for path in outputs:
            check_output(path, site.own_files())
        withdrawals.reapply(site)
        return paperwork.operation(site)
