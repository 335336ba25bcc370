"""Commands by which a coordinator acts on a site's alerts and plan, as the page does."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from host.cli.site_arguments import Folder, Name, open_site, standing, tell
from host.errors import InputError

if TYPE_CHECKING:
    from host.watching import EntryKind

app = typer.Typer()

Alert = Annotated[str, typer.Argument(metavar="ALERT", help="Its key, as teamcue alerts lists it.")]
Task = Annotated[str, typer.Argument(metavar="TASK")]
Who = Annotated[str | None, typer.Option(help="Who does this; else your user name.")]
Note = Annotated[str, typer.Option(help="For the log.")]


def _enter(folder: Path, kind: "EntryKind", who: str | None, note: str, **details: str) -> None:
    from host.live import actions

    status = standing(folder) if "alert" in details else {}
    details |= {"who": who or getpass.getuser(), "note": note}
    with open_site(folder) as site:
        actions.enter(site, kind, None, details, status)
        tell("Recorded." if site.is_served() else "Recorded. It takes effect when the host runs.")


@app.command()
def alerts(folder: Folder) -> None:
    """List the standing alerts, the most urgent first."""
    from host.live.outputs.terminal import print_alerts

    with open_site(folder) as site, site.open_labels() as labels:
        if labels.facts.status is None and site.record.first_time() is not None:
            when = "try again shortly" if site.is_served() else f"run teamcue serve {folder}"
            raise InputError(f"the alerts have yet to be worked out from the record: {when}")
        if not site.is_served():
            tell("The host is not running, so this is how things stood when it stopped.")
        print_alerts(standing(folder).get("alerts") or [], site.settings.zone)


@app.command()
def acknowledge(folder: Folder, alert: Alert, who: Who = None, note: Note = "") -> None:
    """Say that an alert has been seen. It stands until its cause ends."""
    _enter(folder, "acknowledge", who, note, alert=alert)


@app.command()
def clear(folder: Folder, alert: Alert, who: Who = None, note: Note = "") -> None:
    """End an SOS. Any other alert is hidden until its cause has passed."""
    _enter(folder, "clear", who, note, alert=alert)


@app.command()
def sos(folder: Folder, subject: Name, note: Note = "") -> None:
    """Raise an SOS for someone, such as one who called on the radio."""
    from host.live import actions

    with open_site(folder) as site:
        actions.enter(site, "sos", subject, {"text": note} if note else {}, {})
        tell("Recorded." if site.is_served() else "Recorded, but no host is running to tell it.")


@app.command()
def start_plan(folder: Folder) -> None:
    """Start the site's plan.toml now, from scratch."""
    from host.live import actions

    with open_site(folder) as site:
        actions.start_plan(site)
    tell("The plan has started.")


@app.command()
def close_task(folder: Folder, task: Task, who: Who = None, note: Note = "") -> None:
    """Count a task as done, whatever the tracks show."""
    _enter(folder, "close", who, note, task=task)


@app.command()
def cancel_task(folder: Folder, task: Task, who: Who = None, note: Note = "") -> None:
    """Call a task off."""
    _enter(folder, "cancel", who, note, task=task)


@app.command()
def reassign_task(
    folder: Folder,
    task: Task,
    party: Annotated[str, typer.Argument(metavar="PARTY")],
    who: Who = None,
    note: Note = "",
) -> None:
    """Give a task to another party."""
    _enter(folder, "reassign", who, note, task=task, party=party)


@app.command()
def recall(
    folder: Folder,
    subjects: Annotated[
        list[str] | None, typer.Argument(metavar="[SUBJECT]...", help="Else everyone.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="End the recall.")] = False,
) -> None:
    """Tell the wearers of boards to come back. Each hears it in the reply to its next frame."""
    from host.live import actions

    with open_site(folder) as site, site.record.transaction():
        for subject in subjects or [""]:
            actions.enter(site, "recall", subject or None, {"on": not off}, {})
    tell(f"The recall of {', '.join(subjects or ['everyone'])} is {'off' if off else 'on'}.")
