"""The command that runs the discharge path on Spark."""

from datetime import date
from importlib.util import find_spec
from typing import Annotated

import typer

from oncomart.cli.options import HERE, AsOfOption, WorkspaceOption, open_workspace
from oncomart.errors import InputError, OncomartError
from oncomart.progress import note

app = typer.Typer()


@app.command()
def spark(
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="A table or view with the discharges' columns.")
    ],
    prefix: Annotated[str, typer.Option(help="Begins the name of each schema made.")] = "oncomart",
    retrain: Annotated[bool, typer.Option("--retrain", help="Train on changed data too.")] = False,
    as_of: AsOfOption = None,
    folder: WorkspaceOption = HERE,
) -> None:
    """Check, model and score discharges in a Spark lakehouse. Only patterns leave the cluster."""
    if not all(map(find_spec, ("pyspark", "sqlglot", "dbt.adapters.spark"))):
        raise InputError("Spark support is missing. In a clone, run `pip install '.[spark]'`.")
    from oncomart.lakehouse.refresh import refresh_on_spark

    day = as_of.date() if as_of else date.today()
    outcomes = refresh_on_spark(
        open_workspace(folder), table, prefix=prefix, retrain=retrain, as_of=day
    )
    for outcome in outcomes:
        if outcome.status == "no_data":
            note(f"{outcome.study}: {outcome.message}")
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        kind = InputError if all(outcome.bad_input for outcome in failed) else OncomartError
        raise kind("\n".join(outcome.message for outcome in failed))
