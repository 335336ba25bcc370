"""Commands on boards: simulate and deploy."""

import json
import os
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from host.cli.files import reads_recordings
from host.cli.recognition import progress
from host.errors import InputError

if TYPE_CHECKING:
    from firmware_sim.boards import Board
    from host.formats import Reading
    from host.recognition.model import Model
    from host.recording import Landmarks, Recording

app = typer.Typer()
simulations = typer.Typer(rich_markup_mode=None, subcommand_metavar="[fleet | host]")
app.add_typer(simulations, name="simulate")

_ANYWHERE = 46.5, 7.9  # the origin of a walk that has none
_BOARDS = "pico-w, pico-2-w, pyboard, nrf52840, esp32, esp32-s3, or your own TOML file."
_PASSWORD = "TEAMCUE_WIFI_PASSWORD"

Link = Annotated[
    str | None, typer.Option(metavar="NAME", help="wifi, serial or lora; else the board's usual.")
]
Library = Annotated[
    bool, typer.Option("--library", help="For a robot's own loop: no GPS receiver and no main.py.")
]
Behaviours = Annotated[
    str | None, typer.Option(metavar="FILE", help="To run on the board: or soccer, or people.")
]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="A file, walkers or field.")
]
Places = Annotated[Path | None, typer.Option("--landmarks", metavar="FILE", help="Named places.")]
Tolerance = Annotated[
    float, typer.Option(metavar="METRES", help="Stay silent while dead reckoning is this good.")
]
Heartbeat = Annotated[float, typer.Option(metavar="SECONDS", help="The longest such silence.")]
Every = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Between frames. Else every fix, or 60 on LoRa."),
]
Module = Annotated[
    Path | None,
    typer.Option(metavar="FILE", exists=True, help="Your own code: its step(cues) runs too."),
]
Objects = Annotated[
    list[str] | None, typer.Option("--object", metavar="NAME", help="That the robot reports.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


@simulations.callback(invoke_without_command=True)
@reads_recordings
def simulate(
    context: typer.Context,
    reading: "Reading",
    board: Annotated[str, typer.Option(metavar="NAME", help=_BOARDS)] = "pico-w",
    heap: Annotated[
        int | None, typer.Option(metavar="BYTES", min=0, help="In place of the board's own.")
    ] = None,
    pause: Annotated[
        float, typer.Option(metavar="MS", min=0, help="The longest that one fix may take.")
    ] = 100,
    link: Link = None,
    recording: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Follow its busiest subject.")
    ] = None,
    model: ModelName = None,
    module: Module = None,
    behaviours: Behaviours = None,
    landmarks: Places = None,
    library: Library = False,
    objects: Objects = None,
    every: Every = None,
    tolerance: Tolerance = 0,
    heartbeat: Heartbeat = 10,
    steps: Annotated[
        int, typer.Option(min=1000, max=100_000, help="How long to watch for a leak.")
    ] = 100_000,
    as_json: Json = False,
) -> None:
    """Run the firmware in a real MicroPython, and check a board's memory, time and link."""
    if context.invoked_subcommand:
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise InputError(f"put the options after `simulate {context.invoked_subcommand}`")
        return
    from firmware_sim import budgets, walks
    from firmware_sim.deploy.bundle import Configuration
    from firmware_sim.interpreter import Endless
    from firmware_sim.measure import Oversized, measure
    from host.formats import read_recording

    chosen = _board(board, link)
    if heap is not None:
        chosen = chosen.model_copy(update={"heap": heap})
    track = walks.busiest_track(read_recording(recording, reading)) if recording else None
    sensing = _model(model, track).sensing
    if objects and not library:
        raise InputError("a GPS tracker has no way to see an object: --object needs --library")
    origin = None if library or not chosen.gps else (track and track.origin) or _ANYWHERE
    configuration = Configuration(chosen, sensing, origin, tolerance, heartbeat, every)
    configuration = replace(configuration, wifi=("van", "secret"), module=module)
    walk = track or walks.made_up_walk(configuration.fix_interval)
    if behaviours:
        onboard = _onboard(
            behaviours, configuration.fix_interval, _landmarks(landmarks, walk), walk
        )
        configuration = replace(configuration, behaviours=onboard)
    try:
        seen = len(objects or ()) or int(library and bool(behaviours))  # most need an object
        measures = measure(configuration, walk, steps, seen)
        report = budgets.judge(configuration, measures, pause)
    except (Endless, Oversized) as error:
        endless = {"time": f"{module} runs for seconds on end, or for ever"}
        broken = endless if isinstance(error, Endless) else {"heap": str(error)}
        typer.echo(json.dumps({"board": chosen.name, "fits": False, "broken": broken}) * as_json)
        raise _failure(broken) from error
    typer.echo(json.dumps(asdict(report)) if as_json else budgets.describe(report))
    if report.broken:
        raise _failure(report.broken)


@simulations.command()
@reads_recordings
def fleet(
    reading: "Reading",
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[RECORDING]...", help="Else a made-up exercise.")
    ] = None,
    loss: Annotated[float, typer.Option(metavar="SHARE", help="Of datagrams, each way.")] = 0,
    delay: Annotated[
        float, typer.Option(metavar="SECONDS", help="On average. It varies, so it reorders.")
    ] = 0,
    duplicates: Annotated[float, typer.Option(metavar="SHARE", help="That come twice.")] = 0,
    outage: Annotated[float, typer.Option(metavar="SECONDS", help="With no link at all.")] = 0,
    reboots: Annotated[int, typer.Option(min=0, help="Of each device, on average.")] = 0,
    link: Annotated[str, typer.Option(metavar="NAME", help="wifi, serial or lora.")] = "wifi",
    every: Every = None,
    boards: Annotated[
        int, typer.Option(min=1, max=2000, help="How many walk in the made-up exercise.")
    ] = 20,
    sos: Annotated[int, typer.Option(min=0, help="Calls for help, at random moments.")] = 0,
    gps_time: Annotated[bool, typer.Option(help="Without it, boards back off at random.")] = True,
    lateness: Annotated[float, typer.Option(metavar="SECONDS", help="That a tick waits.")] = 2,
    tolerance: Tolerance = 0,
    heartbeat: Heartbeat = 10,
    model: ModelName = None,
    landmarks: Places = None,
    seed: int = 0,
    as_json: Json = False,
) -> None:
    """Run a device for each subject on one link, and report what gets through."""
    from firmware_sim.deploy.bundle import Configuration
    from firmware_sim.exercises import degrade, random_exercise
    from firmware_sim.fleet.channel import Conditions
    from firmware_sim.fleet.outcome import describe, simulate_fleet
    from host.formats import read_recording

    conditions = Conditions(loss, delay, duplicates, outage, reboots, seed, sos, gps_time)
    own = read_recording(files, reading, labels=True) if files else None
    recording = own or degrade(random_exercise(seed, 600, boards), seed, intervals=(1, 1))
    loaded = _model(model, own)
    board = _board("pico-w", link)
    devices = Configuration(board, loaded.sensing, recording.origin, tolerance, heartbeat, every)
    places = _landmarks(landmarks, recording)
    outcome = simulate_fleet(recording, loaded, devices, conditions, lateness, places)
    typer.echo(json.dumps(asdict(outcome)) if as_json else describe(outcome))
    if outcome.broken:
        raise _failure(outcome.broken)


@simulations.command("host")
def handheld(
    subjects: Annotated[int, typer.Option(min=1, max=100_000, help="Present at once.")] = 100,
    memory: Annotated[float, typer.Option(metavar="MB", min=1, help="That it can spare.")] = 512,
    slowdown: Annotated[
        float, typer.Option(metavar="FACTOR", min=0.01, help="How much slower than this machine.")
    ] = 8,
    model: ModelName = None,
    landmarks: Places = None,
    as_json: Json = False,
) -> None:
    """Check the host's peak memory and tick latency against a handheld's limits."""
    from firmware_sim.handheld import check_host, describe

    report = check_host(_model(model, None), subjects, memory, slowdown, _landmarks(landmarks))
    typer.echo(json.dumps(asdict(report)) if as_json else describe(report))
    if report.broken:
        raise _failure(report.broken)


@app.command()
def deploy(
    site: Annotated[Path, typer.Argument(help="A folder made by init.")],
    subject: Annotated[str, typer.Argument(help="Who carries the board.")],
    device: Annotated[
        str | None, typer.Option(metavar="PORT", help="Such as /dev/ttyACM0 or COM3.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the files here instead.")
    ] = None,
    library: Library = False,
    wifi: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"To join. Its password is asked for, or ${_PASSWORD}."),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Of this computer, on that network.")
    ] = None,
    squad: Annotated[str | None, typer.Option(metavar="NAME", help="The subject's.")] = None,
    objects: Objects = None,
    board: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"If it is not recognised: {_BOARDS}")
    ] = None,
    link: Link = None,
    gps_baud: Annotated[
        int | None, typer.Option(metavar="BAUD", min=1, help="Of the receiver, if not 9600.")
    ] = None,
    behaviours: Behaviours = None,
    module: Module = None,
    battery: Annotated[
        bool, typer.Option("--battery", help="The cell is wired to the board's battery pin.")
    ] = False,
    replace_main: Annotated[
        bool, typer.Option("--replace-main", help="Overwrite the board's own main.py.")
    ] = False,
) -> None:
    """Enrol a subject, check that the firmware fits, and install it with a new key."""
    from firmware_sim.deploy.provision import Order, Unfit, to_board, to_folder
    from host.live.site import Site

    if (device is None) == (out is None):
        raise InputError("give either --device PORT or --out FOLDER")
    with Site(site) as opened:
        order = Order(
            subject=subject,
            squad=squad,
            objects=objects or (),
            library=library,
            board=board,
            link=link,
            host=host,
            wifi=(wifi, _password(wifi)) if wifi else None,
            gps_baud=gps_baud,
            behaviours=behaviours,
            module=module,
            battery=battery,
            replace_main=replace_main,
        )
        try:
            if out:
                to_folder(opened, order, out)
                typer.echo(f"Wrote {out}. It holds a key: copy it to one board only.", err=True)
            elif device:
                to_board(opened, order, device, progress)
                typer.echo(f"Installed {subject} and read it back. Reset the board.", err=True)
        except Unfit as error:
            typer.echo(f"teamcue: {error}", err=True)
            raise typer.Exit(1) from error


def _password(network: str) -> str:
    if _PASSWORD in os.environ:
        return os.environ[_PASSWORD]
    if not sys.stdin.isatty():
        raise InputError(f"set {_PASSWORD} to the password of {network}")
    return str(typer.prompt(f"Password of {network}", "", hide_input=True, err=True))


def _board(name: str, link: str | None) -> "Board":
    from firmware_sim.boards import find_board

    return find_board(name).on(link)


def _model(name: str | None, recording: "Recording | None") -> "Model":
    from host.recognition.model import default_model, load

    return load(name or default_model(on_earth=recording is None or recording.origin is not None))


def _landmarks(path: Path | None, recording: "Recording | None" = None) -> "Landmarks | None":
    from host.formats import read_landmarks

    return read_landmarks(path, recording.origin if recording else None) if path else None


def _onboard(source: str, tick: int, landmarks: "Landmarks | None", walk: "Recording") -> Any:
    """What a behaviour costs does not depend on where its goal is, so any goals will do."""
    from host.behaviours import adapting, definitions, tables

    wanted, squad = definitions.load(source), walk.squads[walk.subject.codes[0]] or "own"
    places = adapting.goals(wanted.field or 100, squad) | (landmarks or {})
    return tables.onboard_settings(wanted, tick, places, squad)


def _failure(broken: dict[str, str]) -> typer.Exit:
    for budget, fault in broken.items():
        typer.echo(f"teamcue: the {budget} budget is broken: {fault}", err=True)
    return typer.Exit(1)
