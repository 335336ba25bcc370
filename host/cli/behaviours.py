"""Commands on behaviours: narrate."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.files import reads_recordings

if TYPE_CHECKING:
    from host.formats import Reading

app = typer.Typer()


@app.command()
@reads_recordings
def narrate(
    files: Annotated[list[Path], typer.Argument(metavar="RECORDING...", help="Read as one.")],
    reading: "Reading",
    behaviours: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Or soccer, the default given an object, or people."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="Narrate what it learned; soccer is shipped.")
    ] = None,
    objects: Annotated[
        list[str] | None, typer.Option("--object", metavar="NAME", help="Such as the ball.")
    ] = None,
    landmarks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Goals, places and areas.")
    ] = None,
    field: Annotated[
        float | None, typer.Option(metavar="METRES", help="The field's length; else goal to goal.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tell and plot only this one's events.")
    ] = None,
    behaviour: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tell and plot only this behaviour.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw states and instances round the first completion."),
    ] = None,
) -> None:
    """Tell who starts, completes and abandons which behaviour, and when."""
    from host.formats import check_output, read_recording
    from host.pipeline import Playback

    if plot:
        from host.behaviours import plots

        check_output(plot, files)
        plots.check_format(plot)
    recording = read_recording(files, reading)
    playback = Playback.of(
        recording, model, landmarks, objects or (), behaviours, field=field, narrate=True
    )
    events = playback.narrate(subject, behaviour)
    if plot:
        plots.draw(playback, events, plot)
    for event in events:
        typer.echo(json.dumps(event.as_json()) if as_json else str(event))
    if not events:
        typer.echo("No behaviour was seen.", err=True)
