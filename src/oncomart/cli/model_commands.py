"""Commands that train, score and manage models."""

import json
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from oncomart.cli.options import (
    HERE,
    AsOfOption,
    JsonOption,
    StudyArgument,
    WorkspaceOption,
    open_workspace,
)
from oncomart.errors import InputError, OncomartError
from oncomart.progress import note

if TYPE_CHECKING:
    from oncomart.tables import Table
    from oncomart.workspace import Workspace

app = typer.Typer()
models = typer.Typer(rich_markup_mode=None, invoke_without_command=True)
app.add_typer(models, name="models")
AnyStudy = Annotated[str | None, typer.Argument(metavar="[STUDY]", help="Default: every study.")]


@app.command()
def train(study: AnyStudy = None, as_of: AsOfOption = None, folder: WorkspaceOption = HERE) -> None:
    """Train and validate a new version of each study whose cohort has changed.

    A study's first model scores provisionally. Later ones are challengers until promoted.
    """
    from oncomart.operations.refresh import publish_current
    from oncomart.studies import training

    workspace = open_workspace(folder)
    with workspace.writing():
        day = as_of.date() if as_of else date.today()
        outcomes = training.train(workspace, _marts(workspace), only=study, retrain=True, as_of=day)
        publish_current(workspace)
    for outcome in outcomes:
        if outcome.status in ("unchanged", "no_data"):
            note(f"{outcome.study}: {outcome.message or 'nothing has changed'}")
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        kind = InputError if all(outcome.bad_input for outcome in failed) else OncomartError
        raise kind("\n".join(outcome.message for outcome in failed))


@app.command()
def score(study: AnyStudy = None, folder: WorkspaceOption = HERE) -> None:
    """Score every eligible record with its study's live model, and publish the scores."""
    from oncomart.operations.refresh import publish_current
    from oncomart.scoring import scoring_stage

    workspace = open_workspace(folder)
    with workspace.writing():
        scoring_stage.score(workspace, _marts(workspace), only=study)
        publish_current(workspace)
    if failed := [
        why for name, why in scoring_stage.failures(workspace).items() if study in (None, name)
    ]:
        raise OncomartError("\n".join(failed))
    note("Scores are up to date in scores.current.")


@models.callback()
def _models(
    context: typer.Context, as_json: JsonOption = False, folder: WorkspaceOption = HERE
) -> None:
    """List trained models, promote one, or roll back."""
    if context.invoked_subcommand is None:
        list_models(None, as_json, folder)
    context.default_map = {context.invoked_subcommand or "": {"folder": folder}}


@models.command("list")
def list_models(
    study: AnyStudy = None, as_json: JsonOption = False, folder: WorkspaceOption = HERE
) -> None:
    """Each study's versions and models, and which one is live."""
    from oncomart.studies.registry.listing import describe_models, summarise

    workspace = open_workspace(folder)
    summary = summarise(workspace, study)
    print(json.dumps(summary, indent=1) if as_json else describe_models(workspace, summary))


@models.command()
def promote(
    target: Annotated[str, typer.Argument(metavar="STUDY[/MODEL]")],
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="Default: the proposed one.")
    ] = None,
    version: Annotated[str | None, typer.Option(help="Default: the latest.")] = None,
    provisional: Annotated[
        bool, typer.Option("--provisional", help="Score, but flag nobody.")
    ] = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Let a model flag patients at its threshold.

    A model that failed its events or leakage check, or has no threshold, is refused.
    """
    from oncomart.operations.refresh import publish_current
    from oncomart.studies.registry import model_versions
    from oncomart.studies.study_file import load_study

    workspace = open_workspace(folder)
    study, _, named = target.partition("/")
    with workspace.writing():
        load_study(workspace, study)
        live = model_versions.promote(
            workspace, study, model=model or named, version=version, provisional=provisional
        )
        publish_current(workspace)
    print(f"{study}: {live.model} ({live.version}) is live, and {live.status}.")


@models.command()
def rollback(study: StudyArgument, folder: WorkspaceOption = HERE) -> None:
    """Go back to the model that was live before the present one."""
    from oncomart.operations.refresh import publish_current
    from oncomart.studies.registry import model_versions
    from oncomart.studies.study_file import load_study

    workspace = open_workspace(folder)
    with workspace.writing():
        live = model_versions.rollback(workspace, load_study(workspace, study).name)
        publish_current(workspace)
    print(f"{study}: {live.model} ({live.version}) is live again, and {live.status}.")


def _marts(workspace: "Workspace") -> dict[str, "Table"]:
    from oncomart.studies.study_file import load_studies
    from oncomart.warehouse.build import build

    return build(workspace, {study.table for study in load_studies(workspace).values()})
