"""Commands that train, score and manage models."""

import json
from functools import partial
from typing import Annotated

import typer

from oncomart.cli import sharing_commands
from oncomart.cli.options import (
    HERE,
    AsOfOption,
    JsonOption,
    StudyArgument,
    WorkspaceOption,
    day_of,
    open_workspace,
)
from oncomart.cli.printing import finish_run

app = typer.Typer()
models = typer.Typer(rich_markup_mode=None, invoke_without_command=True)
models.add_typer(sharing_commands.app)
app.add_typer(models, name="models")
AnyStudy = Annotated[str | None, typer.Argument(metavar="[STUDY]", help="Default: every study.")]


@app.command()
def train(study: AnyStudy = None, as_of: AsOfOption = None, folder: WorkspaceOption = HERE) -> None:
    """Train and validate a new version of each study whose cohort has changed.

    A study's first model scores provisionally. Later ones are challengers until promoted.
    """
    from oncomart.operations.refresh import train_studies

    finish_run(train_studies(open_workspace(folder), study, day_of(as_of)))


@app.command()
def score(study: AnyStudy = None, folder: WorkspaceOption = HERE) -> None:
    """Score every eligible record with its study's live model, and publish the scores."""
    from oncomart.operations.refresh import publish_current

    finish_run(publish_current(open_workspace(folder), study))


@models.callback()
def _models(
    context: typer.Context, as_json: JsonOption = False, folder: WorkspaceOption = HERE
) -> None:
    """List, promote, roll back, retire, export, import and pool models."""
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
    from oncomart.operations.refresh import change_live_model
    from oncomart.studies.registry import model_versions

    study, _, named = target.partition("/")
    chosen = partial(
        model_versions.promote, model=model or named, version=version, provisional=provisional
    )
    live, run = change_live_model(open_workspace(folder), study, chosen)
    print(f"{study}: {live.model} ({live.version}) is live, and {live.status}.")
    finish_run(run, summarise=not run.published)


@models.command()
def rollback(study: StudyArgument, folder: WorkspaceOption = HERE) -> None:
    """Go back to the model that was live before the present one."""
    from oncomart.operations.refresh import change_live_model
    from oncomart.studies.registry import model_versions

    live, run = change_live_model(open_workspace(folder), study, model_versions.rollback)
    print(f"{study}: {live.model} ({live.version}) is live again, and {live.status}.")
    finish_run(run, summarise=not run.published)


@models.command()
def retire(study: StudyArgument, folder: WorkspaceOption = HERE) -> None:
    """End the scores and the worklist of a promoted study whose file you have removed."""
    from oncomart.operations.refresh import retire_study

    finish_run(retire_study(open_workspace(folder), study))
