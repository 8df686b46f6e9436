"""Commands that load and repair data."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oncomart.cli.options import HERE, WORKSPACE_VARIABLE, WorkspaceOption, open_workspace
from oncomart.cli.printing import show_rows
from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.progress import note

if TYPE_CHECKING:
    from oncomart.workspace import Workspace

app = typer.Typer()
batches = typer.Typer()
quarantine = typer.Typer()
app.add_typer(batches, name="batches")
app.add_typer(quarantine, name="quarantine")

BatchArgument = Annotated[str, typer.Argument(help="A batch's id, or the start of it.")]
MappingOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="YAML that says how the file meets the contract."),
]
LayoutOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The layout of a fixed-width file, or a SEER*Stat .dic."),
]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text encoding, if it is not detected.")
]


@app.command()
def ingest(
    source: Annotated[str, typer.Argument(help="A source; `oncomart contracts` lists them.")],
    files: Annotated[list[Path], typer.Argument(help="Files, zip archives or folders.")],
    mapping: MappingOption = None,
    layout: LayoutOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Load files through a source's contract.

    Reads CSV and other delimited text (also gzipped), Excel, Parquet, SAS, SPSS, Stata and
    fixed-width files. Bad rows go to quarantine, and a suspect batch is held. Loading a file
    twice changes nothing. The rows reach the marts at the next `oncomart refresh`.
    """
    from oncomart.contracts.contract import load_contract
    from oncomart.intake.ingest import ingest as ingest_path

    opened = open_workspace(workspace)
    load_contract(source, opened)
    refusals = []
    with opened.writing():
        for path in files:
            try:
                ingest_path(
                    opened,
                    source,
                    path,
                    mapping=mapping,
                    layout=layout,
                    sheet=sheet,
                    encoding=encoding,
                )
            except InputError as error:
                refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A file, zip archive or folder.")],
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source, if the guess is wrong.")
    ] = None,
    mapping: MappingOption = None,
    layout: LayoutOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the drafted mapping to a new file.")
    ] = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Show what would load from a file, and draft its mapping.

    It loads nothing and needs no workspace.
    """
    from oncomart.intake.inspection import inspect as inspect_path

    if save and save.exists():
        raise InputError(f"{save} exists already. Name a new file.")
    options = {"source": source, "sheet": sheet, "encoding": encoding}
    drafts = []
    for found in inspect_path(_if_any(workspace), file, mapping=mapping, layout=layout, **options):
        print(*found.lines(), sep="\n")
        drafts += [found.draft] if found.draft else []
    if save and drafts:
        write_bytes(save, drafts[0].encode())
    if save:
        note(f"Saved the mapping as {save}." if drafts else "No mapping was drafted.")


@batches.callback(invoke_without_command=True)
def _batches(context: typer.Context, workspace: WorkspaceOption = HERE) -> None:
    """List, accept or withdraw the loaded files."""
    _by_default(context, workspace, list_batches)


@batches.command("list")
def list_batches(workspace: WorkspaceOption = HERE) -> None:
    """List every batch in load order, with why any is held."""
    from oncomart.intake.log import read_log

    header = ["batch_id", "source", "status", "read", "loaded", "filtered", "quarantined", "file"]
    log = sorted(read_log(open_workspace(workspace)), key=lambda batch: batch.sequence)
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


@batches.command()
def accept(batch: BatchArgument, workspace: WorkspaceOption = HERE) -> None:
    """Let a held or withdrawn batch into the marts."""
    from oncomart.intake import repair

    found = repair.accept(open_workspace(workspace), batch)
    note(f"Accepted {found.batch_id} ({found.file}). It counts from the next `oncomart refresh`.")


@batches.command()
def withdraw(batch: BatchArgument, workspace: WorkspaceOption = HERE) -> None:
    """Take a batch out of the marts, as if it had never been loaded."""
    from oncomart.intake import repair

    found = repair.withdraw(open_workspace(workspace), batch)
    note(f"Withdrew {found.batch_id} ({found.file}). It goes at the next `oncomart refresh`.")


@quarantine.callback(invoke_without_command=True)
def _quarantine(context: typer.Context, workspace: WorkspaceOption = HERE) -> None:
    """List the rows that did not load, or export them for repair."""
    _by_default(context, workspace, list_quarantine)


@quarantine.command("list")
def list_quarantine(
    batch: Annotated[str | None, typer.Argument(help="One batch; by default, all in use.")] = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """List each bad cell's file, line, column and reason. No patient's value is shown."""
    from oncomart.intake.log import find_batch, read_log
    from oncomart.intake.repair import faults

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
    from oncomart.intake.log import find_batch, read_log
    from oncomart.intake.repair import quarantined_rows
    from oncomart.spreadsheets import write_table

    if file.exists():
        raise InputError(f"{file} exists already, and may hold corrections. Name a new file.")
    opened = open_workspace(workspace)
    with opened.writing():
        found = find_batch(read_log(opened), batch)
        write_table(file, *quarantined_rows(opened, found))
    same = f" --mapping {opened.root / found.mapping}" if found.mapping else ""
    note(f"Correct {file}, then run `oncomart ingest {found.source} {file}{same}`.")


@app.command()
def contracts(
    sources: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    odcs: Annotated[
        bool, typer.Option("--odcs", help="Print YAML in the Open Data Contract Standard 3.1.")
    ] = False,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Show each source's columns and rules."""
    import yaml

    from oncomart.contracts.contract import load_contract, load_contracts
    from oncomart.contracts.export import as_markdown, as_odcs

    opened = _if_any(workspace)
    chosen = [load_contract(source, opened) for source in sources or load_contracts(opened)]
    if odcs:
        print(yaml.safe_dump_all(map(as_odcs, chosen), sort_keys=False, allow_unicode=True), end="")
    else:
        print("\n".join(map(as_markdown, chosen)), end="")


def _if_any(folder: Path) -> "Workspace | None":
    from oncomart.workspace import SETTINGS_FILE

    return open_workspace(folder) if folder != HERE or Path(SETTINGS_FILE).exists() else None


def _by_default(context: typer.Context, workspace: Path, command: Callable[..., None]) -> None:
    if context.invoked_subcommand:
        os.environ[WORKSPACE_VARIABLE] = str(workspace)
    else:
        command(workspace=workspace)
