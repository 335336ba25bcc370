"""Commands on boards: simulate and deploy."""

import typer

app = typer.Typer()
