"""Commands that list, trace and erase patients."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import (
    HERE,
    JsonOption,
    ReleaseOption,
    StudyArgument,
    WorkspaceOption,
    open_workspace,
)
from oncomart.cli.printing import SYNTHETIC_NOTE, finish_run, printable, show_rows
from oncomart.errors import InputError, OncomartError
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


@app.command()
def worklist(
    study: StudyArgument,
    workspace: WorkspaceOption = HERE,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv or .xlsx file.")
    ] = None,
) -> None:
    """List a study's waiting patients, most urgent first. The access is logged."""
    from oncomart.release.patient_reads import export_worklist, read_worklist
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
    from oncomart.release.patient_reads import trace_scores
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
    from oncomart.release.audit import read_accesses

    header = ["at", "who", "action", "study", "patient", "rows", "release"]
    entries = read_accesses(open_workspace(workspace), patient)
    show_rows(header, [[entry[name] for name in header] for entry in entries])


@app.command()
def erase(
    patient: Annotated[str, typer.Argument(metavar="PATIENT", help="The patient's id.")],
    workspace: WorkspaceOption = HERE,
    record_of: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="The id is that of a record in this source."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be removed.")
    ] = False,
) -> None:
    """Remove one patient from every file that oncomart wrote, for good, and rebuild.

    All earlier releases are dropped, and the patient's rows are never loaded again.
    """
    from oncomart.operations.erasure import erase_patient, preview
    from oncomart.operations.refresh import rerun
    from oncomart.release.exports.ledger import out_of_reach

    opened = open_workspace(workspace)
    with opened.writing():
        found, lines = preview(opened, patient, record_of)
        print("\n".join(lines), flush=True)
        if dry_run:
            raise typer.Exit(0 if found else InputError.exit_code)
        if not yes and sys.stdin.isatty():
            question = "Erase them and drop all earlier releases?" if found else "Block the id?"
            typer.confirm(question, abort=True, err=True)
        erasure = erase_patient(opened, patient, record_of)
        print("\n".join(erasure.lines()), flush=True)
        for target in out_of_reach(opened):
            print(f"This export may still hold the patient. Repeat it, or delete it: {target}")
        finish_run(rerun(opened, "erase"))
    if erasure.unfinished:
        raise OncomartError(erasure.unfinished)


@app.command()
def unblock(
    patient: Annotated[str, typer.Argument(metavar="PATIENT", help="The id, as it was typed.")],
    workspace: WorkspaceOption = HERE,
) -> None:
    """Let an id be loaded again that `erase` blocked though it matched no row."""
    from oncomart.intake.erasing import raw_erasure

    batches = raw_erasure.unblock(open_workspace(workspace), patient)
    note("The id is no longer blocked.")
    if batches:
        note(
            f"{batches:,} batches left out blocked rows. The next refresh reads the inbox's files "
            "again. `ingest` any others again yourself."
        )
