"""Commands on files: convert."""

import typer

app = typer.Typer()
