"""Commands that pull, list and repair batches."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, WORKSPACE_VARIABLE, WorkspaceOption, open_workspace
from oncomart.cli.printing import show_rows
from oncomart.errors import InputError
from oncomart.progress import note

app = typer.Typer()
batches = typer.Typer()
quarantine = typer.Typer()
app.add_typer(batches, name="batches")
app.add_typer(quarantine, name="quarantine")
BatchArgument = Annotated[str, typer.Argument(help="A batch's id, or the start of it.")]


@app.command()
def pull(
    name: Annotated[str | None, typer.Argument(help="A file in pulls/; by default, all.")] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Fetch every row, despite a cursor.")
    ] = False,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Load the results of the database queries in pulls/, as every refresh does."""
    from oncomart.intake.pull_file import pull_files
    from oncomart.intake.pulls.pulling import run_pulls

    opened = open_workspace(workspace)
    if not pull_files(opened):
        raise InputError(
            f"{opened.pulls} holds no pull. The manual's pulls.md shows how to write one."
        )
    errors = [failure.error for failure in run_pulls(opened, name, full=full)]
    for error in errors:
        note(f"Error: {error}")
    raise typer.Exit(min((error.exit_code for error in errors), default=0))


@batches.callback(invoke_without_command=True)
def _batches(context: typer.Context, workspace: WorkspaceOption = HERE) -> None:
    """List, accept or withdraw the loaded files."""
    _by_default(context, workspace, list_batches)


@batches.command("list")
def list_batches(workspace: WorkspaceOption = HERE) -> None:
    """List every batch in load order, with why any is held."""
    from oncomart.intake.batch_log import read_log
    from oncomart.intake.batch_messages import waiting
    from oncomart.intake.records.accepted import last_accepted

    header = ["batch_id", "source", "status", "read", "loaded", "filtered", "quarantined", "file"]
    opened = open_workspace(workspace)
    log, accepted = sorted(read_log(opened), key=lambda b: b.sequence), last_accepted(opened)
    rows = [
        [
            *(b.batch_id, b.source, b.status),
            *(b.rows_read, b.rows_loaded, b.rows_filtered, b.rows_quarantined),
            f"{b.file} (synthetic)" if b.synthetic else b.file,
        ]
        for b in log
    ]
    show_rows(header, rows)
    for batch in log:
        if batch.status == "held":
            note(f"{batch.batch_id} is held: {'; '.join(batch.alarms)}.")
        for line in waiting(batch, accepted.rows_waiting(batch)):
            note(f"{batch.batch_id}: {line}")


@batches.command()
def accept(batch: BatchArgument, workspace: WorkspaceOption = HERE) -> None:
    """Let a held or withdrawn batch into the marts."""
    from oncomart.intake.quality import repair

    found = repair.accept(open_workspace(workspace), batch)
    note(f"Accepted {found.batch_id} ({found.file}). It counts from the next `oncomart refresh`.")


@batches.command()
def withdraw(batch: BatchArgument, workspace: WorkspaceOption = HERE) -> None:
    """Take a batch out of the marts, as if it had never been loaded."""
    from oncomart.intake.quality import repair

    found = repair.withdraw(open_workspace(workspace), batch)
    note(f"Withdrew {found.batch_id} ({found.file}). It goes at the next `oncomart refresh`.")


@batches.command()
def recover(workspace: WorkspaceOption = HERE) -> None:
    """List stored rows that the batch log has lost as held batches, to accept or withdraw."""
    from oncomart.intake.quality import repair

    found = repair.recover(open_workspace(workspace))
    note(f"Recovered {len(found)} batches. `oncomart batches` lists them: accept each that counts.")


@quarantine.callback(invoke_without_command=True)
def _quarantine(context: typer.Context, workspace: WorkspaceOption = HERE) -> None:
    """List the rows that did not load, or export them for repair."""
    _by_default(context, workspace, list_quarantine)


@quarantine.command("list")
def list_quarantine(
    batch: Annotated[str | None, typer.Argument(help="One batch; by default, all in use.")] = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """List each bad cell and waiting row: its file, line, column and reason, but no value."""
    from oncomart.intake.batch_log import find_batch, read_log
    from oncomart.intake.quality.repair import faults

    opened = open_workspace(workspace)
    log = read_log(opened)
    chosen = [find_batch(log, batch)] if batch else [b for b in log if b.status != "withdrawn"]
    header = ["batch_id", "file", "line", "column_name", "reason", "action"]
    show_rows(
        header, ([fault[name] for name in header] for b in chosen for fault in faults(opened, b))
    )


@quarantine.command()
def export(
    batch: BatchArgument,
    file: Annotated[Path, typer.Argument(help="A new .xlsx or .csv file.")],
    workspace: WorkspaceOption = HERE,
) -> None:
    """Write a batch's quarantined rows, with their reasons, to correct and load again.

    The file holds patients' values. Prefer .xlsx, in which codes keep their leading zeros.
    """
    from oncomart.intake.batch_log import find_batch, read_log
    from oncomart.intake.quality.repair import quarantined_rows
    from oncomart.spreadsheets import write_table

    if file.exists():
        raise InputError(f"{file} exists already, and may hold corrections. Name a new file.")
    opened = open_workspace(workspace)
    with opened.writing():
        found = find_batch(read_log(opened), batch)
        write_table(file, *quarantined_rows(opened, found))
    if found.is_pulled:
        note(f"Wrote {file}. Correct those rows in the database, and the next pull brings them.")
        return
    same = f" --mapping {opened.root / found.mapping}" if found.mapping else ""
    note(f"Correct {file}, then run `oncomart ingest {found.source} {file}{same}`.")


def _by_default(context: typer.Context, workspace: Path, command: Callable[..., None]) -> None:
    if context.invoked_subcommand:
        os.environ[WORKSPACE_VARIABLE] = str(workspace)
    else:
        command(workspace=workspace)
