"""The demo, and the debrief of a recording."""

import typer

app = typer.Typer()
