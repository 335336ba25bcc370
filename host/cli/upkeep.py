"""Commands that look after a site's devices and data."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.site_arguments import Folder, Name, open_site, tell
from host.errors import InputError

if TYPE_CHECKING:
    from host.live.site import Site
    from host.live.store.registry import Device

app = typer.Typer()

Number = Annotated[
    int | None, typer.Option("--device", metavar="N", help="Only this one, as status numbers it.")
]


@app.command()
def revoke(folder: Folder, subject: Name, device: Number = None) -> None:
    """Lock a subject's devices out at once. Enrol or deploy again for new secrets."""
    from host.live import withdrawals

    with open_site(folder) as site:
        count = withdrawals.revoke(site, _devices(site, subject, device))
    tell(f"Revoked {count} key(s) of {subject}.")


@app.command()
def hand_over(
    folder: Folder,
    subject: Name,
    to: Annotated[str, typer.Argument(metavar="NEW_HOLDER", help="Enrolled if new.")],
    device: Number = None,
) -> None:
    """Pass a subject's devices to another, from now on. History stays as it is."""
    from host.formats.text import tidy
    from host.live import withdrawals

    with open_site(folder) as site:
        devices, is_new = _devices(site, subject, device), not site.registry.find(tidy(to))
        withdrawals.hand_over(site, devices, to)
    holder = f"{to}, who is newly enrolled," if is_new else to
    tell(f"{holder} now holds {len(devices)} device(s) of {subject}.")


def _devices(site: "Site", subject: str, only: int | None) -> list["Device"]:
    devices = [one for one in site.registry.held_by(subject) if only in (None, one.number)]
    if not devices:
        raise InputError(f"{subject} holds no {'device' if only is None else f'device {only}'}")
    return devices


@app.command()
def erase(
    folder: Folder,
    subject: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete a subject's positions, labels and events for good."""
    from host.live import withdrawals

    with open_site(folder) as site:
        site.registry.subject(subject)
        if not (yes or sys.stdin.isatty()):
            raise InputError("erasing cannot be undone: with no terminal to ask at, add --yes")
        if not yes:
            typer.confirm(f"Erase the history of {subject} for good?", abort=True, err=True)
        erased = withdrawals.erase(site, subject)
        if not withdrawals.finish_erasures(site):
            tell(
                f"The erasure has not finished. {erased:,} positions of {subject} are deleted, but"
                " their bytes may still be on the disk: another program is reading the site, or"
                " the disk is full. A running host finishes it when it can; or run erase again."
            )
            raise typer.Exit(1)
    tell(f"Erased {erased:,} positions of {subject}. Backups and exports still have them.")


@app.command()
def backup(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new one, best on another disk.")],
) -> None:
    """Copy all that cannot be rebuilt, secrets too. The host may be running."""
    from host.live.backup import back_up

    with open_site(folder) as site:
        tell(f"Wrote {out}, with {back_up(site, out):,} positions.")


@app.command()
def restore(
    folder: Folder,
    backup: Annotated[
        Path, typer.Argument(metavar="BACKUP", help="Its folder, or a copy of record.db.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Even if newer positions are lost.")] = False,
) -> None:
    """Put a backup into a site that is stopped or lost. Labels are made again when it runs."""
    from host.live.backup import restore

    positions = restore(folder, backup, may_lose=yes)
    tell(f"Restored {positions:,} positions. Next: teamcue serve {folder}")
