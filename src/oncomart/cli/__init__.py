"""The command line. Commands import their stage when they run, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from oncomart import __version__
from oncomart.cli import (
    batch_commands,
    dashboard_commands,
    file_commands,
    model_commands,
    patient_commands,
    prediction_commands,
    refresh_commands,
    release_commands,
    workspace_commands,
)
from oncomart.cli.options import WORKSPACE_VARIABLE
from oncomart.errors import OncomartError, describe

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which hold patients' values
)
for commands in (
    workspace_commands,
    file_commands,
    batch_commands,
    refresh_commands,
    model_commands,
    prediction_commands,
    patient_commands,
    release_commands,
    dashboard_commands,
):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"oncomart {__version__}")
        raise typer.Exit


@app.callback()
def _shared_options(
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From a hospital's files to validated cancer-risk models, scores and a dashboard.

    Try `oncomart demo`. For your own data: init, ingest, refresh, dashboard.
    """
    if workspace:
        os.environ[WORKSPACE_VARIABLE] = str(workspace)


def _use_utf_8() -> None:
    """Windows gives a pipe its own code page, which has no ≤ and differs between countries."""
    os.environ["PYTHONUTF8"] = "1"  # for dbt and the dashboard
    for stream, encoding in (
        (sys.stdin, "utf-8-sig"),
        (sys.stdout, "utf-8"),
        (sys.stderr, "utf-8"),
    ):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main() -> None:
    _use_utf_8()
    # Imports make millions of objects that last. Searching them for garbage, as the program runs
    # and again as it ends, would take a fifth of a short command's time.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
    try:
        app(prog_name="oncomart")
    except Exception as error:
        if (
            not isinstance(error, OncomartError | OSError)
            and "duckdb" not in type(error).__module__
        ):
            raise
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
