"""Commands that query and manage releases."""

import sys
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from oncomart.cli.options import HERE, ReleaseOption, WorkspaceOption, open_workspace
from oncomart.cli.printing import SYNTHETIC_NOTE, finish_run, show_rows
from oncomart.errors import InputError
from oncomart.progress import note

app = typer.Typer()
releases = typer.Typer(help="List releases, accept a held one, or go back.", no_args_is_help=True)
app.add_typer(releases, name="releases")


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
            result = connection.execute(text)
            rows = chain.from_iterable(iter(lambda: result.fetchmany(10_000), []))
            show_rows([column[0] for column in result.description], rows)
        except DatabaseError as error:
            raise InputError(str(error)) from None
    if opened.synthetic:
        note(SYNTHETIC_NOTE)


@app.command()
def export(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A .duckdb file, a folder or a database URL.")
    ],
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also this table, such as scores.worklist. Repeatable."),
    ] = None,
    aggregates: Annotated[
        bool, typer.Option(help="Write the results, monitoring and quality tables.")
    ] = True,
    format: Annotated[
        Literal["parquet", "csv"] | None, typer.Option(help="For a folder. Default: parquet.")
    ] = None,
    schema: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a URL. Default: the account's own.")
    ] = None,
    workspace: WorkspaceOption = HERE,
    release: ReleaseOption = None,
) -> None:
    """Copy the release's tables for other tools, replacing the last export to that target.

    Tables of patients go only when named with --table, and are logged.
    """
    from oncomart.release.exports.exporting import export_release
    from oncomart.release.reader import open_release
    from oncomart.servers import is_url, shown
    from oncomart.workspace import Export

    opened = open_release(open_workspace(workspace), release)
    wanted = Export(
        to=target if is_url(target) else str(Path(target).expanduser().absolute()),
        tables=tuple(table or ()),
        aggregates=aggregates,
        format=format,
        schema=schema,
    )
    written = export_release(opened, wanted)
    print(f"Exported {len(written)} tables of release {opened.id} to {shown(target)}.")
    if opened.synthetic:
        note(SYNTHETIC_NOTE)


@releases.command("list")
def list_releases(workspace: WorkspaceOption = HERE) -> None:
    """List the releases that can still be read, newest first."""
    from oncomart.release.catalogue import kept_releases, read_index

    opened = open_workspace(workspace)
    current = read_index(opened).current
    show_rows(
        ["release", "published", "as_of", "synthetic", "current"],
        [
            (e.id, f"{e.published_at:%Y-%m-%d %H:%M:%S} UTC", e.as_of, e.synthetic, e.id == current)
            for e in reversed(kept_releases(opened))
        ],
    )


@releases.command("accept")
def accept_release(workspace: WorkspaceOption = HERE) -> None:
    """Publish the release that the gate is holding, in spite of what it found."""
    from oncomart.operations.refresh import accept_held_release

    finish_run(accept_held_release(open_workspace(workspace)))


@releases.command()
def rollback(
    release: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Default: the last with other data or models."),
    ] = None,
    workspace: WorkspaceOption = HERE,
) -> None:
    """Show readers another kept release, until the data or a model next change."""
    from oncomart.operations.refresh import rerun
    from oncomart.release.catalogue import read_index, roll_back

    opened = open_workspace(workspace)
    entry = roll_back(opened, release)
    print(f"Readers now see release {entry.id}, as of {entry.as_of}.")
    if read_index(opened).rolled_back:
        print(
            "The next change of data or model publishes again, so withdraw the faulty batch "
            "or roll back the model before then."
        )
    if opened.settings.exports:
        finish_run(rerun(opened, "rollback", ["export"]), summarise=False)
