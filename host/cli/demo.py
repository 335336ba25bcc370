"""The demo, and the debrief of a recording."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.files import reads_recordings
from host.cli.recognition import Objects

if TYPE_CHECKING:
    from host.formats import Reading

app = typer.Typer()


@app.command()
def demo(
    speed: Annotated[float, typer.Option(min=1, max=1000, help="1 is real time.")] = 30,
    keep: Annotated[bool, typer.Option("--keep", help="Keep the page open, until Ctrl-C.")] = False,
) -> None:
    """Play a simulated search to a real host, and watch its teams and its plan."""
    from rich.console import Console

    from firmware_sim import demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with demo.demo(speed, Console(markup=False, highlight=False, soft_wrap=True)) as address:
        if keep:
            _keep_open(address)
        else:
            typer.echo("\nTo go over it on the page at leisure: teamcue demo --keep")


@app.command()
@reads_recordings
def view(
    files: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="Files that form one recording.")
    ],
    reading: "Reading",
    model: Annotated[str | None, typer.Option(help="A file, or walkers or field.")] = None,
    landmarks: Annotated[Path | None, typer.Option(metavar="FILE", help="Named places.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="A plan to watch.")] = None,
    behaviours: Annotated[
        str | None, typer.Option(metavar="FILE", help="To narrate: or soccer, or people.")
    ] = None,
    objects: Objects = None,
    lag: Annotated[
        float, typer.Option(metavar="SECONDS", help="Future that labels may use; 0 is as live.")
    ] = 0,
    basemap: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Tiles, as .../{z}/{x}/{y}.png. Their server sees where."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any free one.")] = 0,
) -> None:
    """Serve the page for a recording, to go over it or label it, until Ctrl-C."""
    from host.formats import read_recording
    from host.page.debrief import Debrief
    from host.page.server import run_viewer
    from host.pipeline import Playback
    from host.recognition.options import Options

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options, recording = Options(lag), read_recording(files, reading)
    playback = Playback.of(
        recording, model, landmarks, objects or (), behaviours, plan, reading.zone
    )
    with run_viewer(Debrief(playback, options, basemap), port) as address:
        _keep_open(address)


def _keep_open(address: str) -> None:
    with suppress(KeyboardInterrupt):
        typer.echo(f"The page is ready, until Ctrl-C: {address}")
        threading.Event().wait()
