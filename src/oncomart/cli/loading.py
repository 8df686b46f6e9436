"""Commands that load and repair data."""

from pathlib import Path
from typing import Annotated

import typer

from oncomart.cli.options import HERE, WorkspaceOption, open_workspace
from oncomart.errors import InputError

app = typer.Typer()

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
