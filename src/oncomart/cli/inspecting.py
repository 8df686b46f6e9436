"""Commands that read a workspace."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, JsonOption, WorkspaceOption, open_workspace
from oncomart.cli.printing import printable, show_query, show_rows
from oncomart.errors import InputError
from oncomart.progress import note

app = typer.Typer()
_WORKLIST_ON_TERMINAL = (
    "rank",
    "patient_id",
    "record_id",
    "record_date",
    "probability",
    "flagged",
    "newly_above",
    "rule_positive",
    "reason_not_scored",
)

StudyArgument = Annotated[str, typer.Argument(metavar="STUDY")]
ReleaseOption = Annotated[
    str | None, typer.Option(metavar="ID", help="Read this kept release, not the current one.")
]
SYNTHETIC_NOTE = "These patients are synthetic."


@app.command()
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One query, or - to read it in.")],
    workspace: WorkspaceOption = HERE,
    release: ReleaseOption = None,
) -> None:
    """Query the current release. Prints a table on a terminal, and CSV when piped.

    The schemas are marts, results, live_results, scores, quality and monitoring.
    `show all tables` lists what they hold.
    """
    from oncomart.database import DatabaseError
    from oncomart.release.query import check_single_query, confined_connection
    from oncomart.release.reader import open_release

    opened = open_release(open_workspace(workspace), release)
    text = sys.stdin.read() if query == "-" else query
    with confined_connection(opened) as connection:
        check_single_query(connection, text)
        try:
            show_query(connection, text)
        except DatabaseError as error:
            raise InputError(str(error)) from None
    if opened.synthetic:
        note(SYNTHETIC_NOTE)


@app.command()
def status(
    workspace: WorkspaceOption = HERE,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if anything needs attention.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the release, the last refresh, each source and study, and what needs attention."""
    from oncomart.operations.status import read_status

    found = read_status(open_workspace(workspace))
    print(found.model_dump_json(indent=2) if as_json else "\n".join(found.lines()))
    if check and found.attention:
        raise typer.Exit(1)


@app.command()
def runs(
    workspace: WorkspaceOption = HERE,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List the latest refreshes, newest first."""
    from oncomart.operations.runs import read_runs

    latest = read_runs(open_workspace(workspace))[::-1][:last]
    if as_json:
        print(json.dumps([run.model_dump(mode="json") for run in latest], indent=2))
        return
    show_rows(
        ["started", "status", "seconds", "batches", "rows_loaded", "published", "problems"],
        [
            (
                f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC",
                run.status,
                round(sum(run.seconds.values()), 1),
                len(run.batches),
                run.rows_loaded,
                run.release if run.published else None,
                "; ".join(problem.message for problem in run.problems),
            )
            for run in latest
        ],
    )


@app.command()
def worklist(
    study: StudyArgument,
    workspace: WorkspaceOption = HERE,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv or .xlsx file.")
    ] = None,
) -> None:
    """List a study's waiting patients, most urgent first. The access is logged."""
    from oncomart.operations.patients import export_worklist, read_worklist
    from oncomart.release.reader import open_release

    release = open_release(open_workspace(workspace))
    header, rows = read_worklist(release, study, action="export" if out else "worklist")
    if out:
        export_worklist(release.workspace, out, header, rows)
    else:
        show_rows(header, rows, on_terminal=_WORKLIST_ON_TERMINAL)
    note(f"{len(rows):,} waiting in {study}, as of {release.as_of} (release {release.id}).")
    if release.synthetic:
        note(SYNTHETIC_NOTE)


@app.command()
def trace(
    study: StudyArgument,
    record: Annotated[str, typer.Argument(metavar="ID", help="A record's or a patient's id.")],
    workspace: WorkspaceOption = HERE,
    release: ReleaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a record's current and first score to their file, line, contract and model."""
    from oncomart.operations.patients import trace_scores
    from oncomart.release.reader import open_release

    found = trace_scores(open_release(open_workspace(workspace), release), study, record)
    if as_json:
        print(json.dumps(found, indent=2, default=str))
        return
    for score in found:
        known = {name: value for name, value in score.items() if value is not None}
        print("".join(f"{name:18} {printable(value)}\n" for name, value in known.items()))


@app.command()
def audit(
    workspace: WorkspaceOption = HERE,
    patient: Annotated[
        str | None, typer.Option(metavar="ID", help="Only look-ups of this patient.")
    ] = None,
) -> None:
    """List who looked up or exported patients. Ids are stored only as keyed hashes."""
    from oncomart.operations.audit import read_accesses

    header = ["at", "who", "action", "study", "patient", "rows", "release"]
    entries = read_accesses(open_workspace(workspace), patient)
    show_rows(header, [[entry[name] for name in header] for entry in entries])
