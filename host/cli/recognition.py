"""Commands on recordings: train, recognise and evaluate."""

import typer

app = typer.Typer()
