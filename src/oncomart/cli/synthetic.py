"""The command that writes synthetic data."""

import typer

app = typer.Typer()
