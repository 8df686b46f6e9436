"""Commands that show results."""

from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, WorkspaceOption, open_workspace
from oncomart.hidden_imports import hiding

app = typer.Typer()


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The port to listen on.")] = 8501,
    address: Annotated[
        str, typer.Option(help="Any address but loopback needs sign-in.")
    ] = "127.0.0.1",
    folder: WorkspaceOption = HERE,
) -> None:
    """Serve the dashboard, and print the link that opens it. It follows each new release."""
    from oncomart.presentation.serving.serve import serve

    serve(open_workspace(folder), port, address)


@app.command()
def report(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="FILE.html or FILE.pdf. Default: STUDY.html."),
    ] = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Write a study's report as HTML or PDF, in TRIPOD+AI order, with small counts hidden."""
    from oncomart.presentation.report import write_report

    path = out or Path(f"{study}.html")
    with hiding("pandas"):  # Arrow would load it, only to ask whether a value is one of its own
        write_report(open_workspace(folder), study, path)
    print(path)
