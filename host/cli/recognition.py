"""Commands on recordings: train, recognise and evaluate."""

import gc
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from host.cli.files import reads_recordings
from host.errors import InputError

if TYPE_CHECKING:
    from host.formats import Reading

app = typer.Typer()

Recordings = Annotated[
    list[Path], typer.Argument(metavar="RECORDING...", help="Labelled recordings, one a file.")
]
EachLandmarks = Annotated[
    list[Path] | None,
    typer.Option("--landmarks", metavar="FILE", help="One for all recordings, or one for each."),
]
Objects = Annotated[
    list[str] | None,
    typer.Option("--object", metavar="NAME", help="A subject that others act on, such as a ball."),
]
Method = Annotated[
    Literal["pairs", "teammates"],
    typer.Option(help="Teams from a chain for each pair, or from one teammate for each subject."),
]
Lag = Annotated[
    float, typer.Option(metavar="SECONDS", help="The most future that a label may depend on.")
]
Hindsight = Annotated[bool, typer.Option("--hindsight", help="Use the whole recording.")]


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and a function to tell it each share of the work that is done."""
    done = 0.0
    with typer.progressbar(length=100, label=label, file=sys.stderr) as bar:

        def advance(share: float) -> None:
            nonlocal done
            done += 100 * share
            if round(done) > bar.pos:
                bar.update(round(done) - bar.pos)

        yield advance


@app.command()
@reads_recordings
def train(
    recordings: Recordings,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    reading: "Reading",
    landmarks: EachLandmarks = None,
    objects: Objects = None,
    method: Method = "pairs",
    base: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Adapt this file or shipped model."),
    ] = None,
) -> None:
    """Learn each of the columns team, activity and behaviour that has labels."""
    from host import api
    from host.formats import check_output

    check_output(out, [*recordings, *(landmarks or ())])
    with progress("Training") as advance:
        model = api.train(
            recordings,
            landmarks,
            objects,
            base=base,
            method=method,
            reading=reading,
            advance=advance,
        )
    model.save(out)
    typer.echo(f"Wrote {out}, which knows: {', '.join(model.columns)}.", err=True)


@app.command()
@reads_recordings
def recognise(
    files: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="Files that form one recording.")
    ],
    out: Annotated[Path, typer.Option(metavar="LABELS", help="A .csv, .parquet or .geojson.")],
    reading: "Reading",
    model: Annotated[
        str | None,
        typer.Option(help="A file; else walkers for metres, field for degrees, soccer for .rcg."),
    ] = None,
    landmarks: Annotated[Path | None, typer.Option(metavar="FILE", help="Named places.")] = None,
    lag: Lag = 0,
    hindsight: Hindsight = False,
    decoder: Annotated[
        Literal["window", "viterbi"], typer.Option(help="The best label, or the best path.")
    ] = "window",
    window: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Half a centred window; sets the lag.")
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(metavar="METRES", help="From a teammate to the nearest, here.")
    ] = None,
    objects: Objects = None,
    behaviours: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Behaviours to narrate: or soccer, or people."),
    ] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="A plan to watch.")] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write events as JSON Lines; else shown.")
    ] = None,
    episodes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write who did what, from when to when.")
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each stretch of each team.")
    ] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write how long each pair was together.")
    ] = None,
    changes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each join and split.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw who was with whom.")
    ] = None,
    positions: Annotated[
        bool, typer.Option("--positions", help="Give each label its position.")
    ] = False,
) -> None:
    """Label each row of a recording with its team, activity and behaviour."""
    gc.disable()  # the run makes next to no cycles
    # First, because deep in a chain of imports it keeps crossing the edge of CPython's frame
    # stack, and then takes 0.15 s longer.
    import numba  # noqa: F401

    from host import formats
    from host.pipeline import Playback
    from host.recognition.options import Options

    inputs = [*files, *(Path(path) for path in (model, landmarks, plan, behaviours) if path)]
    wanted = {"episodes": episodes, "groups": groups, "pairs": pairs, "changes": changes}
    tables = {name: path for name, path in wanted.items() if path}
    outputs = [path for path in (out, events, plot, *tables.values()) if path]
    for index, path in enumerate(outputs):
        formats.check_output(path, inputs + outputs[:index])
    options = Options(_lag(lag, hindsight), decoder, window, spacing=spacing)
    recording = formats.read_recording(files, reading)
    for path in (out, *tables.values()):
        formats.check_table(path, recording.origin is not None)
    playback = Playback.of(
        recording, model, landmarks, objects or (), behaviours, plan, reading.zone
    )
    watch = any((events, plan, behaviours))
    with progress("Recognising") as advance:
        labelling, happened = playback.recognise(options, watch, advance)

    if tables or plot:  # first, since a model with no teams has no groups
        from host.analysis import Analysis

        if plot:
            Analysis(labelling).plot(plot)
        for name, path in tables.items():
            Analysis(labelling).write(name, path)
    formats.write_labels(labelling, out, positions)
    if events:
        formats.write_events(happened, events)
    else:
        for event in happened:
            if event.kind not in ("team", "alone"):
                typer.echo(event)
    typer.echo(f"Wrote {out}: {len(labelling.recording):,} rows.", err=True)


@app.command()
@reads_recordings
def evaluate(
    recordings: Recordings,
    reading: "Reading",
    landmarks: EachLandmarks = None,
    objects: Objects = None,
    method: Method = "pairs",
    folds: Annotated[int, typer.Option(min=2, max=50, help="The most folds.")] = 3,
    lag: Lag = 0,
    hindsight: Hindsight = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw true and recognised labels in time.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Cross-validate: by recording, or by time if there is only one."""
    from host.errors import need
    from host.formats import check_output
    from host.recognition.options import Options
    from host.training import evaluate as folding
    from host.training import report
    from host.training.train import read_labelled

    options = Options(_lag(lag, hindsight))
    if plot:
        need("matplotlib", "plots")
        check_output(plot, recordings)
    read, places, things = read_labelled(recordings, landmarks, objects, reading)
    with progress("Evaluating") as advance:
        result = folding.cross_validate(read, places, things, folds, options, method, advance)
    if as_json:
        typer.echo(json.dumps(report.figures(result), indent=2))
    else:
        report.show(result)
    if plot:
        from host.training.label_plot import draw

        draw(result.tested[0], plot)


def _lag(lag: float, hindsight: bool) -> float:
    if hindsight and lag:
        raise InputError("give --lag or --hindsight, not both")
    return math.inf if hindsight else lag
