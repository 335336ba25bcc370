"""Commands on a live site."""

import typer

app = typer.Typer()
