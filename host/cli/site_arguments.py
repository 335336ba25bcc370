"""What the commands on a live site share."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from host.live.site import Site

Folder = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
Name = Annotated[str, typer.Argument(metavar="SUBJECT")]


def open_site(folder: Path) -> "Site":
    from host.live.site import Site

    return Site(folder)


def standing(folder: Path) -> dict[str, Any]:
    """The alerts and the plan's progress, as the labeller last stored them."""
    from host.live.source import SiteSource

    with closing(SiteSource(folder)) as source:
        return source.status()


def tell(message: str) -> None:
    typer.echo(message, err=True)
