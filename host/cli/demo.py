"""The demo, and the debrief of a recording."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.files import reads_recordings
from host.cli.recognition import Objects, progress

if TYPE_CHECKING:
    from host.formats import Reading

app = typer.Typer()


@app.command()
def demo(
    speed: Annotated[float, typer.Option(min=1, max=1000, help="1 is real time.")] = 30,
    keep: Annotated[bool, typer.Option("--keep", help="Stay open even with no viewer.")] = False,
) -> None:
    """Play a simulated search to a real host, and watch its teams and its plan."""
    from rich.console import Console

    from firmware_sim import demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    demo.demo(speed, Console(markup=False, highlight=False, soft_wrap=True), keep)


@app.command()
@reads_recordings
def view(
    files: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="Files that form one recording.")
    ],
    reading: "Reading",
    model: Annotated[str | None, typer.Option(help="A file, or the name of a shipped one.")] = None,
    landmarks: Annotated[Path | None, typer.Option(metavar="FILE", help="Named places.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="A plan to watch.")] = None,
    behaviours: Annotated[
        str | None, typer.Option(metavar="FILE", help="To narrate: or soccer, or people.")
    ] = None,
    field: Annotated[
        float | None, typer.Option(metavar="METRES", help="The field's length; else goal to goal.")
    ] = None,
    objects: Objects = None,
    lag: Annotated[
        float, typer.Option(metavar="SECONDS", help="Future that labels may use; 0 is as live.")
    ] = 0,
    tiles: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Terrain, as MBTiles or PMTiles.")
    ] = None,
    basemap: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Tiles, as .../{z}/{x}/{y}.png. Their server sees where."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any free one.")] = 0,
) -> None:
    """Serve the page for a recording, to go over it or label it, until Ctrl-C."""
    from host.formats import read_recording
    from host.page.debrief import Debrief
    from host.page.marks import beside
    from host.page.server import run_viewer
    from host.pipeline import Playback
    from host.recognition.model import default_model
    from host.recognition.options import Options

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options, recording = Options(lag), read_recording(files, reading, labels=True)
    playback = Playback.of(
        recording, model, landmarks, objects or (), behaviours, plan, reading.zone, field
    )
    model = model or default_model(recording.origin is not None, recording.format)
    with progress("Recognising") as advance:
        debrief = Debrief(
            playback,
            options,
            basemap,
            tiles=tiles,
            marks=beside(files),
            model=model,
            progress=advance,
        )
    with run_viewer(debrief, port) as address, suppress(KeyboardInterrupt):
        typer.echo(f"The page is ready, until Ctrl-C: {address}")
        threading.Event().wait()
