"""The command that writes synthetic data."""

from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, WorkspaceOption
from oncomart.progress import note, step

app = typer.Typer()


@app.command()
def synth(
    source: Annotated[str, typer.Argument(help="A source, such as prostate_biopsies.")],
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
            "(discharges), seer or seerstat (registry_cases), nhis (survey_adults), "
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
    """
    from oncomart.synth import write

    with step(f"Writing synthetic {source}"):
        written = write(
            source, rows=rows, seed=seed, out=out, format=format, year=year, marker=marker
        )
    for path in written:
        note(f"Wrote {path}")
