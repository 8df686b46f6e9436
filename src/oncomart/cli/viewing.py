"""Commands that show results."""

import typer

app = typer.Typer()
