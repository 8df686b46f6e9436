"""Commands that make, refresh and query a workspace."""

import typer

app = typer.Typer()
