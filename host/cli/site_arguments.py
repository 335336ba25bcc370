"""What the commands on a live site share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from host.live.site import Site

Folder = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
Name = Annotated[str, typer.Argument(metavar="SUBJECT")]


def open_site(folder: Path) -> "Site":
    from host.live.site import Site

    return Site(folder)


def tell(message: str) -> None:
    typer.echo(message, err=True)
