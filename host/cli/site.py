"""Commands on a live site: make it, enrol people, serve it, and get its record out."""

import gc
import json
import math
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.files import parse_origin, reads_recordings
from host.cli.recognition import progress
from host.errors import InputError

if TYPE_CHECKING:
    from host.formats import Reading
    from host.live.site import Site

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
Name = Annotated[str, typer.Argument(metavar="SUBJECT")]
Number = Annotated[
    int | None, typer.Option("--device", metavar="N", help="Only this one, as status numbers it.")
]


def _open(folder: Path) -> "Site":
    from host.live.site import Site

    return Site(folder)


def _tell(message: str) -> None:
    typer.echo(message, err=True)


@app.command()
def init(
    folder: Folder,
    model: Annotated[
        str | None, typer.Option(help="A file, walkers or field; else the first data picks.")
    ] = None,
    landmarks: Annotated[Path | None, typer.Option(help="JSON, GeoJSON or GPX.")] = None,
    origin: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where x = y = 0; else the first fix.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For UDP and HTTP.")] = 5055,
    public_url: Annotated[str | None, typer.Option(help="Where phones reach the host.")] = None,
    listen: Annotated[
        str | None, typer.Option(help="This machine's address on a network; else loopback.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(help="Copied in as plan.toml.")] = None,
) -> None:
    """Make the folder of a live site, with its settings, secrets and database."""
    from host.live.site import Site

    place = parse_origin(origin) if origin else None
    settings = {"origin": place, "port": port, "public_url": public_url, "listen": listen}
    with Site.create(folder, model, landmarks, plan, **settings):
        _tell(f"Made {folder}. Next: teamcue enrol {folder} NAME, and teamcue serve {folder}")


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
    with _open(folder) as site:
        if roster:
            cards = enrolment.enrol_roster(site, roster, squad)
            if len(cards) <= enrolment.MAX_SLIPS:
                _tell(f"Enrolled {len(cards):,}. Print {enrolment.write_sheet(site, cards)}")
            else:
                _tell(f"Enrolled {len(cards):,}. For sheets, give {enrolment.MAX_SLIPS} at a time.")
            typer.echo(json.dumps(cards) if as_json else enrolment.as_list(cards))
        elif subject is not None:
            card = enrolment.enrol(site, subject, squad, is_object or None, tak_uid)
            typer.echo(json.dumps(card) if as_json else enrolment.as_text(card))
        if advice := "\n".join(addresses.advice(site.settings)):
            _tell(advice)


@app.command()
def serve(folder: Folder) -> None:
    """Run the host: take positions, store them, and name teams, until Ctrl-C."""
    from host.live.outputs.terminal import Terminal
    from host.live.server import serving

    with _open(folder) as site:
        page = site.page_url if sys.stderr.isatty() else f"see teamcue status {folder}"
        ready = f"teamcue is ready: UDP and HTTP on {site.settings.listen}:{site.settings.port}"
        unheard = _unheard(site)
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.default_int_handler)
    terminal = Terminal()
    try:
        with serving(folder, terminal.say):
            gc.freeze()  # else each burst of datagrams sets off a walk through every library
            gc.set_threshold(50_000)
            typer.echo(ready)
            terminal.say(f"The page is ready: {page}\n{unheard}".strip())
            threading.Event().wait()
    except KeyboardInterrupt:
        return


@app.command()
def status(folder: Folder) -> None:
    """Show the page's address, each device's latest news, and who has not been heard from."""
    from host.live import clock
    from host.live.outputs.terminal import print_devices

    with _open(folder) as site:
        typer.echo(f"The host is {'running' if site.is_served() else 'not running'}.")
        typer.echo(f"Page: {site.page_url}")
        print_devices(site.contacts.devices(clock.site_now(site.record)))
        typer.echo(_unheard(site))


def _unheard(site: "Site") -> str:
    names = site.contacts.unheard()
    more = f" and {len(names) - 50:,} more" if len(names) > 50 else ""
    return f"Not heard from yet: {', '.join(names[:50])}{more}" if names else ""


@app.command()
def revoke(folder: Folder, subject: Name, device: Number = None) -> None:
    """Lock a subject's devices out at once. Enrol or deploy again for new secrets."""
    with _open(folder) as site, site.record.transaction():
        numbers = _devices(site, subject, device)
        for number in numbers:
            site.registry.revoke(number)
    _tell(f"Revoked {len(numbers)} device(s) of {subject}.")


@app.command()
def hand_over(
    folder: Folder,
    subject: Name,
    to: Annotated[str, typer.Argument(metavar="NEW_HOLDER", help="Enrolled if new.")],
    device: Number = None,
) -> None:
    """Pass a subject's devices to another, from now on. History stays as it is."""
    from host.formats.text import tidy
    from host.live import clock

    with _open(folder) as site, site.record.transaction():
        numbers, now = _devices(site, subject, device), clock.now()
        is_new = tidy(to) not in {one.name for one in site.registry.subjects()}
        site.registry.enrol(to)
        for number in numbers:
            site.registry.hand_over(number, to, now)
    holder = f"{to}, who is newly enrolled," if is_new else to
    _tell(f"{holder} now holds {len(numbers)} device(s) of {subject}.")


def _devices(site: "Site", subject: str, only: int | None) -> list[int]:
    numbers = [one.number for one in site.registry.held_by(subject) if only in (None, one.number)]
    if not numbers:
        raise InputError(f"{subject} holds no {'device' if only is None else f'device {only}'}")
    return numbers


@app.command()
def erase(
    folder: Folder,
    subject: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete a subject's positions, labels and events for good."""
    from host.live import withdrawals

    with _open(folder) as site:
        site.registry.subject(subject)
        if not (yes or sys.stdin.isatty()):
            raise InputError("erasing cannot be undone: with no terminal to ask at, add --yes")
        if not yes:
            typer.confirm(f"Erase the history of {subject} for good?", abort=True, err=True)
        _tell(f"Erased {withdrawals.erase(site, subject):,} positions of {subject}.")


@app.command()
def start_plan(folder: Folder) -> None:
    """Start the site's plan.toml now, from scratch."""
    from host.live import actions

    with _open(folder) as site:
        actions.start_plan(site)
    _tell("The plan has started.")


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
    from host.formats import read_recording
    from host.live import clock

    try:
        factor = math.inf if speed == "max" else float(speed)
    except ValueError as error:
        raise InputError(f"--speed takes a number or max, not {speed!r}") from error
    with _open(folder) as site:
        recording = read_recording(files, reading, origin=site.origin)
        if not site.is_served():
            _tell(f"Waiting for teamcue serve {folder}")
        with progress("Replaying") as advance:
            shift = play(recording, site, factor, loss, plan, advance, objects or ())
        _tell(f"The host has all {len(recording):,} positions. Its model is {site.model_name}.")
    if (ahead := recording.t.max() + (shift - clock.now()) / 1000) > 5:
        _tell(f"They follow what the site held, so its page shows the last in {ahead:,.0f} s.")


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
    from host.live.export import export as write
    from host.live.protocols.messages import milliseconds

    try:
        stretch = {k: milliseconds(v) for k, v in (("start", start), ("end", end)) if v}
    except ValueError as error:
        raise InputError(f"--from and --to take Unix seconds or ISO 8601: {error}") from error
    with _open(folder) as site:
        check_output(out, site.own_files())
        positions, subjects = write(site, out, **stretch)
    _tell(f"Wrote {out}: {positions:,} positions of {subjects:,} subjects.")
