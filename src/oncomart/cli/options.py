"""Options that several commands take."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oncomart import WORKSPACE_VARIABLE

if TYPE_CHECKING:
    from oncomart.workspace import Workspace

HERE = Path()

WorkspaceOption = Annotated[
    Path,
    typer.Option(
        "--workspace", "-w", envvar=WORKSPACE_VARIABLE, metavar="DIR", help="The workspace."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsOfOption = Annotated[
    datetime | None,
    typer.Option(
        formats=["%Y-%m-%d"],
        metavar="DATE",
        help="The day on which outcomes are judged mature, as YYYY-MM-DD.",
    ),
]
StudyArgument = Annotated[str, typer.Argument(metavar="STUDY")]
ReleaseOption = Annotated[
    str | None, typer.Option(metavar="ID", help="Read this kept release, not the current one.")
]
WaitOption = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for another writer.")
]


def day_of(as_of: datetime | None) -> date:
    return as_of.date() if as_of else date.today()


def open_workspace(folder: Path) -> "Workspace":
    from oncomart.operations.upgrade import open_upgraded

    return open_upgraded(folder)
