"""Commands on a live site: make it, enrol people, serve it, and get its record out."""

import gc
import json
import logging
import math
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli import coordinating, upkeep
from host.cli.files import parse_origin, reads_recordings
from host.cli.recognition import progress
from host.cli.site_arguments import Folder, open_site, standing, tell
from host.errors import InputError

if TYPE_CHECKING:
    from host.formats import Reading
    from host.live.site import Site

app = typer.Typer()
app.add_typer(coordinating.app)
app.add_typer(upkeep.app)

ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="A file or a shipped model; else the first data picks."),
]
LandmarksOption = Annotated[
    Path | None, typer.Option("--landmarks", help="JSON, GeoJSON, GPX or KML.")
]
PlanOption = Annotated[Path | None, typer.Option("--plan", help="Copied in as plan.toml.")]
TilesOption = Annotated[
    Path | None, typer.Option("--tiles", help="An MBTiles or PMTiles map, used where it lies.")
]


@app.command()
def start(
    folder: Folder,
    lan: Annotated[
        bool, typer.Option("--lan", help="Serve the local network, for phones.")
    ] = False,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="5055 at first.")] = None,
    tiles: TilesOption = None,
    model: ModelOption = None,
    landmarks: LandmarksOption = None,
    plan: PlanOption = None,
) -> None:
    """Make a site if there is none, serve it, and open its page, where the rest is done."""
    from host.live.site import Site

    given = {"listen": "0.0.0.0" if lan else None, "port": port, "tiles": _whole_path(tiles)}
    if not (folder / "site.toml").exists():
        Site.create(folder, model, landmarks, plan, **given).close()
        tell(f"Made the site {folder}.")
    elif model or landmarks or plan:
        raise InputError(
            f"{folder} exists: leave out --model, --landmarks and --plan,"
            " and change those on its page or in its site.toml"
        )
    else:
        with open_site(folder) as site:
            site.change_settings(**given)
    _serve(folder, open_page=sys.stderr.isatty())


@app.command()
def init(
    folder: Folder,
    model: ModelOption = None,
    landmarks: LandmarksOption = None,
    origin: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where x = y = 0; else the first fix.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For UDP and HTTP.")] = 5055,
    public_url: Annotated[str | None, typer.Option(help="Where phones reach the host.")] = None,
    listen: Annotated[
        str | None, typer.Option(help="0.0.0.0 for the local network; else loopback.")
    ] = None,
    plan: PlanOption = None,
    zone: Annotated[
        str | None, typer.Option(help="Such as Europe/Oslo; else this machine's.")
    ] = None,
    tiles: TilesOption = None,
) -> None:
    """Make the folder of a live site, with its settings, secrets and database."""
    from host.live.site import Site

    place = parse_origin(origin) if origin else None
    settings = {"origin": place, "port": port, "public_url": public_url, "listen": listen}
    with Site.create(
        folder, model, landmarks, plan, zone=zone, tiles=_whole_path(tiles), **settings
    ):
        tell(f"Made {folder}. Next: teamcue enrol {folder} NAME, and teamcue serve {folder}")


def _whole_path(path: Path | None) -> str | None:
    return str(path.resolve()) if path else None


@app.command()
def enrol(
    folder: Folder,
    subject: Annotated[str | None, typer.Argument(metavar="SUBJECT")] = None,
    squad: Annotated[str | None, typer.Option(help="Teams never span two squads.")] = None,
    is_object: Annotated[bool, typer.Option("--object", help="A thing, not labelled.")] = False,
    roster: Annotated[
        Path | None, typer.Option(help="Names, or a CSV of subject,squad,object.")
    ] = None,
    tak_uid: Annotated[
        str | None, typer.Option(help="Take this uid's events from cot_port as the subject's.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Add a subject, or a roster, and show how to set up each phone."""
    from host.live import addresses, enrolment

    if (subject is None) == (roster is None) or (roster and (is_object or tak_uid)):
        raise InputError("give either a SUBJECT with its options, or --roster FILE")
    with open_site(folder) as site:
        if roster:
            cards = enrolment.enrol_roster(site, roster, squad)
            if len(cards) <= enrolment.MAX_SLIPS:
                tell(f"Enrolled {len(cards):,}. Print {enrolment.write_sheet(site, cards)}")
            else:
                tell(f"Enrolled {len(cards):,}. For sheets, give {enrolment.MAX_SLIPS} at a time.")
            typer.echo(json.dumps(cards) if as_json else enrolment.as_list(cards))
        elif subject is not None:
            card = enrolment.enrol(site, subject, squad, is_object or None, tak_uid)
            typer.echo(json.dumps(card) if as_json else enrolment.as_text(card))
        if advice := "\n".join(addresses.advice(site.settings)):
            tell(advice)


@app.command()
def serve(folder: Folder) -> None:
    """Run the host: take positions, store them, and name teams, until Ctrl-C."""
    _serve(folder)


def _serve(folder: Path, open_page: bool = False) -> None:
    from host.live import addresses
    from host.live.outputs.terminal import Terminal
    from host.live.server import serving

    with open_site(folder) as site:
        # A log is no place for the token.
        page = site.page_url if sys.stderr.isatty() else f"see teamcue status {folder}"
        ready = f"teamcue is ready: UDP and HTTP on {site.settings.listen}:{site.settings.port}"
        lines = [f"The page is ready: {page}", _unheard(site), *addresses.advice(site.settings)]
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.default_int_handler)
    terminal = Terminal()
    with suppress(KeyboardInterrupt), serving(folder, terminal.say):
        gc.freeze()  # else each burst of datagrams sets off a walk through every library
        gc.set_threshold(50_000)
        logging.getLogger().handlers = [terminal]
        typer.echo(ready)
        terminal.say("\n".join(filter(None, lines)))
        if open_page and (
            sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
        ):
            typer.launch(page)
        threading.Event().wait()


@app.command()
def status(folder: Folder) -> None:
    """Show the page's addresses, each device's latest news, and who has not been heard from."""
    from host.live import clock, roles, withdrawals
    from host.live.outputs.terminal import print_devices

    with open_site(folder) as site:
        typer.echo(f"The host is {'running' if site.is_served() else 'not running'}.")
        typer.echo(f"Page: {site.page_url}")
        typer.echo(f"To look only: {site.link(roles.observer_token(site))}")
        print_devices(site.contacts.devices(clock.site_now(site.record)))
        typer.echo(_unheard(site))
        if aside := site.record.count_set_aside(clock.EARLIEST):
            typer.echo(f"{aside:,} fixes are kept but not used, since their times cannot be right.")
        if site.record.last_entry("note"):
            for name, values in standing(folder).get("values", {}).items():
                typer.echo(f"{name}'s module: {json.dumps(values)}")
        for subject in withdrawals.unfinished(site):
            typer.echo(f"The erasure of {subject.name} has not finished: run erase again.")


def _unheard(site: "Site") -> str:
    names = site.contacts.unheard()
    more = f" and {len(names) - 50:,} more" if len(names) > 50 else ""
    return f"Not heard from yet: {', '.join(names[:50])}{more}" if names else ""


@app.command()
@reads_recordings
def replay(
    files: Annotated[list[Path], typer.Argument(metavar="RECORDING...")],
    folder: Annotated[Path, typer.Option("--site", metavar="SITE", help="One being served.")],
    reading: "Reading",
    speed: Annotated[str, typer.Option(metavar="FACTOR|max", help="1 is real time.")] = "1",
    loss: Annotated[float, typer.Option(metavar="SHARE", help="Of datagrams, each way.")] = 0,
    objects: Annotated[
        list[str] | None, typer.Option("--object", metavar="NAME", help="Gets no labels.")
    ] = None,
    plan: Annotated[bool, typer.Option("--start-plan", help="At the first row.")] = False,
) -> None:
    """Play a recording to a host, as real devices would send it."""
    from firmware_sim.replay import replay as play
    from firmware_sim.replay import without_strays
    from host.formats import read_recording
    from host.live import clock

    try:
        factor = math.inf if speed == "max" else float(speed)
    except ValueError as error:
        raise InputError(f"--speed takes a number or max, not {speed!r}") from error
    with open_site(folder) as site:
        recording = without_strays(read_recording(files, reading, origin=site.origin))
        if not site.is_served():
            tell(f"Waiting for teamcue serve {folder}")
        with progress("Replaying") as advance:
            shift = play(recording, site, factor, loss, plan, advance, objects or ())
        tell(f"The host has all {len(recording):,} positions. Its model is {site.model_name}.")
    if (ahead := recording.t.max() + (shift - clock.now()) / 1000) > 5:
        tell(f"They follow what the site held, so its page shows the last in {ahead:,.0f} s.")


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .csv.gz, .parquet, .geojson.")],
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Unix seconds, or ISO 8601.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME")] = None,
) -> None:
    """Write the accepted positions with their labels, as a recording. The host may be running."""
    from host.formats import check_output
    from host.live import withdrawals
    from host.live.export import export as write
    from host.live.protocols.messages import milliseconds

    try:
        stretch = {k: milliseconds(v) for k, v in (("start", start), ("end", end)) if v}
    except ValueError as error:
        raise InputError(f"--from and --to take Unix seconds or ISO 8601: {error}") from error
    with open_site(folder) as site:
        check_output(out, site.own_files())
        withdrawals.reapply(site)
        positions, subjects = write(site, out, **stretch)
    tell(f"Wrote {out}: {positions:,} positions of {subjects:,} subjects.")
