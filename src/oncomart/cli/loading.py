"""Commands that load and repair data."""

import typer

app = typer.Typer()
