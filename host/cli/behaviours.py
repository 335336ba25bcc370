"""Commands on behaviours: narrate."""

import typer

app = typer.Typer()
