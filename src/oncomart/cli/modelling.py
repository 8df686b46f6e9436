"""Commands that train, score and manage models."""

import json
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oncomart.cli.options import HERE, AsOfOption, JsonOption, WorkspaceOption, open_workspace
from oncomart.errors import InputError, OncomartError
from oncomart.progress import note

if TYPE_CHECKING:
    from oncomart.learn.runtime import StoredModel
    from oncomart.tables import Table
    from oncomart.workspace import Workspace

app = typer.Typer()
models = typer.Typer(rich_markup_mode=None, invoke_without_command=True)
app.add_typer(models, name="models")

Study = Annotated[str, typer.Argument(metavar="STUDY")]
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
    from oncomart.scoring import batch

    workspace = open_workspace(folder)
    with workspace.writing():
        batch.score(workspace, _marts(workspace), only=study)
        publish_current(workspace)
    if failed := [why for name, why in batch.failures(workspace).items() if study in (None, name)]:
        raise OncomartError("\n".join(failed))
    note("Scores are up to date in scores.current.")


@app.command()
def predict(
    name: Annotated[
        str, typer.Argument(metavar="MODEL", help="A published equation, STUDY or STUDY/MODEL.")
    ],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    as_json: JsonOption = False,
    folder: WorkspaceOption = HERE,
) -> None:
    """Predict for one patient. With no values, show what the model takes.

    Example: oncomart predict pbcg_2018 psa_ng_ml=4 age_years=65 african_ancestry=no
    """
    from oncomart.contracts.contract import load_contracts
    from oncomart.scoring import patient

    model, other_names = _find_model(name, folder)
    card = model.card
    if not pairs:
        need = {"refuse": "required", "impute": "imputed if left out", "unknown": "optional"}
        lines = [f"  {i.name}: {i.accepted} ({need[i.if_missing]})" for i in card.inputs]
        raise InputError("\n".join([f"{card.name} takes values as NAME=VALUE:", *lines]))
    values = dict(pair.partition("=")[::2] for pair in pairs)
    if len(values) < len(pairs) or not all("=" in pair for pair in pairs):
        raise InputError("Give each input once, as NAME=VALUE.")
    if values.keys() - {item.name for item in card.inputs}:
        other_names += [column for each in load_contracts().values() for column in each.columns]
    found = patient.predict(model, values, other_names=other_names)
    if as_json:
        print(json.dumps({**asdict(found), "source": card.source, "notes": card.notes}, indent=1))
        return
    print(card.title + (" (trained on SYNTHETIC data)" if card.synthetic else ""))
    if found.probability is not None:
        limits = (
            " (95% interval {:.2%} to {:.2%})".format(*found.interval) if found.interval else ""
        )
        outcome = " or ".join(card.classes[1:])
        print(f"{card.probability_label} of {outcome}: {found.probability:.2%}{limits}")
    lines = [f"  {c}: {p:.2%}" for c, p in found.probabilities.items() if len(card.classes) > 2]
    facts = {
        "Points": None if found.points is None else f"{found.points:g}",
        "Category": found.category,
        "Threshold": found.threshold and f"{found.threshold:.2%}",
        "Imputed, because not given": ", ".join(found.imputed),
        "Not used by this model": ", ".join(found.not_used),
        "Source": card.source,
    }
    lines += [f"{label}: {fact}" for label, fact in facts.items() if fact]
    lines += [f"Note: {text}" for text in card.notes]
    print(
        "\n".join([*lines, "This supports a clinician's judgement. It is not a certified device."])
    )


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
    from oncomart.studies.listing import describe_models, summarise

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
    from oncomart.studies import registry
    from oncomart.studies.spec import load_study

    workspace = open_workspace(folder)
    study, _, named = target.partition("/")
    with workspace.writing():
        load_study(workspace, study)
        live = registry.promote(
            workspace, study, model=model or named, version=version, provisional=provisional
        )
        publish_current(workspace)
    print(f"{study}: {live.model} ({live.version}) is live, and {live.status}.")


@models.command()
def rollback(study: Study, folder: WorkspaceOption = HERE) -> None:
    """Go back to the model that was live before the present one."""
    from oncomart.operations.refresh import publish_current
    from oncomart.studies import registry
    from oncomart.studies.spec import load_study

    workspace = open_workspace(folder)
    with workspace.writing():
        live = registry.rollback(workspace, load_study(workspace, study).name)
        publish_current(workspace)
    print(f"{study}: {live.model} ({live.version}) is live again, and {live.status}.")


def _marts(workspace: "Workspace") -> dict[str, "Table"]:
    from oncomart.studies.spec import load_studies
    from oncomart.warehouse.build import build

    return build(workspace, {study.table for study in load_studies(workspace).values()})


def _find_model(name: str, folder: Path) -> tuple["StoredModel", list[str]]:
    """The model, and the predictors of its study, which selection may have dropped."""
    from oncomart.assets import equation_files
    from oncomart.workspace import SETTINGS_FILE

    study, _, model = name.partition("/")
    workspace = open_workspace(folder) if model or (folder / SETTINGS_FILE).exists() else None
    equations = equation_files(workspace.published if workspace else None)
    if name in equations:
        from oncomart.learn.published import compile_equation, load_equation

        return compile_equation(load_equation(equations[name])), []
    if workspace is None:
        raise InputError(
            f"No published equation is named {name}. Choose from: {', '.join(equations)}."
        )

    from oncomart.studies import registry
    from oncomart.studies.spec import load_study

    predictors = list(load_study(workspace, study).definitions())
    return registry.open_model(workspace, study, model), predictors
