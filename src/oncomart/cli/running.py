"""Commands that make, refresh and query a workspace."""

import io
from contextlib import nullcontext, redirect_stderr
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli import inspecting, maintaining
from oncomart.cli.options import (
    HERE,
    WORKSPACE_VARIABLE,
    AsOfOption,
    JsonOption,
    WorkspaceOption,
    open_workspace,
)
from oncomart.cli.printing import finish_run
from oncomart.operations import Stage

app = typer.Typer()
app.add_typer(inspecting.app)
app.add_typer(maintaining.app)

FolderArgument = Annotated[Path | None, typer.Argument(metavar="[DIR]", show_default=False)]
FolderOption = Annotated[
    Path | None,
    typer.Option("--workspace", "-w", envvar=WORKSPACE_VARIABLE, metavar="DIR", help="Or DIR."),
]


@app.command()
def init(
    folder: FolderArgument = None,
    workspace: FolderOption = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Share the files with this Unix group.")
    ] = None,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Take only data from `oncomart synth`.")
    ] = False,
) -> None:
    """Make a new workspace in DIR (default: the current folder)."""
    from oncomart.operations.create import create_workspace

    made = create_workspace(folder or workspace or HERE, synthetic=synthetic, group=group)
    print(f"Made a workspace in {made.root}")
    print("Next: put files in inbox/<source>/, or use `oncomart ingest`; then `oncomart refresh`.")


@app.command()
def demo(
    folder: FolderArgument = None,
    workspace: FolderOption = None,
    serve: Annotated[bool, typer.Option(help="Open the dashboard at the end.")] = True,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The dashboard's port.")] = 8501,
) -> None:
    """Run everything on synthetic data in DIR (default: demo), and serve the dashboard."""
    from oncomart.operations.demo import demo_workspace, run_demo

    made = demo_workspace(folder or workspace or Path("demo"))
    finish_run(run_demo(made))
    print(f"The demo is in {made.root}. All its patients are synthetic.", flush=True)
    if serve:
        from oncomart.presentation.serve import serve as serve_dashboard

        serve_dashboard(made, port=port)


@app.command()
def refresh(
    workspace: WorkspaceOption = HERE,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Also train challengers to the live models.")
    ] = False,
    as_of: AsOfOption = None,
    stage: Annotated[
        list[Stage] | None,
        typer.Option(help="Run only this stage, as an orchestrator does. May be repeated."),
    ] = None,
    wait: maintaining.WaitOption = 2,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only problems.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Load the inbox, build, train what has no model yet, score, and publish a release."""
    from oncomart.operations.refresh import refresh as run_refresh

    opened = open_workspace(workspace)
    with redirect_stderr(io.StringIO()) if quiet else nullcontext():
        run = run_refresh(
            opened,
            retrain=retrain,
            as_of=as_of.date() if as_of else None,
            stages=stage or tuple(Stage),
            wait_seconds=wait,
        )
    if as_json:
        print(run.model_dump_json(indent=2))
    finish_run(run, summarise=not (quiet or as_json))
