"""The `teamcue` command. Its modules import what is heavy inside each command, for a quick help."""

import atexit
import gc
import logging
import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from host.cli import behaviours, demo, devices, files, recognition, site
from host.errors import InputError

GROUPS = {
    "To begin": "demo",
    "For a coordinator": "start status alerts acknowledge clear sos recall report",
    "A site's plan": "start-plan close-task cancel-task reassign-task",
    "Keeping a site": "init enrol serve replay export revoke hand-over erase backup restore",
    "For a robot team": "narrate simulate deploy",
    "For an analyst": "recognise view train evaluate convert",
}


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(200)) for name in names.split()]
                )


app = typer.Typer(
    cls=_GroupedHelp,
    help="Recognise teams, activities, behaviours and plan progress from position tracks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (demo, recognition, behaviours, files, site, devices):
    app.add_typer(commands.app)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are too small to share out
    # Libraries make many lasting objects, and looking them over for garbage slows a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("host").setLevel(logging.INFO)
    try:
        app()
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _refuse(message: str) -> None:
    from host.formats.text import printable

    print("teamcue:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(2)
