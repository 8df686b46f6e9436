"""Commands that load files, and say what a source accepts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oncomart.cli.options import HERE, WorkspaceOption, open_workspace
from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.hidden_imports import hiding
from oncomart.progress import note

if TYPE_CHECKING:
    from oncomart.workspace import Workspace

app = typer.Typer()
# Arrow and pandera import these if they can, which is half of a small file's time.
_LEAN = hiding("pandas", "hypothesis")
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
@_LEAN
def ingest(
    source: Annotated[
        str, typer.Argument(help="A source, as `oncomart contracts` lists them, or omop.")
    ],
    files: Annotated[list[Path], typer.Argument(help="Files, zip archives or folders.")],
    mapping: MappingOption = None,
    layout: LayoutOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    again: Annotated[
        bool, typer.Option("--again", help="Read a loaded file anew, in its batch's place.")
    ] = False,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Load files through a source's contract.

    Reads CSV and other delimited text (also gzipped), Excel, Parquet, SAS, SPSS, Stata,
    NAACCR XML and fixed-width files. Bad rows go to quarantine, and a suspect batch is held.
    Loading a file twice changes nothing. The rows reach the marts at the next `oncomart refresh`.
    """
    from oncomart.contracts.contract import load_contract
    from oncomart.intake.ingest import ingest as ingest_path
    from oncomart.intake.publishers import OMOP

    opened = open_workspace(workspace)
    if source != OMOP:
        load_contract(source, opened)
    options: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "again": again}
    refusals = []
    with opened.writing():
        for path in files:
            try:
                ingest_path(opened, source, path, mapping=mapping, layout=layout, **options)
            except InputError as error:
                refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))


@app.command()
@_LEAN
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
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the drafted mapping or contract to a new file.",
        ),
    ] = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Show what would load from a file, and draft its mapping.

    For a file that fits no source, it drafts a contract and a staging model. It loads nothing,
    needs no workspace, and exits with 2 if the file would be refused.
    """
    from oncomart.intake.inspecting.inspection import inspect as inspect_path

    options = {"source": source, "sheet": sheet, "encoding": encoding}
    drafts: list[dict[Path, str]] = []
    refusals = []
    for found in inspect_path(_if_any(workspace), file, mapping=mapping, layout=layout, **options):
        print(*found.lines(), sep="\n")
        refusals += [f"It would be refused. {found.refusal}"] if found.refusal else []
        if save and (table := found.table):
            model = save.with_name(table.model_name)
            drafts.append({save: table.contract_yaml, model: table.model_sql})
        elif save and found.draft:
            drafts.append({save: found.draft})
    if save:
        _save(drafts[0] if drafts else {})
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))


def _save(drafts: dict[Path, str]) -> None:
    for path in filter(Path.exists, drafts):
        raise InputError(f"{path} exists already. Move it, or save the draft elsewhere.")
    for path, text in drafts.items():
        write_bytes(path, text.encode())
    note(f"Saved {' and '.join(map(str, drafts))}." if drafts else "Nothing needed drafting.")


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
    from oncomart.contracts.descriptions import as_markdown, as_odcs

    opened = _if_any(workspace)
    chosen = [load_contract(source, opened) for source in sources or load_contracts(opened)]
    if odcs:
        print(yaml.safe_dump_all(map(as_odcs, chosen), sort_keys=False, allow_unicode=True), end="")
    else:
        print("\n".join(map(as_markdown, chosen)), end="")


def _if_any(folder: Path) -> "Workspace | None":
    from oncomart.workspace import SETTINGS_FILE

    return open_workspace(folder) if folder != HERE or Path(SETTINGS_FILE).exists() else None
