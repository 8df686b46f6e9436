"""Commands that make, fill and back up a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import (
    HERE,
    WORKSPACE_VARIABLE,
    WaitOption,
    WorkspaceOption,
    open_workspace,
)
from oncomart.cli.printing import finish_run
from oncomart.progress import note, step

app = typer.Typer()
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
        from oncomart.presentation.serving.serve import serve as serve_dashboard

        serve_dashboard(made, port=port)


@app.command()
def synth(
    source: Annotated[str, typer.Argument(help="A source, such as prostate_biopsies, or omop.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="A .csv, .tsv, .csv.gz or .parquet file; any name for a fixed-width format.",
        ),
    ],
    rows: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, metavar="N", help="Default: a cohort of a usual size."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32, metavar="S", help="Another seed gives other people.")
    ] = 1,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Write it as its publisher would, with any layout beside it: nis or long "
            "(discharges), seer, seerstat or naaccr (registry_cases), nhis (survey_adults), "
            "plco (either marker source).",
        ),
    ] = None,
    year: Annotated[
        int | None,
        typer.Option(
            min=1960, max=2100, help="One year for all discharges, registry cases or adults."
        ),
    ] = None,
    marker: Annotated[str, typer.Option(help="For the marker sources: ca125 or psa.")] = "ca125",
    workspace: WorkspaceOption = HERE,
) -> None:
    """Write invented patients, whose ids start with SYN. Needs no workspace.

    With one seed, polyps belong to the colonoscopies and marker_results to the marker_subjects.
    Encounters, diagnoses and lab_results are the patients'. omop is those four, as a folder or zip.
    """
    from oncomart.synth import write

    with step(f"Writing synthetic {source}"):
        written = write(
            source, rows=rows, seed=seed, out=out, format=format, year=year, marker=marker
        )
    for path in written:
        note(f"Wrote {path}")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE.tar", help="Outside the workspace.")],
    workspace: WorkspaceOption = HERE,
    wait: WaitOption = 2,
) -> None:
    """Write the whole workspace to one file. To restore, unpack it into an empty folder."""
    from oncomart.operations.backup import write_backup

    write_backup(open_workspace(workspace), file, wait)
    print(f"Wrote {file}. It holds patient data and is not encrypted.")
